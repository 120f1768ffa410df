// Half-open intervals of nanoseconds, and arrays of records that begin with one.
#pragma once

#include "base/sort.h"

struct interval {
    int64_t start;
    int64_t end;
};

#define ALL_TIME ((struct interval){INT64_MIN, INT64_MAX})
#define NO_TIME ((struct interval){INT64_MAX, INT64_MIN})

static inline int64_t interval_length(struct interval interval)
{
    return interval.end - interval.start;
}

static inline bool interval_holds(struct interval interval, int64_t instant)
{
    return interval.start <= instant && instant < interval.end;
}

static inline int64_t interval_overlap(struct interval a, struct interval b)
{
    int64_t start = max_i64(a.start, b.start);
    int64_t end = min_i64(a.end, b.end);
    return end > start ? end - start : 0;
}

// The part of an interval that lies within bounds; it ends before it starts if there is none.
static inline struct interval interval_within(struct interval interval, struct interval bounds)
{
    return (struct interval){max_i64(interval.start, bounds.start),
                             min_i64(interval.end, bounds.end)};
}

// The smallest interval that holds both. NO_TIME adds nothing.
static inline struct interval interval_hull(struct interval a, struct interval b)
{
    return (struct interval){min_i64(a.start, b.start), max_i64(a.end, b.end)};
}

// The interval that begins record `index` of an array of `size`-byte records.
static inline struct interval interval_at(const void *records, size_t size, size_t index)
{
    return *(const struct interval *)(const void *)((const char *)records + index * size);
}

// How many of the sorted records start at or before an instant.
size_t intervals_started_by(const void *records, size_t count, size_t size, int64_t instant);

// The same, and quick if the answer is still `guess`, as it mostly is in a sweep.
static inline size_t intervals_started_near(const void *records, size_t count, size_t size,
                                            int64_t instant, size_t guess)
{
    bool holds = guess > 0 && guess < count &&
                 interval_at(records, size, guess - 1).start <= instant &&
                 instant < interval_at(records, size, guess).start;
    return holds ? guess : intervals_started_by(records, count, size, instant);
}

// The length of the union of sorted records.
int64_t intervals_union_length(const void *records, size_t count, size_t size);
