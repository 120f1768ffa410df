// Picks the fairest basis that both profiles allow, and judges the change on it.
#include <math.h>
#include <stdlib.h>

#include "diagnose/diff/comparison.h"

const char *diff_verdict_id(enum diff_verdict verdict)
{
    static const char *const ids[] = {"same", "faster", "slower", "incomparable", "inconclusive"};
    return ids[verdict];
}

const char *diff_basis_id(enum diff_basis basis)
{
    static const char *const ids[] = {NULL,       "step",     "repeat", "run",
                                      "gpu-time", "api-time", "launch"};
    return ids[basis];
}

const char *side_name(enum side side)
{
    return side == BEFORE ? "BEFORE" : "AFTER";
}

void add_remark(struct diff_comparison *comparison, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *remark = arena_vformat(comparison->arena, format, arguments);
    va_end(arguments);
    comparison->arena->failed |= !ARRAY_PUSH(&comparison->diff->remarks, remark);
}

static bool has_timeline(const struct trace *trace)
{
    return trace->detail[SUBJECT_KERNELS] == DETAIL_EVENTS && !trace->is_serialized &&
           trace->gpu_events.count > 0;
}

static bool has_counters(const struct diff_comparison *comparison, enum side side)
{
    return comparison->request->counters[side]->launches.count > 0;
}

static bool has_kernels(const struct tally *tally)
{
    for (size_t i = 0; i < tally->owners.list.count; i++) {
        if (tally->owners.list.items[i].kind <= ENTRY_GRAPH) {
            return true;
        }
    }
    return false;
}

static void explain_no_basis(struct diff_comparison *comparison)
{
    const struct tally *tallies = comparison->tallies;
    enum side lacking = has_kernels(&tallies[BEFORE]) ? AFTER : BEFORE;
    const struct trace *trace = trace_of(comparison, lacking);
    comparison->why_incomparable =
        has_kernels(&tallies[!lacking])
            ? arena_format(
                  comparison->arena, "%s records no kernels, and %s does. To record them, %s.",
                  side_name(lacking), side_name(other_side(lacking)), trace->hints->gpu_work)
            : "the profiles have no kind of record in common: no kernels, copies or API calls.";
}

static bool check_selection(const struct diff_comparison *comparison, struct error *error)
{
    const struct analysis *analysis = comparison->request->analyses[BEFORE];
    return !analysis_picks_steps(analysis) ||
           FAIL(error, "--steps needs a timeline with steps in both profiles.");
}

static void tally_totals(struct diff_comparison *comparison)
{
    struct tally *tallies = comparison->tallies;
    bool with_copies = trace_of(comparison, BEFORE)->detail[SUBJECT_COPIES] != DETAIL_NONE &&
                       trace_of(comparison, AFTER)->detail[SUBJECT_COPIES] != DETAIL_NONE;
    enum diff_basis basis = BASIS_GPU_TIME;
    comparison->groups = (struct diff_groups){0}; // an earlier attempt's point into the tallies
    for (enum side side = 0; side < SIDES; side++) {
        tally_free(&tallies[side]);
        tally_gpu_time(comparison->request->analyses[side], with_copies, &tallies[side]);
    }
    if (tallies[BEFORE].lacks_times || tallies[AFTER].lacks_times) {
        comparison->why_incomparable =
            arena_format(comparison->arena, "%s does not say how long its kernels take.",
                         side_name(tallies[BEFORE].lacks_times ? BEFORE : AFTER));
        return;
    }
    if (tallies[BEFORE].owners.list.count + tallies[AFTER].owners.list.count == 0) {
        basis = BASIS_API_TIME;
        tally_api_time(comparison->request->analyses[BEFORE], &tallies[BEFORE]);
        tally_api_time(comparison->request->analyses[AFTER], &tallies[AFTER]);
    }
    if (has_kernels(&tallies[BEFORE]) != has_kernels(&tallies[AFTER]) ||
        tallies[BEFORE].owners.list.count == 0 || tallies[AFTER].owners.list.count == 0) {
        explain_no_basis(comparison);
        return;
    }
    comparison->diff->basis = basis;
    group_owners(comparison);
    if (basis == BASIS_API_TIME) {
        add_remark(comparison, "Neither profile has GPU work. Time in API calls includes waiting "
                               "for the GPU, and is not the job's time.");
        comparison->excluded = (struct excluded_loss){INFINITY,
                                                      "neither profile has GPU work, so the job's "
                                                      "time is not known. Profile its kernels too.",
                                                      false};
    } else if (!has_timeline(trace_of(comparison, BEFORE)) ||
               !has_timeline(trace_of(comparison, AFTER))) {
        add_remark(comparison, "Idle time and overlap are not compared: that needs two timelines.");
    }
}

