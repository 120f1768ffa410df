// What the accounting of every lane needs from a trace: the kind of each GPU event and call, and
// each thread's intervals sorted by what they can explain.
#pragma once

#include "index/analysis.h"
#include "index/interval_cursor.h"
#include "index/ledger.h"

// Copies from this size on move data; smaller ones to the host fetch a result.
#define BULK_COPY_BYTES (64 << 10)

// From this length on a delay is no longer the ordinary cost of a launch.
#define LONG_DELAY MILLISECOND

// A call gets the first class that applies to it.
enum call_class {
    CALL_READS_RESULT, // it blocks for a small copy to the host; a kind of CALL_SYNC
    CALL_PAGEABLE,
    CALL_SYNC,
    CALL_ALLOCATION,
    CALL_COMPILATION,
    CALL_LAUNCH,
    CALL_DRIVER, // any other slow call
    CALL_OTHER,
};

// A call in which the host may have been held up: of any class but CALL_OTHER, and if it is a
// launch, a slow one.
struct wait {
    struct interval time;
    uint32_t call;
    uint16_t thread;
    uint16_t function;
    enum cause cause;
};

// A thread reads files, or waits for workers, and then uploads a batch.
struct inferred_load {
    struct interval time;
    uint32_t thread;
    bool has_workers;
};

struct thread_lists {
    index_list overheads; // these two index the trace's ranges
    index_list known;     // data loading, garbage collection and compilation
    index_list waits;     // without launches
    index_list loads;
    index_list states[HOST_STATE_KIND_COUNT]; // in the trace's host_states
    bool has_samples;
    bool has_workers; // its loads wait for them
};

// What holds up every thread of a process.
struct process_lists {
    index_list overheads;
    index_list known;
    index_list markers;
    index_list waits;
    index_list unseen_graphs; // graph launches that own no GPU event, as indices of calls
};

struct work_traits {
    const struct work *work;
    uint32_t name;
    enum part part;
};

struct timeline {
    struct analysis *analysis;
    const struct trace *trace;
    struct work_traits *traits;        // by work
    uint8_t *call_classes;             // enum call_class, by call
    uint8_t *range_causes;             // enum cause or CAUSE_COUNT, by id in range_names
    ARRAY(struct wait) waits;          // in the order of the calls
    ARRAY(struct inferred_load) loads; // sorted as intervals_sort does
    struct thread_lists *threads;
    struct process_lists *processes;
    bool **launching_threads; // by lane, then by thread
    bool has_python_frames;
    bool wants_ratings; // set it for accounts that tell phases, and the waste in kernels
};

// The caller frees the timeline, also if memory runs out.
bool timeline_init(struct timeline *timeline, struct analysis *analysis);
void timeline_free(struct timeline *timeline);

enum part part_of_work(const struct analysis *analysis, const struct work *work);

// A migration that the program asked for is a copy like any other.
static inline bool is_page_fault(const struct work *work)
{
    return (work->flags & (WORK_MIGRATION | WORK_PREFETCH)) == WORK_MIGRATION;
}

static inline const struct gpu_event *lane_gpu_events(const struct trace *trace,
                                                      const struct lane *lane)
{
    return trace->gpu_events.items + lane->first_event;
}

// The cause of idle time that a range of that name is, or CAUSE_COUNT.
enum cause cause_of_range(const char *name);

enum cause cause_of_call(enum call_class kind);

// calls.c: fills call_classes, waits and launching_threads.
bool timeline_classify_calls(struct timeline *timeline);

// host_activity.c: fills `loads` and the threads' states, once the calls have their classes.
bool timeline_read_host_states(struct timeline *timeline);

// After a change to `loads`. False if memory runs out.
bool timeline_index_loads(struct timeline *timeline);

// The index in `waits` of a call that is one.
uint32_t timeline_wait_of(const struct timeline *timeline, uint32_t call);
