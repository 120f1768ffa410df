// Picks the graph's nodes, and puts them in launch order.
#include "index/graph/graph.h"

#include <stdlib.h>

#define NOTABLE_CALL (100 * MICROSECOND)

enum {
    QUERIES_IN_A_POLL = 8,
    OWNS_EVENTS = 0, // in node_of_call, before the nodes are known
};

struct thread_state {
    uint32_t last; // node
    int64_t poll_start;
    size_t query_count; // in a row
    bool launches;
};

struct builder {
    struct dependency_graph *graph;
    const struct trace *trace;
    struct interval launched;
    size_t first_call;
    size_t call_count;
    uint32_t *node_of_call;
    uint8_t *roles; // by function
    struct thread_state *threads;
};

static enum call_role role_of(const char *name)
{
    static const struct {
        const char *part;
        enum call_role role;
    } roles[] = {
        {"StreamSynchronize", ROLE_STREAM_SYNC},
        {"EventSynchronize", ROLE_EVENT_SYNC},
        {"Synchronize", ROLE_DEVICE_SYNC},
        {"EventQuery", ROLE_QUERY},
        {"StreamQuery", ROLE_QUERY},
        {"EventRecord", ROLE_RECORD},
        {"StreamWaitEvent", ROLE_STREAM_WAIT},
        {"GraphLaunch", ROLE_GRAPH_LAUNCH},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (strstr(name, roles[i].part)) {
            return roles[i].role;
        }
    }
    return strstr(name, "Free") && !strstr(name, "Async") ? ROLE_DEVICE_SYNC : ROLE_PLAIN_CALL;
}

static bool holds_event(const struct builder *builder, const struct gpu_event *event)
{
    return event->call == NO_ID ? interval_holds(builder->launched, event->time.start)
                                : event->call - builder->first_call < builder->call_count;
}

static void find_owners(struct builder *builder)
{
    const struct trace *trace = builder->trace;
    struct dependency_graph *graph = builder->graph;
    size_t end = 0;
    graph->first_event = SIZE_MAX;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        for (size_t at = lane->first_event;
             lane->process == graph->process && at < lane->first_event + lane->event_count; at++) {
            const struct gpu_event *event = &trace->gpu_events.items[at];
            if (!holds_event(builder, event)) {
                continue;
            }
            graph->first_event = min_size(graph->first_event, at);
            end = max_size(end, at + 1);
            graph->gpu.count++;
            graph->begin = min_i64(graph->begin, event->time.start);
            if (event->call != NO_ID) {
                const struct call *call = &trace->calls.items[event->call];
                builder->node_of_call[event->call - builder->first_call] = OWNS_EVENTS;
                builder->threads[call->thread].launches = true;
                graph->begin = min_i64(graph->begin, call->time.start);
            }
        }
    }
    graph->first_event = min_size(graph->first_event, end);
    graph->event_count = end - graph->first_event;
}

// A loop of queries is one node. Returns whether this query starts it.
static bool starts_poll(struct builder *builder, struct thread_state *thread,
                        struct host_node *node)
{
    thread->poll_start = thread->query_count++ == 0 ? node->time.start : thread->poll_start;
    if (thread->query_count > QUERIES_IN_A_POLL) {
        builder->graph->host.items[thread->last].time.end = node->time.end;
    }
    node->time.start = thread->poll_start;
    node->kind = CALL_SYNC;
    return thread->query_count == QUERIES_IN_A_POLL;
}

