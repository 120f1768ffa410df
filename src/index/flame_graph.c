#include "index/flame_graph.h"

#include <stdlib.h>

#include "model/trace_build.h"

struct flame_walk *flame_walk_begin(struct flame_graph *graph, struct analysis *analysis,
                                    unsigned layers)
{
    struct call_tree *tree = analysis_call_nesting(analysis);
    struct flame_walk *walk = arena_alloc(&analysis->arena, 1, sizeof *walk);
    uint32_t *names =
        arena_alloc(&analysis->arena, intern_count(&analysis->trace->range_names), sizeof *names);
    uint32_t *event_names =
        arena_alloc(&analysis->arena, intern_count(&analysis->trace->event_names), sizeof *names);
    if (!tree || !walk || !names || !event_names) {
        graph->failed = true;
        return NULL;
    }
    *walk = (struct flame_walk){graph, analysis, tree, names, event_names, .stack.layers = layers};
    return walk;
}

static uint32_t add_node(struct flame_graph *graph, struct flame_node node)
{
    uint32_t *recent = &graph->recent[(node.parent * 31 + node.name) % COUNT_OF(graph->recent)];
    if (!graph->failed && *recent < graph->own_ns.count &&
        memcmp(flame_node(graph, *recent), &node, sizeof node) == 0) {
        return *recent;
    }
    uint32_t id = *recent =
        graph->failed || node.name == NO_ID ? NO_ID : intern_add(&graph->nodes, &node, sizeof node);
    graph->failed = id == NO_ID || (id == graph->own_ns.count && !ARRAY_PUSH(&graph->own_ns, 0));
    return graph->failed ? NO_ID : id;
}

uint32_t flame_child(struct flame_graph *graph, uint32_t parent, const char *name, unsigned tag)
{
    return add_node(
        graph, (struct flame_node){parent, intern_add(&graph->names, name, strlen(name)), tag});
}

static size_t length_without_counters(const char *name, unsigned merging, bool marks_step)
{
    static const char *const counters[] = {" at 0x", ", seq = ", ", op_id = "};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const char *counter = merging & (i == 0 ? MERGE_ADDRESSES : MERGE_INSTANCES)
                                  ? strstr(name, counters[i])
                                  : NULL;
        length = counter ? min_size(length, (size_t)(counter - name)) : length;
    }
    bool is_numbered =
        marks_step || ((merging & MERGE_INSTANCES) && starts_with(name, MODULE_PREFIX));
    while (is_numbered && length > 1 && strchr("0123456789 #_-:=/.", name[length - 1])) {
        length--;
    }
    return length;
}

uint32_t flame_range(struct flame_walk *walk, uint32_t parent, const struct range *range)
{
    bool marks_step = walk->analysis->marks_step[range->name];
    uint32_t *known = &walk->names[range->name];
    if (*known == 0) {
        const char *name = intern_key(&walk->analysis->trace->range_names, range->name);
        size_t length = length_without_counters(name, walk->graph->merging, marks_step);
        *known = intern_add(&walk->graph->names, name, length) + 1;
    }
    walk->has_stacks |= !marks_step && range->kind != RANGE_STEP && range->kind != RANGE_PROFILER &&
                        range->kind != RANGE_LOADING;
    return add_node(walk->graph, (struct flame_node){parent, *known - 1, FLAME_FRAME});
}

uint32_t flame_gpu_event(struct flame_walk *walk, uint32_t parent, const struct gpu_event *event,
                         unsigned tag)
{
    const struct work *work = event_work(walk->analysis->trace, event);
    uint32_t *known = &walk->event_names[work->name];
    if (*known == 0) {
        const char *name = walk->analysis->meanings[work->name].name;
        if ((walk->graph->merging & MERGE_TEMPLATES) && work->kind == GPU_KERNEL) {
            name = kernel_short_name(&walk->analysis->arena, name);
        }
        *known = intern_add(&walk->graph->names, name, strlen(name)) + 1;
    }
    return add_node(walk->graph, (struct flame_node){parent, *known - 1, tag});
}

static uint32_t stack_around(struct flame_walk *walk, uint32_t thread, struct interval time)
{
    const struct range *ranges = walk->tree->trace->ranges.items;
    struct call_stack *stack = &walk->stack;
    call_stack_seek(stack, walk->tree, thread, interval_middle(time));
    if (stack->is_cut && !walk->has_warned) {
        analysis_warn(walk->analysis, "Ranges nest more than %d deep. The outermost are left out.",
                      MAX_STACK_DEPTH);
        walk->has_warned = true;
    }
    size_t kept = stack->kept;
    if (kept > 0 && (walk->has_skipped || stack->ends[kept - 1] < time.end ||
                     ranges[stack->ranges[kept - 1]].time.start > time.start)) {
        kept = 0;
    }
    walk->has_skipped = false;
    for (size_t i = kept; i < stack->count; i++) {
        const struct range *range = &ranges[stack->ranges[i]];
        uint32_t parent = i > 0 ? walk->nodes[i - 1] : NO_ID;
        bool skips =
            !range_holds(range, time) && range_layer(walk->tree->trace, range) == LAYER_RANGES;
        // Ranges that overlap, as requests do, shift along the stack and leave its names alone.
        struct flame_source source = {skips ? NO_ID : range->name, range->kind};
        if (i >= walk->known || walk->sources[i].name != source.name ||
            walk->sources[i].kind != source.kind) {
            walk->nodes[i] = skips ? parent : flame_range(walk, parent, range);
            walk->sources[i] = source;
            walk->known = i + 1;
        }
        walk->has_skipped |= skips;
    }
    return stack->count > 0 ? walk->nodes[stack->count - 1] : NO_ID;
}

uint32_t flame_stack_at(struct flame_walk *walk, uint32_t thread, int64_t instant)
{
    return stack_around(walk, thread, (struct interval){instant, instant});
}

uint32_t flame_launch_of(struct flame_walk *walk, const struct gpu_event *event)
{
    const struct call *launch = event_launch(walk->tree->trace, event);
    return launch ? stack_around(walk, launch->thread, launch->time)
                  : flame_child(walk->graph, NO_ID, "(launch not recorded)", FLAME_FRAME);
}

void flame_charge(struct flame_graph *graph, uint32_t node, int64_t time)
{
    if (node != NO_ID) {
        graph->own_ns.items[node] = min_i64(graph->own_ns.items[node] + time, LARGEST_TIME);
    }
}

void flame_graph_free(struct flame_graph *graph)
{
    intern_free(&graph->names);
    intern_free(&graph->nodes);
    free(graph->own_ns.items);
}
