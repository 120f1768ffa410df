// A store in ClickHouse: a row for each message. The SQL suits release 18.16 as well as today's.
// Rows go into the tables of the server that is named; with a cluster, they are read from all.
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "fleet/store/clickhouse_link.h"
#include "fleet/store/store.h"
#include "io/protobuf.h"

enum {
    USUAL_KEEP_DAYS = 14
};

// One table, so that a window and its status are one insert: inserts are what a server can take
// fewest of. Windows have a column to themselves, since the small messages are read all the time.
#define TABLE "parcels_v1"

struct clickhouse_store {
    struct store store;
    struct clickhouse_link link;
    int64_t keep_days;
    int64_t last_written;
    int64_t clock_lag_ns; // of this host behind the server
    bool knows_server;    // its clock, and the next two
    bool has_async_inserts;
    bool is_async_chosen; // either way, by the address or the user's profile
    bool has_schema;
};

// A partition is a day. Naming `kind` in its key makes each part note which kinds it holds, or
// release 18.16 would read every fresh part whenever a host looks for requests.
static bool create_table(struct clickhouse_link *link, const char *expiry, struct error *error)
{
    struct text sql = {0};
    text_add_format(&sql,
                    "CREATE TABLE IF NOT EXISTS `%s`." TABLE " (kind UInt8, job String, "
                    "first_step Int64, last_step Int64, born Int64, id UInt64, written Int64, "
                    "expires Date, body String, note String) ENGINE = ReplacingMergeTree(written) "
                    "PARTITION BY expires + 0 * kind "
                    "ORDER BY (kind, job, first_step, last_step, born, id) %s"
                    "SETTINGS index_granularity = 128",
                    link->database, expiry);
    return link_ask(link, &sql, "", error);
}

static bool create_schema(struct clickhouse_link *link, struct error *error)
{
    struct text sql = {0};
    text_add_format(&sql, "CREATE DATABASE IF NOT EXISTS `%s`", link->database);
    // The database may have been made for a user who may not make one.
    bool ok = link_ask(link, &sql, "", error) || link->was_refused;
    // Releases before 19.6 know no TTL; `prune` does its work there.
    ok = ok && (create_table(link, "TTL expires ", error) ||
                (link->was_refused && create_table(link, "", error)));
    if (ok && link->cluster) {
        text_add_format(&sql,
                        "CREATE TABLE IF NOT EXISTS `%s`." TABLE "_%s AS `%s`." TABLE
                        " ENGINE = Distributed('%s', '%s', '" TABLE "')",
                        link->database, link->cluster, link->database, link->cluster,
                        link->database);
        ok = link_ask(link, &sql, "", error);
    }
    return ok;
}

static bool ask(struct clickhouse_store *store, struct text *sql, const char *settings,
                struct error *error)
{
    struct error ignored;
    if (!store->has_schema && !create_schema(&store->link, error)) {
        // A user who may only read can still ask.
        bool ok = store->link.was_refused && link_ask(&store->link, sql, settings, &ignored);
        text_free(sql);
        return store->has_schema = ok;
    }
    bool ok = link_ask(&store->link, sql, settings, error);
    store->has_schema = !store->link.was_refused;
    return ok;
}

static void add_fixed(struct text *rows, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        text_add_char(rows, (char)(value >> 8 * i));
    }
}

static void add_row(struct clickhouse_store *store, const char *job, const struct message *message,
                    int64_t expires, struct text *rows)
{
    // The latest row of a label counts, even if the clock has been set back.
    store->last_written = max_i64(store->last_written + 1, unix_now() + store->clock_lag_ns);
    add_fixed(rows, message->kind, 1);
    wire_put_string(rows, job);
    add_fixed(rows, (uint64_t)message->steps.first, 8);
    add_fixed(rows, (uint64_t)message->steps.last, 8);
    add_fixed(rows, (uint64_t)message->born, 8);
    add_fixed(rows, message->key, 8);
    add_fixed(rows, (uint64_t)store->last_written, 8);
    add_fixed(rows, (uint64_t)expires, 2);
    wire_put_bytes(rows, message->kind == MESSAGE_WINDOW ? message->bytes : slice_of(""));
    wire_put_bytes(rows, message->kind == MESSAGE_WINDOW ? slice_of("") : message->bytes);
}

static void add_source(const struct clickhouse_store *store, enum message_kind kind,
                       struct text *sql)
{
    const char *cluster = store->link.cluster;
    text_add_format(sql, " FROM `%s`." TABLE "%s%s WHERE kind = %d", store->link.database,
                    cluster ? "_" : "", cluster ? cluster : "", kind);
}