static bool add_call(struct builder *builder, uint32_t index)
{
    struct dependency_graph *graph = builder->graph;
    const struct call *call = &builder->trace->calls.items[index];
    struct thread_state *thread = &builder->threads[call->thread];
    uint32_t *slot = &builder->node_of_call[index - builder->first_call];
    bool owns_events = *slot == OWNS_EVENTS;
    struct host_node node = {.time = call->time,
                             .call = index,
                             .previous = thread->last,
                             .follows = thread->last,
                             .kind = graph->timeline->call_classes[index],
                             .role = builder->roles[call->function]};
    // A driver call inside a runtime call is part of that.
    struct host_node *outer = thread->last == NO_ID ? NULL : &graph->host.items[thread->last];
    if (outer && call->time.start < outer->time.end && call->time.end <= outer->time.end) {
        outer->kind = node.kind < outer->kind && owns_events ? node.kind : outer->kind;
        *slot = thread->last;
        return true;
    }
    bool is_node = owns_events || node.kind == CALL_SYNC;
    if (!is_node && thread->launches && node.role == ROLE_QUERY) {
        is_node = starts_poll(builder, thread, &node);
    } else {
        is_node |= thread->launches && (node.kind != CALL_OTHER || node.role != ROLE_PLAIN_CALL ||
                                        interval_length(call->time) >= NOTABLE_CALL);
        thread->query_count = is_node ? 0 : thread->query_count;
    }
    if (!is_node) {
        return true;
    }
    // Clocks that count whole microseconds make neighbours overlap.
    node.time.start = outer ? max_i64(node.time.start, outer->time.end) : node.time.start;
    node.time.end = max_i64(node.time.start, node.time.end);
    *slot = thread->last = (uint32_t)graph->host.count;
    return ARRAY_PUSH(&graph->host, node);
}

static bool add_calls(struct builder *builder)
{
    const struct trace *trace = builder->trace;
    for (uint32_t id = 0; id < intern_count(&trace->functions); id++) {
        builder->roles[id] = (uint8_t)role_of(intern_key(&trace->functions, id));
    }
    bool ok = true;
    for (size_t i = builder->first_call; ok && i < builder->first_call + builder->call_count; i++) {
        const struct call *call = &trace->calls.items[i];
        bool is_owner = builder->node_of_call[i - builder->first_call] == OWNS_EVENTS;
        if (is_owner || (call->time.start >= builder->graph->begin &&
                         thread_process(trace, call->thread) == builder->graph->process)) {
            ok = add_call(builder, (uint32_t)i);
        }
    }
    return ok;
}

// An event's place: 2n + 1 if host node n launched it, and 2n if it has no call and comes before
// that node. Such an event was queued before whatever follows it on its stream.
static void place_events(const struct builder *builder, uint32_t *next_on_stream, uint32_t *counts)
{
    const struct dependency_graph *graph = builder->graph;
    for (size_t at = graph->event_count; at-- > 0;) {
        const struct gpu_event *event = &builder->trace->gpu_events.items[graph->first_event + at];
        uint32_t place = NO_ID;
        if (holds_event(builder, event) &&
            event_lane(builder->trace, event)->process == graph->process) {
            if (event->call != NO_ID) {
                place = 2 * builder->node_of_call[event->call - builder->first_call] + 1;
            } else {
                size_t before = intervals_started_by(graph->host.items, graph->host.count,
                                                     sizeof *graph->host.items, event->time.start);
                // A synchronisation that it ran in has waited for it.
                const struct host_node *last = before > 0 ? &graph->host.items[before - 1] : NULL;
                before -= last && last->kind == CALL_SYNC && last->time.end >= event->time.end;
                place = (uint32_t)min_size(2 * before, next_on_stream[event->stream] & ~1U);
            }
            next_on_stream[event->stream] = place;
            counts[place + 1]++;
        }
        graph->node_of_event[at] = place;
    }
}

