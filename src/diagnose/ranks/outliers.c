#include "diagnose/ranks/outliers.h"

#include <math.h>
#include <stdlib.h>

#include "base/robust.h"
#include "diagnose/ranks/moments.h"

enum {
    FEWEST_ON_A_SIDE = 4, // steps before and after an onset
    FEWEST_PAST_STEPS = 8,
    REMEMBERED_STEPS = 500,
};

// Far more than the natural spread is many slow ranks.
#define WIDEST_COMPUTE_SPREAD 0.05
#define DRIFT 0.005 // of a healthy GPU's speed, from one stretch of steps to another

static double excess_at(const struct comparison *comparison, enum measure measure, size_t rank,
                        size_t step)
{
    size_t cell = cell_of(comparison, rank, step);
    double time = comparison->times[measure][cell];
    double usual = comparison->usual[measure][cell];
    return time > 0 && usual > 0 ? log(time / usual) : NAN;
}

// Of some of a rank's steps: their excesses, and their time in all.
struct sums {
    struct moments excess;
    double time;
};

static void add_step(struct sums *sums, double excess, double time)
{
    if (!isnan(excess)) {
        add_value(&sums->excess, excess);
        sums->time += time;
    }
}

static double mean_time(struct sums sums)
{
    return sums.time / sums.excess.count;
}

// The split of a rank's steps that leaves least scatter, if it is slower after it.
struct split {
    size_t step;
    struct sums before;
    struct sums after;
};

static struct sums add_up(const struct comparison *comparison, enum measure measure, size_t rank,
                          struct split *best)
{
    const double *times = &comparison->times[measure][cell_of(comparison, rank, 0)];
    double *excesses = comparison->scratch;
    struct sums all = {0};
    for (size_t step = 0; step < comparison->steps; step++) {
        excesses[step] = excess_at(comparison, measure, rank, step);
        add_step(&all, excesses[step], times[step]);
    }
    struct sums before = {0};
    double most = 0;
    *best = (struct split){0};
    for (size_t step = 0; all.excess.count - before.excess.count >= FEWEST_ON_A_SIDE; step++) {
        struct sums after = {moments_without(all.excess, before.excess), all.time - before.time};
        double rise = mean_in(after.excess) - mean_in(before.excess);
        double explained = rise * rise * before.excess.count * after.excess.count;
        if (before.excess.count >= FEWEST_ON_A_SIDE && rise > 0 && explained > most) {
            *best = (struct split){step, before, after};
            most = explained;
        }
        add_step(&before, excesses[step], times[step]);
    }
    return all;
}

// A rank that is still no slower than its peers holds nobody back, and with few peers its excess
// also rises when they get faster.
static bool is_worse(double rise, double later_excess, double time_ratio)
{
    return rise > LEAST_EXCESS && later_excess > 0 && time_ratio > 1 + LEAST_EXCESS / 2;
}

static void test_onset(const struct split *split, double noise, double threshold,
                       struct outlier *outlier)
{
    if (split->step == 0) {
        return;
    }
    struct moments before = split->before.excess;
    struct moments after = split->after.excess;
    double own_noise =
        sqrt((scatter_in(before) + scatter_in(after)) / (before.count + after.count - 2));
    double error = fmax(own_noise, noise) * sqrt(1 / before.count + 1 / after.count);
    double later = mean_in(after);
    double rise = later - mean_in(before);
    if (is_worse(rise, later, mean_time(split->after) / mean_time(split->before)) &&
        rise > threshold * hypot(error, DRIFT)) {
        outlier->has_turned = true;
        outlier->rise = rise;
        // A rank that was slow before, and only got worse, is slow in all steps.
        if (!outlier->exceeds_peers || rise > later / 2) {
            outlier->onset = split->step;
        }
    }
}

static void test_past(const struct rank_past *past, double compute_ns, double noise,
                      struct outlier *outlier)
{
    if (!past || past->steps < FEWEST_PAST_STEPS || outlier->has_turned) {
        return;
    }
    double rise = outlier->excess - past->excess;
    double error = hypot(hypot(outlier->error, noise / sqrt((double)past->steps)), DRIFT);
    if (is_worse(rise, outlier->excess, compute_ns / past->compute_ns) &&
        rise > (outlier->threshold + 1) * error) {
        outlier->has_turned = true;
        outlier->rise = rise;
    }
}

