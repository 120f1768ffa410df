// Time that is lost with no rank at fault: the work is shared unevenly, among peers or among
// stages.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/robust.h"
#include "base/units.h"
#include "diagnose/ranks/straggler_analysis.h"

// How many ranks' worth of weight the usual spread of GPUs has beside a job's own.
#define SPREAD_PRIOR_RANKS 3
#define MOVING_TOGETHER 0.7 // a correlation

static double part_at(const struct comparison *comparison, bool is_compute, size_t cell)
{
    double compute = comparison->times[MEASURE_COMPUTE][cell];
    return is_compute ? compute : comparison->times[MEASURE_OWN][cell] - compute;
}

// How much the slowest rank of a step exceeds its peers, and who that is.
struct slowest_ranks {
    double excess_ns; // in a mean step
    size_t distinct;  // ranks that are slowest in some step
    size_t most_often;
    size_t most_count;
};

static struct slowest_ranks count_slowest(struct straggler_analysis *stragglers, bool is_compute)
{
    struct comparison *comparison = &stragglers->comparison;
    size_t *counts = arena_alloc(&comparison->work, comparison->ranks, sizeof *counts);
    struct slowest_ranks slowest_ranks = {0};
    for (size_t step = 0; counts && step < comparison->steps; step++) {
        size_t slowest = 0;
        double most = 0;
        for (size_t rank = 0; rank < comparison->ranks; rank++) {
            size_t cell = cell_of(comparison, rank, step);
            double usual = comparison->usual[MEASURE_COMPUTE][cell];
            usual = is_compute ? usual : comparison->usual[MEASURE_OWN][cell] - usual;
            double excess =
                stragglers->is_culprit[rank] ? 0 : part_at(comparison, is_compute, cell) - usual;
            slowest = excess > most ? rank : slowest;
            most = excess > most ? excess : most;
        }
        slowest_ranks.excess_ns += most / (double)comparison->steps;
        bool is_noise = most < LEAST_EXCESS / 3 * comparison->judgement->step_ns;
        slowest_ranks.distinct += !is_noise && counts[slowest]++ == 0;
        if (counts[slowest] > slowest_ranks.most_count) {
            slowest_ranks.most_often = slowest;
            slowest_ranks.most_count = counts[slowest];
        }
    }
    return slowest_ranks;
}

// Gives each rank that is no culprit its peers' mean work in that step, or ends its stalls.
static void even_out_step(struct straggler_analysis *stragglers, const struct peer_group *group,
                          size_t step, bool is_compute)
{
    const struct comparison *comparison = &stragglers->comparison;
    size_t count = 0;
    double sum = 0;
    for (size_t i = 0; i < group->count; i++) {
        double time = part_at(comparison, is_compute, cell_of(comparison, group->members[i], step));
        if (!stragglers->is_culprit[group->members[i]] && !isnan(time)) {
            sum += comparison->scratch[count++] = time;
        }
    }
    double target =
        is_compute ? sum / (double)count : quantile_of(comparison->scratch, count, 0.25);
    for (size_t i = 0; i < group->count; i++) {
        size_t rank = group->members[i];
        double factor = target / part_at(comparison, is_compute, cell_of(comparison, rank, step));
        if (!stragglers->is_culprit[rank]) {
            scale_own_time(&stragglers->graph.steps[step], rank, is_compute,
                           is_compute ? factor : fmin(factor, 1));
        }
    }
}

static double even_out_peers(struct straggler_analysis *stragglers, bool is_compute)
{
    const struct comparison *comparison = &stragglers->comparison;
    if (comparison->is_table && is_compute) {
        even_out_phases(stragglers, false);
        return stragglers_gain(stragglers);
    }
    for (size_t i = 0; i < comparison->groups.count; i++) {
        for (size_t step = 0; step < comparison->steps; step++) {
            even_out_step(stragglers, &comparison->groups.items[i], step, is_compute);
        }
    }
    return stragglers_gain(stragglers);
}

static double phase_time(const struct step_graph *step, size_t rank, uint32_t name)
{
    double sum = 0;
    for (size_t i = step->first_row[rank]; i < step->first_row[rank + 1]; i++) {
        const struct span *span = step->rows[i].span;
        sum += span->exchange == NO_ID && span->slot == name ? (double)span->duration_ns : 0;
    }
    return sum;
}

