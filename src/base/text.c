#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

// Out of line, so that the linker inlines the rest into the exports' loops.
__attribute__((noinline, cold)) static bool make_room(struct text *text, size_t wanted)
{
    text->failed = text->failed || !array_grow(&text->bytes, &text->capacity, wanted, 1);
    return !text->failed;
}

char *text_room(struct text *text, size_t most)
{
    size_t wanted = text->length + most + 1;
    bool has_room = (!text->failed && wanted <= text->capacity) || make_room(text, wanted);
    return has_room ? text->bytes + text->length : NULL;
}

// Lengthens the text and returns the new bytes for the caller to fill, or null.
ALWAYS_INLINE char *extend(struct text *text, size_t extra)
{
    char *added = text_room(text, extra);
    if (added) {
        text_end_at(text, added + extra);
    }
    return added;
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    char *added = length ? extend(text, length) : NULL;
    if (added) {
        memcpy(added, bytes, length);
    }
}

void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

void text_add_repeated(struct text *text, char character, size_t count)
{
    char *added = extend(text, count);
    if (added) {
        memset(added, character, count);
    }
}

void text_add_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *added = length > 0 ? extend(text, (size_t)length) : NULL;
    if (added) {
        va_start(arguments, format);
        vsnprintf(added, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
}

void text_add_shell_word(struct text *text, const char *word)
{
    bool is_plain = *word != '\0';
    for (const char *at = word; *at; at++) {
        is_plain &= isalnum((unsigned char)*at) || strchr("_-+./:,=@%", *at);
    }
    text_add(text, is_plain ? " " : " '");
    for (; *word; word++) {
        text_add_bytes(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    }
    text_add(text, is_plain ? "" : "'");
}

void text_cut(struct text *text, size_t length)
{
    if (length < text->length) {
        text->length = length;
        text->bytes[length] = '\0';
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

const char *text_keep(struct text *text, struct arena *arena)
{
    const char *kept = arena_copy(arena, text_string(text), text->length);
    arena->failed |= text->failed;
    text_free(text);
    return kept;
}

void text_free(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}
