// The operating system's side of a report: its calls, the scheduler's switches and CPU samples.
// Only those of threads that call CUDA are kept.
#pragma once

#include "base/intern_table.h"
#include "base/interval.h"
#include "import/nsys/rows.h"

enum {
    MAX_CHAIN_FRAMES = 32,
    RECENT_THREADS = 256,
};

enum os_record_kind {
    OS_CALL,
    OS_SWITCH_OUT,
    OS_SWITCH_IN,
    OS_SAMPLE,
};

struct os_record {
    struct interval time;
    int64_t global_tid;
    uint32_t name; // a call's string id, or a sample's chain
    enum os_record_kind kind;
};

struct os_records {
    ARRAY(struct os_record) all;
    bool *calls_cuda; // by thread; null until all calls are read, which in an export come first
    size_t thread_count;
    struct known_thread {
        int64_t global_tid;
        uint32_t thread; // or NO_ID
        bool is_set;
    } recent[RECENT_THREADS];
    // Call chains are arrays of frames: a function's string id, or the complement of its module's.
    struct intern_table chains;
    int64_t frames[MAX_CHAIN_FRAMES]; // of the chain at hand
    size_t frame_count;

    // An export keeps the chains in a table of their own.
    int64_t sample_id;
    struct intern_table sample_ids;
    ARRAY(uint32_t) sample_chains; // by id in sample_ids
};

struct nsys_reader;

// Adds the next frame outwards to the chain at hand, from FRAME_CELLS cells.
void nsys_add_frame(struct os_records *records, const int64_t *cells);

// Adds a sample with the chain at hand, and starts a new chain.
bool nsys_add_sample(struct nsys_reader *reader, int64_t at, int64_t global_tid,
                     struct error *error);

bool nsys_read_os_records(struct nsys_reader *reader, struct error *error);

// After the last call has been read.
bool nsys_add_host_states(struct nsys_reader *reader, struct error *error);

void os_records_free(struct os_records *records);
