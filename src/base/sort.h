// Stable sorts that take linear time on nearly sorted input, as a profile's events are. Each is
// false if memory runs out.
#pragma once

#include <string.h>

#include "base/common.h"

// Sorts records that begin with an interval: by start, and the longer first, so that an enclosing
// interval comes before those inside it.
bool intervals_sort(void *records, size_t count, size_t size);

bool integers_sort(int64_t *values, size_t count);

// How many of the sorted values are below `key`. It searches outwards from `near` in doubling
// strides, so a sweep that passes its last answer takes linear time.
static inline size_t integers_below(const int64_t *values, size_t count, size_t near, int64_t key)
{
    size_t low = min_size(near, count);
    size_t high = low;
    for (size_t stride = 1; high < count && values[high] < key; stride *= 2) {
        low = high + 1;
        high = min_size(high + stride, count);
    }
    for (size_t stride = 1; low > 0 && values[low - 1] >= key; stride *= 2) {
        high = low - 1;
        low -= min_size(stride, low);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values[middle] < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static inline size_t ids_below(const void *records, size_t count, size_t size, size_t offset,
                               uint32_t id)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        uint32_t own;
        memcpy(&own, (const char *)records + middle * size + offset, sizeof own);
        if (own < id) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

// Of an ARRAY that is sorted by a uint32_t member: the index of the first item in which that is not
// below `id`.
#define ARRAY_LOWER_BOUND(array, member, id)                          \
    ids_below((array)->items, (array)->count, sizeof *(array)->items, \
              offsetof(__typeof__(*(array)->items), member), id)