// How a table's two longest phases, usually forward and backward, move together from step to step.
static double phase_correlation(const struct straggler_analysis *stragglers)
{
    const struct comparison *comparison = &stragglers->comparison;
    double products[3] = {0};
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        const struct rank_summary *summary = summary_at(comparison, rank);
        struct phase_total top[2] = {{.name = NO_ID}, {.name = NO_ID}};
        for (size_t i = 0; i < summary->phases.count; i++) {
            struct phase_total phase = summary->phases.items[i];
            top[1] = phase.total_ns > top[0].total_ns   ? top[0]
                     : phase.total_ns > top[1].total_ns ? phase
                                                        : top[1];
            top[0] = phase.total_ns > top[0].total_ns ? phase : top[0];
        }
        double steps = (double)summary_counted_steps(summary);
        for (size_t step = 0; !stragglers->is_culprit[rank] && step < comparison->steps; step++) {
            const struct step_graph *graph = &stragglers->graph.steps[step];
            double a = phase_time(graph, rank, top[0].name) - (double)top[0].total_ns / steps;
            double b = phase_time(graph, rank, top[1].name) - (double)top[1].total_ns / steps;
            if (comparison->totals[cell_of(comparison, rank, step)]) {
                products[0] += a * b;
                products[1] += a * a;
                products[2] += b * b;
            }
        }
    }
    return products[0] / sqrt(products[1] * products[2]);
}

static const char *describe_slowest(struct straggler_analysis *stragglers,
                                    struct slowest_ranks slowest_ranks)
{
    const struct comparison *comparison = &stragglers->comparison;
    return stragglers_describe(
        stragglers,
        "In a mean step the slowest rank takes %s longer than its peers. In %s steps, %s "
        "different rank%s slowest; rank %" PRId64 " most often, %s times.",
        format_duration(slowest_ranks.excess_ns).text,
        format_count((int64_t)comparison->steps).text,
        format_count((int64_t)slowest_ranks.distinct).text,
        slowest_ranks.distinct == 1 ? " is" : "s are",
        summary_at(comparison, slowest_ranks.most_often)->rank,
        format_count((int64_t)slowest_ranks.most_count).text);
}

static void check_data(struct straggler_analysis *stragglers)
{
    struct comparison *comparison = &stragglers->comparison;
    size_t *loaded = arena_alloc(&comparison->work, comparison->ranks, sizeof *loaded);
    size_t count = 0;
    for (size_t rank = 0; loaded && rank < comparison->ranks; rank++) {
        loaded[count] = rank;
        count += stragglers->has_more_work[rank];
    }
    double noise = 0;
    for (size_t i = 0; i < comparison->groups.count; i++) {
        noise = fmax(noise, stragglers->spreads[i].noise);
    }
    double least = count > 0 || noise >= LEAST_EXCESS ? LEAST_EXCESS : LEAST_JITTER_COST;
    struct slowest_ranks slowest_ranks = count_slowest(stragglers, true);
    // The natural spread of GPUs makes one rank slowest in every step, by little.
    double steady = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        const struct rank_figures *figures = &comparison->judgement->figures[rank];
        bool is_natural = !stragglers->is_culprit[rank] && !stragglers->has_more_work[rank];
        steady = fmax(
            steady, is_natural ? figures->compute_ns * figures->excess / (1 + figures->excess) : 0);
    }
    double step_ns = comparison->judgement->step_ns;
    if (slowest_ranks.excess_ns - (noise >= LEAST_EXCESS ? 0 : steady) < least * step_ns &&
        count == 0) {
        return;
    }
    double gain = even_out_peers(stragglers, true);
    if (!stragglers_is_worth(stragglers, gain, least)) {
        return;
    }
    double correlation = comparison->is_table ? phase_correlation(stragglers) : NAN;
    bool is_data = !comparison->is_table || correlation >= MOVING_TOGETHER;
    struct finding *finding = stragglers_add_imbalance(
        stragglers, is_data ? STRAGGLING_DATA_IMBALANCE : STRAGGLING_UNKNOWN, gain);
    bool is_steady = count > 0 && noise < LEAST_EXCESS;
    const char *why =
        is_steady ? stragglers_describe(stragglers,
                                        "%s %s given more calls or larger grids than %s peers",
                                        stragglers_name_ranks(stragglers, loaded, count),
                                        count > 1 ? "are" : "is", count > 1 ? "their" : "its")
                  : "the slowest rank changes from step to step";
    finding->title = stragglers_describe(stragglers, "no rank is at fault, but %s costs %s: %s",
                                         is_data ? "uneven data" : "jitter",
                                         stragglers_describe_cost(stragglers, gain, 0), why);
    finding->evidence = stragglers_describe(
        stragglers, "%s%s", describe_slowest(stragglers, slowest_ranks),
        isnan(correlation) ? ""
                           : stragglers_describe(
                                 stragglers, " A rank's two longest phases %s together (r = %.2f).",
                                 is_data ? "move" : "do not move", correlation));
    finding->advice = is_data
                          ? "Give the ranks equal work in each step: pack or bucket sequences by "
                            "length, balancing the sum of their squares if attention dominates."
                          : "Look for pauses inside one phase, such as garbage collection, with a "
                            "profile of kernels.";
    finding_add_figure(finding, "distinct_slowest_ranks", (double)slowest_ranks.distinct);
    finding_add_figure(finding, "correlation", correlation);
}

