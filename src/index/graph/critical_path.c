#include "index/graph/critical_path.h"

#include "index/graph/scope.h"
#include "index/owners.h"

// A graph takes nine times the memory of its events. So a long run is walked in parts, each in a
// graph of its own.
enum {
    SHORTEST_PART = 1 << 17, // GPU events
    MAX_PARTS = 8,
};

struct walk {
    const struct dependency_graph *graph;
    int64_t now; // moves back
    int64_t until;
    uint32_t gpu; // where the walk is: one of these two, or neither at its end
    uint32_t host;
    uint32_t event; // the same place, as it passes from one graph to the next
    uint32_t call;
    path_visitor *visit;
    void *context;
};

static void go_back(struct walk *walk, int64_t to, enum path_kind kind, uint32_t node)
{
    to = max_i64(to, walk->until);
    if (to < walk->now) {
        walk->visit(walk->context, walk->graph, (struct path_segment){{to, walk->now}, kind, node});
        walk->now = to;
    }
}

static void leave_gpu_node(struct walk *walk)
{
    const struct dependency_graph *graph = walk->graph;
    uint32_t index = walk->gpu;
    const struct gpu_node *node = &graph->gpu.items[index];
    const struct gpu_cost *cost = &graph->observed.gpu[index];
    int64_t start = graph_event(graph, index)->time.start;
    go_back(walk, start, PATH_GPU, index);
    go_back(walk, start - cost->stall, PATH_UNEXPLAINED, index);

    int64_t ready = INT64_MIN;
    int64_t from = start;
    walk->gpu = NO_ID;
    if (node->launch != NO_ID) {
        const struct host_node *call = &graph->host.items[node->launch];
        from = call->awaits_own ? call->time.start : call->time.end;
        ready = from + node->launch_lag;
    }
    const uint32_t before[] = {node->other, node->previous};
    const int64_t lags[] = {node->other_lag, cost->stream_lag};
    for (size_t i = 0; i < COUNT_OF(before); i++) {
        int64_t end = before[i] == NO_ID ? 0 : graph_event(graph, before[i])->time.end;
        if (before[i] != NO_ID && end + lags[i] >= ready) {
            walk->gpu = before[i];
            from = end;
            ready = end + lags[i];
        }
    }
    walk->host = walk->gpu == NO_ID ? node->launch : NO_ID;
    go_back(walk, from, PATH_LATENCY, index);
}

static void leave_host_node(struct walk *walk)
{
    const struct dependency_graph *graph = walk->graph;
    uint32_t index = walk->host;
    const struct host_node *node = &graph->host.items[index];
    go_back(walk, node->time.end - graph->observed.host[index].tail, PATH_CALL, index);
    int64_t last_end = node->time.start;
    for (uint32_t i = node->first_awaited; walk->now > node->time.start && i < node->end_awaited;
         i++) {
        int64_t end = graph_event(graph, graph->awaited.items[i])->time.end;
        walk->gpu = end > last_end ? graph->awaited.items[i] : walk->gpu;
        last_end = max_i64(last_end, end);
    }
    go_back(walk, last_end, PATH_CALL, index);
    walk->host = walk->gpu == NO_ID ? node->follows : NO_ID;
    if (walk->gpu == NO_ID) {
        go_back(walk, graph_gap_start(graph, node), PATH_HOST, index);
    }
}

// The event that ends last of those that start before the end; or the next, if the GPU idles then.
static uint32_t last_node(const struct dependency_graph *graph, const struct lane *lane,
                          int64_t end)
{
    const struct gpu_event *events = lane_gpu_events(graph->timeline->trace, lane);
    size_t last = 0;
    size_t at = 0;
    for (; at < lane->event_count && events[at].time.start < end; at++) {
        last = events[at].time.end >= events[last].time.end ? at : last;
    }
    last = events[last].time.end < end && at < lane->event_count ? at : last;
    return graph_node_of(graph, lane->first_event + last);
}

static void resume(struct walk *walk, const struct lane *lane)
{
    const struct dependency_graph *graph = walk->graph;
    walk->gpu = walk->event == NO_ID ? NO_ID : graph_node_of(graph, walk->event);
    walk->host = walk->call == NO_ID ? NO_ID : graph_node_of_call(graph, walk->call);
    if (walk->gpu == NO_ID && walk->host == NO_ID) {
        walk->gpu = last_node(graph, lane, walk->now);
    }
}

// Goes back to `cut` at least.
static bool walk_part(struct walk *walk, const struct timeline *timeline, const struct lane *lane,
                      struct steps steps, int64_t cut)
{
    struct dependency_graph graph;
    steps.steady = (struct interval){cut, walk->now};
    struct graph_scope scope = graph_scope_of(timeline->trace, lane, &steps);
    bool ok = dependency_graph_build(&graph, timeline, lane->process, scope.begin, scope.launched);
    if (ok) {
        walk->graph = &graph;
        resume(walk, lane);
        while (walk->now > cut && (walk->gpu != NO_ID || walk->host != NO_ID)) {
            (walk->gpu != NO_ID ? leave_gpu_node : leave_host_node)(walk);
        }
        go_back(walk, cut, PATH_UNEXPLAINED, NO_ID);
        walk->event = walk->gpu == NO_ID ? NO_ID : graph.gpu.items[walk->gpu].event;
        walk->call = walk->host == NO_ID ? NO_ID : graph.host.items[walk->host].call;
        walk->graph = NULL;
    }
    dependency_graph_free(&graph);
    return ok;
}

bool critical_path_walk(const struct timeline *timeline, size_t lane, const struct steps *steps,
                        path_visitor *visit, void *context)
{
    const struct lane *own = &timeline->trace->lanes.items[lane];
    const struct gpu_event *events = lane_gpu_events(timeline->trace, own);
    size_t part = max_size(SHORTEST_PART, own->event_count / MAX_PARTS);
    struct walk walk = {.now = steps->steady.end,
                        .until = steps->steady.start,
                        .event = NO_ID,
                        .call = NO_ID,
                        .visit = visit,
                        .context = context};
    bool ok = true;
    while (ok && walk.now > walk.until) {
        size_t before =
            intervals_started_by(events, own->event_count, sizeof *events, walk.now - 1);
        int64_t cut = before > part + part / 2 ? events[before - part].time.start : INT64_MIN;
        ok = walk_part(&walk, timeline, own, *steps, max_i64(cut, walk.until));
    }
    return ok;
}

unsigned path_segment_owner(const struct dependency_graph *graph, struct path_segment segment)
{
    if (segment.kind == PATH_GPU) {
        return graph_traits(graph, segment.node)->part;
    }
    if (segment.kind == PATH_LATENCY || segment.kind == PATH_UNEXPLAINED) {
        return OWNER_IDLE + (segment.kind == PATH_LATENCY ? CAUSE_LATENCY : CAUSE_UNKNOWN);
    }
    const struct host_node *node = &graph->host.items[segment.node];
    if (segment.kind == PATH_CALL) {
        return OWNER_IDLE + cause_of_call(node->kind);
    }
    size_t low = ARRAY_LOWER_BOUND(&graph->stretches, node, segment.node);
    int64_t length = interval_length(segment.time);
    if (low < graph->stretches.count && graph->stretches.items[low].node == segment.node &&
        2 * graph->stretches.items[low].length > length) {
        return OWNER_IDLE + graph->stretches.items[low].cause;
    }
    return OWNER_IDLE + (length >= LONG_DELAY ? CAUSE_HOST_CODE : CAUSE_LAUNCH);
}
