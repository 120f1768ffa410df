// A SQLite database in the schema of docs/sql.md. Later versions may add tables and columns;
// users' queries rely on all that is there now.
#pragma once

#include <sqlite3.h>

#include "io/atomic_file.h"
#include "render/export/sqlite/events.h"
#include "render/export/sqlite/signature.h"

// Set the first three members and zero the rest.
struct export_db {
    struct atomic_file *atomic_file; // its file holds the database; null for a temporary one
    const char *query;               // only the tables that it names are filled; null fills all
    bool is_live; // events are not copied: the one profile must outlast the database

    sqlite3 *library;
    struct events events; // of the last profile
    struct id_bases bases;
    struct intern_table strings;
};

// Makes the empty tables. Call export_db_close in any case.
bool export_db_open(struct export_db *db, struct error *error);
bool export_db_add(struct export_db *db, struct export_profile *profile, struct error *error);
bool export_db_commit(struct export_db *db, struct error *error);
void export_db_close(struct export_db *db);

// Whether the schema has such a table, apart from views and those of `top`.
bool export_db_has_table(const char *name);

// Whether a query has a table's name as a word.
bool query_names(const char *query, const char *table);

// What a trace must be read with to answer a query: enum extra, or-ed.
unsigned query_extras(const char *query);

// For those who fill it: true for SQLITE_OK, and else explains.
bool export_db_check(const struct export_db *db, int status, struct error *error);

// stored_events.c. A table of events is a view of one that holds each text as a number.
void add_stored_events_schema(struct text *sql, enum event_table table);
bool store_events(struct export_db *db, enum event_table table, struct error *error);

// live_events.c. Or it is a virtual table, which reads the trace.
int create_live_events(sqlite3 *library, struct events *events);
