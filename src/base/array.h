// Growing arrays. A zeroed ARRAY is empty; release one with free(array.items).
#pragma once

#include "base/common.h"

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

typedef ARRAY(const char *) string_list;
typedef ARRAY(uint32_t) index_list;

// Makes room for `extra` more items. False if memory runs out; the array is then unchanged.
#define ARRAY_RESERVE(array, extra)                                            \
    ((array)->capacity - (array)->count >= (extra) ||                          \
     array_grow(&(array)->items, &(array)->capacity, (array)->count + (extra), \
                sizeof *(array)->items))

// Appends a value. False if memory runs out.
// An array with room has items, which the static analyzer cannot tell by itself.
#define ARRAY_PUSH(array, ...)                                                       \
    (ARRAY_RESERVE(array, 1) && ((array)->items ? (void)0 : __builtin_unreachable(), \
                                 (array)->items[(array)->count++] = (__VA_ARGS__), true))

// The slow path of ARRAY_RESERVE. `items_address` points at the array's `items`.
bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

// Zeroed memory for `count` items, to be freed with free(). Null only if memory runs out, even
// for a count of 0.
void *array_new(size_t count, size_t item_size);

// For items that will all be written soon: maps their pages at once, on several threads, which is
// quicker than a fault for each. Accepts null.
void array_fault_in(void *items, size_t count, size_t item_size);

// array_new, and then that.
void *array_new_dense(size_t count, size_t item_size);

// ARRAY_RESERVE for as many items as will come.
#define ARRAY_EXPECT(array, extra)  \
    (ARRAY_RESERVE(array, extra) && \
     (array_fault_in((array)->items, (array)->count + (extra), sizeof *(array)->items), true))

// qsort that accepts a null array when it is empty.
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));
