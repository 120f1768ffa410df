// Where the fields of one event lay. Most events differ from some earlier one only in their values,
// and are then read without walking their fields.
#pragma once

#include <endian.h>

#include "base/slice.h"

enum {
    LONGEST_LAYOUT = 256, // bytes
    MAX_LAYOUT_CELLS = 24,
};

#define VARINT_GOES_ON UINT64_C(0x8080808080808080)

struct message_layout {
    uint16_t length; // 0 if it fits no message
    uint16_t cell_count;
    struct layout_cell {
        uint8_t offset;
        uint8_t length;
        uint8_t cell;
        bool is_text;
    } cells[MAX_LAYOUT_CELLS];
    // A message fits if it has these bits under the mask: all of a key or a length, and of a
    // varint those that say how long it is.
    struct layout_word {
        uint64_t mask;
        uint64_t bits;
    } words[LONGEST_LAYOUT / 8];
};

// Notes a layout while a message is decoded into `cells`.
struct layout_notes {
    struct message_layout *layout;
    const uint8_t *start;
    const int64_t *cells;
    uint8_t mask[LONGEST_LAYOUT];
};

// The message must not be longer than LONGEST_LAYOUT. Only layout_end makes the layout usable.
void layout_begin(struct layout_notes *notes, struct message_layout *layout, struct slice message,
                  const int64_t *cells);
void layout_note_bits(struct layout_notes *notes, const uint8_t *from, const uint8_t *to,
                      uint8_t mask);
void layout_note_cell(struct layout_notes *notes, const uint8_t *from, const uint8_t *to,
                      const int64_t *cell, bool is_text);
void layout_end(struct layout_notes *notes);

static inline void layout_give_up(struct layout_notes *notes)
{
    notes->layout->length = 0;
}

// These three read up to 7 bytes past a message, for which a frame has room.

// Mostly the same for messages of one layout.
static inline uint64_t layout_hash(struct slice message)
{
    uint64_t hash = message.length;
    for (size_t at = 0; at + 8 <= message.length; at += 8) {
        hash = hash * 3 + ((word_at(message.bytes + at) & VARINT_GOES_ON) >> 7);
    }
    return (hash ^ hash >> 31) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline bool layout_fits(const struct message_layout *layout, struct slice message)
{
    uint64_t difference = layout->length ^ message.length;
    for (size_t i = 0; 8 * i < message.length; i++) {
        difference |=
            (word_at(message.bytes + 8 * i) & layout->words[i].mask) ^ layout->words[i].bits;
    }
    return difference == 0 && message.length > 0;
}

// Text cells count from `text`, as a row's do.
static inline void layout_read(const struct message_layout *layout, struct slice message,
                               const char *text, int64_t *restrict cells)
{
    for (size_t i = 0; i < layout->cell_count; i++) {
        struct layout_cell cell = layout->cells[i];
        const char *at = message.bytes + cell.offset;
        if (cell.is_text) {
            cells[cell.cell] = (at - text) << 32 | cell.length;
        } else if (cell.length == 1) {
            cells[cell.cell] = (uint8_t)*at;
        } else {
            // Closes the gaps between the groups of 7 bits, in pairs.
            uint64_t value = le64toh(word_at(at)) & ~VARINT_GOES_ON >> (64 - 8 * cell.length);
            value = (value & 0x007f007f007f007f) | (value & 0x7f007f007f007f00) >> 1;
            value = (value & 0x00003fff00003fff) | (value & 0x3fff00003fff0000) >> 2;
            cells[cell.cell] = (int64_t)((value & 0x0fffffff) | (value & 0x0fffffff00000000) >> 4);
        }
    }
}
