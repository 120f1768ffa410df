// Flame graphs of the verdict's GPU: its work by where it was launched, and its idle time by what
// the threads that feed it were in.
#include <stdlib.h>

#include "index/flame_graph.h"
#include "render/html/packed.h"
#include "render/html/page_data.h"
#include "render/html/timeline_data.h"

enum {
    MAX_IDLE_FLAMES = 2,
    MAX_NODES = 20000,
    MAX_NAME_BYTES = 100000,
    NARROWEST_ONE_IN = 20000, // of the whole
    MERGE_ALL = MERGE_ADDRESSES | MERGE_INSTANCES | MERGE_TEMPLATES,
};

// Turns own times into totals, and returns the root's.
static int64_t add_up(struct flame_graph *graph)
{
    int64_t whole = 0;
    for (size_t id = graph->own_ns.count; id-- > 0;) {
        const struct flame_node *node = flame_node(graph, (uint32_t)id);
        *(node->parent == NO_ID ? &whole : &graph->own_ns.items[node->parent]) +=
            graph->own_ns.items[id];
    }
    return whole;
}

// A node is its parent's place plus 1 or 0, a name, a tag and a total. False if it is too much.
static bool pack_nodes(const struct flame_graph *graph, int64_t least, uint32_t *places,
                       struct intern_table *names, struct text *packed)
{
    uint32_t count = 0;
    size_t name_bytes = 0;
    for (uint32_t id = 0; id < graph->own_ns.count; id++) {
        if (graph->own_ns.items[id] < least) {
            continue;
        }
        const struct flame_node *node = flame_node(graph, id);
        struct slice name = graph->names.keys.items[node->name];
        size_t known = intern_count(names);
        uint32_t index = intern_add(names, name.bytes, name.length);
        packed->failed |= index == NO_ID;
        name_bytes += index == known ? name.length : 0;
        places[id] = ++count;
        pack_unsigned(packed, node->parent == NO_ID ? 0 : places[node->parent]);
        pack_unsigned(packed, index);
        pack_unsigned(packed, node->tag);
        pack_unsigned(packed, (uint64_t)graph->own_ns.items[id]);
    }
    return count <= MAX_NODES && name_bytes <= MAX_NAME_BYTES;
}

// Writes the graph without its narrowest nodes, and frees it.
static void put_graph(struct json_writer *json, struct flame_graph *graph)
{
    uint32_t *places = array_new(graph->own_ns.count, sizeof *places);
    struct intern_table names = {0};
    struct text packed = {0};
    int64_t whole = graph->failed ? 0 : add_up(graph);
    json->text->failed |= graph->failed || !places;
    for (int64_t least = whole / NARROWEST_ONE_IN + 1;
         !json->text->failed && !pack_nodes(graph, least, places, &names, &packed); least *= 2) {
        intern_free(&names);
        names = (struct intern_table){0};
        text_cut(&packed, 0);
    }
    json_put_integer(json, "total_ns", whole);
    put_packed(json, "nodes", &packed);
    json_open(json, "names", '[');
    for (uint32_t i = 0; i < intern_count(&names); i++) {
        html_put_text(json, NULL, intern_key(&names, i));
    }
    json_close(json, ']');
    intern_free(&names);
    free(places);
    flame_graph_free(graph);
}

// *known starts as NO_ID.
static uint32_t or_no_range(struct flame_graph *graph, uint32_t node, uint32_t *known)
{
    if (node == NO_ID && *known == NO_ID) {
        *known = flame_child(graph, NO_ID, "(no range)", FLAME_FRAME);
    }
    return node != NO_ID ? node : *known;
}

static void put_work_flame(struct json_writer *json, const struct scene *scene)
{
    const struct account *account = &scene->lanes[0].account;
    const struct gpu_event *events = lane_gpu_events(scene->analysis->trace, account->host.lane);
    struct flame_graph graph = {.merging = MERGE_ALL};
    struct flame_walk *walk = flame_walk_begin(&graph, scene->analysis, PROGRAM_LAYERS);
    uint32_t no_range = NO_ID;
    for (size_t i = 0; !graph.failed && i < account->host.lane->event_count; i++) {
        int64_t time = steady_overlap(&account->steps, events[i].time);
        if (time > 0) {
            uint32_t launch = or_no_range(&graph, flame_launch_of(walk, &events[i]), &no_range);
            enum part part = scene->timeline.traits[events[i].work].part;
            flame_charge(&graph, flame_gpu_event(walk, launch, &events[i], part), time);
        }
    }
    json_open(json, NULL, '{');
    json_put_bool(json, "has_stacks", walk && walk->has_stacks);
    put_graph(json, &graph);
    json_close(json, '}');
}

