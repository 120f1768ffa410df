// What the parts of the rocpd importer share. A database has a set of tables for each process,
// whose names end alike, and whose ids count only within the set. rocprofv3's JSON holds the same
// records, and is read into the same lists.
#pragma once

#include "import/rocprof/database/support.h"
#include "import/rocprof/launches.h"

// A row of a table that other tables refer to. What the cells hold is up to the table.
struct rocpd_entry {
    int64_t id;
    int64_t cells[2];
};

typedef ARRAY(struct rocpd_entry) entry_list; // by id

enum {
    TEXT_INDEX = 0,   // of strings, symbols, counters and messages: an id in `texts`
    SYMBOL_REGISTERS, // of symbols: the index of their three counts in `registers`
    PROCESS_IN_TRACE = 0,
    THREAD_TID = 0,
    AGENT_NUMBER = 0,
    AGENT_DEVICE,        // in the trace; NO_ID for a CPU
    EVENT_CATEGORY = 0,  // in `categories`, or in `strings` where there are none
    EVENT_STACK,         // which a call shares with the work that it launches
    DISPATCH_LAUNCH = 0, // of a dispatch's event: an index in the counters, or UNKNOWN
};

// The cells of a region, a dispatch or a copy, as schema 3 has them. Any may be UNKNOWN.
enum rocpd_cell {
    ROCPD_START,
    ROCPD_END,
    ROCPD_PROCESS,
    ROCPD_EVENT,
    ROCPD_NAME, // a string, or a kernel's symbol
    ROCPD_THREAD,
    ROCPD_REGION_CELLS,

    ROCPD_AGENT = ROCPD_THREAD, // of a copy, the destination
    ROCPD_STREAM,
    ROCPD_QUEUE,
    ROCPD_COPY_SOURCE,
    ROCPD_COPY_SIZE,
    ROCPD_COPY_CELLS,

    ROCPD_GRID = ROCPD_COPY_SOURCE,
    ROCPD_WORKGROUP = ROCPD_GRID + 3,
    ROCPD_DISPATCH = ROCPD_WORKGROUP + 3,
    ROCPD_LDS,
    ROCPD_SCRATCH,
    ROCPD_DISPATCH_CELLS,
};

// A row of schema 4's tracks, which say where events ran.
struct rocpd_track {
    int64_t process;
    int64_t thread;
    int64_t agent;
    int64_t queue;
    int64_t stream;
};

struct rocpd_agent {
    int64_t id;
    int64_t number;
    int64_t node;
    bool is_gpu;
    struct slice product;
    struct slice architecture;
    int64_t units; // these two may be UNKNOWN
    int64_t megahertz;
};

struct rocpd {
    struct database *database; // null for JSON
    const char *suffix;        // of the tables' names
    bool is_cut;
    bool has_tracks; // as from schema 4 on
    struct trace *trace;
    struct launches *launches; // null unless the counters are wanted, instead of the events
    struct arena storage;

    struct intern_table texts;
    entry_list strings;
    entry_list symbols;
    entry_list counters;
    entry_list messages; // by event
    entry_list processes;
    entry_list threads;
    entry_list agents;
    entry_list events;
    entry_list counted;            // the events that have counters
    ARRAY(int64_t) first_counters; // the ids of those of the first such event
    ARRAY(int64_t) registers;
    entry_list categories; // these four are of schema 4
    entry_list timestamps;
    entry_list track_indices;
    ARRAY(struct rocpd_track) tracks;

    struct intern_table graph_launches; // correlation ids
    struct interval extent;
    uint32_t first_kernel; // its name
    bool is_serialized;    // some kernel has counters
    uint32_t last_device;
    int64_t timeless;
    bool has_calls;
    size_t own_launch_ranges; // the last of the trace's
};

typedef bool row_reader(void *rocpd, const struct row *row, struct error *error);

// rocpd_ids.c. `table` lacks the prefix "rocpd_" and the suffix.
bool rocpd_scan(struct rocpd *rocpd, const char *table, const struct wanted_column *columns,
                size_t count, row_reader *on_row, void *context, struct error *error);
bool rocpd_read_ids(struct rocpd *rocpd, struct error *error);
void rocpd_free(struct rocpd *rocpd);

bool rocpd_add_entry(entry_list *list, int64_t id, int64_t first, int64_t second,
                     struct error *error);
bool rocpd_add_text(struct rocpd *rocpd, entry_list *list, int64_t id, struct slice text,
                    struct error *error);
// `registers` has the vector, accumulation and scalar ones.
bool rocpd_add_symbol(struct rocpd *rocpd, int64_t id, struct slice name,
                      const int64_t registers[3], struct error *error);
bool rocpd_add_process(struct rocpd *rocpd, int64_t id, int64_t pid, int64_t node,
                       struct error *error);
bool rocpd_add_agent(struct rocpd *rocpd, const struct rocpd_agent *agent, struct error *error);

// Keeps one entry of each id. A list must be sorted before it is searched.
void rocpd_sort_entries(entry_list *list);

// Null if there is none.
struct rocpd_entry *entry_find(const entry_list *list, int64_t id);

static inline struct slice entry_text(const struct rocpd *rocpd, const struct rocpd_entry *entry)
{
    return rocpd->texts.keys.items[entry->cells[TEXT_INDEX]];
}

// rocpd_events.c. Each takes a row of enum rocpd_cell. Regions come first.
row_reader rocpd_on_region;
row_reader rocpd_on_dispatch;
row_reader rocpd_on_copy;
bool rocpd_count(struct rocpd *rocpd, int64_t event, int64_t counter, double value,
                 struct error *error);

// rocpd_tables.c
bool rocpd_read_events(struct rocpd *rocpd, struct error *error);
bool rocpd_read_counters(struct rocpd *rocpd, struct error *error);
