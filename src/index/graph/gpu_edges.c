// What each GPU event waited for: its launch, its stream, or another stream.
#include "base/stats.h"
#include "index/graph/edge_finder.h"

// Where an edge did not decide the start, these stand in for its lag.
#define USUAL_STREAM_LAG 1500
#define USUAL_LAUNCH_LAG (3 * MICROSECOND)
#define USUAL_BLOCKING_LAG (10 * MICROSECOND)
// An event on another stream that ended within this long before a late start is taken as its cause.
#define CROSS_STREAM_LAG (100 * MICROSECOND)

enum {
    LAG_SAMPLES = 1024,
    SEARCH_DEPTH = 64,
};

static int64_t end_of(const struct dependency_graph *graph, uint32_t node)
{
    return graph_event(graph, node)->time.end;
}

static bool sort_ends(struct edge_finder *finder)
{
    const struct dependency_graph *graph = finder->graph;
    finder->ends = array_new_dense(graph->gpu.count, sizeof *finder->ends);
    size_t count = 0;
    for (size_t at = 0; finder->ends && at < graph->event_count; at++) {
        uint32_t node = graph->node_of_event[at];
        if (node != NO_ID) {
            finder->ends[count++] =
                (struct node_end){{end_of(graph, node), end_of(graph, node)}, node};
        }
    }
    return finder->ends && intervals_sort(finder->ends, count, sizeof *finder->ends);
}

uint32_t edge_last_ended(struct edge_finder *finder, size_t limit, int64_t instant)
{
    finder->failed |= !finder->failed && !finder->ends && !sort_ends(finder);
    if (finder->failed) {
        return NO_ID;
    }
    size_t count =
        intervals_started_by(finder->ends, finder->graph->gpu.count, sizeof *finder->ends, instant);
    for (size_t at = count; at > 0 && count - at < SEARCH_DEPTH; at--) {
        if (finder->ends[at - 1].node < limit) {
            return (uint32_t)finder->ends[at - 1].node;
        }
    }
    return NO_ID;
}

int64_t edge_usual_lag(const struct dependency_graph *graph)
{
    int64_t lags[LAG_SAMPLES];
    size_t count = 0;
    size_t stride = graph->gpu.count / LAG_SAMPLES + 1;
    for (size_t node = 1; node < graph->gpu.count; node += stride) {
        const struct gpu_event *before = graph_event(graph, node - 1);
        const struct gpu_event *event = graph_event(graph, node);
        uint32_t launch = graph->gpu.items[node].launch;
        if (event->stream == before->stream && launch != NO_ID &&
            graph->host.items[launch].time.end + CLOCK_TOLERANCE < before->time.end) {
            lags[count++] = event->time.start - before->time.end;
        }
    }
    return count < 5 ? USUAL_STREAM_LAG
                     : clamp_i64((int64_t)stats_median(lags, count), 0, CLOCK_TOLERANCE);
}

// A wait that was already satisfied leaves no mark in the times, but may bind after a change. NCCL
// always waits for the work before it.
static uint32_t declared_wait(struct edge_finder *finder, uint32_t index)
{
    const struct dependency_graph *graph = finder->graph;
    const struct gpu_event *event = graph_event(graph, index);
    uint32_t launch = graph->gpu.items[index].launch;
    uint32_t other = finder->streams[event->stream].waits_on;
    finder->streams[event->stream].waits_on = NO_ID;
    if (launch != NO_ID) {
        struct thread_launches *thread = &finder->threads[graph_thread(graph, launch)];
        bool waits = thread->has_waited || graph_traits(graph, index)->part == PART_COMMUNICATION;
        thread->has_waited = false;
        for (size_t i = 0; waits && other == NO_ID && i < COUNT_OF(finder->latest); i++) {
            uint32_t latest = finder->latest[i];
            other = latest != NO_ID && graph_event(graph, latest)->stream != event->stream ? latest
                                                                                           : NO_ID;
        }
    }
    return other != NO_ID && end_of(graph, other) <= event->time.start ? other : NO_ID;
}

