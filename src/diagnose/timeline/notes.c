// What the report says beside the rules' findings: warm-up, notes that win nothing, and remarks.
#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "diagnose/timeline/rules.h"
#include "diagnose/timeline/server_advice.h"

#define SLOW_TRIVIAL_OPERATOR (10 * MICROSECOND)

enum {
    FEWEST_STEPS_FOR_JITTER = 5,
};

static const char *warm_up_causes(const struct finding_context *context)
{
    const struct ledger *warm_up = &context->account->warm_up;
    int64_t total = ledger_total(warm_up);
    enum cause order[CAUSE_COUNT];
    ledger_rank_causes(warm_up, order);
    struct text text = {0};
    for (size_t i = 0; i < 3 && warm_up->idle[order[i]] > total / 20; i++) {
        text_add_format(&text, "%s %s, ", cause_label(order[i]),
                        format_ns(warm_up->idle[order[i]]).text);
    }
    text_add_format(&text, "GPU work %s", format_ns(total - warm_up->parts[PART_IDLE]).text);
    return analysis_keep(context->analysis, &text);
}

static void add_warm_up(struct finding_context *context)
{
    const struct account *account = context->account;
    int64_t length = ledger_total(&account->warm_up);
    int64_t span = interval_length(account->steps.span);
    if (account->steps.is_selected || length == 0 || length < span - length) {
        return;
    }
    bool is_compiling = account->warm_up.idle[CAUSE_COMPILATION] * 2 >= length;
    // With steps, a `compilation` finding may already speak of the steady part.
    for (size_t i = 0; i < context->findings.count; i++) {
        is_compiling &= strcmp(context->findings.items[i].id, "compilation") != 0;
    }
    struct finding finding = finding_begin(context, is_compiling ? "compilation" : "warm-up");
    finding.title = is_compiling
                        ? "Most of the profile is warm-up, spent compiling and loading code"
                        : "Most of the profile is warm-up";
    finding.saves_ns = length;
    finding.is_once = true;
    finding.ranks_last = account->steps.source != STEPS_NONE;
    finding.at_ns = account->steps.span.start - context->analysis->trace->origin;
    finding.gain = finding_text(context, "%s, once (%s of the profile)", format_ns(length).text,
                                format_percent(share_of(length, span)).text);
    finding.evidence =
        finding_text(context, "Before the job settles: %s.", warm_up_causes(context));
    finding.advice =
        "This is paid once. It matters for short jobs; otherwise profile later or longer.";
    finding_add_figure(&finding, "idle_ns", (double)account->warm_up.parts[PART_IDLE]);
    finding_commit(context, &context->findings, &finding);
}

static void add_backlog(struct finding_context *context)
{
    const struct steps *steps = &context->account->steps;
    double share = share_of(steps->backlog_ns, interval_length(steps->span));
    if (steps->is_selected || share < WORTH_REPORTING) {
        return;
    }
    struct finding finding = finding_begin(context, "queue-stall");
    finding.title = "The first step waits for work that is not in the profile";
    finding.saves_ns = steps->backlog_ns;
    finding.is_once = finding.ranks_last = true;
    finding.at_ns = steps->span.start - context->analysis->trace->origin;
    finding.gain = finding_text(context, "%s, once (%s of the profile)",
                                format_ns(steps->backlog_ns).text, format_percent(share).text);
    finding.evidence =
        "Its work is launched, but does not start. A server launches a step ahead, so the GPU most "
        "likely ran steps from before the profile. No other figure counts this time.";
    finding.advice = "Profile more steps. If the wait recurs, find what else uses this GPU.";
    finding_commit(context, &context->findings, &finding);
}

