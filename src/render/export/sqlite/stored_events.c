// Kernel names run to kilobytes, so the file holds each text once, and views put it back.
#include <stdlib.h>

#include "base/pipeline.h"
#include "render/export/sqlite/export_db.h"

enum {
    ROWS_AT_ONCE = 32, // share a statement's own cost
    BATCH_ROWS = 64 * ROWS_AT_ONCE,
};

void add_stored_events_schema(struct text *sql, enum event_table table)
{
    const struct event_layout *layout = &event_layouts[table];
    text_add_format(sql, "CREATE TABLE gpuwhy_%s (id INTEGER PRIMARY KEY", layout->name);
    for (size_t i = 1; i < layout->field_count; i++) {
        if (layout->fields[i] != COLUMN_EVENT_END) {
            text_add_format(sql, ", \"%s\" INTEGER", event_field_names[layout->fields[i]]);
        }
    }
    text_add_format(sql, "); CREATE VIEW %s AS SELECT id", layout->name);
    for (size_t i = 1; i < layout->field_count; i++) {
        const char *name = event_field_names[layout->fields[i]];
        if (event_field_is_text(layout->fields[i])) {
            text_add_format(sql,
                            ", (SELECT text FROM gpuwhy_strings s WHERE s.id = e.\"%s\") AS \"%s\"",
                            name, name);
        } else {
            text_add_format(sql, ", %s%s",
                            layout->fields[i] == COLUMN_EVENT_END
                                ? "CAST(start_ns + duration_ns AS INTEGER) AS "
                                : "",
                            name);
        }
    }
    text_add_format(sql, " FROM gpuwhy_%s e;", layout->name);
}

// One thread works out a batch's cells while another inserts the batch before.
struct storing {
    struct export_db *db;
    enum event_table table;
    size_t count;

    size_t taken;
    int64_t last_id;
    struct address_table addresses; // of the profile's texts
    ARRAY(uint32_t) string_ids;     // by id in addresses

    sqlite3_stmt *insert_many;
    sqlite3_stmt *insert_one;
};

struct batch {
    size_t count;
    ARRAY(union cell) cells; // column by column
};

static int64_t string_id(struct storing *storing, const char *text)
{
    if (!text) {
        return UNKNOWN;
    }
    uint32_t place = address_add(&storing->addresses, text);
    if (place < storing->string_ids.count) {
        return storing->string_ids.items[place];
    }
    uint32_t id = place == NO_ID ? NO_ID : intern_add(&storing->db->strings, text, strlen(text));
    storing->db->events.failed |= id == NO_ID || !ARRAY_PUSH(&storing->string_ids, id);
    return id;
}

static int prepare_insert(const struct storing *storing, size_t rows, sqlite3_stmt **insert)
{
    const struct event_layout *layout = &event_layouts[storing->table];
    struct text sql = {0};
    text_add_format(&sql, "INSERT INTO gpuwhy_%s VALUES ", layout->name);
    for (size_t row = 0; row < rows; row++) {
        text_add(&sql, row > 0 ? ",(?" : "(?");
        for (size_t i = 2; i < layout->field_count; i++) {
            text_add(&sql, ",?");
        }
        text_add_char(&sql, ')');
    }
    int status = sql.failed ? SQLITE_NOMEM
                            : sqlite3_prepare_v2(storing->db->library, sql.bytes, -1, insert, NULL);
    text_free(&sql);
    return status;
}

static enum take_result take_rows(void *context, void *taken, struct error *error)
{
    struct storing *storing = context;
    struct batch *batch = taken;
    const struct event_layout *layout = &event_layouts[storing->table];
    struct events *events = &storing->db->events;
    size_t count = batch->count = min_size(BATCH_ROWS, storing->count - storing->taken);
    if (count == 0) {
        return TAKE_NOTHING_LEFT;
    }
    events->failed |= !ARRAY_RESERVE(&batch->cells, count * layout->field_count);
    union cell *cells = batch->cells.items;
    for (size_t i = 0; !events->failed && i < layout->field_count; i++) {
        enum event_field field = layout->fields[i];
        if (field != COLUMN_EVENT_END) {
            events_column(events, storing->table, field, storing->taken, count, cells);
            for (size_t row = 0; event_field_is_text(field) && row < count; row++) {
                cells[row].integer = string_id(storing, cells[row].text);
            }
            cells += count;
        }
    }
    // Given no id, SQLite appends the row with the next one, and need not search for its place.
    for (size_t row = 0; !events->failed && row < count; row++) {
        int64_t id = batch->cells.items[row].integer;
        batch->cells.items[row].integer = id - 1 == storing->last_id ? UNKNOWN : id;
        storing->last_id = id;
    }
    storing->taken += count;
    return !events->failed || fail_no_memory(error) ? TAKE_BATCH : TAKE_FAILED;
}

static bool insert_rows(void *context, void *taken, struct error *error)
{
    const struct storing *storing = context;
    const struct batch *batch = taken;
    size_t column_count = event_layouts[storing->table].field_count - 1;
    int status = SQLITE_OK;
    for (size_t row = 0; status == SQLITE_OK && row < batch->count;) {
        bool has_many = batch->count - row >= ROWS_AT_ONCE;
        sqlite3_stmt *insert = has_many ? storing->insert_many : storing->insert_one;
        int parameter = 0;
        for (size_t end = row + (has_many ? ROWS_AT_ONCE : 1); row < end; row++) {
            for (size_t column = 0; column < column_count; column++) {
                int64_t value = batch->cells.items[column * batch->count + row].integer;
                if (value == UNKNOWN) {
                    sqlite3_bind_null(insert, ++parameter);
                } else {
                    sqlite3_bind_int64(insert, ++parameter, value);
                }
            }
        }
        sqlite3_step(insert);
        status = sqlite3_reset(insert);
    }
    return export_db_check(storing->db, status, error);
}

bool store_events(struct export_db *db, enum event_table table, struct error *error)
{
    struct storing storing = {
        .db = db, .table = table, .count = events_count(&db->events, table), .last_id = UNKNOWN};
    struct batch batches[2] = {0};
    struct pipeline pipeline = {
        .context = &storing,
        .batches = batches,
        .batch_size = sizeof *batches,
        .workers = storing.count > BATCH_ROWS ? min_size(worker_count(), COUNT_OF(batches)) : 1,
        .take = take_rows,
        .commit = insert_rows,
    };
    bool ok = (!db->events.failed || fail_no_memory(error)) &&
              (storing.count < ROWS_AT_ONCE ||
               export_db_check(db, prepare_insert(&storing, ROWS_AT_ONCE, &storing.insert_many),
                               error)) &&
              export_db_check(db, prepare_insert(&storing, 1, &storing.insert_one), error) &&
              pipeline_run(&pipeline, error);
    sqlite3_finalize(storing.insert_many);
    sqlite3_finalize(storing.insert_one);
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        free(batches[i].cells.items);
    }
    intern_free(&storing.addresses.all);
    free(storing.string_ids.items);
    return ok;
}
