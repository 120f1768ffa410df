#include "diagnose/timeline/verdict.h"

#include <ctype.h>

#include "base/units.h"
#include "diagnose/timeline/rules.h"

static const char *share_text(const struct finding_context *context, int64_t part)
{
    return finding_text(context, "%s of %s",
                        format_percent(share_of(part, context->steady_ns)).text, context->of_each);
}

static const char *busy_share(const struct finding_context *context)
{
    return share_text(context, context->steady_ns - context->account->steady.parts[PART_IDLE]);
}

static const char *lower_first(const struct finding_context *context, const char *title)
{
    return finding_text(context, "%c%s", tolower((unsigned char)title[0]), title + 1);
}

static const char *fixing_wins(const struct finding_context *context, const struct finding *top)
{
    int64_t gain = finding_gain(top);
    double speedup = share_of(context->steady_ns, context->steady_ns - gain);
    return finding_text(context, "Fixing that wins %s %s%s.",
                        top->is_predicted || top->is_estimate ? "about" : "up to",
                        finding_time_per_step(context, gain),
                        speedup < 100
                            ? finding_text(context, speedup < 10 ? " (%.2fx)" : " (%.0fx)", speedup)
                            : "");
}

// An optimizer costs its launches too, which only the gain shows.
static int64_t time_at_stake(const struct finding_context *context, const struct finding *top)
{
    const struct rule *rule = rule_with_id(top->id);
    return max_i64(rule_time(rule, context),
                   rule->waste == WASTE_UNFUSED_OPTIMIZER ? finding_gain(top) : 0);
}

static void judge_by_finding(const struct finding_context *context, const struct finding *top,
                             struct report *report)
{
    const struct rule *rule = rule_with_id(top->id);
    int64_t idle = context->account->steady.parts[PART_IDLE];
    report->status = STATUS_SLOW;
    report->outlook = fixing_wins(context, top);
    if (rule->causes[0] == CAUSE_STALLED) {
        report->status = STATUS_UNCLEAR;
        report->verdict = finding_text(context, "UNCLEAR: the GPU looks idle for %s, %s.",
                                       share_text(context, idle), rule->activity);
        report->outlook =
            finding_text(context, "Unless that is GPU work which the profiler missed, %s",
                         lower_first(context, report->outlook));
    } else if (rule->kind == RULE_IDLE) {
        // What the profiler costs is no fault of the job's.
        bool is_profiler = rule->causes[0] == CAUSE_PROFILER;
        report->status = is_profiler ? STATUS_UNCLEAR : STATUS_SLOW;
        report->outlook =
            is_profiler ? "That time is not there without the profiler." : report->outlook;
        report->verdict = finding_text(
            context, "%s: the GPU is idle for %s, %s %s.", is_profiler ? "UNCLEAR" : "SLOW",
            share_text(context, idle),
            max_i64(rule_time(rule, context), finding_gain(top)) * 2 > idle ? "mostly" : "partly",
            rule->activity);
    } else if (rule->kind == RULE_KERNELS &&
               share_of(idle, context->steady_ns) < MOSTLY_BUSY_IDLE) {
        report->status = STATUS_GPU_BOUND;
        if (rule->is_guess) {
            report->verdict =
                finding_text(context, "GPU-BOUND: the GPU is busy for %s.", busy_share(context));
            report->outlook = finding_text(
                context, "Faster kernels would help most. Start with %s.", top->location.kernel);
        } else {
            report->verdict = finding_text(
                context, "GPU-BOUND: the GPU is busy for %s, but %s goes to %s.",
                busy_share(context),
                format_percent(share_of(time_at_stake(context, top), context->steady_ns)).text,
                rule->activity);
        }
    } else {
        report->verdict =
            finding_text(context, "SLOW: %s goes to %s.",
                         share_text(context, time_at_stake(context, top)), rule->activity);
    }
}

static const char *what_to_capture(const struct finding_context *context)
{
    const struct trace *trace = context->analysis->trace;
    const struct device *device = account_gpu(context->account);
    if (intern_count(&trace->extras.signatures) == 0) {
        return context->uses_pytorch ? "For a roofline, use torch.profiler with record_shapes=True."
                                     : "Hardware counters for its largest kernels would.";
    }
    if (context->account->costs.busy.rated_ns * 2 > context->account->steady.parts[PART_COMPUTE]) {
        return "They are far from their roofline; hardware counters would tell why.";
    }
    return peaks_of(&context->analysis->arena, device)
               ? "Shapes give no floor for most of these kernels; hardware counters would."
               : "This GPU's peaks are not known; hardware counters would tell.";
}

