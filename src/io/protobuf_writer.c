#include "io/protobuf_writer.h"

#include "base/utf8.h"
#include "io/protobuf.h"

enum {
    LONGEST_VARINT = 10
};

static size_t encode_varint(uint64_t value, char *bytes)
{
    size_t length = 0;
    for (; value > 0x7f; value >>= 7) {
        bytes[length++] = (char)(value | 0x80);
    }
    bytes[length] = (char)value;
    return length + 1;
}

static void put_tagged(struct text *text, uint32_t number, enum wire_type type, uint64_t value)
{
    char *bytes = text_room(text, 2 * (size_t)LONGEST_VARINT);
    if (!bytes) {
        return;
    }
    size_t length = encode_varint((uint64_t)number << 3 | type, bytes);
    if (type == WIRE_FIXED64) {
        for (int shift = 0; shift < 64; shift += 8) {
            bytes[length++] = (char)(value >> shift);
        }
    } else {
        length += encode_varint(value, bytes + length);
    }
    text_end_at(text, bytes + length);
}

void protobuf_put_varint(struct text *text, uint32_t number, uint64_t value)
{
    put_tagged(text, number, WIRE_VARINT, value);
}

void protobuf_put_fixed64(struct text *text, uint32_t number, uint64_t value)
{
    put_tagged(text, number, WIRE_FIXED64, value);
}

void protobuf_put_string(struct text *text, uint32_t number, const char *string)
{
    size_t start = protobuf_open(text, number);
    text_add_utf8(text, string);
    protobuf_close(text, start);
}

// Leaves one byte for the length, which is enough for most messages.
size_t protobuf_open(struct text *text, uint32_t number)
{
    put_tagged(text, number, WIRE_BYTES, 0);
    return text->length;
}

void protobuf_close(struct text *text, size_t start)
{
    size_t length = text->length - start;
    if (length <= 0x7f && !text->failed) {
        text->bytes[start - 1] = (char)length;
        return;
    }
    char bytes[LONGEST_VARINT];
    size_t needed = encode_varint(length, bytes);
    text_add_repeated(text, 0, needed - 1);
    if (!text->failed) {
        memmove(text->bytes + start + needed - 1, text->bytes + start, length);
        memcpy(text->bytes + start - 1, bytes, needed);
    }
}
