// Gives every GPU event to exactly one call of an operator, and works out what each call
// computed.
#pragma once

#include "index/call_tree.h"
#include "index/operators/formula.h"
#include "index/operators/peaks.h"

// Or, for GPU work that no operator launched, one launch.
struct operator_call {
    const char *name;       // "(no operator)" and the like for the latter
    struct call_tree *tree; // for a node of a graph, it may be that of the graph's capture
    uint32_t node;          // these two are in that tree, or NO_ID
    uint32_t module;
    const struct formula *formula; // or null
    bool is_replayed;              // in a graph
    bool lacks_shapes; // `node` ran the same kernels, but perhaps on tensors of other sizes
    bool is_backward;
    bool lacks_gpu_events;           // the trace has lost some of its kernels
    bool is_unusual;                 // it copies from or to the host, or runs a sparse kernel
    const struct gpu_event *longest; // null if it has no GPU event
    int64_t total_ns;
    int64_t alike_ns; // in GPU events of the longest one's category
    // In kernels that multiply matrices, or whose names do not tell, if `demand` has no FLOPs.
    int64_t uncounted_ns;

    enum kernel_category category; // its formula's, else that of nearly all its time
    bool is_mixed;                 // there is no such category
    struct demand demand;
    enum precision precision;
    const struct peaks *peaks; // or null
};

struct operator_calls {
    struct call_tree *tree;
    bool has_operators; // these three count the traces of graphs' captures
    bool has_shapes;
    bool has_modules;
    ARRAY(struct operator_call) list;
    uint32_t *by_gpu_event; // index in `list`
};

static inline struct argument_list call_arguments(const struct operator_call *call)
{
    return call_tree_arguments(call->tree, call->lacks_shapes ? NO_ID : call->node);
}

static inline const char *call_category_name(const struct operator_call *call)
{
    static const char mixed[] = "mixed";
    return call->is_mixed ? mixed : kernel_category_name(call->category);
}

// Whether operator_calls_find can find any operator.
bool may_have_operators(const struct call_tree *tree);

// False if memory runs out. The caller frees the result in any case.
bool operator_calls_find(struct operator_calls *calls, struct analysis *analysis);
void operator_calls_free(struct operator_calls *calls);

// costs.c: the second half of operator_calls_find.
bool operator_calls_cost(struct operator_calls *calls, struct analysis *analysis);

// windows.c: takes their figures from attention calls that cannot have read the whole context.
bool withhold_windowed_calls(struct operator_calls *calls, struct analysis *analysis);
