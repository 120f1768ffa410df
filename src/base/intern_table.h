// Interns byte strings: names, or structs without padding. Equal keys get the same id, and ids
// count up from 0, so they can index arrays. A zeroed intern table is empty.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/slice.h"

struct intern_table {
    ARRAY(struct slice) keys;
    uint64_t *slots; // 32 bits of the hash, then id + 1; 0 is free
    size_t slot_count;
    struct arena storage;
};

// The key's id, adding a copy if it is new. NO_ID if memory runs out.
uint32_t intern_add(struct intern_table *interned, const void *key, size_t length);

// The key's id, or NO_ID.
uint32_t intern_find(const struct intern_table *interned, const void *key, size_t length);

static inline size_t intern_count(const struct intern_table *interned)
{
    return interned->keys.count;
}

// The stored key: aligned to 8 bytes, terminated, and never moved.
static inline const void *intern_key(const struct intern_table *interned, uint32_t id)
{
    return interned->keys.items[id].bytes;
}

void intern_free(struct intern_table *interned);

// An intern table of addresses, for strings that stay where they are. A zeroed one is empty.
struct address_table {
    struct intern_table all;
    struct recent_address {
        const void *address;
        uint32_t id; // plus one, or 0
    } recent[256];
};

// As intern_add.
static inline uint32_t address_add(struct address_table *table, const void *address)
{
    struct recent_address *recent =
        &table->recent[(uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 56];
    if (recent->address != address || recent->id == 0) {
        *recent = (struct recent_address){
            address, intern_add(&table->all, (const void *)&address, sizeof address) + 1};
    }
    return recent->id - 1;
}