static void add_unexplained_idle(struct finding_context *context)
{
    const struct trace *trace = context->analysis->trace;
    int64_t idle = context->account->steady.idle[CAUSE_UNKNOWN];
    if (share_of(idle, context->steady_ns) < WORTH_REPORTING) {
        return;
    }
    struct finding note = finding_begin(context, "unexplained-idle");
    note.title = "The profile does not say why the GPU idles";
    note.evidence =
        finding_text(context, "The GPU idles for %s before work whose launch is not recorded.",
                     finding_time_per_step(context, idle));
    note.advice = "Profile for longer, so that launches and their work are both recorded.";
    if (trace->calls.count == 0) {
        note.advice = finding_text(context, "To see why, %s.", trace->hints->api_calls);
    } else if (context->account->host.process->unseen_graphs.count > 0) {
        note.evidence =
            finding_text(context,
                         "Graphs are launched whose kernels are not recorded, so for %s the GPU "
                         "may be busy with them.",
                         finding_time_per_step(context, idle));
        note.advice = "Profile with a newer CUDA and profiler, or with graphs switched off.";
    }
    finding_add_figure(&note, "idle_ns", (double)idle);
    finding_commit(context, &context->findings, &note);
}

// These do next to nothing, so their length is the profiler's cost per operator. NaN without any.
static double trivial_operator_length(const struct finding_context *context)
{
    static const char *const trivial[] = {"aten::empty", "aten::view", "aten::as_strided"};
    const struct trace *trace = context->analysis->trace;
    uint32_t ids[COUNT_OF(trivial)];
    for (size_t i = 0; i < COUNT_OF(trivial); i++) {
        ids[i] = intern_find(&trace->range_names, trivial[i], strlen(trivial[i]));
    }
    ARRAY(int64_t) lengths = {0};
    bool has_any = (ids[0] & ids[1] & ids[2]) != NO_ID;
    for (size_t i = 0; has_any && i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        if ((range->name == ids[0] || range->name == ids[1] || range->name == ids[2]) &&
            !ARRAY_PUSH(&lengths, interval_length(range->time))) {
            context->analysis->arena.failed = true;
        }
    }
    double median = stats_median(lengths.items, lengths.count);
    free(lengths.items);
    return median;
}

static void add_profiler_note(struct finding_context *context)
{
    const struct ledger *steady = &context->account->steady;
    int64_t on_host =
        steady->idle[CAUSE_LAUNCH] + steady->idle[CAUSE_HOST_CODE] + steady->idle[CAUSE_SYNC];
    if (share_of(steady->parts[PART_IDLE], context->steady_ns) < MOSTLY_BUSY_IDLE ||
        share_of(on_host, context->steady_ns) < WORTH_REPORTING) {
        return;
    }
    double trivial = trivial_operator_length(context);
    bool is_slow = trivial >= (double)SLOW_TRIVIAL_OPERATOR;
    if (!is_slow && !context->account->host.timeline->has_python_frames) {
        return;
    }
    struct finding note = finding_begin(context, "profiler-overhead");
    note.title = "The profiler may inflate the time spent on the host";
    note.evidence =
        is_slow ? finding_text(context, "Trivial operators take %s here, and usually about 1 us.",
                               format_duration(trivial).text)
                : "Python stacks were recorded, which slows the host.";
    note.advice = "The profiler may inflate the host's share: compare with an unprofiled run.";
    finding_add_figure(&note, "trivial_operator_ns", trivial);
    finding_commit(context, &context->findings, &note);
}

