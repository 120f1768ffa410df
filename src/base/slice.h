// Borrowed bytes, not terminated, and tests on strings.
#pragma once

#include <string.h>
#include <strings.h>

#include "base/common.h"

struct slice {
    const char *bytes;
    size_t length;
};

static inline struct slice slice_of(const char *string)
{
    return (struct slice){string, strlen(string)};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

// Comparing with a literal costs a few instructions.
ALWAYS_INLINE bool slice_is(struct slice slice, const char *string)
{
    size_t length = strlen(string);
    return slice.length == length && (length == 0 || memcmp(slice.bytes, string, length) == 0);
}

// In any letter case. The exact spelling is tried first, as that is quicker.
ALWAYS_INLINE bool slice_is_word(struct slice slice, const char *word)
{
    return slice.length == strlen(word) && (memcmp(slice.bytes, word, slice.length) == 0 ||
                                            strncasecmp(slice.bytes, word, slice.length) == 0);
}

ALWAYS_INLINE bool slice_starts_with(struct slice slice, const char *prefix)
{
    size_t length = strlen(prefix);
    return slice.length >= length && (length == 0 || memcmp(slice.bytes, prefix, length) == 0);
}

static inline bool slice_ends_with(struct slice slice, const char *suffix)
{
    size_t length = strlen(suffix);
    return slice.length >= length &&
           (length == 0 || memcmp(slice.bytes + slice.length - length, suffix, length) == 0);
}

// A slice that is nothing but the suffix keeps it.
static inline struct slice slice_without_suffix(struct slice slice, const char *suffix)
{
    slice.length -=
        slice.length > strlen(suffix) && slice_ends_with(slice, suffix) ? strlen(suffix) : 0;
    return slice;
}

static inline bool slice_contains(struct slice slice, const char *part)
{
    return slice.length > 0 && memmem(slice.bytes, slice.length, part, strlen(part)) != NULL;
}

// Eight bytes from any address, in the machine's order.
static inline uint64_t word_at(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

// The first run of zeros, as a file has where a disk or a network file system lost a block; or
// null.
static inline const char *slice_find_zeros(struct slice text)
{
    static const char zeros[16] = {0};
    const char *zero = text.length > 0 ? memchr(text.bytes, 0, text.length) : NULL;
    return zero ? memmem(zero, text.length - (size_t)(zero - text.bytes), zeros, sizeof zeros)
                : NULL;
}

// `parts` ends with a null.
static inline bool contains_any(const char *string, const char *const *parts)
{
    while (*parts && !strstr(string, *parts)) {
        parts++;
    }
    return *parts != NULL;
}
