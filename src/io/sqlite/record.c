#include "io/sqlite/record.h"

#include <endian.h>
#include <stdlib.h>

enum {
    TYPE_NULL = 0,
    TYPE_REAL = 7,
    TYPE_ONE = 9,
    FIRST_STRING_TYPE = 12,
};

static const uint8_t fixed_sizes[FIRST_STRING_TYPE] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};

static uint64_t size_of_type(uint64_t type)
{
    return type < FIRST_STRING_TYPE ? fixed_sizes[type] : (type - FIRST_STRING_TYPE) / 2;
}

static uint64_t big_endian_64(const uint8_t *at)
{
    return be64toh(word_at(at));
}

static uint16_t shift_for(uint32_t integer_type)
{
    return (uint16_t)(64 - 8 * fixed_sizes[integer_type]);
}

static bool convert_cell(struct rows *rows, const struct wanted_column *column,
                         const struct other_cell *other, const uint8_t *record, int64_t *cell,
                         struct error *error)
{
    const uint8_t *at = record + other->offset;
    if (other->type >= FIRST_STRING_TYPE) {
        struct slice text = {(const char *)at, size_of_type(other->type)};
        return cell_from_text(rows, column, text, cell, error);
    }
    if (other->type == TYPE_NULL || other->type > TYPE_ONE) {
        return other->type == TYPE_NULL ? cell_from_null(column, cell, error)
                                        : FAIL(error, "the row is damaged");
    }
    double number = other->type == TYPE_ONE;
    uint64_t bits = big_endian_64(at);
    if (other->type == TYPE_REAL) {
        memcpy(&number, &bits, sizeof number);
    } else if (other->type < TYPE_REAL) {
        number = (double)((int64_t)bits >> shift_for(other->type));
    }
    return cell_from_number(rows, column, number, cell, error);
}

static void plan_cell(const struct table_layout *layout, struct other_cell cell,
                      struct sqlite_record_plan *plan)
{
    int use = layout->scan->columns[cell.column].use;
    bool is_integer = cell.type > TYPE_NULL && cell.type <= TYPE_ONE && cell.type != TYPE_REAL;
    bool is_plain =
        cell.type == TYPE_NULL ? !(use & COLUMN_REQUIRED) : is_integer && !(use & COLUMN_TEXT);
    plan->constants[cell.column] = cell.type == TYPE_NULL ? UNKNOWN : cell.type == TYPE_ONE;
    if (!is_plain || layout->positions[cell.column] == POSITION_ROWID) {
        plan->others[plan->other_count++] = cell;
    } else if (is_integer && cell.type < TYPE_REAL) {
        plan->integers[plan->integer_count++] =
            (struct cell_plan){cell.offset, shift_for(cell.type), (uint16_t)cell.column};
    }
}

// Returns how many bytes of the header it depends on, or 0 if the header does not fit the record.
static size_t make_plan(const struct table_layout *layout, const uint8_t *record, size_t size,
                        struct sqlite_record_plan *plan)
{
    struct other_cell stored[MAX_STORED_COLUMNS];
    size_t stored_count = 0;
    const uint8_t *at = read_varint(record, &plan->least_size);
    if (plan->least_size > size) {
        return 0;
    }
    for (const uint8_t *end = record + plan->least_size;
         stored_count < layout->stored_needed && at < end;) {
        uint64_t type;
        at = read_varint(at, &type);
        type = type < UINT32_MAX ? type : UINT32_MAX;
        stored[stored_count++] = (struct other_cell){(uint32_t)plan->least_size, (uint32_t)type, 0};
        plan->least_size += size_of_type(type);
    }
    plan->integer_count = plan->other_count = 0;
    for (uint32_t column = 0; column < layout->scan->column_count; column++) {
        // A column that was added after the row was written is null.
        size_t position = (size_t)layout->positions[column];
        struct other_cell cell =
            position < stored_count ? stored[position] : (struct other_cell){0};
        cell.column = column;
        plan_cell(layout, cell, plan);
    }
    for (; plan->integer_count % CELLS_AT_ONCE != 0; plan->integer_count++) {
        plan->integers[plan->integer_count] = plan->integers[0];
    }
    return (size_t)(at - record);
}

struct record_decoder *record_decoder_new(const struct table_layout *layout)
{
    struct record_decoder *decoder = calloc(1, sizeof *decoder);
    if (decoder) {
        size_t bytes = min_size(1 + layout->stored_needed, sizeof decoder->plans->header);
        decoder->layout = layout;
        decoder->header_words = (bytes + 7) / 8;
        decoder->last_word_mask = htole64(UINT64_MAX >> (8 * (8 * decoder->header_words - bytes)));
    }
    return decoder;
}