// The busy part or idle cause by which one step most exceeds the mean of the other steady ones.
static const char *what_grew(const struct finding_context *context, size_t slowest)
{
    const struct account *account = context->account;
    const struct steps *steps = &account->steps;
    const struct ledger *step = &account->by_step[slowest];
    struct ledger others = {0};
    int64_t count = 0;
    for (size_t i = steps->first_steady; i < steps->first_steady + steps->steady_count; i++) {
        if (i != slowest && steps->all.items[i].kind == steps->all.items[slowest].kind) {
            ledger_add(&others, &account->by_step[i]);
            count++;
        }
    }
    const char *label = "";
    int64_t most = 0;
    for (int i = 0; i < PART_IDLE + CAUSE_COUNT; i++) {
        bool is_part = i < PART_IDLE;
        int64_t own = is_part ? step->parts[i] : step->idle[i - PART_IDLE];
        int64_t total = is_part ? others.parts[i] : others.idle[i - PART_IDLE];
        int64_t growth = own - total / max_i64(count, 1);
        if (growth > most) {
            most = growth;
            label = is_part ? part_label((enum part)i) : cause_label((enum cause)(i - PART_IDLE));
        }
    }
    return finding_text(context, "%s, by %s", label, format_ns(most).text);
}

static void add_jitter_note(struct finding_context *context)
{
    const struct steps *steps = &context->account->steps;
    bool applies = steps->source == STEPS_MARKED && steps->steady_count >= FEWEST_STEPS_FOR_JITTER;
    int64_t *lengths =
        applies ? arena_alloc(&context->analysis->arena, steps->steady_count, sizeof *lengths)
                : NULL;
    if (!lengths) {
        return;
    }
    // Steps are held against their own kind. A prefill takes as long as its prompt makes it.
    const struct step *all = steps->all.items;
    struct stats stats = {0};
    size_t slowest = 0;
    double worst = SLOW_STEP_RATIO;
    for (unsigned kind = 0; kind < STEP_KIND_COUNT; kind++) {
        size_t count = 0;
        size_t longest = 0;
        for (size_t i = steps->first_steady; i < steps->first_steady + steps->steady_count; i++) {
            if (all[i].kind == kind && !holds_prefill(kind)) {
                lengths[count] = interval_length(all[i].time);
                longest =
                    count == 0 || lengths[count] > interval_length(all[longest].time) ? i : longest;
                count++;
            }
        }
        struct stats own = stats_of(lengths, count);
        if (count >= FEWEST_STEPS_FOR_JITTER && (double)own.max > worst * own.median) {
            worst = (double)own.max / own.median;
            stats = own;
            slowest = longest;
        }
    }
    if (stats.count == 0) {
        return;
    }
    int64_t number = all[slowest].number;
    struct finding note = finding_begin(context, "step-jitter");
    note.title = "Some steps take much longer than the rest";
    note.evidence = finding_text(
        context, "Step %" PRId64 " takes %s, against a median of %s. What grew most: %s.", number,
        format_ns(stats.max).text, format_duration(stats.median).text, what_grew(context, slowest));
    note.advice = finding_text(context, "Look at it alone with --steps %" PRId64 ".", number);
    note.at_ns = steps->all.items[slowest].time.start - context->analysis->trace->origin;
    finding_add_figure(&note, "step", (double)number);
    finding_add_figure(&note, "step_ns", (double)stats.max);
    finding_add_figure(&note, "median_ns", stats.median);
    finding_commit(context, &context->findings, &note);
}

// A long call tops every table of API times, and people take it for the fault. It is one only if
// the GPU idles meanwhile, or mostly copies or communicates.
static void remark_on_harmless_waits(struct finding_context *context)
{
    const struct lane_host *host = &context->account->host;
    const struct trace *trace = context->analysis->trace;
    size_t count = intern_count(&trace->functions);
    int64_t *blocked = arena_alloc(&context->analysis->arena, count, sizeof *blocked);
    const int64_t *parts = context->account->steady.parts;
    if (!blocked || count == 0 || parts[PART_COMPUTE] * 2 < context->steady_ns ||
        share_of(parts[PART_IDLE], context->steady_ns) >= WORTH_REPORTING) {
        return;
    }
    for (size_t i = 0; i < host->process->waits.count; i++) {
        uint32_t index = host->process->waits.items[i];
        const struct wait *wait = &host->timeline->waits.items[index];
        if (wait->cause != CAUSE_PAGEABLE) {
            blocked[wait->function] +=
                min_i64(host->blocked[index], steady_overlap(&context->account->steps, wait->time));
        }
    }
    struct text text = {0};
    for (int named = 0; named < 2; named++) {
        uint32_t best = name_with_most(&trace->functions, blocked);
        if (share_of(blocked[best], context->steady_ns) >= 2 * WORTH_REPORTING) {
            text_add_format(&text, "%s%s in %s", named ? " and " : "",
                            format_ns(blocked[best]).text,
                            analysis_function_name(context->analysis, best));
            blocked[best] = 0;
        }
    }
    const char *calls = analysis_keep(context->analysis, &text);
    if (*calls) {
        finding_add_remark(
            context,
            finding_text(context, "Not a problem: a total of %s. The GPU works meanwhile.", calls));
    }
}

