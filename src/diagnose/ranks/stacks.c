#include "diagnose/ranks/stacks.h"

#include <stdlib.h>

#include "diagnose/ranks/lane_summary.h"

enum {
    SHOWN_FRAMES = 3
};

// The part of a frame's time that lies in steps that count.
static int64_t time_in_steps(const struct lane_summary *lane, struct interval time)
{
    size_t at = intervals_started_by(&lane->steps.items->marker, lane->steps.count,
                                     sizeof(struct kept_step), time.start);
    int64_t sum = 0;
    for (at -= at > 0; at < lane->steps.count && lane->steps.items[at].marker.start < time.end;
         at++) {
        const struct kept_step *step = &lane->steps.items[at];
        sum += lane->summary->steps.items[step->index].is_warm_up
                   ? 0
                   : interval_overlap(time, step->marker);
    }
    return sum;
}

static bool add_frames(struct stack_tree *tree, enum party party, struct analysis *analysis,
                       const struct lane_summary *lane)
{
    const struct trace *trace = lane->trace;
    double steps = (double)summary_counted_steps(lane->summary);
    tree->graph.merging = MERGE_ADDRESSES; // objects lie at other addresses in each process
    struct flame_walk *walk = flame_walk_begin(&tree->graph, analysis, 0);
    uint32_t *nodes = array_new(trace->ranges.count, sizeof *nodes); // by range
    bool ok = walk && nodes;
    for (size_t i = 0; ok && steps > 0 && i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        enum layer layer = range_layer(trace, range);
        if ((layer != LAYER_FRAMES && layer != LAYER_SAMPLES) ||
            thread_process(trace, range->thread) != lane->account->host.lane->process) {
            continue;
        }
        uint32_t caller = walk->tree->nodes[i].parent;
        nodes[i] = flame_range(walk, caller == NO_ID ? NO_ID : nodes[caller], range);
        ok = nodes[i] != NO_ID &&
             (nodes[i] < tree->times.count || ARRAY_PUSH(&tree->times, (struct stack_times){{0}}));
        if (ok) {
            tree->times.items[nodes[i]].step_ns[party] +=
                (double)time_in_steps(lane, range->time) / steps;
            tree->has_stacks[party] = true;
        }
    }
    free(nodes);
    return ok;
}

bool stack_tree_add(struct stack_tree *tree, enum party party, struct analysis *analysis,
                    size_t lane, struct step_window window)
{
    struct timeline timeline;
    struct account account = {0};
    struct rank_summary summary = {0};
    struct lane_summary steps = {&account, analysis->trace, NULL, &summary, {0}};
    bool ok = timeline_init(&timeline, analysis) && account_lane(&account, &timeline, lane, true) &&
              summarise_steps(&steps, window) && add_frames(tree, party, analysis, &steps);
    free(steps.steps.items);
    summary_free(&summary);
    account_free(&account);
    timeline_free(&timeline);
    return ok;
}

static double excess_in(const struct stack_times *node)
{
    return node->step_ns[PARTY_CULPRIT] - node->step_ns[PARTY_PEER];
}

static const char *spell_stack(const struct stack_tree *tree, uint32_t node, size_t most,
                               struct arena *arena)
{
    struct text text = {0};
    for (size_t i = 0; node != NO_ID && i < most;
         i++, node = flame_node(&tree->graph, node)->parent) {
        text_add(&text, i > 0 ? " < " : "");
        text_add(&text, intern_key(&tree->graph.names, flame_node(&tree->graph, node)->name));
    }
    return text_keep(&text, arena);
}

void stack_tree_differences(const struct stack_tree *tree, double step_ns, struct arena *arena,
                            struct table *table)
{
    static const struct column columns[] = {
        {"stack", NULL, CELL_TEXT, 0},
        {NULL, "Its Python stacks", CELL_NAME, 0},
        {"culprit_ns", "a step", CELL_REAL_NS, 1},
        {"peer_ns", "peer's", CELL_REAL_NS, 0},
        {"excess_ns", "more", CELL_REAL_NS, 0},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    size_t count =
        tree->has_stacks[PARTY_CULPRIT] && tree->has_stacks[PARTY_PEER] ? tree->times.count : 0;
    const struct stack_times *nodes = tree->times.items;
    bool *is_explained_by_child = array_new(2 * count, sizeof *is_explained_by_child);
    table->failed |= !is_explained_by_child;
    for (uint32_t i = 0; is_explained_by_child && i < count; i++) {
        uint32_t parent = flame_node(&tree->graph, i)->parent;
        if (parent != NO_ID && excess_in(&nodes[i]) > 0.6 * excess_in(&nodes[parent])) {
            is_explained_by_child[parent] = true;
        }
    }
    for (uint32_t i = 0; is_explained_by_child && i < count; i++) {
        bool *is_shown = is_explained_by_child + count;
        uint32_t parent = flame_node(&tree->graph, i)->parent;
        is_shown[i] = parent != NO_ID && is_shown[parent];
        if (!is_shown[i] && !is_explained_by_child[i] && excess_in(&nodes[i]) > 0.01 * step_ns) {
            is_shown[i] = true;
            table_add_row(table, (union cell[]){{.text = spell_stack(tree, i, SIZE_MAX, arena)},
                                                {.text = spell_stack(tree, i, SHOWN_FRAMES, arena)},
                                                {.real = nodes[i].step_ns[PARTY_CULPRIT]},
                                                {.real = nodes[i].step_ns[PARTY_PEER]},
                                                {.real = excess_in(&nodes[i])}});
        }
    }
    free(is_explained_by_child);
    table_sort(table, table_find_column(table, "excess_ns"));
}

void stack_tree_free(struct stack_tree *tree)
{
    flame_graph_free(&tree->graph);
    free(tree->times.items);
}
