// Builds the call tree, and finds an instant in one layer of it.
#include "index/call_tree.h"

#include "index/operators/links.h"

enum {
    MAX_OVERLAPS = 8 // ranges in a stack, each of which outlasts the one before
};

// One thread's ranges of one layer, in the trace's order, with the last search.
struct layer_list {
    uint32_t *members;
    size_t count;
    size_t started;        // how many members start by the last instant
    uint32_t answer;       // the innermost of them that is open,
    struct interval valid; // throughout this time
};

static struct layer_list *list_of(const struct call_tree *tree, uint32_t thread, enum layer layer)
{
    return &tree->lists[(size_t)thread * LAYER_COUNT + layer];
}

// A counting sort by thread and layer sets the lists' sizes.
static bool allocate_lists(struct call_tree *tree, struct arena *arena)
{
    const struct trace *trace = tree->trace;
    uint32_t *members = arena_alloc(arena, trace->ranges.count, sizeof *members);
    for (size_t i = 0; members && i < trace->ranges.count; i++) {
        list_of(tree, trace->ranges.items[i].thread, range_layer(trace, &trace->ranges.items[i]))
            ->count++;
    }
    for (size_t i = 0; members && i < intern_count(&trace->threads) * LAYER_COUNT; i++) {
        size_t count = tree->lists[i].count;
        tree->counts[i % LAYER_COUNT] += count;
        tree->lists[i] = (struct layer_list){.members = members};
        members += count;
    }
    return members != NULL;
}

static void link_frame(struct call_tree *tree, uint32_t index, struct arena *arena)
{
    const struct range *range = &tree->trace->ranges.items[index];
    struct frame *frame = &tree->frames[range->name];
    struct call_node *node = &tree->nodes[index];
    if (!frame->source.function) {
        *frame = frame_classify(call_tree_name(tree, index), range->kind, arena);
        tree->has_modules |= frame->origin == FRAME_NN_MODULE;
    }
    if (node->parent != NO_ID) {
        node->module = tree->nodes[node->parent].module;
        node->user_frame = tree->nodes[node->parent].user_frame;
        node->program_frame = tree->nodes[node->parent].program_frame;
    }
    if (frame->origin == FRAME_USER || frame->origin == FRAME_LIBRARY) {
        node->program_frame = index;
    }
    node->module = frame->origin == FRAME_NN_MODULE ? index : node->module;
    node->user_frame = frame->origin == FRAME_USER ? index : node->user_frame;
}

static bool outlasts(const struct range *range, const struct range *other)
{
    return range->time.end - other->time.end > 2 * MICROSECOND; // more than rounding can do
}

// A range may end a little after its parent. But ranges that keep overlapping, as a server's
// requests do, stand side by side, or each would be deeper than the last.
static bool stands_beside(const struct call_tree *tree, uint32_t node, const struct range *range)
{
    const struct range *ranges = tree->trace->ranges.items;
    if (outlasts(range, &ranges[node]) && ranges[node].name == range->name) {
        return true;
    }
    size_t depth = 0;
    for (const struct range *inner = range;
         node != NO_ID && depth < MAX_OVERLAPS && outlasts(inner, &ranges[node]) &&
         ranges[node].time.end > range->time.start;
         depth++) {
        inner = &ranges[node];
        node = tree->nodes[node].parent;
    }
    return depth == MAX_OVERLAPS;
}

static void link_parents(struct call_tree *tree, struct arena *arena)
{
    const struct range *ranges = tree->trace->ranges.items;
    for (uint32_t i = 0; i < tree->trace->ranges.count; i++) {
        enum layer layer = range_layer(tree->trace, &ranges[i]);
        struct layer_list *list = list_of(tree, ranges[i].thread, layer);
        uint32_t parent = list->count > 0 ? list->members[list->count - 1] : NO_ID;
        for (; parent != NO_ID; parent = tree->nodes[parent].parent) {
            bool is_open = ranges[parent].time.end > interval_middle(ranges[i].time);
            if (is_open && !stands_beside(tree, parent, &ranges[i])) {
                break;
            }
            tree->has_overlaps |= is_open;
        }
        list->members[list->count++] = i;
        tree->nodes[i] = (struct call_node){parent, {{NO_ID, NO_ID, NO_ID, NO_ID}}};
        if (layer == LAYER_FRAMES || layer == LAYER_SAMPLES) {
            link_frame(tree, i, arena);
        }
    }
}

static size_t count_frames(const struct call_tree *tree, uint32_t thread)
{
    return thread == NO_ID ? 0
                           : list_of(tree, thread, LAYER_FRAMES)->count +
                                 list_of(tree, thread, LAYER_SAMPLES)->count;
}

static void find_python_threads(struct call_tree *tree)
{
    const struct trace *trace = tree->trace;
    memset(tree->python_threads, 0xff,
           intern_count(&trace->processes) * sizeof *tree->python_threads);
    for (uint32_t thread = 0; thread < intern_count(&trace->threads); thread++) {
        uint32_t *best = &tree->python_threads[thread_process(trace, thread)];
        *best = count_frames(tree, thread) > count_frames(tree, *best) ? thread : *best;
    }
}

