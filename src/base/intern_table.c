#include "base/intern_table.h"

#include <stdlib.h>

enum {
    FIRST_SLOT_COUNT = 64
};

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ (state >> 29);
}

// Two chains, so that their multiplications overlap: kernel names run to kilobytes.
ALWAYS_INLINE uint32_t hash_bytes(const char *bytes, size_t length)
{
    uint64_t even = length;
    uint64_t odd = UINT64_C(0x243f6a8885a308d3);
    size_t at = 0;
    for (; at + 16 <= length; at += 16) {
        even = mix(even, word_at(bytes + at));
        odd = mix(odd, word_at(bytes + at + 8));
    }
    if (at + 8 <= length) {
        even = mix(even, word_at(bytes + at));
        at += 8;
    }
    // The last word may overlap the one before.
    uint64_t rest = length >= 8 ? word_at(bytes + length - 8) : 0;
    for (; length < 8 && at < length; at++) {
        rest = rest << 8 | (unsigned char)bytes[at];
    }
    return (uint32_t)(mix(even, mix(odd, rest)) >> 32);
}

// The slot that holds the key, or the free one where it belongs.
ALWAYS_INLINE uint64_t *find_slot(const struct intern_table *interned, const void *key,
                                  size_t length, uint32_t hash)
{
    size_t mask = interned->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint64_t *slot = &interned->slots[at];
        if (*slot == 0) {
            return slot;
        }
        if (*slot >> 32 == hash) {
            struct slice stored = interned->keys.items[(uint32_t)*slot - 1];
            if (stored.length == length && (!length || memcmp(stored.bytes, key, length) == 0)) {
                return slot;
            }
        }
    }
}

static bool double_slots(struct intern_table *interned)
{
    size_t count = max_size(interned->slot_count * 2, FIRST_SLOT_COUNT);
    uint64_t *slots = array_new(count, sizeof *slots);
    if (!slots) {
        return false;
    }
    for (size_t old = 0; old < interned->slot_count; old++) {
        if (interned->slots[old]) {
            size_t at = (interned->slots[old] >> 32) & (count - 1);
            while (slots[at]) {
                at = (at + 1) & (count - 1);
            }
            slots[at] = interned->slots[old];
        }
    }
    free(interned->slots);
    interned->slots = slots;
    interned->slot_count = count;
    return true;
}

uint32_t intern_add(struct intern_table *interned, const void *key, size_t length)
{
    if (interned->keys.count * 2 >= interned->slot_count && !double_slots(interned)) {
        return NO_ID;
    }
    uint32_t hash = hash_bytes(key, length);
    uint64_t *slot = find_slot(interned, key, length, hash);
    if (*slot == 0) {
        struct slice copy = {arena_copy(&interned->storage, key, length), length};
        if (interned->storage.failed || interned->keys.count >= INT32_MAX ||
            !ARRAY_PUSH(&interned->keys, copy)) {
            return NO_ID;
        }
        *slot = (uint64_t)hash << 32 | interned->keys.count;
    }
    return (uint32_t)*slot - 1;
}

uint32_t intern_find(const struct intern_table *interned, const void *key, size_t length)
{
    if (interned->slot_count == 0) {
        return NO_ID;
    }
    uint64_t slot = *find_slot(interned, key, length, hash_bytes(key, length));
    return slot ? (uint32_t)slot - 1 : NO_ID;
}

void intern_free(struct intern_table *interned)
{
    free(interned->keys.items);
    free(interned->slots);
    arena_free(&interned->storage);
    *interned = (struct intern_table){0};
}