static const char *advise_on_stalls(const struct comparison *comparison, double excess_ns)
{
    double in_gc = 0;
    double in_loading = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        in_gc += fmax(0, mean_ledger_line(comparison, rank, 0, STALL_GC));
        in_loading += fmax(0, mean_ledger_line(comparison, rank, 0, STALL_DATA_LOADING));
    }
    if (in_gc >= excess_ns / 4) {
        return "Make all ranks collect garbage at the same step: gc.disable(), then gc.collect() "
               "every so many steps.";
    }
    return in_loading >= excess_ns / 4
               ? "The data loader is late now and then. Prefetch further ahead, with more workers."
               : "No range says what the hosts do then. Remove any wait for the GPU in the step, "
                 "so "
                 "that queued work covers a pause, and give each rank cores of its own.";
}

static void check_wandering_stalls(struct straggler_analysis *stragglers)
{
    struct slowest_ranks slowest_ranks = count_slowest(stragglers, false);
    if (slowest_ranks.excess_ns < LEAST_JITTER_COST * stragglers->comparison.judgement->step_ns) {
        return;
    }
    double gain = even_out_peers(stragglers, false);
    if (!stragglers_is_worth(stragglers, gain, LEAST_JITTER_COST)) {
        return;
    }
    struct finding *finding = stragglers_add_imbalance(stragglers, STRAGGLING_HOST_STALL, gain);
    finding->title =
        stragglers_describe(stragglers,
                            "no rank is slow in every step, but hosts that stall now and "
                            "then cost %s",
                            stragglers_describe_cost(stragglers, gain, 0));
    finding->evidence = describe_slowest(stragglers, slowest_ranks);
    finding->advice = advise_on_stalls(&stragglers->comparison, slowest_ranks.excess_ns);
    finding_add_figure(finding, "distinct_slowest_ranks", (double)slowest_ranks.distinct);
}

static double stage_time(const struct straggler_analysis *stragglers,
                         const struct peer_group *group)
{
    const struct comparison *comparison = &stragglers->comparison;
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        comparison->scratch[count] = comparison->judgement->figures[group->members[i]].compute_ns;
        count += !isnan(comparison->scratch[count]) && !stragglers->is_culprit[group->members[i]];
    }
    return median_of(comparison->scratch, count);
}

// The stages of a timeline share no names of phases, so the heavy ones are brought down to the
// usual.
static double even_out_stages(struct straggler_analysis *stragglers, const double *times,
                              double usual)
{
    const struct comparison *comparison = &stragglers->comparison;
    if (comparison->is_table) {
        even_out_phases(stragglers, true);
        return stragglers_gain(stragglers);
    }
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        double factor = usual / times[comparison->judgement->figures[rank].peer_group];
        for (size_t step = 0; factor < 1 && step < comparison->steps; step++) {
            scale_own_time(&stragglers->graph.steps[step], rank, true, factor);
        }
    }
    return stragglers_gain(stragglers);
}