static void add_conditions(const struct clickhouse_store *store, const struct message_query *query,
                           struct text *sql)
{
    add_source(store, query->kind, sql);
    text_add(sql, " AND job = '");
    text_add_escaped(sql, query->job, "\\x");
    text_add_format(sql,
                    "' AND first_step >= %" PRId64 " AND first_step <= %" PRId64
                    " AND born >= %" PRId64 " AND born <= %" PRId64,
                    query->first_step.first, query->first_step.last, query->born.first,
                    query->born.last);
    if (query->key != ANY_KEY) {
        text_add_format(sql, " AND id = %" PRIu64, query->key);
    }
}

static uint64_t get_fixed(struct wire *rows)
{
    if (!wire_require(rows, rows->unread.length >= sizeof(uint64_t))) {
        return 0;
    }
    uint64_t value = little_endian(rows->unread.bytes, sizeof value);
    rows->unread.bytes += sizeof value;
    rows->unread.length -= sizeof value;
    return value;
}

static bool ask_for_rows(struct clickhouse_store *store, struct text *sql, struct wire *rows,
                         struct error *error)
{
    text_add(sql, " FORMAT RowBinary");
    bool ok = ask(store, sql, "", error);
    *rows = (struct wire){ok ? bytes_of(&store->link.answer) : slice_of(""), false};
    return ok;
}

static bool finish_rows(struct clickhouse_store *store, const struct wire *rows,
                        struct error *error)
{
    text_free(&store->link.answer);
    return !rows->is_damaged ||
           FAIL(error, "%s: its answer is cut off, or is not ClickHouse's", store->store.name);
}

// Rows are stamped by the server's clock, which it tells to the second.
static bool meet_server(struct clickhouse_store *store, struct error *error)
{
    struct text sql = {0};
    struct wire rows;
    text_add(&sql, "SELECT toUInt64(now()), countIf(name = 'async_insert'), "
                   "countIf(name = 'async_insert' AND changed) FROM system.settings");
    bool ok = ask_for_rows(store, &sql, &rows, error);
    int64_t lag = (int64_t)(get_fixed(&rows) & UINT32_MAX) * SECOND - unix_now();
    store->has_async_inserts = get_fixed(&rows) > 0;
    store->is_async_chosen = get_fixed(&rows) > 0;
    store->knows_server = ok && finish_rows(store, &rows, error);
    store->clock_lag_ns = store->knows_server && llabs(lag) > 2 * SECOND ? lag : 0;
    return store->knows_server;
}

// An asynchronous insert joins those of other hosts in one part. It is answered only once that is
// written, which a watcher of many jobs has no time to wait for.
static const char *insert_settings(const struct clickhouse_store *store, enum message_kind kind)
{
    if (!store->has_async_inserts) {
        return "";
    }
    if (store->is_async_chosen) {
        return "&wait_for_async_insert=1";
    }
    bool is_watchers = kind == MESSAGE_PROGRESS || kind == MESSAGE_REQUESTS;
    return is_watchers ? "&async_insert=0" : "&async_insert=1&wait_for_async_insert=1";
}

static bool put(struct store *base, const char *job, const struct message *messages, size_t count,
                struct error *error)
{
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    if (!store->knows_server && !meet_server(store, error)) {
        return false;
    }
    // Rows that expire together are one part, and so arrive together. Names must last as long as
    // the windows that are made before they are sent again.
    int64_t needed_at = unix_now() + store->clock_lag_ns;
    needed_at += messages->kind == MESSAGE_NAMES ? NAMES_RENEWAL : 0;
    struct text sql = {0};
    text_add_format(&sql, "INSERT INTO `%s`." TABLE " FORMAT RowBinary\n", store->link.database);
    for (size_t i = 0; i < count; i++) {
        add_row(store, job, &messages[i], needed_at / DAY + store->keep_days + 1, &sql);
    }
    return ask(store, &sql, insert_settings(store, messages->kind), error);
}

