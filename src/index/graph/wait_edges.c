// What each host call waited for on the GPU. A call's time is split into that wait and its tail.
#include <stdlib.h>

#include "index/graph/edge_finder.h"

enum {
    // The launch queue holds about a thousand entries; a kernel with many arguments takes several.
    DEEP_QUEUE = 64,
    LAUNCH_MEMORY = 16, // launches, over which their usual time is averaged
};

struct wait_finder {
    struct edge_finder edges;
    struct host_node *node;
    int64_t awaited_end;
    int64_t usual_launch;
};

static bool has_ended(const struct wait_finder *finder, uint32_t gpu_node)
{
    struct interval call = finder->node->time;
    int64_t tolerance = clamp_i64(interval_length(call) / 16, CLOCK_TOLERANCE, LONG_DELAY / 4);
    return gpu_node != NO_ID &&
           graph_event(finder->edges.graph, gpu_node)->time.end <= call.end + tolerance;
}

static void await(struct wait_finder *finder, uint32_t gpu_node)
{
    struct dependency_graph *graph = finder->edges.graph;
    finder->edges.failed |= !ARRAY_PUSH(&graph->awaited, gpu_node);
    finder->awaited_end = max_i64(finder->awaited_end, graph_event(graph, gpu_node)->time.end);
}

// A call cannot have waited for what outlasted it.
static void await_if_ended(struct wait_finder *finder, uint32_t gpu_node)
{
    if (has_ended(finder, gpu_node)) {
        await(finder, gpu_node);
    }
}

// Which stream is the last to drain changes with a fix, so the call awaits each.
static void await_device(struct wait_finder *finder)
{
    index_list *pending = &finder->edges.pending;
    size_t kept = 0;
    for (size_t i = 0; i < pending->count; i++) {
        struct stream_state *stream = &finder->edges.streams[pending->items[i]];
        await_if_ended(finder, stream->last);
        stream->is_pending = !has_ended(finder, stream->last);
        pending->items[kept] = pending->items[i];
        kept += stream->is_pending;
    }
    pending->count = kept;
}

// A call that went on long after all that it is known to await returned with something else.
static void await_last_ended(struct wait_finder *finder)
{
    struct interval call = finder->node->time;
    if (call.end - max_i64(call.start, finder->awaited_end) <= 2 * CLOCK_TOLERANCE) {
        return;
    }
    uint32_t last = edge_last_ended(&finder->edges, finder->edges.linked, call.end);
    if (last != NO_ID && graph_event(finder->edges.graph, last)->time.end >
                             max_i64(call.start, finder->awaited_end)) {
        await(finder, last);
    }
}

static uint32_t marked_by(const struct wait_finder *finder, uint32_t record_call)
{
    const struct dependency_graph *graph = finder->edges.graph;
    uint32_t record = graph_node_of_call(graph, record_call);
    bool is_earlier = record < (size_t)(finder->node - graph->host.items);
    return is_earlier && graph->host.items[record].role == ROLE_RECORD
               ? finder->edges.marked[record]
               : NO_ID;
}

// An event marks the last work of its stream. Where the profile names no stream, that is taken to
// be the one that the thread used last.
static void link_synchronisation(struct wait_finder *finder, size_t index)
{
    struct edge_finder *edges = &finder->edges;
    struct thread_launches *thread = &edges->threads[graph_thread(edges->graph, index)];
    const struct sync *sync = call_sync(edges->graph->timeline->trace, finder->node->call);
    bool knows_stream = sync && sync->stream != NO_ID;
    struct stream_state *stream = knows_stream ? &edges->streams[sync->stream] : NULL;
    bool knows_record = sync && sync->record != NO_ID;
    uint32_t last = knows_stream ? stream->last : thread->last;
    uint32_t marked = knows_record ? marked_by(finder, sync->record) : thread->marked;
    switch (finder->node->role) {
    case ROLE_RECORD:
        edges->marked[index] = thread->marked = last;
        return;
    case ROLE_STREAM_WAIT:
        thread->has_waited |= !knows_stream || marked == NO_ID;
        if (knows_stream && knows_record && marked != NO_ID &&
            (stream->waits_on == NO_ID || marked > stream->waits_on)) {
            stream->waits_on = marked;
        }
        return;
    case ROLE_DEVICE_SYNC:
        await_device(finder);
        return;
    default:
        await_if_ended(finder, finder->node->role == ROLE_EVENT_SYNC ? marked : last);
        await_last_ended(finder);
    }
}

