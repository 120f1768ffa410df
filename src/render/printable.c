#include "render/printable.h"

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

// Besides C0 and C1: bidirectional controls, and line separators.
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x61c ||
           character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

struct glyph next_glyph(const char **cursor)
{
    if (**cursor >= ' ' && **cursor <= '~') {
        return (struct glyph){{*(*cursor)++}, 1};
    }
    uint32_t character = utf8_next(cursor);
    struct glyph glyph = {{0}, character_width(character)};
    if (!is_control(character)) {
        utf8_encode(character, glyph.bytes);
        return glyph;
    }
    if (character == '\n') {
        memcpy(glyph.bytes, "\\n", sizeof "\\n");
    } else {
        snprintf(glyph.bytes, sizeof glyph.bytes, character < 0x100 ? "\\x%02x" : "\\u%04x",
                 character);
    }
    glyph.width = strlen(glyph.bytes);
    return glyph;
}

void text_add_printable(struct text *text, const char *string)
{
    while (*string) {
        const char *plain = string;
        while (*string >= ' ' && *string <= '~') {
            string++;
        }
        text_add_bytes(text, plain, (size_t)(string - plain));
        text_add(text, *string ? next_glyph(&string).bytes : "");
    }
}

size_t width_between(const char *start, const char *end)
{
    size_t width = 0;
    while (start < end) {
        width += next_glyph(&start).width;
    }
    return width;
}

size_t printed_width(const char *string)
{
    return width_between(string, string + strlen(string));
}

void text_add_fitted(struct text *text, const char *string, size_t width)
{
    size_t left = printed_width(string);
    if (left <= width) {
        text_add_printable(text, string);
        return;
    }
    size_t room = width > 3 ? width - 3 : 0;
    size_t head = room - room / 3;
    size_t used = 0;
    while (*string && used + 1 < head) {
        struct glyph glyph = next_glyph(&string);
        text_add(text, glyph.bytes);
        used += glyph.width;
        left -= glyph.width;
    }
    text_add(text, "...");
    while (*string && used + left > room) {
        left -= next_glyph(&string).width;
    }
    text_add_printable(text, string);
}
