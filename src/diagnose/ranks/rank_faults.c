#include "diagnose/ranks/rank_faults.h"

#include <math.h>

#include "base/robust.h"
#include "base/units.h"

#define LEAST_SHARE_OF_STEP 0.01
// With too few steps, kernels of equal grids must be this much slower to tell by themselves.
#define CLEARLY_SLOWER 1.25
// A step in which a GPU computes this much longer than its peers is a slow one.
#define SLOW_STEP_EXCESS 0.1

static double excess_ns_of(const struct comparison *comparison, enum measure measure, size_t rank,
                           size_t onset)
{
    return mean_of_steps(comparison, comparison->times[measure], rank, onset) -
           mean_of_steps(comparison, comparison->usual[measure], rank, onset);
}

static bool is_flagged(const struct straggler_analysis *stragglers, enum measure measure,
                       size_t rank)
{
    const struct outlier *outlier = &stragglers->outliers[measure][rank];
    const struct comparison *comparison = &stragglers->comparison;
    double excess =
        fmax(excess_ns_of(comparison, measure, rank, outlier->onset),
             outlier->rise * mean_of_steps(comparison, comparison->usual[measure], rank, 0));
    return (outlier->exceeds_peers || outlier->has_turned) &&
           excess > LEAST_SHARE_OF_STEP * comparison->judgement->step_ns;
}

// Busy hosts differ by a few percent, so a small loss counts only if it doubles the idle time.
static bool recurs(const struct straggler_analysis *stragglers, enum measure measure, size_t rank)
{
    const struct judgement *judgement = stragglers->comparison.judgement;
    const struct recurrence *recurrence = &stragglers->recurrences[measure][rank];
    bool doubles =
        measure == MEASURE_OWN && 2 * recurrence->delay_ns > judgement->figures[rank].host_ns;
    return recurrence->late_steps > 0 &&
           recurrence->delay_ns > (doubles ? LEAST_EXCESS : LEAST_JITTER_COST) * judgement->step_ns;
}

static void describe_recurrence(struct straggler_analysis *stragglers, enum measure measure,
                                struct rank_fault *fault)
{
    size_t steps = stragglers->comparison.steps;
    size_t late = stragglers->recurrences[measure][fault->culprit.index].late_steps;
    if (late > 0 && late < steps && fault->onset == 0) {
        fault->culprit.reason = stragglers_describe(
            stragglers, "%s on average, and it is late in %s of %s steps", fault->culprit.reason,
            format_count((int64_t)late).text, format_count((int64_t)steps).text);
    }
}

// A loss too small to stand out from the spread of GPUs can still stand out from the rank's other
// kernels. But kernels also slow down beside a collective that waits, and such a rank is early.
static bool has_odd_kernel(const struct straggler_analysis *stragglers, size_t rank,
                           double usual_wait)
{
    const struct kernel_comparison *of = &stragglers->kernel_comparisons[rank];
    const struct outlier *outlier = &stragglers->outliers[MEASURE_COMPUTE][rank];
    const struct judgement *judgement = stragglers->comparison.judgement;
    return outlier->steps >= FEWEST_STEPS && of->worst_stands_out &&
           lost_in(of->category) > LEAST_EXCESS * fmax(of->all.usual_ns, judgement->step_ns / 3) &&
           outlier->excess > outlier->threshold * outlier->error &&
           !(judgement->figures[rank].waited_ns > usual_wait);
}

static bool has_clearly_slow_kernels(const struct straggler_analysis *stragglers, size_t rank)
{
    const struct kernel_comparison *of = &stragglers->kernel_comparisons[rank];
    return stragglers->outliers[MEASURE_COMPUTE][rank].steps < FEWEST_STEPS &&
           stragglers->outliers[MEASURE_COMPUTE][rank].excess > 0 &&
           of->same_grid.taken_ns > (of->all.taken_ns + of->foreign_ns) / 2 &&
           compared_ratio(of->same_grid) > CLEARLY_SLOWER &&
           lost_in(of->same_grid) > 2 * LEAST_EXCESS * stragglers->comparison.judgement->step_ns;
}

// Kernels are totalled over all steps, so a ratio understates a fault that set in late.
static double since_onset(const struct straggler_analysis *stragglers, double ratio,
                          double usual_ratio, size_t onset)
{
    double steps = (double)stragglers->comparison.steps;
    return usual_ratio + (ratio - usual_ratio) * steps / (steps - (double)onset);
}

static const char *name_category(struct straggler_analysis *stragglers,
                                 enum kernel_category category)
{
    return category == CATEGORY_GEMM
               ? "GEMMs"
               : stragglers_describe(stragglers, "%s kernels", kernel_category_name(category));
}