// A launch blocks while the queue is full, until an earlier event ends. That wait is the host's
// slack, and no cost of the launch.
static int64_t tail_of_launch(struct wait_finder *finder)
{
    struct host_node *node = finder->node;
    const struct dependency_graph *graph = finder->edges.graph;
    int64_t length = interval_length(node->time);
    bool is_graph = node->role == ROLE_GRAPH_LAUNCH;
    int64_t usual = finder->usual_launch;
    usual += is_graph ? (int64_t)(node->end_gpu - node->first_gpu) * MICROSECOND : 0;
    uint32_t latest = finder->edges.latest[0];
    if (length > 2 * usual && latest != NO_ID) {
        int64_t lead = graph_event(graph, latest)->time.end - node->time.end;
        uint32_t freed = lead > 0 || is_graph
                             ? edge_last_ended(&finder->edges, node->first_gpu, node->time.end)
                             : NO_ID;
        if (freed != NO_ID && graph_event(graph, freed)->time.end > node->time.start &&
            (node->first_gpu - freed >= DEEP_QUEUE || length >= LONG_DELAY)) {
            await(finder, freed);
            node->is_queue_full = true;
            return lead > 0 ? usual : max_i64(usual, node->time.end - finder->awaited_end);
        }
    }
    if (node->kind == CALL_LAUNCH && !is_graph) {
        finder->usual_launch += (min_i64(length, 2 * usual) - usual) / LAUNCH_MEMORY;
        finder->usual_launch = clamp_i64(finder->usual_launch, MICROSECOND, 15 * MICROSECOND);
    }
    return length;
}

// A copy from pageable memory returns once it is staged, a little before it ends.
static bool awaits_own_copy(const struct wait_finder *finder)
{
    const struct host_node *node = finder->node;
    if (node->kind > CALL_SYNC || node->first_gpu == node->end_gpu) {
        return false;
    }
    struct interval copy = graph_event(finder->edges.graph, node->end_gpu - 1)->time;
    return copy.start + interval_length(copy) / 2 < node->time.end ||
           (node->kind == CALL_READS_RESULT && has_ended(finder, node->end_gpu - 1));
}

static void link_call(struct wait_finder *finder, size_t index)
{
    struct dependency_graph *graph = finder->edges.graph;
    struct host_node *node = finder->node = &graph->host.items[index];
    int64_t tail = UNKNOWN;
    finder->awaited_end = INT64_MIN;
    node->first_awaited = (uint32_t)graph->awaited.count;
    edge_link_gpu_nodes(&finder->edges, node->first_gpu);
    node->awaits_own = awaits_own_copy(finder);
    if (node->role != ROLE_PLAIN_CALL && node->role != ROLE_GRAPH_LAUNCH) {
        link_synchronisation(finder, index);
    } else if (node->kind <= CALL_SYNC && !node->awaits_own) {
        await_last_ended(finder);
    }
    if (node->kind >= CALL_LAUNCH && graph->awaited.count == node->first_awaited) {
        tail = tail_of_launch(finder);
    }
    edge_link_gpu_nodes(&finder->edges, node->end_gpu);
    if (node->awaits_own) {
        await(finder, node->end_gpu - 1);
    }
    node->end_awaited = (uint32_t)graph->awaited.count;
    if (tail == UNKNOWN) {
        tail = node->time.end - clamp_i64(finder->awaited_end, node->time.start, node->time.end);
    }
    graph->observed.host[index].tail = tail;
    if (finder->awaited_end > node->time.start) {
        node->wait_lag = node->time.end - tail - finder->awaited_end;
    }
}

bool graph_link_waits(struct dependency_graph *graph)
{
    size_t stream_count = intern_count(&graph->timeline->trace->streams);
    size_t thread_count = intern_count(&graph->timeline->trace->threads);
    struct wait_finder finder = {.usual_launch = 5 * MICROSECOND};
    struct edge_finder *edges = &finder.edges;
    *edges = (struct edge_finder){
        .graph = graph,
        .streams = array_new(stream_count, sizeof *edges->streams),
        .threads = array_new(thread_count, sizeof *edges->threads),
        .marked = array_new(graph->host.count, sizeof *edges->marked),
        .latest = {NO_ID, NO_ID},
        .usual_lag = edge_usual_lag(graph),
    };
    edges->failed = !edges->streams || !edges->threads || !edges->marked;
    for (size_t i = 0; edges->streams && i < stream_count; i++) {
        edges->streams[i] = (struct stream_state){NO_ID, NO_ID, false};
    }
    for (size_t i = 0; edges->threads && i < thread_count; i++) {
        edges->threads[i] = (struct thread_launches){NO_ID, NO_ID, false};
    }
    for (size_t i = 0; !edges->failed && i < graph->host.count; i++) {
        link_call(&finder, i);
    }
    if (!edges->failed) {
        edge_link_gpu_nodes(edges, graph->gpu.count);
    }
    free(edges->streams);
    free(edges->threads);
    free(edges->marked);
    free(edges->pending.items);
    free(edges->ends);
    return !edges->failed;
}
