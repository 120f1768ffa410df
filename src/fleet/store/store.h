// Where shippers and watchers meet: messages under labels. A message arrives whole or not at all,
// and replaces an earlier one of the same label, so sending it again is harmless.
#pragma once

#include "base/array.h"
#include "base/clock.h"
#include "fleet/wire.h"

enum {
    LONGEST_JOB_NAME = 80
};

// Both ends belong to it.
struct bounds {
    int64_t first;
    int64_t last;
};

#define ANY_BIRTH ((struct bounds){0, INT64_MAX})
#define ANY_KEY 0

// How often a list of names is stored again, so that it outlasts the windows that use it.
#define NAMES_RENEWAL HOUR

struct message {
    enum message_kind kind;
    struct bounds steps; // of a window; else zeros
    int64_t born;        // of a process that a window or status tells of; else 0
    uint64_t key;
    struct slice bytes;
};

struct message_query {
    enum message_kind kind;
    const char *job;
    struct bounds first_step; // of windows
    struct bounds born;
    uint64_t key; // or ANY_KEY
    bool skips_missing_shards;
};

// `place` names the message in messages. Both last only for the call.
struct message_visitor {
    void (*visit)(void *context, struct slice bytes, const char *place);
    void *context;
    // May be null. Before each visit it gets the Unix time at which the message was stored, by the
    // store's clock and not its writer's.
    int64_t *stored_at;
};

struct stored_job {
    const char *name;
    uint64_t stamp; // changes with any of its statuses; 0 if that cannot be told yet
};

typedef ARRAY(struct stored_job) stored_jobs;
typedef ARRAY(struct bounds) bounds_list;

enum {
    MAX_LISTED_WINDOWS = 256
};

// Any call may fail while the store is away, and work again later. Messages name the store.
struct store {
    const char *name; // holds no secret

    // Stores one or more, in order. Any names come first.
    bool (*put)(struct store *store, const char *job, const struct message *messages, size_t count,
                struct error *error);
    // In any order. A window may come more than once. Visitors must not use the store.
    bool (*get)(struct store *store, const struct message_query *query,
                struct message_visitor visitor, struct error *error);
    // Appends the steps of the first MAX_LISTED_WINDOWS different windows, sorted.
    bool (*list_windows)(struct store *store, const struct message_query *query,
                         bounds_list *windows, struct error *error);
    // Appends the jobs that have a status. Their names live in the arena.
    bool (*list_jobs)(struct store *store, struct arena *arena, stored_jobs *jobs,
                      struct error *error);
    // Removes what is past its time.
    bool (*prune)(struct store *store, const char *job, struct error *error);
    void (*close)(struct store *store);
};

struct store_settings {
    const char *address; // a folder, or the URL of a ClickHouse server
    int64_t keep_days;   // or UNKNOWN for the store's default
    bool may_create;     // a folder
};

// Checks the address and reads credentials, but does not reach the store. Null on failure.
struct store *store_open(const struct store_settings *settings, struct error *error);

// Accepts null.
void store_close(struct store *store);

bool check_job_name(const char *name, struct error *error);

// For store_open.
struct store *folder_store_open(const struct store_settings *settings, struct error *error);
struct store *clickhouse_store_open(const struct store_settings *settings, struct error *error);

// Adds a name with all but ASCII letters, digits, - and _ as `escape` and two hexadecimal digits.
void text_add_escaped(struct text *text, const char *name, const char *escape);