// A counting sort by place.
static bool order_events(struct builder *builder)
{
    struct dependency_graph *graph = builder->graph;
    size_t stream_count = intern_count(&builder->trace->streams);
    size_t place_count = 2 * graph->host.count + 1;
    uint32_t *next_on_stream = array_new(stream_count, sizeof *next_on_stream);
    uint32_t *starts = array_new_dense(place_count + 1, sizeof *starts);
    graph->node_of_event = array_new_dense(graph->event_count, sizeof *graph->node_of_event);
    graph->gpu.items = array_new_dense(graph->gpu.count, sizeof *graph->gpu.items);
    bool ok = next_on_stream && starts && graph->node_of_event && graph->gpu.items;
    if (ok) {
        memset(next_on_stream, 0xff, stream_count * sizeof *next_on_stream);
        place_events(builder, next_on_stream, starts);
        for (size_t place = 0; place < place_count; place++) {
            starts[place + 1] += starts[place];
        }
        for (size_t node = 0; node < graph->host.count; node++) {
            graph->host.items[node].first_gpu = starts[2 * node + 1];
            graph->host.items[node].end_gpu = starts[2 * node + 2];
        }
    }
    for (size_t at = 0; ok && at < graph->event_count; at++) {
        uint32_t place = graph->node_of_event[at];
        if (place != NO_ID) {
            size_t event = graph->first_event + at;
            uint32_t stream = builder->trace->gpu_events.items[event].stream;
            graph->node_of_event[at] = starts[place];
            graph->gpu.items[starts[place]++] =
                (struct gpu_node){.event = (uint32_t)event,
                                  .lane = (uint32_t)trace_stream(builder->trace, stream)->lane,
                                  .launch = place % 2 ? place / 2 : NO_ID,
                                  .previous = NO_ID,
                                  .other = NO_ID};
        }
    }
    free(next_on_stream);
    free(starts);
    return ok;
}

static size_t calls_before(const struct trace *trace, int64_t instant)
{
    return instant == INT64_MIN ? 0
                                : intervals_started_by(trace->calls.items, trace->calls.count,
                                                       sizeof(struct call), instant - 1);
}

bool dependency_graph_build(struct dependency_graph *graph, const struct timeline *timeline,
                            uint32_t process, int64_t begin, struct interval launched)
{
    const struct trace *trace = timeline->trace;
    *graph = (struct dependency_graph){.timeline = timeline, .process = process, .begin = begin};
    struct builder builder = {graph, trace, launched,
                              .first_call = calls_before(trace, launched.start)};
    builder.call_count = calls_before(trace, launched.end) - builder.first_call;
    builder.node_of_call = array_new_dense(builder.call_count, sizeof *builder.node_of_call);
    builder.roles = array_new(intern_count(&trace->functions), 1);
    builder.threads = array_new(intern_count(&trace->threads), sizeof *builder.threads);
    bool ok = builder.node_of_call && builder.roles && builder.threads;
    if (ok) {
        memset(builder.node_of_call, 0xff, builder.call_count * sizeof *builder.node_of_call);
        for (size_t i = 0; i < intern_count(&trace->threads); i++) {
            builder.threads[i].last = NO_ID;
        }
        find_owners(&builder);
        ok = add_calls(&builder) && order_events(&builder);
    }
    free(builder.node_of_call);
    free(builder.roles);
    free(builder.threads);
    graph->observed.host = array_new_dense(graph->host.count, sizeof *graph->observed.host);
    graph->observed.gpu = array_new_dense(graph->gpu.count, sizeof *graph->observed.gpu);
    return ok && graph->observed.host && graph->observed.gpu && graph_link_host(graph) &&
           graph_link_waits(graph);
}

uint32_t graph_node_of_call(const struct dependency_graph *graph, uint32_t call)
{
    size_t low = ARRAY_LOWER_BOUND(&graph->host, call, call);
    return low < graph->host.count && graph->host.items[low].call == call ? (uint32_t)low : NO_ID;
}

void dependency_graph_free(struct dependency_graph *graph)
{
    free(graph->host.items);
    free(graph->gpu.items);
    free(graph->stretches.items);
    free(graph->awaited.items);
    free(graph->observed.host);
    free(graph->observed.gpu);
    free(graph->observed.stretches);
    free(graph->node_of_event);
}
