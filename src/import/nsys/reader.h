// What the parts of the Nsight Systems importer share while they read one file. A native report is
// decoded to the rows of its export, so both forms mean the same.
#pragma once

#include "import/importer.h"
#include "import/nsys/host_states.h"
#include "import/nsys/rows.h"

// A row of StringIds, and what it has been interned as so far.
struct nsys_string {
    struct slice text;
    uint32_t gpu_event_name;
    uint32_t function;
    uint32_t range_name;
};

struct nsys_gpu {
    int64_t id;
    int64_t cuda_ordinal; // or UNKNOWN
    struct device facts;
};

// Which GPU a process means by a device number.
struct nsys_device_mapping {
    int64_t pid;
    int64_t ordinal;
    int64_t gpu;
};

struct nsys_null_stream {
    int64_t pid;
    int64_t id;
};

struct stream_key {
    int64_t global_pid;
    int64_t device;
    int64_t stream;
};

enum {
    // These differ, and so tell the kinds apart in a memo.
    KERNEL_KEY_CELLS = 11,
    COPY_KEY_CELLS = 5,
    MEMSET_KEY_CELLS = 2,

    WORK_MEMO_BITS = 10,
};

// The cells that made a GPU event's work, so that most rows need not build and intern one.
struct work_memo {
    int64_t cells[KERNEL_KEY_CELLS];
    uint8_t cell_count;
    bool is_graph_node;
    uint32_t work; // plus one; 0 if unused
};

struct nsys_reader {
    struct database *database; // null for a native report
    struct trace *trace;
    struct arena storage;

    ARRAY(struct nsys_string) strings;
    struct intern_table sparse_string_ids; // of the strings after those whose id is their index
    size_t dense_string_count;
    int64_t missing_strings;

    ARRAY(struct nsys_gpu) gpus;
    ARRAY(struct nsys_device_mapping) mappings;
    ARRAY(struct nsys_null_stream) null_streams;
    struct os_records os;
    string_list read_tables;

    // Rows come in runs of one thread or stream.
    int64_t last_global_tid;
    uint32_t last_thread;
    struct intern_table stream_keys;
    ARRAY(uint32_t) streams; // by id in stream_keys
    struct stream_key last_stream_key;
    uint32_t last_stream;

    struct work_memo *work_memos;
    int64_t open_ranges;
};

// tables.c
bool nsys_scan(struct nsys_reader *reader, const char *table, const struct wanted_column *columns,
               size_t column_count, bool (*on_row)(void *, const struct row *, struct error *),
               struct error *error);
bool nsys_name_unread_tables(struct nsys_reader *reader, struct error *error);

extern const struct capture_hints nsys_hints;

// reader.c. The caller frees the reader, also after a failure.
bool nsys_reader_init(struct nsys_reader *reader, struct trace *trace, struct error *error);
bool nsys_conclude(struct nsys_reader *reader, struct error *error); // after the last row
void nsys_reader_free(struct nsys_reader *reader);

// ids.c: the export's ids as the trace's. Each fails with null or NO_ID.
bool nsys_read_strings(struct nsys_reader *reader, struct error *error);
bool nsys_read_devices(struct nsys_reader *reader, struct error *error);
struct nsys_string *nsys_sparse_string(struct nsys_reader *reader, int64_t id, struct error *error);
uint32_t nsys_process(struct nsys_reader *reader, int64_t global_pid, struct error *error);
uint32_t nsys_find_thread(const struct nsys_reader *reader, int64_t global_tid); // or NO_ID
uint32_t nsys_change_thread(struct nsys_reader *reader, int64_t global_tid, struct error *error);
uint32_t nsys_change_stream(struct nsys_reader *reader, struct stream_key key, struct error *error);

// Valid until the next call. An id that StringIds lacks gets a placeholder, and is counted.
static inline struct nsys_string *nsys_string(struct nsys_reader *reader, int64_t id,
                                              struct error *error)
{
    return (uint64_t)id < reader->dense_string_count ? &reader->strings.items[id]
                                                     : nsys_sparse_string(reader, id, error);
}

static inline uint32_t nsys_thread(struct nsys_reader *reader, int64_t global_tid,
                                   struct error *error)
{
    bool is_same = reader->last_thread != NO_ID && global_tid == reader->last_global_tid;
    return is_same ? reader->last_thread : nsys_change_thread(reader, global_tid, error);
}

static inline uint32_t nsys_stream(struct nsys_reader *reader, struct stream_key key,
                                   struct error *error)
{
    const struct stream_key *last = &reader->last_stream_key;
    bool is_same = reader->last_stream != NO_ID && key.global_pid == last->global_pid &&
                   key.device == last->device && key.stream == last->stream;
    return is_same ? reader->last_stream : nsys_change_stream(reader, key, error);
}

// host_events.c: API calls come first, as GPU rows without a process are taken to be theirs.
bool nsys_read_calls(struct nsys_reader *reader, struct error *error);
bool nsys_read_ranges(struct nsys_reader *reader, struct error *error);

// syncs.c
bool nsys_read_syncs(struct nsys_reader *reader, struct error *error);
bool nsys_add_default_streams(struct nsys_reader *reader, struct error *error);

// allocations.c
bool nsys_read_allocations(struct nsys_reader *reader, struct error *error);

// gpu_events.c
bool nsys_read_gpu_work(struct nsys_reader *reader, struct error *error);
