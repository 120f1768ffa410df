#include "index/operators/calls.h"

#include <stdlib.h>

#include "index/graph_join.h"

struct finder {
    struct operator_calls *calls;
    const struct trace *trace;
    struct graph_join join;
    struct address_table names;
    ARRAY(const struct formula *) formulas; // by id in `names`
    uint32_t *by_owner;                     // by range: one more than its call in the list, or 0
    uint32_t *by_launch; // likewise by API call; 1 at first if it has a GPU event
};

// `name` is for work that no operator owns.
static uint32_t add_call(struct finder *finder, struct call_tree *tree, const char *name,
                         uint32_t node, uint32_t module)
{
    struct operator_call call = {.name = name, .tree = tree, .node = node, .module = module};
    if (node != NO_ID) {
        call.name = call_tree_name(tree, node);
        call.is_backward = tree->nodes[node].backward != NO_ID;
        uint32_t id = address_add(&finder->names, call.name);
        if (id == NO_ID || (id == finder->formulas.count &&
                            !ARRAY_PUSH(&finder->formulas, formula_of(call.name)))) {
            return NO_ID;
        }
        call.formula = finder->formulas.items[id];
    }
    finder->calls->has_shapes |= intern_count(&tree->trace->extras.signatures) > 0;
    finder->calls->has_modules |= tree->has_modules;
    return ARRAY_PUSH(&finder->calls->list, call) ? (uint32_t)finder->calls->list.count - 1 : NO_ID;
}

// An operator without a formula may span modules, as a compiled region does, and is split by them.
static bool goes_on(const struct operator_call *call, uint32_t module)
{
    return call->formula ? !is_expert_layer(call->formula) : call->module == module;
}

static uint32_t call_for(struct finder *finder, const struct call *launch, uint32_t owner)
{
    struct call_tree *tree = finder->calls->tree;
    uint32_t module = call_tree_module(tree, launch->thread, interval_middle(launch->time));
    if (owner == NO_ID) {
        bool is_graph = strstr(intern_key(&finder->trace->functions, launch->function), "Graph");
        return add_call(finder, tree, is_graph ? "(graph launch)" : "(no operator)", NO_ID, module);
    }
    uint32_t *call = &finder->by_owner[owner];
    if (*call == 0 || !goes_on(&finder->calls->list.items[*call - 1], module)) {
        *call = add_call(finder, tree, NULL, owner, module) + 1;
    }
    return *call - 1;
}

// A node of a graph is a call of the operator that launched its like, or else goes by the name
// that the program gave it. The launch of the graph keeps the rest. `last` is the call of the node
// before.
static uint32_t call_for_node(struct finder *finder, size_t index, uint32_t of_launch,
                              uint32_t last)
{
    const struct gpu_event *event = &finder->trace->gpu_events.items[index];
    const struct graph_origin *origin = graph_origin_of(&finder->join, index);
    uint32_t owner = origin ? call_tree_operator(origin->tree, origin->launch) : NO_ID;
    if (owner == NO_ID) {
        const char *label =
            extras_node_label(&finder->trace->extras, event->time.start, event->correlation);
        finder->calls->has_operators |= label != NULL;
        return label ? add_call(finder, finder->calls->tree, label, NO_ID, NO_ID) : of_launch;
    }
    const struct call *launch = origin->launch;
    uint32_t module = call_tree_module(origin->tree, launch->thread, interval_middle(launch->time));
    const struct operator_call *before = last == NO_ID ? NULL : &finder->calls->list.items[last];
    if (before && before->tree == origin->tree && before->node == owner &&
        goes_on(before, module)) {
        return last;
    }
    uint32_t call = add_call(finder, origin->tree, NULL, owner, module);
    if (call != NO_ID) {
        finder->calls->list.items[call].is_replayed = true;
        finder->calls->list.items[call].lacks_shapes = !origin->has_shapes;
    }
    return call;
}

static bool place_gpu_events(struct finder *finder)
{
    const struct trace *trace = finder->trace;
    uint32_t last = NO_ID;
    uint32_t last_launch = NO_ID;
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        uint32_t launch = trace->gpu_events.items[i].call;
        uint32_t call = launch != NO_ID ? finder->by_launch[launch] - 1
                                        : add_call(finder, finder->calls->tree,
                                                   "(launch not recorded)", NO_ID, NO_ID);
        if (finder->join.by_gpu_event && launch != NO_ID) {
            uint32_t node = call_for_node(finder, i, call, launch == last_launch ? last : NO_ID);
            last = node != call ? node : last;
            last_launch = node != call ? launch : last_launch;
            call = node;
        }
        if ((finder->calls->by_gpu_event[i] = call) == NO_ID) {
            return false;
        }
    }
    return true;
}

// The driver's call inside the runtime's owns no GPU event either, but repeats its correlation id.
static bool is_lost_launch(const struct finder *finder, size_t index)
{
    const struct call *call = &finder->trace->calls.items[index];
    const char *function = intern_key(&finder->trace->functions, call->function);
    return strstr(function, "Launch") && strstr(function, "Kernel") &&
           (index == 0 || call[-1].correlation != call->correlation);
}

static bool list_calls(struct finder *finder)
{
    const struct trace *trace = finder->trace;
    struct operator_calls *calls = finder->calls;
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        if (trace->gpu_events.items[i].call != NO_ID) {
            finder->by_launch[trace->gpu_events.items[i].call] = 1;
        }
    }
    for (size_t i = 0; i < trace->calls.count; i++) {
        uint32_t owner = call_tree_operator(calls->tree, &trace->calls.items[i]);
        bool is_lost = !finder->by_launch[i] && owner != NO_ID && is_lost_launch(finder, i);
        if (!finder->by_launch[i] && !is_lost) {
            continue;
        }
        uint32_t call = call_for(finder, &trace->calls.items[i], owner);
        if (call == NO_ID) {
            return false;
        }
        calls->list.items[call].lacks_gpu_events |= is_lost;
        finder->by_launch[i] = call + 1;
    }
    return place_gpu_events(finder);
}

bool may_have_operators(const struct call_tree *tree)
{
    return tree->counts[LAYER_OPERATORS] > 0 || tree->trace->graph_captures ||
           intern_count(&tree->trace->extras.node_keys) > 0;
}

bool operator_calls_find(struct operator_calls *calls, struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    *calls = (struct operator_calls){
        .tree = analysis_call_tree(analysis),
        .by_gpu_event = array_new(trace->gpu_events.count, sizeof *calls->by_gpu_event),
    };
    struct finder finder = {
        .calls = calls,
        .trace = trace,
        .by_owner = array_new(trace->ranges.count, sizeof *finder.by_owner),
        .by_launch = array_new(trace->calls.count, sizeof *finder.by_launch),
    };
    bool ok = calls->tree && calls->by_gpu_event && finder.by_owner && finder.by_launch &&
              graph_join_find(&finder.join, analysis) && list_calls(&finder) &&
              operator_calls_cost(calls, analysis) && withhold_windowed_calls(calls, analysis);
    calls->has_operators |=
        ok && (calls->tree->counts[LAYER_OPERATORS] > 0 || trace->graph_captures);
    graph_join_free(&finder.join);
    intern_free(&finder.names.all);
    free(finder.formulas.items);
    free(finder.by_owner);
    free(finder.by_launch);
    return ok;
}

void operator_calls_free(struct operator_calls *calls)
{
    free(calls->list.items);
    free(calls->by_gpu_event);
}
