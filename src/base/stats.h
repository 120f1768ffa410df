// Statistics of durations.
#pragma once

#include "base/common.h"

// A figure that is not known is UNKNOWN, or NaN among the doubles.
struct stats {
    int64_t count;
    int64_t total;
    int64_t min;
    int64_t max;
    double median; // of an even count, the mean of the middle two
    double stddev; // of a sample (n - 1); 0 for one value
};

// Reorders the values. Their total must fit 63 bits.
struct stats stats_of(int64_t *values, size_t count);

// Reorders the values. NaN if there are none.
double stats_median(int64_t *values, size_t count);

double stats_mean(const struct stats *stats);

// Adds a second sample to `into`, which may be zeroed. The median of two samples is unknown.
void stats_merge(struct stats *into, const struct stats *more);

// The first, if several are equal. There must be a value.
size_t index_of_largest(const int64_t *values, size_t count);

// UNKNOWN if either is.
static inline int64_t sum_if_known(int64_t a, int64_t b)
{
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

// part / whole, or NaN if either is unknown or the whole is 0.
double share_of(int64_t part, int64_t whole);