// A page fault's migration runs inside the kernel that caused it.
static bool link_fault(struct dependency_graph *graph, uint32_t index, uint32_t before)
{
    const struct gpu_event *event = graph_event(graph, index);
    uint32_t kernel = before;
    if (before != NO_ID && graph_traits(graph, before)->part == PART_MEMORY) {
        kernel = graph->gpu.items[before].other;
    }
    if (kernel >= index || graph_traits(graph, kernel)->part == PART_MEMORY ||
        !interval_holds(graph_event(graph, kernel)->time, event->time.start)) {
        return false;
    }
    graph->gpu.items[index].other = kernel;
    graph->gpu.items[index].other_lag = event->time.start - end_of(graph, kernel);
    return true;
}

struct edge {
    int64_t *lag;
    int64_t ready;
};

// Gives the edge its usual lag, or less if the event started sooner, and keeps the latest edge.
static void offer_edge(struct edge *binding, int64_t *lag, int64_t from, int64_t usual,
                       int64_t start)
{
    *lag = min_i64(usual, start - from);
    if (!binding->lag || from + *lag > binding->ready) {
        *binding = (struct edge){lag, from + *lag};
    }
}

static void link_edges(struct edge_finder *finder, uint32_t index)
{
    struct dependency_graph *graph = finder->graph;
    struct gpu_node *node = &graph->gpu.items[index];
    struct gpu_cost *cost = &graph->observed.gpu[index];
    int64_t start = graph_event(graph, index)->time.start;
    struct edge binding = {NULL, graph->begin};
    if (node->previous != NO_ID) {
        offer_edge(&binding, &cost->stream_lag, end_of(graph, node->previous), finder->usual_lag,
                   start);
    }
    if (node->launch != NO_ID) {
        const struct host_node *call = &graph->host.items[node->launch];
        offer_edge(&binding, &node->launch_lag,
                   call->awaits_own ? call->time.start : call->time.end,
                   call->awaits_own ? USUAL_BLOCKING_LAG : USUAL_LAUNCH_LAG, start);
    }
    node->other = declared_wait(finder, index);
    int64_t ready =
        node->other == NO_ID ? binding.ready : max_i64(binding.ready, end_of(graph, node->other));
    if (start - ready > CLOCK_TOLERANCE) {
        uint32_t other = edge_last_ended(finder, index, start + MICROSECOND);
        if (other != NO_ID && end_of(graph, other) > ready &&
            (start - end_of(graph, other) < max_i64(CROSS_STREAM_LAG, (start - ready) / 4) ||
             node->launch == NO_ID)) {
            node->other = other;
        }
    }
    if (node->other != NO_ID) {
        offer_edge(&binding, &node->other_lag, end_of(graph, node->other), finder->usual_lag,
                   start);
    }
    int64_t excess = start - binding.ready;
    if (!binding.lag || excess >= (node->launch == NO_ID ? 2 * CLOCK_TOLERANCE : LONG_DELAY)) {
        cost->stall = excess;
    } else {
        *binding.lag += excess;
    }
}

static void note_launch(struct edge_finder *finder, uint32_t index)
{
    const struct dependency_graph *graph = finder->graph;
    uint32_t stream = graph_event(graph, index)->stream;
    uint32_t launch = graph->gpu.items[index].launch;
    if (!finder->streams[stream].is_pending) {
        finder->streams[stream].is_pending = true;
        finder->failed |= !ARRAY_PUSH(&finder->pending, stream);
    }
    if (launch != NO_ID) {
        finder->threads[graph_thread(graph, launch)].last = index;
    }
    if (finder->latest[0] != NO_ID && graph_event(graph, finder->latest[0])->stream != stream) {
        finder->latest[1] = finder->latest[0];
    }
    finder->latest[0] = index;
}

void edge_link_gpu_nodes(struct edge_finder *finder, size_t end)
{
    struct dependency_graph *graph = finder->graph;
    for (; finder->linked < end; finder->linked++) {
        uint32_t index = (uint32_t)finder->linked;
        struct gpu_node *node = &graph->gpu.items[index];
        const struct gpu_event *event = graph_event(graph, index);
        bool is_fault = is_page_fault(graph_traits(graph, index)->work);
        graph->observed.gpu[index].length = interval_length(event->time);
        if (is_fault && link_fault(graph, index, graph_node_of(graph, (size_t)node->event - 1))) {
            continue;
        }
        uint32_t *last = &finder->streams[event->stream].last;
        if (*last == NO_ID || graph_event(graph, *last)->time.start <= event->time.start) {
            node->previous = *last;
            *last = index;
        }
        link_edges(finder, index);
        if (!is_fault) {
            note_launch(finder, index);
        }
    }
}
