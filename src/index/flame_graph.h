// Time by stack: the call tree with equal stacks merged, over any number of profiles. A zeroed
// graph is empty.
#pragma once

#include "index/call_tree.h"

// What names lose so that their times add up, besides the numbers of steps.
enum flame_merging {
    MERGE_ADDRESSES = 1, // of Python objects
    MERGE_INSTANCES = 2, // the numbers of modules, and those of emit_nvtx
    MERGE_TEMPLATES = 4, // kernels get their short names
};

// The tag of a range or frame. Callers give their leaves other ones.
#define FLAME_FRAME 3U

struct flame_node {
    uint32_t parent; // an earlier node, or NO_ID for the root
    uint32_t name;   // in `names`
    uint32_t tag;
};

struct flame_graph {
    unsigned merging; // enum flame_merging, or-ed
    struct intern_table names;
    struct intern_table nodes; // struct flame_node
    ARRAY(int64_t) own_ns;     // by node, without its children
    uint32_t recent[256];      // nodes, by a hash of theirs
    bool failed;               // memory ran out
};

// One profile's way into a graph.
struct flame_walk {
    struct flame_graph *graph;
    struct analysis *analysis;
    struct call_tree *tree;
    uint32_t *names;       // by id in range_names: one more than its id in the graph's, or 0
    uint32_t *event_names; // likewise by id in event_names
    struct call_stack stack;
    uint32_t nodes[MAX_STACK_DEPTH]; // of the stack's ranges
    // What the first `known` of those were made from; a name of NO_ID was passed over.
    struct flame_source {
        uint32_t name;
        uint32_t kind;
    } sources[MAX_STACK_DEPTH];
    size_t known;
    bool has_skipped; // `nodes` passes over a range that held only part of a call
    bool has_warned;
    bool has_stacks; // it met more than step markers and overhead
};

// The walk lies in the analysis's arena. Null if memory runs out, which the graph notes.
struct flame_walk *flame_walk_begin(struct flame_graph *graph, struct analysis *analysis,
                                    unsigned layers);

// These return a node, adding it if it is new. NO_ID is the root, and every node once memory has
// run out.
uint32_t flame_child(struct flame_graph *graph, uint32_t parent, const char *name, unsigned tag);
uint32_t flame_range(struct flame_walk *walk, uint32_t parent, const struct range *range);
uint32_t flame_gpu_event(struct flame_walk *walk, uint32_t parent, const struct gpu_event *event,
                         unsigned tag);
uint32_t flame_stack_at(struct flame_walk *walk, uint32_t thread, int64_t instant);
uint32_t flame_launch_of(struct flame_walk *walk, const struct gpu_event *event);

// The root takes no time of its own.
void flame_charge(struct flame_graph *graph, uint32_t node, int64_t time);

static inline const struct flame_node *flame_node(const struct flame_graph *graph, uint32_t node)
{
    return intern_key(&graph->nodes, node);
}

void flame_graph_free(struct flame_graph *graph);
