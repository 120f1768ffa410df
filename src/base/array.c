#include "base/array.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pipeline.h"
#include "base/shortage.h"

enum {
    FIRST_CAPACITY = 16,
    HUGE_PAGE = 2 << 20,
    // A virtual machine may give free huge pages back to its host, and then pays ten times as much
    // for one as it would have saved. Small free pages stay with it, and suffice up to here.
    HUGE_ARRAY = 32 * HUGE_PAGE,
    POPULATE_WRITE = 23,   // older headers lack the name, and older kernels harmlessly refuse it
    ALLOCATOR_HEADER = 64, // at most
};

// Faulting a large array in by small pages costs a tenth of a report. The advice must cover all of
// the block's mapping: one that it split could no longer be grown without a copy.
static void ask_for_huge_pages(void *block, size_t size)
{
    if (block && size >= HUGE_ARRAY) {
        size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    }
}

// The kernel aligns a mapping for huge pages only if it is a whole number of them.
static size_t block_size(size_t count, size_t item_size)
{
    size_t size = count * item_size;
    return size < HUGE_ARRAY ? size
                             : (size + ALLOCATOR_HEADER + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE -
                                   ALLOCATOR_HEADER;
}

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = max_size(max_size(wanted, *capacity + *capacity / 2), FIRST_CAPACITY);
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = grown <= PTRDIFF_MAX / item_size ? realloc(items, block_size(grown, item_size)) : NULL;
    if (!items) {
        shortage_note();
        return false;
    }
    ask_for_huge_pages(items, grown * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

void *array_new(size_t count, size_t item_size)
{
    void *items = count <= PTRDIFF_MAX / item_size
                      ? calloc(1, block_size(max_size(count, 1), item_size))
                      : NULL;
    if (!items) {
        shortage_note();
    }
    ask_for_huge_pages(items, count * item_size);
    return items;
}

struct region {
    char *start;
    size_t size;
};

static bool fault_in_part(void *context, size_t index)
{
    const struct region *region = context;
    size_t offset = index * HUGE_PAGE;
    madvise(region->start + offset, min_size(HUGE_PAGE, region->size - offset), POPULATE_WRITE);
    return true;
}

void array_fault_in(void *items, size_t count, size_t item_size)
{
    if (items && count * item_size >= HUGE_PAGE / 4) {
        size_t before = (uintptr_t)items % (size_t)sysconf(_SC_PAGESIZE);
        struct region region = {(char *)items - before, before + count * item_size};
        parallel_for((region.size + HUGE_PAGE - 1) / HUGE_PAGE, fault_in_part, &region);
    }
}

void *array_new_dense(size_t count, size_t item_size)
{
    void *items = array_new(count, item_size);
    array_fault_in(items, count, item_size);
    return items;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, item_size, compare);
    }
}
