#include "io/sqlite/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shortage.h"
#include "io/sqlite/library.h"
#include "io/sqlite/pages.h"

enum {
    ENCODING_OFFSET = 56,
    ENCODING_UTF8 = 1,
    SMALL_FILE = 4 << 20,
    SHORTEST_ROW = 24, // of an event
};

struct stored_table {
    const char *name;
    uint32_t root_page; // 0 for a view or a virtual table
    bool has_rowid;
};

struct database {
    sqlite3 *library;
    struct page_file file;
    bool use_library;
    ARRAY(struct stored_table) tables;
    struct arena names;
};

bool is_sqlite(struct slice head)
{
    return slice_starts_with(head, "SQLite format 3");
}

static bool fail_in_library(const struct database *database, struct error *error)
{
    if (sqlite3_errcode(database->library) == SQLITE_NOMEM) {
        return shortage_happened()
                   ? fail_no_memory(error)
                   : FAIL(error, "SQLite cannot read it: a record has an impossible size");
    }
    const char *advice = database_is_cut(database) ? "; the file is cut off, so copy it again" : "";
    return FAIL(error, "SQLite cannot read it: %s%s", sqlite3_errmsg(database->library), advice);
}

static bool has_companion(const char *path, const char *suffix, struct arena *arena)
{
    struct stat status;
    return stat(arena_format(arena, "%s%s", path, suffix), &status) == 0 && status.st_size > 0;
}

// Even a read-only connection makes files beside a database in WAL mode. `immutable` prevents that
// but ignores a log; with a log, lockless exclusive mode keeps its index in memory.
static bool open_library(struct database *database, const char *path, struct error *error)
{
    bool has_log = has_companion(path, "-wal", &database->names) ||
                   has_companion(path, "-journal", &database->names);
    database->use_library |= has_log;
    struct text uri = {0};
    text_add(&uri, "file:");
    for (const char *at = path; *at; at++) {
        text_add_format(&uri, "%%%02x", (unsigned char)*at);
    }
    text_add(&uri, has_log ? "?mode=ro&vfs=unix-none" : "?immutable=1");
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
    int status =
        uri.failed ? SQLITE_NOMEM : sqlite_open(uri.bytes, &database->library, flags, NULL);
    text_free(&uri);
    if (status == SQLITE_OK) {
        sqlite3_db_config(database->library, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        // With this the library opens a file that is shorter than its header says.
        sqlite3_db_config(database->library, SQLITE_DBCONFIG_WRITABLE_SCHEMA,
                          database_is_cut(database), NULL);
        status =
            sqlite3_exec(database->library, "pragma locking_mode = exclusive", NULL, NULL, NULL);
    }
    if (has_log) {
        database->file.pages_declared = database->file.pages_present;
    }
    return status == SQLITE_OK || fail_in_library(database, error);
}

static const char *column_string(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

static bool list_tables(struct database *database, struct error *error)
{
    static const char query[] = "select name, rootpage, sql not like '%without%rowid%' "
                                "from sqlite_master where type in ('table', 'view')";
    sqlite3_stmt *statement;
    int status = sqlite3_prepare_v2(database->library, query, -1, &statement, NULL);
    bool ok = true;
    while (ok && statement && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        struct stored_table table = {
            .name = arena_format(&database->names, "%s", column_string(statement, 0)),
            .root_page = (uint32_t)sqlite3_column_int64(statement, 1),
            .has_rowid = sqlite3_column_int(statement, 2),
        };
        ok = (ARRAY_PUSH(&database->tables, table) && !database->names.failed) ||
             fail_no_memory(error);
    }
    // A cut takes the later part of the schema too, and with it the tables that it lists.
    bool lists_enough =
        status == SQLITE_CORRUPT && database_is_cut(database) && database->tables.count > 0;
    ok = ok && (status == SQLITE_DONE || lists_enough || fail_in_library(database, error));
    sqlite3_finalize(statement);
    return ok;
}

static bool open_file(struct database *database, struct input *input, struct error *error)
{
    struct slice head = input_head(input);
    const char *path = input_as_file(input, error);
    if (!path) {
        return false;
    }
    struct stat status;
    database->file.progress = input_progress(input);
    database->file.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (database->file.descriptor < 0 || fstat(database->file.descriptor, &status) != 0) {
        return FAIL(error, "cannot open: %s", strerror(errno));
    }
    if (!page_file_describe(&database->file, head, (uint64_t)status.st_size)) {
        return FAIL(error, "its SQLite header is damaged or cut off; copy the file again");
    }
    const uint8_t *encoding = (const uint8_t *)head.bytes + ENCODING_OFFSET;
    database->use_library = big_endian_32(encoding) != ENCODING_UTF8;
    bool ok = open_library(database, path, error) && list_tables(database, error);
    input_forget_copy(input);
    return ok;
}

struct database *database_open(struct input *input, struct error *error)
{
    struct database *database = calloc(1, sizeof *database);
    if (!database) {
        fail_no_memory(error);
        return NULL;
    }
    database->file.descriptor = -1;
    if (!open_file(database, input, error)) {
        database_close(database);
        return NULL;
    }
    return database;
}

void database_close(struct database *database)
{
    if (!database) {
        return;
    }
    sqlite3_close(database->library);
    if (database->file.descriptor >= 0) {
        close(database->file.descriptor);
    }
    free(database->tables.items);
    arena_free(&database->names);
    free(database);
}

static const struct stored_table *find_table(const struct database *database, const char *name)
{
    size_t length = strcspn(name, "%");
    for (size_t i = 0; i < database->tables.count; i++) {
        const char *stored = database->tables.items[i].name;
        if (strncasecmp(stored, name, length) == 0 && (name[length] || !stored[length])) {
            return &database->tables.items[i];
        }
    }
    return NULL;
}

bool database_has_table(struct database *database, const char *name)
{
    return find_table(database, name) != NULL;
}

const char *database_stored_table(const struct database *database, size_t *index)
{
    while (*index < database->tables.count) {
        const struct stored_table *table = &database->tables.items[(*index)++];
        if (table->root_page != 0) {
            return table->name;
        }
    }
    return NULL;
}

bool database_list_columns(struct database *database, const char *table, struct arena *arena,
                           string_list *names, struct error *error)
{
    sqlite3_stmt *statement;
    int status = sqlite3_prepare_v2(database->library, "select name from pragma_table_info(?1)", -1,
                                    &statement, NULL);
    if (status == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, table, -1, SQLITE_STATIC);
        while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
            arena->failed |=
                !ARRAY_PUSH(names, arena_format(arena, "%s", column_string(statement, 0)));
        }
    }
    bool ok = status == SQLITE_DONE || fail_in_library(database, error);
    sqlite3_finalize(statement);
    return ok && (!arena->failed || fail_no_memory(error));
}

