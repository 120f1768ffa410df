// Most columns have few different values, and a counting sort orders them in two passes, where
// SQLite's own would compare long names over and over.
#include "render/export/sqlite/row_order.h"

#include <stdlib.h>

enum {
    WIDEST_COUNTED = 1 << 20
};

int compare_cells(enum event_field field, union cell a, union cell b)
{
    if (!event_field_is_text(field)) {
        return compare_i64(a.integer, b.integer);
    }
    return a.text && b.text ? strcmp(a.text, b.text) : (a.text != NULL) - (b.text != NULL);
}

struct known_text {
    const char *text;
    uint32_t id;
};

static int compare_texts(const void *a, const void *b)
{
    return compare_cells(COLUMN_EVENT_NAME,
                         (union cell){.text = ((const struct known_text *)a)->text},
                         (union cell){.text = ((const struct known_text *)b)->text});
}

// Replaces each text by its place among all.
static bool rank_texts(union cell *keys, size_t count)
{
    struct address_table addresses = {0};
    ARRAY(struct known_text) texts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint32_t id = address_add(&addresses, keys[i].text);
        ok = id != NO_ID &&
             (id < texts.count || ARRAY_PUSH(&texts, (struct known_text){keys[i].text, id}));
        keys[i].integer = id;
    }
    uint32_t *places = ok ? array_new(texts.count, sizeof *places) : NULL;
    array_sort(texts.items, texts.count, sizeof *texts.items, compare_texts);
    for (uint32_t i = 0, place = 0; places && i < texts.count; i++) {
        place += i > 0 && compare_texts(&texts.items[i - 1], &texts.items[i]) != 0;
        places[texts.items[i].id] = place;
    }
    for (size_t i = 0; places && i < count; i++) {
        keys[i].integer = places[keys[i].integer];
    }
    ok = places != NULL;
    free(places);
    free(texts.items);
    intern_free(&addresses.all);
    return ok;
}

static size_t bucket_of(int64_t key, int64_t least)
{
    return key == UNKNOWN ? 0 : (size_t)(key - least) + 1;
}

static bool sort_by_counting(uint32_t *rows, size_t count, const union cell *keys, int64_t least,
                             size_t bucket_count)
{
    uint32_t *starts = array_new(bucket_count + 1, sizeof *starts);
    uint32_t *sorted = array_new(count, sizeof *sorted);
    bool ok = starts && sorted;
    for (size_t i = 0; ok && i < count; i++) {
        starts[bucket_of(keys[i].integer, least) + 1]++;
    }
    for (size_t i = 1; ok && i < bucket_count; i++) {
        starts[i] += starts[i - 1];
    }
    for (size_t i = 0; ok && i < count; i++) {
        sorted[starts[bucket_of(keys[rows[i]].integer, least)]++] = rows[i];
    }
    if (ok) {
        memcpy(rows, sorted, count * sizeof *rows);
    }
    free(starts);
    free(sorted);
    return ok;
}

static bool sort_by_comparing(uint32_t *rows, size_t count, const union cell *keys)
{
    struct keyed_row {
        struct interval key;
        size_t row;
    } *keyed = array_new(count, sizeof *keyed);
    for (size_t i = 0; keyed && i < count; i++) {
        keyed[i] = (struct keyed_row){{keys[rows[i]].integer, keys[rows[i]].integer}, rows[i]};
    }
    bool ok = keyed && intervals_sort(keyed, count, sizeof *keyed);
    for (size_t i = 0; ok && i < count; i++) {
        rows[i] = (uint32_t)keyed[i].row;
    }
    free(keyed);
    return ok;
}

// Stable. `keys` are by row.
static bool sort_rows(uint32_t *rows, size_t count, const union cell *keys)
{
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        least = keys[i].integer == UNKNOWN ? least : min_i64(least, keys[i].integer);
        most = max_i64(most, keys[i].integer);
        is_sorted = is_sorted && (i == 0 || keys[rows[i - 1]].integer <= keys[rows[i]].integer);
    }
    uint64_t width = (uint64_t)most - (uint64_t)least;
    return is_sorted ||
           (width < WIDEST_COUNTED ? sort_by_counting(rows, count, keys, least, width + 2)
                                   : sort_by_comparing(rows, count, keys));
}

uint32_t *order_rows(struct events *events, enum event_table table, const enum event_field *fields,
                     size_t field_count)
{
    size_t count = events_count(events, table);
    uint32_t *rows = array_new(count, sizeof *rows);
    union cell *keys = array_new(count, sizeof *keys);
    bool ok = rows && keys;
    for (uint32_t row = 0; ok && row < count; row++) {
        rows[row] = row;
    }
    for (size_t i = field_count; ok && i-- > 0;) {
        for (size_t row = 0; row < count; row++) {
            keys[row] = events_cell(events, table, row, fields[i]);
        }
        ok = (!event_field_is_text(fields[i]) || rank_texts(keys, count)) &&
             sort_rows(rows, count, keys);
    }
    free(keys);
    if (!ok) {
        free(rows);
    }
    return ok ? rows : NULL;
}