// Follows one thread's stack along the GPU's idle time.
struct idle_walk {
    struct flame_walk *walk;
    struct interval steady;
    uint32_t thread;
    uint32_t no_range;
};

static void add_idle_time(void *context, struct interval time, unsigned owner)
{
    struct idle_walk *idle = context;
    struct flame_graph *graph = idle->walk->graph;
    int64_t end = min_i64(time.end, idle->steady.end);
    bool is_idle = owner >= OWNER_IDLE && owner < OWNER_UNTRACED;
    for (int64_t at = max_i64(time.start, idle->steady.start); is_idle && at < end;) {
        uint32_t node =
            or_no_range(graph, flame_stack_at(idle->walk, idle->thread, at), &idle->no_range);
        int64_t until = min_i64(end, idle->walk->stack.until);
        flame_charge(graph, node, until - at);
        at = until;
    }
}

static void put_idle_flame(struct json_writer *json, const struct scene *scene, uint32_t thread)
{
    const struct account *account = &scene->lanes[0].account;
    // Samples overlap ranges in any way, so a stack has one or the other.
    unsigned layers = scene->timeline.threads[thread].has_samples ? LAYER_BIT(LAYER_SAMPLES)
                                                                  : ~LAYER_BIT(LAYER_SAMPLES);
    struct flame_graph graph = {.merging = MERGE_ALL};
    struct idle_walk idle = {flame_walk_begin(&graph, scene->analysis, layers),
                             account->steps.steady, thread, NO_ID};
    bool ok = idle.walk && owners_walk(&account->host, &account->steps, NULL, add_idle_time, &idle);
    graph.failed |= !ok;
    json_open(json, NULL, '{');
    json_put_string(json, "thread", thread_title(scene->analysis, thread));
    json_put_bool(json, "has_stacks", ok && idle.walk->has_stacks);
    put_graph(json, &graph);
    json_close(json, '}');
}

// How long the stacks go on, for each thread that feeds the GPU; the main one has most. Null if
// memory runs out.
static int64_t *times_in_ranges(const struct scene *scene)
{
    const struct trace *trace = scene->analysis->trace;
    size_t thread_count = intern_count(&trace->threads);
    int64_t *times = arena_alloc(&scene->analysis->arena, thread_count, sizeof *times);
    int64_t *covered_to = arena_alloc(&scene->analysis->arena, thread_count, sizeof *covered_to);
    if (!times || !covered_to) {
        return NULL;
    }
    for (size_t thread = 0; thread < thread_count; thread++) {
        covered_to[thread] = scene->lanes[0].account.host.launches[thread] ? INT64_MIN : INT64_MAX;
    }
    for (size_t i = 0; i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        int64_t *covered = &covered_to[range->thread];
        if (range->time.end > *covered) {
            times[range->thread] += range->time.end - max_i64(range->time.start, *covered);
            *covered = range->time.end;
        }
    }
    return times;
}

void html_put_flames(struct json_writer *json, const struct scene *scene)
{
    const struct trace *trace = scene->analysis->trace;
    if (scene->lane_count == 0 || trace->ranges.count == 0) {
        return;
    }
    size_t thread_count = intern_count(&trace->threads);
    int64_t *times = times_in_ranges(scene);
    json_open(json, "flames", '[');
    put_work_flame(json, scene);
    for (size_t i = 0; times && i < MAX_IDLE_FLAMES; i++) {
        size_t thread = index_of_largest(times, thread_count);
        if (times[thread] > 0) {
            put_idle_flame(json, scene, (uint32_t)thread);
        }
        times[thread] = 0;
    }
    json_close(json, ']');
}