// Clears *is_plain if the column makes the table one for the library: if it is hidden, or if it is
// wanted and has a default value.
static void place_column(sqlite3_stmt *column, struct table_layout *layout, bool *is_plain)
{
    int position = sqlite3_column_int(column, 0);
    bool is_rowid = sqlite3_column_int(column, 2);
    *is_plain &= !sqlite3_column_int(column, 3) && position < MAX_STORED_COLUMNS;
    for (size_t i = 0; i < layout->scan->column_count; i++) {
        if (strcasecmp(layout->scan->columns[i].name, column_string(column, 1)) == 0) {
            layout->positions[i] = is_rowid ? POSITION_ROWID : position;
            layout->stored_needed = (size_t)position + 1;
            *is_plain &= !sqlite3_column_int(column, 4);
            *is_plain &= !(is_rowid && layout->scan->columns[i].use & COLUMN_TEXT);
        }
    }
}

static bool find_layout(struct database *database, struct table_layout *layout, bool *is_plain,
                        struct error *error)
{
    // A primary key stands for the row's id exactly if no index was made for it.
    static const char query[] =
        "select cid, name, "
        "  pk and not exists (select 1 from pragma_index_list(?1) where origin = 'pk'), "
        "  hidden, dflt_value is not null "
        "from pragma_table_xinfo(?1) order by cid";
    const struct table_scan *scan = layout->scan;
    for (size_t i = 0; i < scan->column_count; i++) {
        layout->positions[i] = POSITION_ABSENT;
    }
    sqlite3_stmt *statement;
    int status = sqlite3_prepare_v2(database->library, query, -1, &statement, NULL);
    if (status == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, scan->table, -1, SQLITE_STATIC);
        while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
            place_column(statement, layout, is_plain);
        }
    }
    bool ok = status == SQLITE_DONE || fail_in_library(database, error);
    sqlite3_finalize(statement);
    for (size_t i = 0; ok && i < scan->column_count; i++) {
        ok = layout->positions[i] != POSITION_ABSENT || !(scan->columns[i].use & COLUMN_REQUIRED) ||
             FAIL(error, "it has no column %s", scan->columns[i].name);
    }
    return ok;
}