static void judge_efficiency(const struct finding_context *context, struct report *report)
{
    const struct busy_ledger *busy = &context->account->costs.busy;
    int64_t compute = context->account->steady.parts[PART_COMPUTE];
    if (share_of(busy->efficient_ns, compute) >= MOSTLY_EFFICIENT) {
        report->status = STATUS_HEALTHY;
        report->verdict = finding_text(
            context,
            "HEALTHY: the GPU is busy for %s, and no fix that this timeline can show would "
            "win 5%%.",
            busy_share(context));
        report->outlook = finding_text(
            context,
            "Shapes give a floor for %s of the compute time, which runs at %s of the roofline.",
            format_percent(share_of(busy->rated_ns, compute)).text,
            format_percent(share_of(busy->floor_ns, busy->rated_ns)).text);
        return;
    }
    report->status = STATUS_GPU_BOUND;
    report->verdict = finding_text(
        context,
        "GPU-BOUND: the GPU is busy for %s, and no fix that this timeline can show would win 5%%.",
        busy_share(context));
    if (compute * 2 < context->steady_ns) {
        report->outlook = "Most of that time is copies or communication.";
        return;
    }
    const char *libraries = busy->library_ns * 4 > compute
                                ? finding_text(context, "Tuned libraries' products take %s. ",
                                               share_text(context, busy->library_ns))
                                : "";
    report->outlook =
        finding_text(context, "%sIt does not show whether the kernels are efficient. %s", libraries,
                     what_to_capture(context));
}

static void judge_without_finding(const struct finding_context *context, struct report *report)
{
    const struct ledger *steady = &context->account->steady;
    const char *idle = share_text(context, steady->parts[PART_IDLE]);
    report->status = STATUS_UNCLEAR;
    if (share_of(steady->idle[CAUSE_UNKNOWN], context->steady_ns) >= WORTH_REPORTING) {
        report->verdict = finding_text(
            context, "UNCLEAR: the GPU is idle for %s, and this profile does not say why.", idle);
    } else if (share_of(steady->parts[PART_IDLE], context->steady_ns) >= MOSTLY_BUSY_IDLE) {
        enum cause order[CAUSE_COUNT];
        ledger_rank_causes(steady, order);
        report->verdict = finding_text(
            context, "UNCLEAR: the GPU is idle for %s, but no one fix stands out.", idle);
        report->outlook =
            order[0] == CAUSE_LATENCY
                ? "Most of it is short gaps between operations that were already queued."
                : "";
    } else if (context->analysis->trace->lacks_gpu_work) {
        report->verdict = finding_text(
            context, "UNCLEAR: the GPU is busy for %s, but the profile lacks some of its work.",
            busy_share(context));
    } else if (context->analysis->trace->is_cut) {
        report->verdict =
            finding_text(context, "UNCLEAR: the GPU is busy for %s, but the file is cut off.",
                         busy_share(context));
    } else if (steady->parts[PART_COMPUTE] + steady->parts[PART_COMMUNICATION] == 0) {
        report->verdict = "UNCLEAR: the GPU only copies, and runs no kernel.";
    } else {
        judge_efficiency(context, report);
    }
}

static void judge_start_up(const struct finding_context *context, const struct finding *top,
                           struct report *report)
{
    const struct ledger *warm_up = &context->account->warm_up;
    enum cause order[CAUSE_COUNT];
    ledger_rank_causes(warm_up, order);
    bool has_main_cause = warm_up->idle[order[0]] * 2 > top->saves_ns;
    report->status = STATUS_START_UP;
    report->verdict = finding_text(
        context, "START-UP: %s of this profile is warm-up%s%s.",
        format_percent(share_of(top->saves_ns, interval_length(context->account->steps.span))).text,
        has_main_cause ? ", mostly " : "", has_main_cause ? cause_label(order[0]) : "");
    report->outlook = finding_text(
        context, "Only the last %s can be typical of the job. Profile later or longer.",
        format_ns(context->steady_ns).text);
}

const char *scope_with_warm_up(const struct finding_context *context, const char *steady)
{
    int64_t warm_up = ledger_total(&context->account->warm_up);
    if (context->account->steps.is_selected) {
        return finding_text(context, "%s, as selected", steady);
    }
    return warm_up > 0
               ? finding_text(context, "%s, after %s of warm-up", steady, format_ns(warm_up).text)
               : finding_text(context, "%s, no warm-up", steady);
}

