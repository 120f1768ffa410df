#include "diagnose/timeline/report.h"

#include <stdlib.h>

#include "diagnose/timeline/kinds.h"
#include "diagnose/timeline/plan.h"
#include "diagnose/timeline/recorded_facts.h"
#include "diagnose/timeline/rules.h"
#include "diagnose/timeline/sections.h"
#include "diagnose/timeline/server_advice.h"
#include "diagnose/timeline/verdict.h"

enum {
    BARELY_USED_ONE_IN = 20,
    MAX_REPLAYED_LANES = 8, // each replays its whole process
    MAX_LOCATED_LANES = 16, // of more, only those that a finding tells of get a full account
};

// The accounts of the selected lanes. Those from `count` on are unused.
struct lanes {
    struct account *accounts;
    struct finding_context *contexts;
    size_t count;
    bool are_brief;
};

const char *status_id(enum status status)
{
    static const char *const ids[] = {"slow",        "gpu-bound", "healthy",
                                      "start-up",    "unclear",   "summary-only",
                                      "no-gpu-work", "memory",    "out-of-memory"};
    return ids[status];
}

static struct lane_report summarise(const struct finding_context *context)
{
    const struct account *account = context->account;
    const struct lane *lane = account->host.lane;
    const struct trace *trace = context->analysis->trace;
    return (struct lane_report){
        .label = analysis_lane_label(context->analysis, lane),
        .device = &trace->devices.items[lane->device],
        .pid = trace_process(trace, lane->process)->pid,
        .step_source = account->steps.source,
        .step_count = context->step_count,
        .span = account->steps.span,
        .steady_time = account->steps.steady,
        .host_time = steps_on_host(&account->steps),
        .untraced_intervals =
            untraced_copy(&account->steps.untraced_intervals, &context->analysis->arena),
        .process = lane->process,
        .is_selected = account->steps.is_selected,
        .warm_up = account->warm_up,
        .steady = account->steady,
        .slack_ns = account->slack_ns,
    };
}

static bool account_lanes(const struct timeline *timeline, struct lanes *lanes, struct error *error)
{
    struct analysis *analysis = timeline->analysis;
    for (size_t i = 0; i < analysis->trace->lanes.count; i++) {
        if (!analysis_includes(analysis, &analysis->trace->lanes.items[i])) {
            continue;
        }
        struct account *account = &lanes->accounts[lanes->count];
        bool ok =
            (lanes->are_brief ? account_lane_briefly : account_lane)(account, timeline, i, false);
        if (ok && ledger_total(&account->steady) > 0) {
            finding_context_init(&lanes->contexts[lanes->count++], account);
            continue;
        }
        explain_empty_selection(analysis, &account->steps, error);
        account_free(account);
        if (!ok) {
            return fail_no_memory(error);
        }
    }
    return true;
}

// A gain from a replay goes before one from the ledger alone.
static bool wins_more(const struct finding *finding, const struct finding *rival)
{
    bool is_alike =
        finding->is_predicted == rival->is_predicted || strcmp(finding->id, rival->id) != 0;
    return is_alike ? finding_gain(finding) > finding_gain(rival) : finding->is_predicted;
}

static bool is_among_idlest(const struct lanes *lanes, size_t lane)
{
    int64_t own = lanes->accounts[lane].steady.parts[PART_IDLE];
    size_t idler = 0;
    for (size_t i = 0; i < lanes->count && idler < MAX_REPLAYED_LANES; i++) {
        int64_t idle = lanes->accounts[i].steady.parts[PART_IDLE];
        idler += lanes->contexts[i].is_judged && (idle > own || (idle == own && i < lane));
    }
    return idler < MAX_REPLAYED_LANES;
}

// The lane whose first finding wins most; without any, the least busy one, which a verdict of
// HEALTHY must hold for too.
static bool deserves_focus(const struct finding_context *context,
                           const struct finding_context *rival)
{
    const struct finding *own = top_finding(context);
    const struct finding *other = top_finding(rival);
    if (own || other) {
        return own && (!other || wins_more(own, other));
    }
    return share_of(context->account->steady.parts[PART_IDLE], context->steady_ns) >
           share_of(rival->account->steady.parts[PART_IDLE], rival->steady_ns);
}

static int64_t kernel_time(const struct account *account)
{
    const int64_t *early = account->warm_up.parts;
    const int64_t *steady = account->steady.parts;
    return early[PART_COMPUTE] + early[PART_COMMUNICATION] + steady[PART_COMPUTE] +
           steady[PART_COMMUNICATION];
}

void judge_lane(struct finding_context *context, bool may_replay)
{
    context->may_replay = may_replay;
    apply_rules(context);
    name_phases(context);
    discount_tracing(context);
    add_notes(context);
    findings_rank(&context->findings);
    findings_rank(&context->next_in_line);
    drop_bundled_findings(context);
}

