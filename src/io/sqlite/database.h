// Reads whole tables of an SQLite file, without writing to it or beside it.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "io/input.h"

struct database;

enum {
    MAX_WANTED_COLUMNS = 24
};

enum column_use {
    COLUMN_OPTIONAL = 0, // an integer; null if the table has no such column
    COLUMN_REQUIRED = 1, // the table must have it, and it must not be null
    COLUMN_TEXT = 2,
};

struct wanted_column {
    const char *name;
    int use; // enum column_use, or-ed
};

// One cell per wanted column: the integer, or UNKNOWN for null. Valid during the callback.
struct row {
    const int64_t *cells;
    const char *text;
};

// The text of a COLUMN_TEXT cell; empty for null.
static inline struct slice row_text(const struct row *row, size_t column)
{
    int64_t cell = row->cells[column];
    return cell == UNKNOWN ? (struct slice){"", 0}
                           : (struct slice){row->text + (cell >> 32), (uint32_t)cell};
}

struct table_scan {
    const char *table;
    const struct wanted_column *columns;
    size_t column_count;
    // Called for each row in order, never by two threads at once.
    bool (*on_row)(void *context, const struct row *row, struct error *error);
    void *context;
};

bool is_sqlite(struct slice head);

// The input must be unread, and must outlive the database. Null on failure.
struct database *database_open(struct input *input, struct error *error);

// Accepts null.
void database_close(struct database *database);

// Ignores case. A trailing % in the name matches any rest.
bool database_has_table(struct database *database, const char *name);

// The name of the first stored table from *index on, which is moved past it. Null after the last.
const char *database_stored_table(const struct database *database, size_t *index);

// Appends the names of a table's columns, which live in the arena.
bool database_list_columns(struct database *database, const char *table, struct arena *arena,
                           string_list *names, struct error *error);

// A table that does not exist has no rows. Messages name the table and the row.
bool database_scan(struct database *database, const struct table_scan *scan, struct error *error);

// How many rows a scan is likely to give, so that an array need not grow. 0 for a small file.
size_t database_guess_rows(struct database *database, const char *table);

// Whether the file is shorter than its header says. Scans then give the rows that are left.
bool database_is_cut(const struct database *database);

// The read-only connection, for queries. It lasts as long as the database.
struct sqlite3 *database_library(const struct database *database);
