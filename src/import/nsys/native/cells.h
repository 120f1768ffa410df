// Turns the fields of a protobuf message into the cells of a row.
#pragma once

#include "import/nsys/native/layout.h"
#include "io/protobuf.h"

enum {
    MAPPED_FIELDS = 48,
    MAPPED_CHOICE = 0x40,
    MAPPED_TEXT = 0x80,
};

#define TO_CELL(cell) ((cell) + 1)
// For a value that decides how the event is decoded, and so is part of its layout.
#define TO_CHOICE(cell) (TO_CELL(cell) | MAPPED_CHOICE)
#define TO_TEXT(cell) (TO_CELL(cell) | MAPPED_TEXT)

// By field number: one of those for the cell that gets the field, or 0 to pass it over.
typedef uint8_t cell_map[MAPPED_FIELDS];

enum {
    FIRST_PAYLOAD = 100 // fields from this number on are alternatives, of which a message has one
};

// Moves past a varint, perhaps beyond the message, for which a frame has room. The caller checks.
ALWAYS_INLINE uint64_t next_varint(const uint8_t **at)
{
    uint64_t value = *(*at)++;
    if (value < 0x80) {
        return value;
    }
    value &= 0x7f;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        uint64_t byte = *(*at)++;
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return value;
}

ALWAYS_INLINE uint64_t next_noted_varint(const uint8_t **at, struct layout_notes *notes,
                                         uint8_t mask)
{
    const uint8_t *start = *at;
    uint64_t value = next_varint(at);
    if (notes) {
        layout_note_bits(notes, start, *at, mask);
    }
    return value;
}

ALWAYS_INLINE bool walk_cells(struct slice message, const cell_map map, const char *text,
                              int64_t *cells, struct protobuf_field *payload,
                              struct layout_notes *notes)
{
    const uint8_t *at = (const uint8_t *)message.bytes;
    const uint8_t *end = at + message.length;
    while (at < end) {
        uint64_t key = next_noted_varint(&at, notes, 0xff);
        uint64_t number = key >> 3;
        unsigned use = number < MAPPED_FIELDS ? map[number] : 0;
        int64_t *cell = use != 0 ? &cells[use % MAPPED_CHOICE - 1] : NULL;
        const uint8_t *value = at;
        if ((key & 7) == WIRE_VARINT && number != 0 && use < MAPPED_TEXT) {
            uint64_t integer = next_noted_varint(&at, notes, use & MAPPED_CHOICE ? 0xff : 0x80);
            if (cell) {
                *cell = (int64_t)integer;
            }
        } else if ((key & 7) == WIRE_BYTES && (use == 0 || use >= MAPPED_TEXT)) {
            uint64_t length = next_noted_varint(&at, notes, 0xff);
            if (at > end || length > (size_t)(end - at)) {
                return false;
            }
            if (cell) {
                *cell = ((const char *)at - text) << 32 | (int64_t)length;
            } else if (payload && number >= FIRST_PAYLOAD && number <= UINT32_MAX) {
                *payload = (struct protobuf_field){
                    (uint32_t)number, WIRE_BYTES, 0, {(const char *)at, length}};
            }
            value = at;
            at += length;
        } else if (use == 0 && ((key & 7) == WIRE_FIXED64 || (key & 7) == WIRE_FIXED32)) {
            at += (key & 7) == WIRE_FIXED64 ? 8 : 4;
        } else {
            return false;
        }
        if (notes && cell && !(use & MAPPED_CHOICE)) {
            layout_note_cell(notes, value, at, cell, use >= MAPPED_TEXT);
        }
    }
    return at == end;
}

// A kernel has forty fields, and protobuf_next would take most of an import's time.
// The message must lie in a frame. Leaves the cells of absent fields as they are. Text cells count
// from `text`, as a row's do. `payload` gets the message's alternative, and is left alone if it has
// none. It and `notes` may be null. False if the message is damaged, or if a field is not of the
// type that the map expects.
ALWAYS_INLINE bool decode_cells(struct slice message, const cell_map map, const char *text,
                                int64_t *cells, struct protobuf_field *payload,
                                struct layout_notes *notes)
{
    bool ok = walk_cells(message, map, text, cells, payload, notes);
    if (notes && !ok) {
        layout_give_up(notes);
    }
    return ok;
}
