// The dependency graph of one process: its host calls and GPU events, and what each waited for.
// Edges are read where the profile has them, and inferred from who ended just before where not.
// Waiting is never a duration: a replay works it out again. docs/internals/replay.md has the rules.
#pragma once

#include "index/timeline.h"

enum call_role {
    ROLE_PLAIN_CALL,
    ROLE_DEVICE_SYNC, // a free counts as one
    ROLE_STREAM_SYNC,
    ROLE_EVENT_SYNC,
    ROLE_QUERY, // a node only as a whole loop of them, which is a wait
    ROLE_RECORD,
    ROLE_STREAM_WAIT,
    ROLE_GRAPH_LAUNCH,
};

enum wait_mode {
    WAIT_ON_HOST,
    WAIT_ON_GPU, // the host goes on, and the GPU's later work waits in its place
    WAIT_NOT,
};

// What a fix may change of a host node.
struct host_cost {
    int64_t gap;  // host work since the node that it follows, without the stretches
    int64_t tail; // its own time, after any waiting
    enum wait_mode waits;
};

// An API call that launches, waits or takes long. Other calls are part of the gaps.
struct host_node {
    struct interval time;
    int64_t wait_lag; // from the end of what it awaits to the end of its waiting
    uint32_t call;
    uint32_t previous;  // on its thread; these two may be NO_ID
    uint32_t follows;   // the same, or the node of another thread that handed over to it
    uint32_t first_gpu; // it launches the GPU nodes from this one up to end_gpu
    uint32_t end_gpu;
    uint32_t first_awaited; // in `awaited`
    uint32_t end_awaited;
    uint8_t kind;       // enum call_class
    uint8_t role;       // enum call_role
    uint8_t cause;      // of the range around it, or CAUSE_COUNT
    bool awaits_own;    // it returns only when its own copy has run
    bool is_queue_full; // its wait is for room in the launch queue
};

// A copy engine or the network, on which a fix lets work run beside its stream.
enum engine {
    ENGINE_NONE,
    ENGINE_UPLOAD,
    ENGINE_DOWNLOAD,
    ENGINE_NETWORK,
    ENGINE_COUNT,
};

// What a fix may change of a GPU node.
struct gpu_cost {
    int64_t length;
    int64_t stream_lag; // from the end of the previous node to its start, at the least
    int64_t stall;      // waiting that no edge explains
    float exposed;      // on an engine, the share of its length that others still wait for
    uint8_t engine;     // enum engine
    bool is_removed;
    bool ignores_other; // its edge from another stream is gone
    bool is_pinned;     // by a fix
};

struct gpu_node {
    int64_t launch_lag; // from its call's end; from its start if the call awaits it
    int64_t other_lag;
    uint32_t event;
    uint32_t lane;
    uint32_t launch;   // a host node; these three may be NO_ID
    uint32_t previous; // on its stream
    uint32_t other;    // on another stream or GPU
};

struct stretch_cost {
    int64_t length;
    int64_t period; // it ends at least this long after the last one that has a period; or UNKNOWN
};

// The part of a host node's gap that lies in a range with a cause, such as a data loader's.
struct stretch {
    int64_t length;
    uint32_t node;
    uint32_t range;
    enum cause cause;
    bool has_workers; // the thread only waits for a loader's worker processes
};

struct costs {
    struct host_cost *host;
    struct gpu_cost *gpu;
    struct stretch_cost *stretches;
};

// Nodes are in launch order, in which every edge leads forward.
struct dependency_graph {
    const struct timeline *timeline;
    uint32_t process;
    int64_t begin;
    ARRAY(struct host_node) host;
    ARRAY(struct gpu_node) gpu;
    ARRAY(struct stretch) stretches;
    index_list awaited; // GPU nodes
    struct costs observed;

    size_t first_event; // node_of_event covers the trace's GPU events from this one on
    size_t event_count;
    uint32_t *node_of_event;
};

// Takes what the process launched in `launched`. Host time counts from `begin`, or from the first
// launch if that is earlier. The caller frees the graph, also if memory runs out.
bool dependency_graph_build(struct dependency_graph *graph, const struct timeline *timeline,
                            uint32_t process, int64_t begin, struct interval launched);
void dependency_graph_free(struct dependency_graph *graph);

static inline const struct gpu_event *graph_event(const struct dependency_graph *graph, size_t node)
{
    return &graph->timeline->trace->gpu_events.items[graph->gpu.items[node].event];
}

static inline const struct work_traits *graph_traits(const struct dependency_graph *graph,
                                                     size_t node)
{
    return &graph->timeline->traits[graph_event(graph, node)->work];
}

static inline uint32_t graph_thread(const struct dependency_graph *graph, size_t host_node)
{
    return graph->timeline->trace->calls.items[graph->host.items[host_node].call].thread;
}

// NO_ID if the graph does not hold it.
static inline uint32_t graph_node_of(const struct dependency_graph *graph, size_t event)
{
    size_t at = event - graph->first_event;
    return at < graph->event_count ? graph->node_of_event[at] : NO_ID;
}

// NO_ID unless the call is a node.
uint32_t graph_node_of_call(const struct dependency_graph *graph, uint32_t call);

// When a host node's gap began.
static inline int64_t graph_gap_start(const struct dependency_graph *graph,
                                      const struct host_node *node)
{
    return node->follows == NO_ID ? graph->begin : graph->host.items[node->follows].time.end;
}

// The stages of dependency_graph_build.
bool graph_link_host(struct dependency_graph *graph);  // host_edges.c: threads, gaps and stretches
bool graph_link_waits(struct dependency_graph *graph); // wait_edges.c: streams, and who awaits what
