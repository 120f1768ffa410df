// A growing string. A zeroed text is empty. If memory runs out, `failed` is set and later
// additions do nothing, so that callers can check once at the end.
#pragma once

#include "base/arena.h"

struct text {
    char *bytes; // null while empty; else terminated
    size_t length;
    size_t capacity;
    bool failed;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add_char(struct text *text, char character);
void text_add_repeated(struct text *text, char character, size_t count);
void text_add_format(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);

// For writing a few bytes in place: room for `most` at the end, or null. text_end_at keeps them.
char *text_room(struct text *text, size_t most);

static inline void text_end_at(struct text *text, char *end)
{
    text->length = (size_t)(end - text->bytes);
    *end = '\0';
}

// Adds a space and the word, quoted for the shell if it needs that.
void text_add_shell_word(struct text *text, const char *word);

// Keeps the first `length` bytes.
void text_cut(struct text *text, size_t length);

// Never null. Valid until the text changes.
const char *text_string(const struct text *text);

// Moves the string into the arena, with any failure, and frees the text.
const char *text_keep(struct text *text, struct arena *arena);

void text_free(struct text *text);
