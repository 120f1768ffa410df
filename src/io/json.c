#include "io/json.h"

#include "base/utf8.h"

// Checks only as much as notices a lost quote or bracket at once, so that damage cannot swallow
// the text after it.
struct json json_after_nested(struct json cursor)
{
    struct json *json = &cursor;
    char closers[JSON_DEEPEST];
    size_t depth = 0;
    do {
        char token = json_peek(json);
        if (token == '"') {
            json_string(json);
            token = json_peek(json);
            json->failed |= token != ',' && token != ':' && token != ']' && token != '}';
        } else if ((token == '{' || token == '[') && depth < JSON_DEEPEST) {
            closers[depth++] = token == '{' ? '}' : ']';
            json->at++;
        } else if (depth > 0 && token == closers[depth - 1]) {
            depth--;
            json->at++;
        } else if (token == ',' || token == ':' || json_is_word_byte(token)) {
            // Most of a nested value is numbers in a row.
            do {
                json->at++;
            } while (depth > 0 && json->at < json->end &&
                     (is_digit(*json->at) || *json->at == ',' || *json->at == ' '));
        } else {
            json->failed = true;
        }
    } while (depth > 0 && !json->failed);
    return cursor;
}

bool json_next_item(struct json *json)
{
    if (json->failed) {
        return false;
    }
    json_take(json, ',');
    if (json_take(json, ']')) {
        return false;
    }
    char first = json_peek(json);
    json->failed = first != '"' && first != '{' && first != '[' && !json_is_word_byte(first);
    return !json->failed;
}

// Reads \uXXXX.
static bool read_unit(const char *at, const char *end, uint32_t *unit)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') {
        return false;
    }
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        int letter = at[i] | 0x20;
        if (!is_digit(at[i]) && (letter < 'a' || letter > 'f')) {
            return false;
        }
        *unit = *unit << 4 | (uint32_t)(is_digit(at[i]) ? at[i] - '0' : letter - 'a' + 10);
    }
    return true;
}

// Returns the escape's length, or 0 if JSON has no such escape.
static size_t add_escape(const char *at, const char *end, struct text *text)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at + 1 < end && at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        text_add_char(text, meanings[letter - letters]);
        return 2;
    }
    uint32_t unit;
    uint32_t low;
    if (!read_unit(at, end, &unit)) {
        return 0;
    }
    bool is_pair =
        (unit & 0xfc00) == 0xd800 && read_unit(at + 6, end, &low) && (low & 0xfc00) == 0xdc00;
    uint32_t character = is_pair ? 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff)) : unit;
    char encoded[4];
    text_add_bytes(text, encoded, utf8_encode(character, encoded));
    return is_pair ? 12 : 6;
}

struct slice json_unescape(struct slice string, struct text *scratch)
{
    if (string.length == 0 || !memchr(string.bytes, '\\', string.length)) {
        return string;
    }
    text_cut(scratch, 0);
    const char *end = string.bytes + string.length;
    for (const char *at = string.bytes; at < end;) {
        size_t length = 1;
        if (*at != '\\') {
            text_add_char(scratch, *at);
        } else if ((length = add_escape(at, end, scratch)) == 0) {
            return string;
        }
        at += length;
    }
    return (struct slice){text_string(scratch), scratch->length};
}