static bool build(struct call_tree *tree, const struct trace *trace, struct arena *arena)
{
    size_t process_count = intern_count(&trace->processes);
    *tree = (struct call_tree){
        .trace = trace,
        .nodes = arena_alloc(arena, trace->ranges.count, sizeof *tree->nodes),
        .frames = arena_alloc(arena, intern_count(&trace->range_names), sizeof *tree->frames),
        .lists =
            arena_alloc(arena, intern_count(&trace->threads) * LAYER_COUNT, sizeof *tree->lists),
        .shared_threads = arena_alloc(arena, process_count, sizeof *tree->shared_threads),
        .python_threads = arena_alloc(arena, process_count, sizeof *tree->python_threads),
    };
    if (!tree->nodes || !tree->frames || !tree->lists || !tree->shared_threads ||
        !tree->python_threads || !allocate_lists(tree, arena)) {
        return false;
    }
    memset(tree->shared_threads, 0xff, process_count * sizeof *tree->shared_threads);
    for (uint32_t thread = 0; thread < intern_count(&trace->threads); thread++) {
        if (trace_thread(trace, thread)->id == NO_THREAD) {
            tree->shared_threads[thread_process(trace, thread)] = thread;
        }
    }
    link_parents(tree, arena);
    find_python_threads(tree);
    return !arena->failed;
}

struct call_tree *analysis_call_nesting(struct analysis *analysis)
{
    if (!analysis->call_tree) {
        struct call_tree *tree = arena_alloc(&analysis->arena, 1, sizeof *tree);
        analysis->call_tree = tree && build(tree, analysis->trace, &analysis->arena) ? tree : NULL;
        analysis->arena.failed |= !analysis->call_tree;
    }
    return analysis->call_tree;
}

struct call_tree *analysis_call_tree(struct analysis *analysis)
{
    struct call_tree *tree = analysis_call_nesting(analysis);
    if (tree && !tree->has_operator_links && !analysis->arena.failed) {
        tree->has_operator_links = tree->counts[LAYER_OPERATORS] == 0 || link_operators(tree);
        analysis->arena.failed |= !tree->has_operator_links;
    }
    return tree && tree->has_operator_links ? tree : NULL;
}

struct call_tree *call_tree_of(const struct trace *trace, struct arena *arena)
{
    struct call_tree *tree = arena_alloc(arena, 1, sizeof *tree);
    if (tree && build(tree, trace, arena)) {
        tree->has_operator_links = tree->counts[LAYER_OPERATORS] == 0 || link_operators(tree);
    }
    return tree && tree->has_operator_links ? tree : NULL;
}

// How many members start by an instant: a galloping search from the last answer.
static size_t count_started(const struct layer_list *list, const struct range *ranges,
                            int64_t instant)
{
    size_t low = list->started;
    size_t high = low;
    for (size_t step = 1; low > 0 && ranges[list->members[low - 1]].time.start > instant;
         step *= 2) {
        high = low - 1;
        low -= min_size(step, low);
    }
    for (size_t step = 1; high < list->count && ranges[list->members[high]].time.start <= instant;
         step *= 2) {
        low = high + 1;
        high = min_size(high + step, list->count);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        bool has_started = ranges[list->members[middle]].time.start <= instant;
        low = has_started ? middle + 1 : low;
        high = has_started ? high : middle;
    }
    return low;
}

// What lies between a range and its parent ended before the range did, so the answer is the last
// range to start or one of its ancestors.
static void search(const struct call_tree *tree, struct layer_list *list, int64_t instant)
{
    const struct range *ranges = tree->trace->ranges.items;
    size_t started = count_started(list, ranges, instant);
    if (started != list->started || instant < list->valid.start || started == 0) {
        list->started = started;
        list->answer = started > 0 ? list->members[started - 1] : NO_ID;
        list->valid.start = started > 0 ? ranges[list->answer].time.start : INT64_MIN;
    }
    while (list->answer != NO_ID && ranges[list->answer].time.end <= instant) {
        list->valid.start = max_i64(list->valid.start, ranges[list->answer].time.end);
        list->answer = tree->nodes[list->answer].parent;
    }
    list->valid.end =
        min_i64(started < list->count ? ranges[list->members[started]].time.start : INT64_MAX,
                list->answer != NO_ID ? ranges[list->answer].time.end : INT64_MAX);
}

uint32_t call_tree_innermost(struct call_tree *tree, enum layer layer, uint32_t thread,
                             int64_t instant, int64_t *until)
{
    struct layer_list *list = list_of(tree, thread, layer);
    if (!interval_holds(list->valid, instant)) {
        search(tree, list, instant);
    }
    if (until) {
        *until = min_i64(*until, list->valid.end);
    }
    return list->answer;
}