// One kernel or category is at fault if the rank's other kernels are as good as normal.
static bool blame_some_kernels(struct straggler_analysis *stragglers, struct rank_fault *fault)
{
    const struct kernel_comparison *of = &stragglers->kernel_comparisons[fault->culprit.index];
    bool is_one = lost_in(of->worst) > 0.9 * lost_in(of->category);
    struct compared_times slow = is_one ? of->worst : of->category;
    struct compared_times rest = {of->all.taken_ns - slow.taken_ns,
                                  of->all.usual_ns - slow.usual_ns};
    double factor =
        since_onset(stragglers, compared_ratio(slow), compared_ratio(rest), fault->onset);
    if (of->worst_name == NO_ID || rest.usual_ns < 0.02 * of->all.usual_ns ||
        !(factor > 1.1 * compared_ratio(rest) && factor - 1 > 3 * (compared_ratio(rest) - 1))) {
        return false;
    }
    const char *name = name_of(&stragglers->comparison, of->worst_name);
    const char *slower = stragglers_describe_slower(stragglers, factor);
    fault->culprit.cause = STRAGGLING_SLOW_KERNEL;
    fault->culprit.factor = factor;
    fault->culprit.kernel = of->worst_name;
    fault->culprit.reason =
        is_one ? stragglers_describe(stragglers, "its kernel %s runs %s",
                                     kernel_short_name(stragglers->comparison.arena, name), slower)
               : stragglers_describe(stragglers, "its %s run %s",
                                     name_category(stragglers, of->worst_category), slower);
    fault->evidence = stragglers_describe(
        stragglers,
        "%s %s a step against %s on its peers; its other kernels take %.2f times theirs.",
        is_one ? "That kernel takes" : "They take", format_duration(slow.taken_ns).text,
        format_duration(slow.usual_ns).text, compared_ratio(rest));
    return true;
}

// False if the rank only has more to do than its peers.
static bool explain_compute(struct straggler_analysis *stragglers, struct rank_fault *fault)
{
    const struct comparison *comparison = &stragglers->comparison;
    size_t rank = fault->culprit.index;
    const struct kernel_comparison *of = &stragglers->kernel_comparisons[rank];
    double taken =
        mean_of_steps(comparison, comparison->times[MEASURE_COMPUTE], rank, fault->onset);
    double usual = taken - fault->excess_ns;
    double other_work = fmax(of->more_work_ns, of->foreign_ns);
    double share = (double)(comparison->steps - fault->onset) / (double)comparison->steps;
    bool is_explained =
        other_work > fmax(0, fmax(lost_in(of->all), fault->excess_ns * share / 2)) &&
        stragglers->outliers[MEASURE_COMPUTE][rank].steps >= FEWEST_STEPS;
    if (is_explained && of->more_work_ns >= of->foreign_ns) {
        stragglers->has_more_work[rank] = true;
        return false;
    }
    fault->evidence =
        stragglers_describe(stragglers, "It computes for %s a step against %s on its peers.",
                            format_duration(taken).text, format_duration(usual).text);
    fault->culprit.factor = taken / usual;
    if (is_explained) {
        const char *name = name_of(comparison, of->foreign_name);
        fault->culprit.cause = STRAGGLING_UNKNOWN;
        fault->culprit.reason =
            stragglers_describe(stragglers, "it runs kernels that its peers do not, such as %s",
                                kernel_short_name(comparison->arena, name));
    } else if (!blame_some_kernels(stragglers, fault)) {
        const struct outlier *outlier = &stragglers->outliers[MEASURE_COMPUTE][rank];
        bool is_by_past = !outlier->exceeds_peers && outlier->has_turned;
        bool has_few_steps = outlier->steps < FEWEST_STEPS;
        fault->culprit.cause = STRAGGLING_SLOW_GPU;
        fault->culprit.factor = has_few_steps ? compared_ratio(of->same_grid)
                                : is_by_past  ? exp(outlier->rise)
                                              : taken / usual;
        fault->culprit.reason = stragglers_describe(
            stragglers, "%s %s%s", comparison->is_table ? "it computes" : "its kernels run",
            stragglers_describe_slower(stragglers, fault->culprit.factor),
            is_by_past ? " than before" : "");
    }
    return true;
}

static void explain_stall(struct straggler_analysis *stragglers, struct rank_fault *fault)
{
    static const char *const waits[LINE_MEMORY + 1] = {"waits for data loading",
                                                       "waits for garbage collection",
                                                       "idles after synchronisation",
                                                       "waits for its host",
                                                       "idles",
                                                       "copies memory"};
    const struct comparison *comparison = &stragglers->comparison;
    size_t rank = fault->culprit.index;
    size_t peer = usual_peer(stragglers, rank);
    int most = STALL_OTHER;
    double largest = 0;
    // Busy hosts run ahead while their GPUs wait, which hides their usual idle time but no named
    // stall.
    double excess = fmin(fault->excess_ns, stragglers->slack_ns);
    for (int stall = 0; peer != SIZE_MAX && stall <= LINE_MEMORY && largest < excess / 2; stall++) {
        double more = mean_ledger_line(comparison, rank, fault->onset, stall) -
                      mean_ledger_line(comparison, peer, fault->onset, stall);
        most = more > largest ? stall : most;
        largest = fmax(largest, more);
    }
    double host = mean_of_steps(comparison, comparison->times[MEASURE_OWN], rank, fault->onset) -
                  mean_of_steps(comparison, comparison->times[MEASURE_COMPUTE], rank, fault->onset);
    fault->culprit.cause = STRAGGLING_HOST_STALL;
    fault->culprit.factor = host > fault->excess_ns ? host / (host - fault->excess_ns) : NAN;
    fault->culprit.reason =
        stragglers_describe(stragglers, "its GPU %s %s a step longer than its peers'", waits[most],
                            format_duration(largest > 0 ? largest : excess).text);
    fault->evidence = stragglers_describe(
        stragglers,
        "Its GPU neither computes nor communicates for %s a step, against %s on its peers.",
        format_duration(host).text, format_duration(fmax(0, host - fault->excess_ns)).text);
}