static bool get(struct store *base, const struct message_query *query,
                struct message_visitor visitor, struct error *error)
{
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    bool is_window = query->kind == MESSAGE_WINDOW;
    struct text sql = {0};
    struct wire rows;
    text_add(&sql, is_window ? "SELECT id, written, body"
                             : "SELECT id, max(written), argMax(note, written)");
    add_conditions(store, query, &sql);
    text_add(&sql, is_window ? "" : " GROUP BY born, id");
    if (query->skips_missing_shards && store->link.cluster) {
        text_add(&sql, " SETTINGS skip_unavailable_shards = 1");
    }
    bool ok = ask_for_rows(store, &sql, &rows, error);
    struct text place = {0};
    while (rows.unread.length > 0) {
        text_cut(&place, 0);
        text_add_format(&place, "%s, row of id %" PRIu64, base->name, get_fixed(&rows));
        int64_t written = (int64_t)(get_fixed(&rows) & INT64_MAX);
        if (visitor.stored_at) {
            *visitor.stored_at = written;
        }
        struct slice body = wire_get_bytes(&rows);
        if (!rows.is_damaged) {
            visitor.visit(visitor.context, body, text_string(&place));
        }
    }
    text_free(&place);
    return ok && finish_rows(store, &rows, error);
}

static bool list_windows(struct store *base, const struct message_query *query,
                         bounds_list *windows, struct error *error)
{
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    struct text sql = {0};
    struct wire rows;
    text_add(&sql, "SELECT first_step, last_step");
    add_conditions(store, query, &sql);
    text_add_format(&sql,
                    " AND last_step >= first_step AND last_step <= %" PRId64
                    " GROUP BY first_step, last_step ORDER BY first_step, last_step LIMIT %d",
                    LARGEST_FIGURE, MAX_LISTED_WINDOWS);
    bool ok = ask_for_rows(store, &sql, &rows, error);
    while (ok && rows.unread.length > 0) {
        struct bounds steps = {.first = (int64_t)get_fixed(&rows)};
        steps.last = (int64_t)get_fixed(&rows);
        wire_require(&rows, steps.first >= query->first_step.first && steps.last >= steps.first &&
                                steps.last <= LARGEST_FIGURE);
        ok = ARRAY_PUSH(windows, steps) || fail_no_memory(error);
    }
    return ok && finish_rows(store, &rows, error);
}

static bool list_jobs(struct store *base, struct arena *arena, stored_jobs *jobs,
                      struct error *error)
{
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    struct text sql = {0};
    struct wire rows;
    text_add(&sql, "SELECT job, sum(written)");
    add_source(store, MESSAGE_STATUS, &sql);
    text_add(&sql, " GROUP BY job");
    bool ok = ask_for_rows(store, &sql, &rows, error);
    while (ok && rows.unread.length > 0) {
        struct stored_job job = {.name = wire_get_string(&rows, arena)};
        job.stamp = get_fixed(&rows);
        ok = !job.name || (!arena->failed && ARRAY_PUSH(jobs, job)) || fail_no_memory(error);
    }
    return ok && finish_rows(store, &rows, error);
}

static bool prune(struct store *base, const char *job, struct error *error)
{
    (void)job; // each row says when it expires
    struct clickhouse_store *store = (struct clickhouse_store *)base;
    struct text sql = {0};
    struct wire rows;
    struct arena arena = {0};
    string_list days = {0};
    text_add_format(
        &sql, "SELECT DISTINCT toString(expires) FROM `%s`." TABLE " WHERE expires <= today()",
        store->link.database);
    bool ok = ask_for_rows(store, &sql, &rows, error);
    while (ok && rows.unread.length > 0) {
        const char *day = wire_get_string(&rows, &arena);
        ok = !day || ARRAY_PUSH(&days, day) || fail_no_memory(error);
    }
    ok = ok && finish_rows(store, &rows, error);
    for (size_t i = 0; ok && i < days.count; i++) {
        text_add_format(&sql, "ALTER TABLE `%s`." TABLE " DROP PARTITION '", store->link.database);
        text_add_escaped(&sql, days.items[i], "\\x");
        text_add(&sql, "'");
        ok = ask(store, &sql, "", error);
    }
    free(days.items);
    arena_free(&arena);
    return ok;
}

static void close_clickhouse(struct store *base)
{
    link_close(&((struct clickhouse_store *)base)->link);
    free(base);
}

struct store *clickhouse_store_open(const struct store_settings *settings, struct error *error)
{
    struct clickhouse_store *store = calloc(1, sizeof *store);
    if (!store) {
        fail_no_memory(error);
        return NULL;
    }
    if (!link_open(&store->link, settings->address, error)) {
        close_clickhouse(&store->store);
        return NULL;
    }
    store->store = (struct store){store->link.name, put, get, list_windows, list_jobs, prune,
                                  close_clickhouse};
    store->keep_days = settings->keep_days == UNKNOWN ? USUAL_KEEP_DAYS : settings->keep_days;
    return &store->store;
}