// A GPU that the job barely touches, or that only holds data for others, is always idle, and that
// is no fault.
static size_t judge_lanes(struct lanes *lanes)
{
    int64_t least_busy = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        least_busy = max_i64(least_busy, lanes->accounts[i].host.busy_ns / BARELY_USED_ONE_IN);
    }
    int64_t least_in_kernels = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        const struct account *account = &lanes->accounts[i];
        if (account->host.busy_ns >= least_busy) {
            least_in_kernels = max_i64(least_in_kernels, kernel_time(account) / BARELY_USED_ONE_IN);
        }
    }
    for (size_t i = 0; i < lanes->count; i++) {
        lanes->contexts[i].is_judged = lanes->accounts[i].host.busy_ns >= least_busy &&
                                       kernel_time(&lanes->accounts[i]) >= least_in_kernels;
    }
    size_t focus = SIZE_MAX;
    for (size_t i = 0; i < lanes->count; i++) {
        struct finding_context *context = &lanes->contexts[i];
        if (!context->is_judged) {
            continue;
        }
        judge_lane(context, is_among_idlest(lanes, i));
        size_t other = i;
        if (focus == SIZE_MAX || deserves_focus(context, &lanes->contexts[focus])) {
            other = focus;
            focus = i;
        }
        // Only the plan replays again, and each graph is of a whole process.
        if (other != SIZE_MAX) {
            finding_context_drop_predictor(&lanes->contexts[other]);
        }
    }
    return focus;
}

static bool is_same_finding(const struct finding *a, const struct finding *b)
{
    return strcmp(a->id, b->id) == 0 && (a->saves_ns > 0) == (b->saves_ns > 0) &&
           a->is_once == b->is_once;
}

// GPUs of one job usually share a fault; it is told once, for the lane where it costs most.
static bool merge_findings(const struct lanes *lanes, struct report *report)
{
    for (size_t i = 0; i < lanes->count; i++) {
        const struct finding_context *context = &lanes->contexts[i];
        for (size_t at = 0; at < context->findings.count; at++) {
            struct finding finding = context->findings.items[at];
            finding.place = lanes->count > 1 ? report->lanes.items[i].label : NULL;
            size_t same = 0;
            while (same < report->findings.count &&
                   !is_same_finding(&report->findings.items[same], &finding)) {
                same++;
            }
            if (same == report->findings.count && !ARRAY_PUSH(&report->findings, finding)) {
                return false;
            }
            struct finding *kept = &report->findings.items[same];
            finding.lane_count = ++kept->lane_count;
            *kept = wins_more(&finding, kept) ? finding : *kept;
        }
    }
    findings_rank(&report->findings);
    return true;
}

// Judges a lane again with a full account, which changes only the words of its findings.
static bool locate_lane(struct lanes *lanes, size_t lane)
{
    struct account *account = &lanes->accounts[lane];
    struct finding_context *context = &lanes->contexts[lane];
    if (!account->sites.skips_host_code || !context->is_judged) {
        return true;
    }
    const struct timeline *timeline = account->host.timeline;
    size_t index = (size_t)(account->host.lane - timeline->trace->lanes.items);
    finding_context_free(context);
    *context = (struct finding_context){0};
    account_free(account);
    if (!account_lane(account, timeline, index, false)) {
        return false;
    }
    finding_context_init(context, account);
    context->is_judged = true;
    judge_lane(context, is_among_idlest(lanes, lane));
    return true;
}

static bool gather_findings(struct lanes *lanes, struct report *report)
{
    bool ok = merge_findings(lanes, report);
    for (size_t i = 0; ok && i < lanes->count; i++) {
        for (size_t at = 0; ok && at < report->findings.count; at++) {
            ok = report->findings.items[at].place != report->lanes.items[i].label ||
                 locate_lane(lanes, i);
        }
    }
    report->findings.count = 0;
    return ok && merge_findings(lanes, report);
}

static bool shares_its_gpu(const struct trace *trace, const struct account *account)
{
    struct interval steady = account->steps.steady;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *other = &trace->lanes.items[i];
        if (other->device != account->host.lane->device ||
            other->process == account->host.lane->process || other->event_count == 0) {
            continue;
        }
        const struct gpu_event *gpu_events = lane_gpu_events(trace, other);
        struct interval active = gpu_events->time;
        for (size_t at = 1; at < other->event_count; at++) {
            active.end = max_i64(active.end, gpu_events[at].time.end);
        }
        if (interval_overlap(active, steady) > 0) {
            return true;
        }
    }
    return false;
}