static bool find_rank_fault(struct straggler_analysis *stragglers, size_t rank, double usual_wait,
                            struct rank_fault *fault)
{
    const struct comparison *comparison = &stragglers->comparison;
    size_t own_onset = stragglers->outliers[MEASURE_OWN][rank].onset;
    double compute = excess_ns_of(comparison, MEASURE_COMPUTE, rank, own_onset);
    double host = excess_ns_of(comparison, MEASURE_OWN, rank, own_onset) - compute;
    *fault =
        (struct rank_fault){.culprit = {.index = rank, .kernel = NO_ID, .since_step = UNKNOWN}};
    bool wanders = own_onset == 0 && stragglers->recurrences[MEASURE_OWN][rank].wanders;
    bool is_stalled = ((is_flagged(stragglers, MEASURE_OWN, rank) && !wanders) ||
                       recurs(stragglers, MEASURE_OWN, rank)) &&
                      host > compute && host > LEAST_EXCESS * comparison->judgement->step_ns / 2;
    // Among hosts that are all busy, one is slowest by a little, and only its GPU runs dry.
    if (is_stalled && stragglers->slack_ns < 2 * LEAST_EXCESS * comparison->judgement->step_ns) {
        stragglers->is_host_bound = true;
        is_stalled = false;
    }
    const struct outlier *outlier =
        &stragglers->outliers[is_stalled ? MEASURE_OWN : MEASURE_COMPUTE][rank];
    fault->onset = outlier->onset;
    if (outlier->has_turned && (outlier->onset > 0 || outlier->rise > outlier->excess / 2)) {
        fault->culprit.since_step = comparison->judgement->step_numbers[outlier->onset];
    }
    if (is_stalled) {
        fault->excess_ns = host;
        explain_stall(stragglers, fault);
        describe_recurrence(stragglers, MEASURE_OWN, fault);
        return true;
    }
    fault->excess_ns = excess_ns_of(comparison, MEASURE_COMPUTE, rank, fault->onset);
    if (is_flagged(stragglers, MEASURE_COMPUTE, rank) ||
        has_clearly_slow_kernels(stragglers, rank)) {
        return explain_compute(stragglers, fault);
    }
    if (recurs(stragglers, MEASURE_COMPUTE, rank) && fault->excess_ns > 0) {
        bool is_at_fault = explain_compute(stragglers, fault);
        if (is_at_fault) {
            describe_recurrence(stragglers, MEASURE_COMPUTE, fault);
        }
        return is_at_fault;
    }
    return has_odd_kernel(stragglers, rank, usual_wait) && blame_some_kernels(stragglers, fault);
}

void find_rank_faults(struct straggler_analysis *stragglers, size_t index, rank_fault_list *faults)
{
    struct comparison *comparison = &stragglers->comparison;
    const struct peer_group *group = &comparison->groups.items[index];
    stragglers->spreads[index] =
        find_outliers(comparison, group, MEASURE_COMPUTE, stragglers->history,
                      stragglers->outliers[MEASURE_COMPUTE]);
    find_outliers(comparison, group, MEASURE_OWN, NULL, stragglers->outliers[MEASURE_OWN]);
    double least_ns = LEAST_EXCESS * comparison->judgement->step_ns;
    double compute_ns =
        mean_of_steps(comparison, comparison->usual[MEASURE_COMPUTE], *group->members, 0);
    double slow_ns = compute_ns * fmax(SLOW_STEP_EXCESS, expm1(stragglers->spreads[index].limit));
    find_recurrences(comparison, group, MEASURE_COMPUTE, fmax(least_ns, slow_ns),
                     stragglers->recurrences[MEASURE_COMPUTE]);
    find_recurrences(comparison, group, MEASURE_OWN, least_ns,
                     stragglers->recurrences[MEASURE_OWN]);
    stragglers->failed |= !compare_kernels(comparison, group, stragglers->kernel_comparisons);
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        comparison->scratch[count] = comparison->judgement->figures[group->members[i]].waited_ns;
        count += isnan(comparison->scratch[count]) ? 0 : 1;
    }
    double usual_wait = median_of(comparison->scratch, count);
    for (size_t i = 0; !stragglers->failed && i < group->count; i++) {
        struct rank_fault fault;
        if (find_rank_fault(stragglers, group->members[i], usual_wait, &fault)) {
            stragglers->is_culprit[group->members[i]] = true;
            stragglers->failed |= !ARRAY_PUSH(faults, fault);
        }
    }
}