static void remark_on_lead_in(struct finding_context *context)
{
    const struct trace *trace = context->analysis->trace;
    struct interval span = context->account->steps.span;
    struct interval before = {trace->extent.start, span.start};
    if (context->account->steps.is_selected || interval_length(before) < 10 * MILLISECOND ||
        interval_length(before) < interval_length(span) / 2) {
        return;
    }
    const char *detail = "";
    for (size_t i = 0; i < trace->calls.count && trace->calls.items[i].time.start < span.start;
         i++) {
        const struct call *call = &trace->calls.items[i];
        int64_t length = interval_overlap(call->time, before);
        if (length > interval_length(before) / 3 &&
            thread_process(trace, call->thread) == context->account->host.lane->process) {
            detail = finding_text(context, ", %s of it in one %s", format_ns(length).text,
                                  analysis_function_name(context->analysis, call->function));
        }
    }
    finding_add_remark(context,
                       finding_text(context, "Not counted: %s before the first GPU work%s.",
                                    format_ns(interval_length(before)).text, detail));
}

static void remark_on_lulls(struct finding_context *context)
{
    const struct steps *steps = &context->account->steps;
    if (steps->lull_ns > 0 && !steps->is_selected) {
        finding_add_remark(
            context, finding_text(context, "Not counted: %s in which the server had no request.",
                                  format_ns(steps->lull_ns).text));
    }
}

static void remark_on_limits(struct finding_context *context)
{
    const struct event_costs *costs = &context->account->costs;
    int64_t in_graphs = 0;
    for (size_t name = 0; name < intern_count(&context->analysis->trace->event_names); name++) {
        in_graphs += costs->by_name[name].kind == GPU_GRAPH ? costs->by_name[name].run_ns : 0;
    }
    if (in_graphs > 0) {
        finding_add_remark(
            context, finding_text(context,
                                  "Not in this file: the kernels inside graphs, which run for %s. "
                                  "Profile with --cuda-graph-trace=node to see them.",
                                  finding_time_per_step(context, in_graphs)));
    }
    if (context->analysis->trace->detail[SUBJECT_COPIES] != DETAIL_EVENTS &&
        share_of(context->account->steady.parts[PART_IDLE], context->steady_ns) >=
            WORTH_REPORTING) {
        finding_add_remark(context,
                           "Not in this file: a trace of copies. Time in copies reads as idle.");
    }
    if (costs->event_count < FEW_GPU_EVENTS && context->steady_ns < 100 * MILLISECOND) {
        finding_add_remark(
            context, finding_text(context, "Little to go on: only %s GPU operation%s in %s.",
                                  format_count(costs->event_count).text, plural(costs->event_count),
                                  format_ns(context->steady_ns).text));
    }
}

void add_notes(struct finding_context *context)
{
    add_warm_up(context);
    add_backlog(context);
    add_unexplained_idle(context);
    add_profiler_note(context);
    add_jitter_note(context);
    add_long_prefill_note(context);
    remark_on_harmless_waits(context);
    remark_on_lead_in(context);
    remark_on_lulls(context);
    remark_on_limits(context);
}
