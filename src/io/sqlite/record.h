// Decodes the records of SQLite's file format: https://www.sqlite.org/fileformat2.html
#pragma once

#include "io/sqlite/rows.h"

enum {
    MAX_STORED_COLUMNS = 256, // wider tables go through the library
    RECORD_PADDING = 96,      // readable bytes that must follow a page or record
    POSITION_ABSENT = -1,
    POSITION_ROWID = -2, // an INTEGER PRIMARY KEY, which is stored as the row's id
};

// Where a scan's columns lie in a table.
struct table_layout {
    const struct table_scan *scan;
    int positions[MAX_WANTED_COLUMNS];
    size_t stored_needed; // the largest position, plus one
    uint32_t root_page;
};

static inline const uint8_t *read_varint(const uint8_t *at, uint64_t *value)
{
    if (*at < 0x80) {
        *value = *at;
        return at + 1;
    }
    uint64_t sum = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        sum = sum << 7 | (*at & 0x7f);
        if (*at++ < 0x80) {
            *value = sum;
            return at;
        }
    }
    *value = sum << 8 | *at;
    return at + 1;
}

static inline uint32_t big_endian_16(const uint8_t *at)
{
    return (uint32_t)at[0] << 8 | at[1];
}

static inline uint32_t big_endian_32(const uint8_t *at)
{
    return big_endian_16(at) << 16 | big_endian_16(at + 2);
}

enum {
    CELLS_AT_ONCE = 4,
    PLAN_HEADER_WORDS = 8,
    PLAN_BITS = 9,
    PLAN_COUNT = 1 << PLAN_BITS,
};

// How to read the wanted cells of any record whose header starts alike. A table has few different
// headers.
struct sqlite_record_plan {
    uint64_t header[PLAN_HEADER_WORDS]; // starts with its own length, so it is never zero
    uint64_t least_size;
    uint32_t integer_count;
    uint32_t other_count;
    struct cell_plan {
        uint32_t offset;
        uint16_t shift; // an integer is the 8 bytes at `offset`, shifted right
        uint16_t column;
    } integers[MAX_WANTED_COLUMNS];        // filled up to a multiple of CELLS_AT_ONCE
    int64_t constants[MAX_WANTED_COLUMNS]; // null, 0 and 1 take no bytes
    struct other_cell {
        uint32_t offset;
        uint32_t type;
        uint32_t column;
    } others[MAX_WANTED_COLUMNS];
};

// Plans for one layout and one thread.
struct record_decoder {
    const struct table_layout *layout;
    size_t header_words;     // that hold the types of the columns needed, if short
    uint64_t last_word_mask; // the part of the last word that does
    struct sqlite_record_plan plans[PLAN_COUNT + 1]; // the last is for headers that cannot be kept
};

// Null if memory runs out. Free it with free().
struct record_decoder *record_decoder_new(const struct table_layout *layout);

struct stored_record {
    const uint8_t *bytes;
    size_t size;
    int64_t rowid;
};

// Appends a row for each record, and returns how many: fewer after a failure.
size_t records_decode(struct record_decoder *decoder, const struct stored_record *records,
                      size_t count, struct rows *rows, struct error *error);
