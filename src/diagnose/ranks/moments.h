// The mean and deviation of values that come one at a time. Zeroed moments are of none.
#pragma once

#include <math.h>

struct moments {
    double count;
    double sum;
    double squares;
};

static inline void add_value(struct moments *moments, double value)
{
    *moments = (struct moments){moments->count + 1, moments->sum + value,
                                moments->squares + value * value};
}

static inline double mean_in(struct moments moments)
{
    return moments.sum / moments.count;
}

static inline struct moments moments_without(struct moments all, struct moments part)
{
    return (struct moments){all.count - part.count, all.sum - part.sum, all.squares - part.squares};
}

// The sum of squared distances from the mean.
static inline double scatter_in(struct moments moments)
{
    return fmax(0, moments.squares - moments.sum * mean_in(moments));
}

static inline double deviation_in(struct moments moments)
{
    return sqrt(scatter_in(moments) / (moments.count - 1));
}