static bool shares_its_threads(const struct lane_host *host)
{
    const struct trace *trace = host->timeline->trace;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *other = &trace->lanes.items[i];
        bool is_sibling = other != host->lane && other->process == host->lane->process &&
                          other->event_count * 10 >= host->lane->event_count;
        for (size_t thread = 0; is_sibling && thread < intern_count(&trace->threads); thread++) {
            if (host->launches[thread] && host->timeline->launching_threads[i][thread]) {
                return true;
            }
        }
    }
    return false;
}

void conclude(struct finding_context *context, size_t limit, struct report *report)
{
    give_verdict(context, report);
    make_plan(context, report);
    add_kernel_section(context, limit, report);
    server_reword_plan(context, report);
    report->next_in_line = context->next_in_line;
    context->next_in_line = (finding_list){0};
}

static bool compose(struct lanes *lanes, size_t limit, struct report *report)
{
    for (size_t i = 0; i < lanes->count; i++) {
        if (!ARRAY_PUSH(&report->lanes, summarise(&lanes->contexts[i]))) {
            return false;
        }
    }
    report->focus = judge_lanes(lanes);
    if (!locate_lane(lanes, report->focus)) {
        return false;
    }
    struct finding_context *context = &lanes->contexts[report->focus];
    report->efficiency = efficiency_of(context->account);
    conclude(context, limit, report);
    if (shares_its_gpu(context->analysis->trace, context->account)) {
        finding_add_remark(context,
                           "Another process in this profile uses the same GPU meanwhile. Idle time "
                           "here means idle for this process.");
    }
    if (report->status == STATUS_SLOW && shares_its_threads(&context->account->host)) {
        finding_add_remark(context,
                           "One thread feeds several GPUs, and its work for the others reads as "
                           "the host's delay here. If the GPUs take turns, give each a process of "
                           "its own, or pipeline the batches.");
    }
    if (report->status == STATUS_GPU_BOUND && top_finding(context) &&
        report->efficiency.floor_ns == UNKNOWN) {
        finding_add_remark(context,
                           "Not in this file: hardware counters, so busy does not mean efficient.");
        report->no_counters_remark = context->remarks.count;
    }
    report->remarks = context->remarks;
    context->remarks = (string_list){0};
    if (!gather_findings(lanes, report)) {
        return false;
    }
    report_add_kinds(context, limit, report);
    return true;
}

static bool report_timeline(struct analysis *analysis, size_t limit, struct report *report,
                            struct error *error)
{
    struct timeline timeline;
    struct lanes lanes = {
        .accounts = array_new(analysis->trace->lanes.count, sizeof *lanes.accounts),
        .contexts = array_new(analysis->trace->lanes.count, sizeof *lanes.contexts),
        .are_brief = analysis->trace->lanes.count > MAX_LOCATED_LANES,
    };
    bool ok = (timeline_init(&timeline, analysis) && lanes.accounts && lanes.contexts) ||
              fail_no_memory(error);
    timeline.wants_ratings = true;
    ok = ok && account_lanes(&timeline, &lanes, error);
    if (ok && lanes.count == 0 && is_whole_recording(analysis)) {
        ok = report_without_timeline(analysis, limit, report,
                                     error); // untraced intervals have taken it all
    } else {
        ok = ok && lanes.count > 0 && (compose(&lanes, limit, report) || fail_no_memory(error));
    }
    for (size_t i = 0; i < lanes.count; i++) {
        finding_context_free(&lanes.contexts[i]);
        account_free(&lanes.accounts[i]);
    }
    free(lanes.accounts);
    free(lanes.contexts);
    timeline_free(&timeline);
    return ok;
}

static bool has_timeline(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    if (trace->is_serialized || trace->detail[SUBJECT_KERNELS] != DETAIL_EVENTS) {
        return false;
    }
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        const struct gpu_event *event = &trace->gpu_events.items[i];
        if (interval_length(event->time) > 0 &&
            analysis_includes(analysis, event_lane(trace, event))) {
            return true;
        }
    }
    return false;
}

bool report_compute(struct analysis *analysis, size_t limit, struct report *report,
                    struct error *error)
{
    *report = (struct report){0};
    bool ok = has_timeline(analysis) ? report_timeline(analysis, limit, report, error)
                                     : report_without_timeline(analysis, limit, report, error);
    if (ok) {
        add_recorded_facts(analysis, limit, report);
    }
    return ok && (!analysis->arena.failed || fail_no_memory(error));
}

void report_free(struct report *report)
{
    for (size_t i = 0; i < report->sections.count; i++) {
        table_free(&report->sections.items[i].table);
    }
    for (size_t i = 0; i < report->kinds.count; i++) {
        free(report->kinds.items[i].findings.items);
    }
    free(report->kinds.items);
    free(report->sections.items);
    free(report->lanes.items);
    free(report->findings.items);
    free(report->next_in_line.items);
    free(report->plan.items);
    free(report->remarks.items);
}