static void describe_stage(struct straggler_analysis *stragglers, const struct peer_group *heavy,
                           const struct peer_group *other, double time, double usual, double gain)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct rank_summary *of_heavy = summary_at(comparison, heavy->members[0]);
    const struct rank_summary *of_other = summary_at(comparison, other->members[0]);
    bool is_other_model =
        of_heavy->gpu_model != of_other->gpu_model && of_heavy->gpu_model != NO_ID;
    bool is_same_work =
        !comparison->is_table && work_fingerprint(of_heavy) == work_fingerprint(of_other);
    const char *cost = stragglers_describe_cost(stragglers, gain, 0);
    struct finding *finding = stragglers_add_imbalance(
        stragglers, is_other_model ? STRAGGLING_SLOW_GPU : STRAGGLING_STAGE_IMBALANCE, gain);
    finding->where = stragglers_name_ranks(stragglers, heavy->members, heavy->count);
    finding->title =
        is_other_model
            ? stragglers_describe(
                  stragglers,
                  "no rank is at fault, but mixing GPU models costs %s: the %s computes %s", cost,
                  name_of(comparison, of_heavy->gpu_model),
                  stragglers_describe_slower(stragglers, time / usual))
            : stragglers_describe(stragglers,
                                  "no rank is at fault, but uneven stages cost %s: stage %" PRId64
                                  " computes %.2f times as long as the others",
                                  cost, heavy->stage, time / usual);
    finding->evidence = stragglers_describe(
        stragglers, "These ranks compute for %s a step, and the others for %s.%s",
        format_duration(time).text, format_duration(usual).text,
        is_same_work && !is_other_model
            ? " They run the same kernels and grids, so their GPUs may all be slow."
            : "");
    finding->advice = is_other_model
                          ? "Run on one model, or give the slower GPUs less work."
                          : "Move layers off that stage. The first and last stages also hold "
                            "the embedding and the loss.";
    finding_add_figure(finding, "stage", is_other_model ? NAN : (double)heavy->stage);
    finding_add_figure(finding, "factor", time / usual);
}

// Whether the stage's GPUs could all be that much slower than the rest by nature.
static bool is_within_spread(const struct comparison *comparison, const struct peer_group *heavy,
                             double time, double usual)
{
    double squares = SPREAD_PRIOR_RANKS * NATURAL_SPREAD * NATURAL_SPREAD;
    size_t others = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        double excess = log(comparison->judgement->figures[rank].compute_ns / usual);
        if (group_of(comparison, rank) != heavy && isfinite(excess)) {
            squares += excess * excess;
            others++;
        }
    }
    double spread = fmin(NATURAL_SPREAD, sqrt(squares / ((double)others - 1 + SPREAD_PRIOR_RANKS)));
    double error = spread * sqrt(median_variance(heavy->count) + median_variance(others));
    return log(time / usual) <
           error * normal_threshold(FALSE_ALARM_CHANCE / (double)comparison->groups.count);
}

static void check_stages(struct straggler_analysis *stragglers)
{
    struct comparison *comparison = &stragglers->comparison;
    const struct peer_group *groups = comparison->groups.items;
    size_t count = comparison->groups.count;
    double *times = arena_alloc(&comparison->work, 2 * count, sizeof *times);
    // Repeats of different ranks need not be equally much of a step.
    if (!times || count < 2 || (summary_at(comparison, 0)->flags & SUMMARY_UNMARKED)) {
        return;
    }
    size_t heavy = 0;
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        times[i] = stage_time(stragglers, &groups[i]);
        heavy = times[i] > times[heavy] || isnan(times[heavy]) ? i : heavy;
        times[count + known] = times[i];
        known += times[i] > 0;
    }
    struct middle middle = middle_of(times + count, known);
    double usual = median_without(&middle, times[heavy]);
    // A stage can cost no more than its extra time.
    if (!(times[heavy] - usual > LEAST_EXCESS * comparison->judgement->step_ns) ||
        is_within_spread(comparison, &groups[heavy], times[heavy], usual)) {
        return;
    }
    double gain = even_out_stages(stragglers, times, usual);
    if (stragglers_is_worth(stragglers, gain, LEAST_EXCESS)) {
        describe_stage(stragglers, &groups[heavy], &groups[heavy == 0], times[heavy], usual, gain);
    }
}

void check_imbalance(struct straggler_analysis *stragglers)
{
    if (stragglers->comparison.steps >= FEWEST_STEPS) {
        check_data(stragglers);
        check_wandering_stalls(stragglers);
    }
    check_stages(stragglers);
}
