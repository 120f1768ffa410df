// One profiled run, whatever format it came from: GPU work, API calls and ranges on one clock.
// Importers fill it through trace_build.h; everything else only reads it.
#pragma once

#include "base/intern_table.h"
#include "base/interval.h"
#include "base/stats.h"
#include "model/extras.h"
#include "model/host_state.h"
#include "model/recorded.h"
#include "model/sync.h"
#include "model/transfer.h"

enum gpu_event_kind {
    GPU_KERNEL,
    GPU_GRAPH, // a whole graph launch, whose kernels the profile does not show
    GPU_COPY,
    GPU_MEMSET,
};

enum copy_direction {
    COPY_UNKNOWN,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
    COPY_HOST_TO_HOST,
    COPY_PEER_TO_PEER,
};

enum work_flag {
    WORK_PAGEABLE = 1,   // the host's side of a copy is known to be pageable
    WORK_MIGRATION = 2,  // a unified-memory migration
    WORK_GRAPH_NODE = 4, // ran as a node of a graph
    WORK_PREFETCH = 8,   // a migration that the program asked for, not one that a page fault caused
    WORK_PINNED = 16,    // the host's side of a copy is known to be pinned
    WORK_KNOWS_SHARED = 32, // `shared_bytes` is known
};

// What a GPU event does. GPU events that do the same share one, so it has no padding.
struct work {
    int64_t bytes;         // of a copy or memset, or UNKNOWN
    uint32_t name;         // in event_names
    uint32_t grid[3];      // in blocks; zeros if unknown
    uint32_t block[3];     // in threads; zeros if unknown
    uint32_t registers;    // per thread; 0 if unknown
    uint32_t shared_bytes; // per block, static and dynamic; read it with work_shared_bytes
    uint8_t kind;          // enum gpu_event_kind
    uint8_t direction;     // enum copy_direction
    uint16_t flags;        // enum work_flag
};

// One run of a kernel, graph, copy or memset on a GPU.
struct gpu_event {
    struct interval time;
    uint32_t work;
    uint32_t stream;
    uint32_t correlation; // equal to its call's, within a process; 0 for none
    uint32_t call;        // index in `calls`, or NO_ID
};

// One call of the CUDA or HIP API.
struct call {
    struct interval time;
    uint32_t correlation;
    uint16_t function; // in functions
    uint16_t thread;
};

enum range_kind {
    RANGE_USER,            // NVTX, ROCTx, record_function
    RANGE_OPERATOR,        // a framework's operator
    RANGE_PYTHON,          // a Python frame
    RANGE_PROFILER,        // the profiler's own work
    RANGE_LOADING,         // the driver loads or compiles code
    RANGE_STEP,            // a step that gpuwhy's recorder timed
    RANGE_SAMPLED,         // a Python frame of the program's own code, from one sample to the next
    RANGE_SAMPLED_LIBRARY, // likewise, of an installed package or the standard library
};

// A named stretch of a host thread's time.
struct range {
    struct interval time;
    uint32_t name; // in range_names
    uint16_t thread;
    uint16_t kind; // enum range_kind
};

// The id of a process's thread for records that belong to none.
#define NO_THREAD INT64_C(0)

struct thread {
    int64_t id; // as the source numbers it
    int64_t process;
};

struct process {
    int64_t host; // tells machines apart; 0 if the source has only one
    int64_t pid;
};

struct device {
    int64_t id;       // as the source numbers it
    const char *name; // null if unknown
    int sm_count;     // or compute units; 0 if unknown
    int capability;   // NVIDIA's compute capability, 86 for 8.6; 0 if unknown or another vendor's
    const char *architecture; // AMD's "gfx942" or NVIDIA's chip, "GH100"; null if unknown
    // Each of these is 0 if unknown.
    int64_t clock_hz; // of the SMs, at most
    int64_t memory_bytes;
    int64_t memory_bytes_per_s; // at most
};

// One process's use of one device. Time is accounted for lane by lane.
struct lane {
    uint32_t process;
    uint32_t device;
    size_t first_event; // its GPU events lie together
    size_t event_count;
};

struct stream {
    int64_t id; // as the source numbers it, or UNKNOWN
    int64_t lane;
};

enum subject {
    SUBJECT_KERNELS,
    SUBJECT_COPIES,
    SUBJECT_CALLS,
    SUBJECT_RANGES,
    SUBJECT_COUNT,
};

// How much the source says about a subject. Nothing recorded is not the same as nothing happened.
enum detail {
    DETAIL_NONE,
    DETAIL_SUMMARY, // totals by name, in `summary`
    DETAIL_EVENTS,
};

struct summary_row {
    enum subject subject;
    uint32_t name; // in event_names, functions or range_names, by subject
    struct stats stats;
};

// What to do to get what a profile lacks, in the words of the profiler that made it.
struct capture_hints {
    const char *gpu_work;
    const char *api_calls;
    const char *ranges;
};

// Records that cannot be true, by what trace_check.h found wrong with them.
enum record_fault {
    RECORD_REVERSED,
    RECORD_LOST_TIME,
    RECORD_STRAY_TIME,
    RECORD_HOST_TIME,
    RECORD_FALSE_DURATION,
    RECORD_CLOCK_OFFSET,
    RECORD_EARLY,
    RECORD_LOST_LAUNCH,
    RECORD_FAULT_COUNT,
};

