// The call tree: how each thread's ranges, operators and Python frames nest, and which of them hold
// an instant, a call or the launch of a GPU event. Nodes are indices in the trace's `ranges`, and
// NO_ID stands for none.
//
// Ranges of different kinds overlap freely: a `with` block opens its range inside one frame and
// closes it inside another. So each kind nests in a layer of its own, and a stack merges the
// layers.
#pragma once

#include "index/analysis.h"
#include "index/frames.h"

enum layer {
    LAYER_RANGES,    // the user's ranges and step markers
    LAYER_OPERATORS, // also the "aten::" ranges of emit_nvtx
    LAYER_FRAMES,    // traced Python frames, with the calls of modules
    LAYER_OVERHEAD,  // the profiler's and the driver's own work
    LAYER_SAMPLES,   // sampled Python frames
    LAYER_COUNT,
};

static inline enum layer range_layer(const struct trace *trace, const struct range *range)
{
    switch (range->kind) {
    case RANGE_USER:
        return starts_with(intern_key(&trace->range_names, range->name), "aten::") ? LAYER_OPERATORS
                                                                                   : LAYER_RANGES;
    case RANGE_STEP:
        return LAYER_RANGES;
    case RANGE_OPERATOR:
        return LAYER_OPERATORS;
    case RANGE_PYTHON:
        return LAYER_FRAMES;
    case RANGE_SAMPLED:
    case RANGE_SAMPLED_LIBRARY:
        return LAYER_SAMPLES;
    default:
        return LAYER_OVERHEAD;
    }
}

#define LAYER_BIT(layer) (1U << (layer))
#define PROGRAM_LAYERS (LAYER_BIT(LAYER_COUNT) - 1 - LAYER_BIT(LAYER_OVERHEAD))

struct call_node {
    uint32_t parent; // in its layer: the innermost that holds it, or nearly. Always an earlier one
    union {
        struct {               // of an operator
            uint32_t owner;    // the operator that its GPU work counts for
            uint32_t backward; // the nearest backward operator: itself or an ancestor
            uint32_t note;     // in the trace's extras. This and the next need EXTRA_OPERATORS
            uint32_t partner;  // a backward operator's forward one, and the other way round
        };
        struct {                    // of a frame; each is itself or an ancestor
            uint32_t module;        // the nearest call of a module
            uint32_t user_frame;    // the nearest frame of the user's code
            uint32_t program_frame; // or of a library's, if that is nearer
        };
    };
};

struct call_tree {
    const struct trace *trace;
    struct call_node *nodes; // by range
    struct frame *frames;    // by id in range_names; zeroed unless it names a frame
    size_t counts[LAYER_COUNT];
    bool has_modules;
    bool has_overlaps; // a range is open in much of another that is not its child
    bool has_operator_links;

    struct layer_list *lists; // by thread, then layer
    uint32_t *shared_threads; // by process: the thread whose ranges belong to all, or NO_ID
    uint32_t *python_threads; // by process: the thread with the most frames, or NO_ID
};

// Built on first use, and freed with the analysis. Null if memory runs out; no query allocates.
struct call_tree *analysis_call_tree(struct analysis *analysis);

// The same tree, perhaps without its operators' links, which are the costly part. It
// serves call_tree_innermost, call_tree_range and call_stack_seek.
struct call_tree *analysis_call_nesting(struct analysis *analysis);

// The tree of another trace, such as that of a graph's capture. Null if memory runs out.
struct call_tree *call_tree_of(const struct trace *trace, struct arena *arena);

// The open range that began last. Constant time when a thread's instants come nearly in order, and
// else a binary search. Lowers *until, if given, to when the answer may change.
uint32_t call_tree_innermost(struct call_tree *tree, enum layer layer, uint32_t thread,
                             int64_t instant, int64_t *until);

// The clocks of the framework and of API calls differ a little, and some profilers round. So a call
// is held by the operators and frames that are open at its middle.
static inline int64_t interval_middle(struct interval time)
{
    return time.start + interval_length(time) / 2;
}

// A user's range must hold all of a call, as it must for `top --in`.
static inline bool range_holds(const struct range *range, struct interval time)
{
    return range->time.start <= time.start && time.end <= range->time.end;
}

// The innermost range that the program opened around a call: of its thread, else of its whole
// process. For a GPU event, pass event_launch(); this and the next accept its null.
uint32_t call_tree_range(struct call_tree *tree, const struct call *call);

// The operator that owns a call's GPU work, in every command.
uint32_t call_tree_operator(struct call_tree *tree, const struct call *call);

// The call of a module that holds an instant. Backward work belongs to its forward's module.
uint32_t call_tree_module(struct call_tree *tree, uint32_t thread, int64_t instant);

// The backward operator that explains an instant better than `frame` does. Frames that began inside
// it come first: a checkpoint runs its modules again from there, and a custom function its code.
uint32_t call_tree_backward_around(struct call_tree *tree, uint32_t thread, int64_t instant,
                                   uint32_t frame);

enum {
    MAX_STACK_DEPTH = 1024
};

// All that is open on a thread. Zero it, set `layers`, and move it with call_stack_seek.
struct call_stack {
    unsigned layers;                  // LAYER_BITs
    uint32_t ranges[MAX_STACK_DEPTH]; // outermost first, and sampled frames last
    size_t count;
    size_t kept;   // how many of the first are as they were before the last move
    int64_t until; // when it may next change
    bool is_cut;   // it is deeper than MAX_STACK_DEPTH, and lacks its outermost ranges

    int64_t ends[MAX_STACK_DEPTH]; // the earliest end of each prefix
    uint32_t thread;
    int64_t instant;
};

// A move forward on one thread costs only as much as has changed.
void call_stack_seek(struct call_stack *stack, struct call_tree *tree, uint32_t thread,
                     int64_t instant);

static inline const char *call_tree_name(const struct call_tree *tree, uint32_t node)
{
    return intern_key(&tree->trace->range_names, tree->trace->ranges.items[node].name);
}

static inline const struct frame *call_tree_frame(const struct call_tree *tree, uint32_t node)
{
    return &tree->frames[tree->trace->ranges.items[node].name];
}

// An operator's arguments. Accepts NO_ID.
struct argument_list call_tree_arguments(const struct call_tree *tree, uint32_t node);