static struct group_spread measure_spread(const struct comparison *comparison,
                                          const struct peer_group *group, enum measure measure,
                                          const struct outlier *outliers)
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct outlier *outlier = &outliers[group->members[i]];
        comparison->scratch[count] = outlier->error * sqrt((double)outlier->steps);
        count += outlier->steps >= FEWEST_STEPS;
    }
    struct group_spread spread = {.noise = quantile_of(comparison->scratch, count, 0.4)};
    count = 0;
    for (size_t i = 0; i < group->count; i++) {
        comparison->scratch[count] = outliers[group->members[i]].excess;
        count += isnan(comparison->scratch[count]) ? 0 : 1;
    }
    spread.natural =
        fmax(NATURAL_SPREAD, count >= 5 ? robust_sigma_of(comparison->scratch, count) : 0);
    if (measure == MEASURE_COMPUTE) {
        spread.natural = fmin(spread.natural, WIDEST_COMPUTE_SPREAD);
    }
    return spread;
}

struct group_spread find_outliers(const struct comparison *comparison,
                                  const struct peer_group *group, enum measure measure,
                                  const struct history *history, struct outlier *outliers)
{
    struct split split;
    for (size_t i = 0; i < group->count; i++) {
        struct moments all = add_up(comparison, measure, group->members[i], &split).excess;
        outliers[group->members[i]] = (struct outlier){
            .steps = (size_t)all.count,
            .excess = mean_in(all),
            .error = sqrt(scatter_in(all) / (all.count - 1) / all.count),

        };
    }
    struct group_spread spread = measure_spread(comparison, group, measure, outliers);
    double ranks = (double)comparison->ranks;
    double threshold = normal_threshold(FALSE_ALARM_CHANCE / ranks);
    double onset_threshold =
        normal_threshold(FALSE_ALARM_CHANCE / ranks / (double)max_size(comparison->steps, 1));
    // The median of the others is itself uncertain.
    double widening = 1 + median_variance(group->count - 1);
    spread.limit = threshold * sqrt(widening) * spread.natural;
    for (size_t i = 0; i < group->count; i++) {
        size_t rank = group->members[i];
        struct outlier *outlier = &outliers[rank];
        outlier->threshold = threshold;
        if (outlier->steps < FEWEST_STEPS) {
            continue;
        }
        outlier->error = fmax(outlier->error, spread.noise / sqrt((double)outlier->steps));
        double chance = hypot(sqrt(widening) * spread.natural, outlier->error);
        outlier->exceeds_peers = outlier->excess > fmax(LEAST_EXCESS, threshold * chance);
        add_up(comparison, measure, rank, &split);
        // Among so few, one rank's onset is in every other rank's noise.
        test_onset(&split, group->count > 3 ? spread.noise : 0, onset_threshold, outlier);
        test_past(past_of(history, summary_at(comparison, rank)->rank),
                  mean_of_steps(comparison, comparison->times[measure], rank, 0), spread.noise,
                  outlier);
    }
    return spread;
}

struct rank_past *past_of(const struct history *history, int64_t rank)
{
    uint32_t id = history ? intern_find(&history->ranks, &rank, sizeof rank) : NO_ID;
    return id != NO_ID && id < history->pasts.count ? &history->pasts.items[id] : NULL;
}

struct rank_past *history_learn(struct history *history, const struct comparison *comparison,
                                size_t rank, const struct outlier *outlier, bool is_slow)
{
    int64_t number = summary_at(comparison, rank)->rank;
    if (!ARRAY_RESERVE(&history->pasts, 1)) {
        return NULL;
    }
    uint32_t id = intern_add(&history->ranks, &number, sizeof number);
    if (id == NO_ID) {
        return NULL;
    }
    if (id == history->pasts.count) {
        history->pasts.items[history->pasts.count++] = (struct rank_past){.slow_since = UNKNOWN};
    }
    struct rank_past *past = &history->pasts.items[id];
    if (is_slow && past->slow_since == UNKNOWN && outlier->has_turned) {
        past->slow_since = comparison->judgement->step_numbers[outlier->onset];
    }
    if (!is_slow && outlier->steps >= FEWEST_STEPS) {
        double compute = mean_of_steps(comparison, comparison->times[MEASURE_COMPUTE], rank, 0);
        past->steps = min_i64(past->steps + (int64_t)outlier->steps, REMEMBERED_STEPS);
        double weight = fmin(1, (double)outlier->steps / (double)past->steps);
        past->excess += weight * (outlier->excess - past->excess);
        past->compute_ns += weight * (compute - past->compute_ns);
        past->slow_since = UNKNOWN;
    }
    return past;
}

void history_free(struct history *history)
{
    intern_free(&history->ranks);
    free(history->pasts.items);
    *history = (struct history){0};
}