static bool fetch_row(sqlite3_stmt *statement, const struct table_scan *scan, struct rows *rows,
                      struct error *error)
{
    bool ok = ARRAY_RESERVE(&rows->cells, scan->column_count) || fail_no_memory(error);
    for (int i = 0; ok && (size_t)i < scan->column_count; i++) {
        const struct wanted_column *column = &scan->columns[i];
        int64_t *cell = &rows->cells.items[i];
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_NULL) {
            ok = cell_from_null(column, cell, error);
        } else if (type == SQLITE_INTEGER && !(column->use & COLUMN_TEXT)) {
            *cell = sqlite3_column_int64(statement, i);
        } else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
            ok = cell_from_number(rows, column, sqlite3_column_double(statement, i), cell, error);
        } else {
            struct slice text = {column_string(statement, i), 0};
            text.length = (size_t)sqlite3_column_bytes(statement, i);
            ok = cell_from_text(rows, column, text, cell, error);
        }
    }
    rows->count = 1;
    return ok;
}

// Some names come from the file.
static void add_identifier(struct text *query, const char *name)
{
    text_add_char(query, '`');
    for (const char *at = name; *at; at++) {
        text_add_repeated(query, *at, *at == '`' ? 2 : 1);
    }
    text_add_char(query, '`');
}

static bool scan_with_library(struct database *database, const struct table_layout *layout,
                              struct error *error)
{
    const struct table_scan *scan = layout->scan;
    struct text query = {0};
    for (size_t i = 0; i < scan->column_count; i++) {
        text_add(&query, i == 0 ? "select " : ", ");
        text_add(&query, layout->positions[i] == POSITION_ABSENT ? "null as " : "");
        add_identifier(&query, scan->columns[i].name);
    }
    text_add(&query, " from ");
    add_identifier(&query, scan->table);
    text_add(&query, " not indexed");
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(database->library, text_string(&query), -1, &statement, NULL);
    struct rows rows = {0};
    size_t delivered = 0;
    bool ok = !query.failed || fail_no_memory(error);
    while (ok && statement && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        if (!fetch_row(statement, scan, &rows, error)) {
            error_add_place(error, "row %zu", delivered + 1);
            ok = false;
        }
        ok = ok && rows_deliver(&rows, scan, &delivered, error);
    }
    ok = ok && (status == SQLITE_DONE || fail_in_library(database, error));
    sqlite3_finalize(statement);
    rows_free(&rows);
    text_free(&query);
    return ok;
}

bool database_scan(struct database *database, const struct table_scan *scan, struct error *error)
{
    const struct stored_table *table = find_table(database, scan->table);
    if (!table) {
        return true;
    }
    struct table_layout layout = {.scan = scan, .root_page = table->root_page};
    bool is_plain = table->has_rowid && !database->use_library;
    bool ok = (table->root_page != 0 || FAIL(error, "it is a view, not a stored table")) &&
              find_layout(database, &layout, &is_plain, error) &&
              (is_plain ? pages_scan(&database->file, &layout, error)
                        : scan_with_library(database, &layout, error));
    if (!ok) {
        error_add_place(error, "table %s", scan->table);
    }
    return ok;
}

size_t database_guess_rows(struct database *database, const char *table)
{
    size_t file_size = database->file.pages_present * database->file.page_size;
    const struct stored_table *stored = find_table(database, table);
    if (file_size < SMALL_FILE || !stored || stored->root_page == 0) {
        return 0;
    }
    char *query = sqlite3_mprintf("select max(rowid) from \"%w\"", table);
    sqlite3_stmt *statement = NULL;
    bool has_answer =
        query && sqlite3_prepare_v2(database->library, query, -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW;
    int64_t last = has_answer ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    sqlite3_free(query);
    return last > 0 && (uint64_t)last <= file_size / SHORTEST_ROW ? (size_t)last : 0;
}

bool database_is_cut(const struct database *database)
{
    return database->file.pages_present < database->file.pages_declared;
}

sqlite3 *database_library(const struct database *database)
{
    return database->library;
}
