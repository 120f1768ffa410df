// Questions that span the call tree's layers: whole stacks, ranges and modules.
#include "index/call_tree.h"

static uint32_t shared_range(struct call_tree *tree, uint32_t thread, int64_t instant,
                             int64_t *until)
{
    uint32_t shared = tree->shared_threads[thread_process(tree->trace, thread)];
    return shared == NO_ID || shared == thread
               ? NO_ID
               : call_tree_innermost(tree, LAYER_RANGES, shared, instant, until);
}

static uint32_t first_to_hold(const struct call_tree *tree, uint32_t node, struct interval time)
{
    const struct range *ranges = tree->trace->ranges.items;
    while (node != NO_ID &&
           (ranges[node].kind == RANGE_STEP || !range_holds(&ranges[node], time))) {
        node = tree->nodes[node].parent;
    }
    return node;
}

uint32_t call_tree_range(struct call_tree *tree, const struct call *call)
{
    if (!call) {
        return NO_ID;
    }
    int64_t start = call->time.start;
    uint32_t own = first_to_hold(
        tree, call_tree_innermost(tree, LAYER_RANGES, call->thread, start, NULL), call->time);
    return own != NO_ID
               ? own
               : first_to_hold(tree, shared_range(tree, call->thread, start, NULL), call->time);
}

uint32_t call_tree_operator(struct call_tree *tree, const struct call *call)
{
    uint32_t node = call ? call_tree_innermost(tree, LAYER_OPERATORS, call->thread,
                                               interval_middle(call->time), NULL)
                         : NO_ID;
    return node == NO_ID ? NO_ID : tree->nodes[node].owner;
}

struct argument_list call_tree_arguments(const struct call_tree *tree, uint32_t node)
{
    const struct extras *extras = &tree->trace->extras;
    uint32_t note = node == NO_ID ? NO_ID : tree->nodes[node].note;
    return extras_signature(extras, note == NO_ID ? NO_ID : extras->notes.items[note].signature);
}

uint32_t call_tree_backward_around(struct call_tree *tree, uint32_t thread, int64_t instant,
                                   uint32_t frame)
{
    const struct range *ranges = tree->trace->ranges.items;
    uint32_t node = call_tree_innermost(tree, LAYER_OPERATORS, thread, instant, NULL);
    uint32_t backward = node == NO_ID ? NO_ID : tree->nodes[node].backward;
    bool is_inside = backward != NO_ID && frame != NO_ID &&
                     ranges[frame].time.start >= ranges[backward].time.start;
    return is_inside ? NO_ID : backward;
}

static uint32_t module_at(struct call_tree *tree, uint32_t thread, int64_t instant)
{
    uint32_t frame = call_tree_innermost(tree, LAYER_FRAMES, thread, instant, NULL);
    return frame == NO_ID ? NO_ID : tree->nodes[frame].module;
}

uint32_t call_tree_module(struct call_tree *tree, uint32_t thread, int64_t instant)
{
    if (!tree->has_modules) {
        return NO_ID;
    }
    uint32_t module = module_at(tree, thread, instant);
    uint32_t backward = call_tree_backward_around(tree, thread, instant, module);
    if (backward == NO_ID || tree->nodes[backward].partner == NO_ID) {
        return backward == NO_ID ? module : NO_ID;
    }
    const struct range *forward = &tree->trace->ranges.items[tree->nodes[backward].partner];
    return module_at(tree, forward->thread, forward->time.start);
}

// Merges chains of ancestors by their order in the trace, and appends those from `first` on that
// are open, outermost first. False if they do not all fit.
static bool push_chains(struct call_stack *stack, const struct call_tree *tree, uint32_t *heads,
                        size_t head_count, uint32_t first)
{
    const struct range *ranges = tree->trace->ranges.items;
    uint32_t found[MAX_STACK_DEPTH];
    size_t count = 0;
    bool fits = true;
    for (size_t visited = 0; fits;) {
        uint32_t *last = heads;
        uint32_t others = first; // the chain at `last` comes next down to this node
        for (size_t i = 1; i < head_count; i++) {
            bool is_later = heads[i] + 1 > *last + 1; // NO_ID wraps to 0
            others = (uint32_t)max_size(others, (is_later ? *last : heads[i]) + 1U);
            last = is_later ? &heads[i] : last;
        }
        uint32_t node = *last;
        if (node == NO_ID || node < first) {
            break;
        }
        do {
            fits = stack->count + visited++ < MAX_STACK_DEPTH;
            if (fits && ranges[node].time.end > stack->instant) {
                found[count++] = node;
            }
            node = tree->nodes[node].parent;
        } while (fits && node != NO_ID && node >= others);
        *last = node;
    }
    while (count-- > 0) {
        int64_t earlier = stack->count > 0 ? stack->ends[stack->count - 1] : INT64_MAX;
        stack->ends[stack->count] = min_i64(earlier, ranges[found[count]].time.end);
        stack->ranges[stack->count++] = found[count];
    }
    return fits;
}

static bool push_open(struct call_stack *stack, struct call_tree *tree)
{
    uint32_t heads[LAYER_COUNT];
    stack->until = INT64_MAX;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        heads[layer] =
            (stack->layers & LAYER_BIT(layer)) && tree->counts[layer] > 0
                ? call_tree_innermost(tree, layer, stack->thread, stack->instant, &stack->until)
                : NO_ID;
    }
    uint32_t sample = heads[LAYER_SAMPLES];
    heads[LAYER_SAMPLES] = stack->layers & LAYER_BIT(LAYER_RANGES)
                               ? shared_range(tree, stack->thread, stack->instant, &stack->until)
                               : NO_ID;
    uint32_t first = stack->count > 0 ? stack->ranges[stack->count - 1] + 1 : 0;
    return push_chains(stack, tree, heads, LAYER_COUNT, first) &&
           push_chains(stack, tree, &sample, 1, 0);
}

void call_stack_seek(struct call_stack *stack, struct call_tree *tree, uint32_t thread,
                     int64_t instant)
{
    const struct range *ranges = tree->trace->ranges.items;
    bool goes_on = thread == stack->thread && instant >= stack->instant && !stack->is_cut;
    if (goes_on && instant < stack->until) {
        stack->instant = instant;
        stack->kept = stack->count;
        return;
    }
    size_t kept = goes_on && !tree->has_overlaps ? stack->count : 0;
    while (kept > 0 &&
           (stack->ends[kept - 1] <= instant ||
            range_layer(tree->trace, &ranges[stack->ranges[kept - 1]]) == LAYER_SAMPLES)) {
        kept--;
    }
    stack->thread = thread;
    stack->instant = instant;
    stack->count = stack->kept = kept;
    stack->is_cut = !push_open(stack, tree);
    if (stack->is_cut && kept > 0) {
        stack->count = stack->kept = 0;
        stack->is_cut = !push_open(stack, tree);
    }
    if (stack->count > 0) {
        stack->until = min_i64(stack->until, stack->ends[stack->count - 1]);
    }
}