static struct next_command next_for(const struct finding_context *context,
                                    const struct finding *top)
{
    const struct rule *rule = top && !top->is_once ? rule_with_id(top->id) : NULL;
    if (!rule) {
        return top ? (struct next_command){"see which calls take the time", "top apis", NULL, NULL}
                   : (struct next_command){"see all kernels", "top kernels", NULL, NULL};
    }
    enum cause cause = rule->causes[0];
    if (rule->waste == WASTE_UNFUSED_OPTIMIZER || rule->waste == WASTE_RECOMPUTATION) {
        return (struct next_command){"see the phases", "top phases", NULL, NULL};
    }
    if (rule->waste == WASTE_LOW_EFFICIENCY && context->account->costs.busy.rated_ns > 0) {
        return (struct next_command){"see each product's rate", "top ops", "--by", "shape"};
    }
    if (rule->kind != RULE_IDLE) {
        bool is_copy = rule->waste >= WASTE_PAGEABLE_COPY && rule->waste <= WASTE_COPY;
        return is_copy || rule->waste == WASTE_UNIFIED_MEMORY
                   ? (struct next_command){"see the copies", "top copies", NULL, NULL}
                   : (struct next_command){"see all kernels", "top kernels", NULL, NULL};
    }
    const struct site_total *range = finding_top_site(context, cause, SITE_RANGE);
    range = range && range->idle_ns >= rule_time(rule, context) / 5 ? range : NULL;
    const char *name = range ? finding_site_name(context, &range->site) : NULL;
    if (cause == CAUSE_LAUNCH) {
        return (struct next_command){"see what is launched", "top kernels",
                                     name ? "--in" : "--sort", name ? name : "count"};
    }
    if (cause == CAUSE_HOST_CODE && top->where &&
        !finding_top_site(context, CAUSE_DRIVER, SITE_CALL)) {
        return (struct next_command){"see what the host does", "top gaps", NULL, NULL};
    }
    if (!finding_top_site(context, cause, SITE_CALL) && context->step_count > 1) {
        return (struct next_command){"compare the steps", "top steps", "--sort", "step"};
    }
    return (struct next_command){"see the calls", "top apis", name ? "--in" : NULL, name};
}

static const char *phase_of(const struct finding_context *context, const struct rule *rule)
{
    const struct account *account = context->account;
    int64_t times[PHASE_COUNT] = {0};
    int64_t total = 0;
    for (enum step_phase phase = 0; phase < PHASE_COUNT; phase++) {
        times[phase] =
            rule->waste == NO_WASTE ? 0 : account->costs.by_waste[rule->waste].by_phase[phase];
        for (size_t i = 0; i < COUNT_OF(rule->causes); i++) {
            times[phase] +=
                rule->causes[i] == NO_CAUSE ? 0 : account->idle_by_phase[phase][rule->causes[i]];
        }
        total += times[phase];
    }
    size_t largest = index_of_largest(times, PHASE_COUNT);
    // One kernel among all that have no waste is surely in a phase only if nearly all are.
    bool is_sure = rule->waste != WASTE_NONE || times[largest] * 5 > total * 4;
    return largest != PHASE_OTHER && is_sure ? phase_names[largest] : NULL;
}

void name_phases(struct finding_context *context)
{
    finding_list *lists[] = {&context->findings, &context->next_in_line};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            struct finding *finding = &lists[list]->items[i];
            finding->location.phase = phase_of(context, rule_with_id(finding->id));
        }
    }
}

const struct finding *top_finding(const struct finding_context *context)
{
    const struct finding *top = context->findings.items;
    return context->findings.count > 0 && top->saves_ns > 0 && !top->ranks_last ? top : NULL;
}

void give_verdict(const struct finding_context *context, struct report *report)
{
    const struct finding *top = top_finding(context);
    report->outlook = "";
    if (!top || top->saves_ns < context->account->steady.idle[CAUSE_UNKNOWN]) {
        judge_without_finding(context, report);
    } else if (top->is_once) {
        judge_start_up(context, top, report);
    } else {
        judge_by_finding(context, top, report);
    }
    report->scope = scope_with_warm_up(context, steady_in_words(context->account));
    report->next = next_for(context, top);
}