static bool tally_both(struct diff_comparison *comparison, struct error *error)
{
    const struct trace *before = trace_of(comparison, BEFORE);
    const struct trace *after = trace_of(comparison, AFTER);
    bool are_timelines = has_timeline(before) && has_timeline(after);
    bool picks_kernel = comparison->request->kernels[BEFORE] || comparison->request->kernels[AFTER];
    if ((!are_timelines || picks_kernel) && has_counters(comparison, BEFORE) &&
        has_counters(comparison, AFTER)) {
        return tally_launches(comparison, error);
    }
    if (picks_kernel) {
        return FAIL_AS(
            error, ERROR_USAGE,
            "--before and --after need counter reports. For a timeline's kernels, use --name.");
    }
    if (!before->format || !after->format) {
        comparison->why_incomparable = arena_format(
            comparison->arena,
            "only %s is a counter report. Its kernels ran one at a time, with caches flushed and "
            "clocks held, so their times are not those of a run. Compare like with like.",
            side_name(before->format ? AFTER : BEFORE));
        return true;
    }
    if (are_timelines && !tally_timelines(comparison, error)) {
        return false;
    }
    if (comparison->diff->basis != BASIS_NONE || tally_timed_steps(comparison)) {
        return true;
    }
    if (!check_selection(comparison, error)) {
        return false;
    }
    tally_totals(comparison);
    return true;
}

static bool check_name(const struct diff_comparison *comparison, struct error *error)
{
    const char *name = comparison->request->name;
    for (enum side side = 0; name && comparison->diff->basis != BASIS_NONE && side < SIDES;
         side++) {
        if (comparison->tallies[side].owners.list.count == 0 && !comparison->arena->failed) {
            return FAIL(error,
                        "no kernel's name in %s contains '%s'. Without --name, all are listed.",
                        side_name(side), name);
        }
    }
    return true;
}

static void judge(struct diff_comparison *comparison)
{
    struct diff *diff = comparison->diff;
    struct sampling samplings[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct tally *tally = &comparison->tallies[side];
        diff->ns[side] = tally->owners.total_ns;
        diff->samples[side] = tally->sample_count > 0 ? tally->sample_count : UNKNOWN;
        diff->devices[side] = tally->device;
        samplings[side] = tally->sampling;
    }
    comparison->significance =
        test_significance(diff->ns, samplings, comparison->request->run_noise);
    check_comparability(comparison);
    if (!comparison->why_incomparable && min_i64(diff->ns[BEFORE], diff->ns[AFTER]) <= 0) {
        comparison->why_incomparable =
            "the work in a profile takes no time, so its times were not recorded.";
    }
}

bool diff_compute(const struct diff_request *request, struct diff *diff, struct error *error)
{
    *diff = (struct diff){
        .verdict = DIFF_INCOMPARABLE,
        .ns = {UNKNOWN, UNKNOWN},
        .samples = {UNKNOWN, UNKNOWN},
        .samples_needed = UNKNOWN,
        .interval = {NAN, NAN},
        .gate = request->gate,
    };
    struct diff_comparison comparison = {
        .request = request, .diff = diff, .arena = &request->analyses[AFTER]->arena};
    if (request->remark) {
        add_remark(&comparison, "%s", request->remark);
    }
    bool ok = tally_both(&comparison, error) && check_name(&comparison, error);
    bool has_failed = comparison.arena->failed || request->analyses[BEFORE]->arena.failed;
    if (ok && !has_failed) {
        if (diff->basis != BASIS_NONE) {
            judge(&comparison);
        }
        decide_verdict(&comparison);
        tabulate_split(&comparison);
        tabulate_limits(&comparison);
        describe_diff(&comparison);
    }
    tally_free(&comparison.tallies[BEFORE]);
    tally_free(&comparison.tallies[AFTER]);
    has_failed |= comparison.arena->failed || diff->parts.failed || diff->categories.failed ||
                  diff->rows.failed || diff->ranges.failed || diff->regrouped.failed ||
                  diff->limits.failed || diff->findings.failed || diff->instructions.failed;
    return ok && (!has_failed || fail_no_memory(error));
}

void diff_free(struct diff *diff)
{
    table_free(&diff->parts);
    table_free(&diff->categories);
    table_free(&diff->rows);
    table_free(&diff->ranges);
    table_free(&diff->regrouped);
    table_free(&diff->limits);
    table_free(&diff->findings);
    table_free(&diff->instructions);
    free(diff->remarks.items);
}
