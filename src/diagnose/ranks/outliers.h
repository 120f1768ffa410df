// Which ranks are slower than chance and the natural spread of GPUs explain.
#pragma once

#include "diagnose/ranks/comparison.h"

#define FALSE_ALARM_CHANCE 0.005 // for a healthy group, by each test
#define NATURAL_SPREAD 0.02      // clusters of healthy GPUs show up to this

// The variance of the median of normal values, in units of one value's.
static inline double median_variance(size_t count)
{
    return count == 1 ? 1 : 1.57 / (double)count;
}

// One rank by one measure. Excesses are logarithms of its time over its other peers' median.
struct outlier {
    size_t steps;
    double excess; // the mean
    double error;  // the standard error of that
    double threshold;
    bool exceeds_peers;
    bool has_turned; // slower than its own past
    size_t onset;    // the first judged step in which it is slow

    double rise; // over its past, if it has turned
};

struct group_spread {
    double noise;   // a usual rank's, from step to step
    double natural; // among the ranks' means
    double limit;   // the largest excess that this explains
};

// Fills the outlier of each rank of a group that has several. `history` may be null.
struct group_spread find_outliers(const struct comparison *comparison,
                                  const struct peer_group *group, enum measure measure,
                                  const struct history *history, struct outlier *outliers);

// Null if the history, which may be null, has none.
struct rank_past *past_of(const struct history *history, int64_t rank);

// Adds a window to a rank's past, or if it is slow only notes since when. Returns that past, or
// null if memory runs out.
struct rank_past *history_learn(struct history *history, const struct comparison *comparison,
                                size_t rank, const struct outlier *outlier, bool is_slow);