struct trace {
    const char *format;
    const char *container; // the format of the file, if that is an export of `format`; else null
    const struct capture_hints *hints;
    enum detail detail[SUBJECT_COUNT];
    bool is_cut;             // the file ends early
    bool lacks_gpu_work;     // enough of it was lost or not understood to change a verdict
    bool is_checked;         // by trace_check.h; an export of it needs no second check
    bool has_counters_apart; // from a run of their own, among the same files
    bool is_serialized;      // kernels were run one at a time to count events, so gaps mean nothing
    bool has_doubtful_shapes; // grids and blocks may be swapped or in other units
    int64_t rank;             // these three may be UNKNOWN
    int64_t world_size;
    const char *host;       // or null
    int64_t epoch_ns;       // Unix time of instant 0
    int64_t origin;         // the instant from which times are shown to users
    struct interval extent; // from the first GPU event, call or range to the last

    ARRAY(struct gpu_event) gpu_events; // sorted by lane, then as trace_order.h says
    ARRAY(struct call) calls;           // sorted as trace_order.h says
    ARRAY(struct range) ranges;         // likewise
    // Where the source ties GPU events to ranges and not to calls: those ranges, by correlation.
    ARRAY(struct call) launch_ranges;
    ARRAY(struct summary_row) summary;
    ARRAY(struct transfer) transfers; // in any order
    ARRAY(struct sync) syncs;         // in the order of their calls
    ARRAY(struct default_stream) default_streams;
    ARRAY(struct host_state) host_states; // sorted as intervals_sort does
    struct recorded recorded;
    struct extras extras;
    struct trace *graph_captures; // with EXTRA_OPERATORS: traces of the capture of its graphs
    size_t graph_capture_count;

    struct intern_table event_names; // as the source spells them
    struct intern_table functions;
    struct intern_table range_names;
    struct intern_table host_state_names;
    struct intern_table works;     // struct work
    struct intern_table threads;   // struct thread
    struct intern_table streams;   // struct stream
    struct intern_table processes; // struct process
    ARRAY(int64_t) process_ranks;  // only of a merged trace; read it with trace_process_rank
    ARRAY(struct device) devices;
    ARRAY(struct lane) lanes; // by the ids of their devices, then of their processes

    // Only for trace_build.h.
    bool has_start_at_zero;
    uint64_t total_length;
    struct intern_table device_keys;
    struct intern_table lane_keys;

    int64_t faults[RECORD_FAULT_COUNT];
    string_list warnings;    // about this file: what was skipped or repaired
    string_list diagnostics; // the profiler's own complaints
    struct arena strings;
};

static inline const struct work *event_work(const struct trace *trace,
                                            const struct gpu_event *event)
{
    return intern_key(&trace->works, event->work);
}

static inline const struct thread *trace_thread(const struct trace *trace, uint32_t thread)
{
    return intern_key(&trace->threads, thread);
}

static inline const struct stream *trace_stream(const struct trace *trace, uint32_t stream)
{
    return intern_key(&trace->streams, stream);
}

static inline const struct process *trace_process(const struct trace *trace, uint32_t process)
{
    return intern_key(&trace->processes, process);
}

// Whether each process has a rank of its own, as in a recording or a merged trace.
static inline bool trace_ranks_processes(const struct trace *trace)
{
    return trace->recorded.is_recording || trace->process_ranks.count > 0;
}

// Or UNKNOWN.
static inline int64_t trace_process_rank(const struct trace *trace, uint32_t process)
{
    return process < trace->recorded.processes.count ? trace->recorded.processes.items[process].rank
           : process < trace->process_ranks.count    ? trace->process_ranks.items[process]
                                                     : trace->rank;
}

static inline uint32_t thread_process(const struct trace *trace, uint32_t thread)
{
    return (uint32_t)trace_thread(trace, thread)->process;
}

static inline const struct lane *event_lane(const struct trace *trace,
                                            const struct gpu_event *event)
{
    return &trace->lanes.items[trace_stream(trace, event->stream)->lane];
}

// Whether a range is one that the program or its framework opened.
static inline bool range_is_named(const struct range *range)
{
    return range->kind == RANGE_USER || range->kind == RANGE_OPERATOR;
}

const struct call *event_launch_range(const struct trace *trace, const struct gpu_event *event);

// When and on which thread a GPU event was launched: its call, else its launch range, else null.
static inline const struct call *event_launch(const struct trace *trace,
                                              const struct gpu_event *event)
{
    return event->call != NO_ID ? &trace->calls.items[event->call]
                                : event_launch_range(trace, event);
}

// Whether it calls an API function with that in its name.
bool trace_calls(const struct trace *trace, const char *part);

// Per block; UNKNOWN if the source does not say.
static inline int64_t work_shared_bytes(const struct work *work)
{
    return work->flags & WORK_KNOWS_SHARED ? work->shared_bytes : UNKNOWN;
}

// The product of a grid's sides; 0 if unknown.
double work_blocks(const struct work *work);

// Frees what the trace holds, finished or not.
void trace_free(struct trace *trace);