// A plan is kept only if it depends on no byte beyond its key, as it does when a type takes two.
static const struct sqlite_record_plan *new_plan(struct record_decoder *decoder,
                                                 const struct stored_record *record,
                                                 struct sqlite_record_plan *place)
{
    const uint8_t *bytes = record->bytes;
    struct sqlite_record_plan *fresh = &decoder->plans[PLAN_COUNT];
    size_t used = bytes[0] != 0 ? make_plan(decoder->layout, bytes, record->size, fresh) : 0;
    if (used > 0 && used <= min_size(1 + decoder->layout->stored_needed, sizeof place->header)) {
        *place = *fresh;
        memcpy(place->header, bytes, 8 * decoder->header_words);
        place->header[decoder->header_words - 1] &= decoder->last_word_mask;
    }
    return used > 0 ? fresh : NULL;
}

ALWAYS_INLINE const struct sqlite_record_plan *
plan_for(struct record_decoder *decoder, const struct stored_record *record, size_t header_words)
{
    size_t last = header_words - 1;
    uint64_t tail = word_at(record->bytes + 8 * last) & decoder->last_word_mask;
    uint64_t hash = tail;
#pragma GCC unroll 4
    for (size_t i = 0; i < last; i++) {
        hash = hash * 9 + word_at(record->bytes + 8 * i);
    }
    hash ^= hash >> 29;
    struct sqlite_record_plan *plan =
        &decoder->plans[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLAN_BITS)];
    uint64_t difference = plan->header[last] ^ tail;
#pragma GCC unroll 4
    for (size_t i = 0; i < last; i++) {
        difference |= plan->header[i] ^ word_at(record->bytes + 8 * i);
    }
    return difference == 0 && plan->least_size != 0 ? plan : new_plan(decoder, record, plan);
}

static bool decode_others(const struct table_layout *layout, const struct sqlite_record_plan *plan,
                          const struct stored_record *record, int64_t *cells, struct rows *rows,
                          struct error *error)
{
    for (size_t i = 0; i < plan->other_count; i++) {
        const struct other_cell *other = &plan->others[i];
        if (layout->positions[other->column] == POSITION_ROWID) {
            cells[other->column] = record->rowid;
        } else if (!convert_cell(rows, &layout->scan->columns[other->column], other, record->bytes,
                                 &cells[other->column], error)) {
            return false;
        }
    }
    return true;
}

ALWAYS_INLINE size_t decode(struct record_decoder *decoder, const struct stored_record *records,
                            size_t count, struct rows *rows, size_t header_words,
                            struct error *error)
{
    size_t column_count = decoder->layout->scan->column_count;
    int64_t *cells = rows->cells.items + rows->cells.count;
    for (size_t done = 0; done < count; done++, cells += column_count) {
        const struct sqlite_record_plan *plan = plan_for(decoder, &records[done], header_words);
        if (!plan || plan->least_size > records[done].size) {
            error_format(error, "the row is damaged");
            return done;
        }
        for (size_t i = 0; i < column_count; i += 8) {
            memcpy(cells + i, plan->constants + i, 8 * sizeof *cells);
        }
        const uint8_t *bytes = records[done].bytes;
        for (const struct cell_plan *cell = plan->integers, *end = cell + plan->integer_count;
             cell < end; cell += CELLS_AT_ONCE) {
#pragma GCC unroll 4
            for (size_t i = 0; i < CELLS_AT_ONCE; i++) {
                cells[cell[i].column] =
                    (int64_t)big_endian_64(bytes + cell[i].offset) >> cell[i].shift;
            }
        }
        if (plan->other_count > 0 &&
            !decode_others(decoder->layout, plan, &records[done], cells, rows, error)) {
            return done;
        }
    }
    return count;
}

size_t records_decode(struct record_decoder *decoder, const struct stored_record *records,
                      size_t count, struct rows *rows, struct error *error)
{
    size_t column_count = decoder->layout->scan->column_count;
    if (count == 0 || !(ARRAY_RESERVE(&rows->cells, count * column_count + MAX_WANTED_COLUMNS) ||
                        fail_no_memory(error))) {
        return 0;
    }
    // The loop is compiled apart for the usual lengths of a header.
    size_t words = decoder->header_words;
    size_t done = words == 1   ? decode(decoder, records, count, rows, 1, error)
                  : words == 2 ? decode(decoder, records, count, rows, 2, error)
                  : words == 3 ? decode(decoder, records, count, rows, 3, error)
                  : words == 4 ? decode(decoder, records, count, rows, 4, error)
                               : decode(decoder, records, count, rows, words, error);
    rows->cells.count += done * column_count;
    rows->count += done;
    return done;
}
