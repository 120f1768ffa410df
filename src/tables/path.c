// The critical path by name: what the job would have to shorten to end sooner.
#include <stdlib.h>

#include "index/call_tree.h"
#include "index/graph/critical_path.h"
#include "tables/definition.h"

struct filed_name {
    const char *category;
    uint32_t group;
};

struct path_rows {
    struct analysis *analysis;
    const struct top_request *request;
    struct groups *groups;
    struct call_tree *tree;
    struct steps steps;
    const char **functions; // by id, named on first use
    // The group that each name was last filed in.
    struct address_table names;
    ARRAY(struct filed_name) filed;
};

static void add(struct path_rows *table, const char *name, const char *category,
                struct interval time)
{
    int64_t length = steady_overlap(&table->steps, time);
    if (length <= 0 || table->groups->failed) {
        return;
    }
    uint32_t id = address_add(&table->names, name);
    if (id == NO_ID ||
        (id == table->filed.count && !ARRAY_PUSH(&table->filed, (struct filed_name){0}))) {
        table->groups->failed = true;
        return;
    }
    struct filed_name *filed = &table->filed.items[id];
    if (filed->category == category) {
        groups_add_again(table->groups, filed->group, length);
        return;
    }
    const struct group *group =
        groups_add(table->analysis, table->request, table->groups,
                   (struct group_key){name, category, category, NULL}, length);
    if (group) {
        *filed = (struct filed_name){category, (uint32_t)(group - table->groups->list.items)};
    }
}

// Host work goes to the outermost operator, else the innermost range that is no step's marker.
static void add_host_work(struct path_rows *table, const struct timeline *timeline, uint32_t thread,
                          struct interval time)
{
    const struct trace *trace = table->analysis->trace;
    struct call_tree *tree = table->tree;
    while (time.start < time.end) {
        int64_t until = time.end;
        uint32_t range = call_tree_innermost(tree, LAYER_RANGES, thread, time.start, &until);
        uint32_t found = call_tree_innermost(tree, LAYER_OPERATORS, thread, time.start, &until);
        while (found != NO_ID && tree->nodes[found].parent != NO_ID) {
            found = tree->nodes[found].parent;
        }
        bool has_range =
            range != NO_ID && !table->analysis->marks_step[trace->ranges.items[range].name];
        if (has_range && (found == NO_ID ||
                          timeline->range_causes[trace->ranges.items[range].name] != CAUSE_COUNT)) {
            found = range;
        }
        add(table, found == NO_ID ? "(host code)" : call_tree_name(tree, found), "host",
            (struct interval){time.start, until});
        time.start = until;
    }
}

static void add_segment(void *context, const struct dependency_graph *graph,
                        struct path_segment segment)
{
    struct path_rows *table = context;
    struct analysis *analysis = table->analysis;
    if (segment.kind == PATH_GPU) {
        const struct work_traits *traits = graph_traits(graph, segment.node);
        add(table, analysis->meanings[traits->name].name, part_label(traits->part), segment.time);
    } else if (segment.kind == PATH_CALL) {
        uint32_t function =
            analysis->trace->calls.items[graph->host.items[segment.node].call].function;
        const char **name = &table->functions[function];
        *name = *name ? *name : analysis_function_name(analysis, function);
        add(table, *name, "api", segment.time);
    } else if (segment.kind == PATH_HOST) {
        add_host_work(table, graph->timeline, graph_thread(graph, segment.node), segment.time);
    } else {
        add(table, segment.kind == PATH_LATENCY ? "(launch latency)" : "(unexplained waiting)",
            "waiting", segment.time);
    }
}

static bool find(struct analysis *analysis, const struct top_request *request,
                 struct groups *groups, struct top *top, struct error *error)
{
    size_t lane_count;
    size_t lane = analysis_busiest_lane(analysis, &lane_count);
    if (lane == SIZE_MAX) {
        return true;
    }
    struct path_rows table = {
        analysis, request, groups, analysis_call_tree(analysis),
        .functions = arena_alloc(&analysis->arena, intern_count(&analysis->trace->functions) + 1,
                                 sizeof(char *))};
    struct timeline timeline;
    bool ok = timeline_init(&timeline, analysis) && table.tree && table.functions &&
              steps_of_lane(analysis, lane, &table.steps) &&
              critical_path_walk(&timeline, lane, &table.steps, add_segment, &table);
    timeline_free(&timeline);
    intern_free(&table.names.all);
    free(table.filed.items);
    if (ok && lane_count > 1) {
        ok = ARRAY_PUSH(
            &top->remarks,
            arena_format(&analysis->arena,
                         "This is the path of %s, the busiest. --device picks another.",
                         analysis_lane_label(analysis, &analysis->trace->lanes.items[lane])));
    }
    return ok || fail_no_memory(error);
}

static const char *why_none(struct analysis *analysis)
{
    size_t lane_count;
    return analysis_busiest_lane(analysis, &lane_count) == SIZE_MAX
               ? "This profile has no timeline of GPU work, and so no critical path."
               : NULL;
}

const struct top_table path_table = {
    .title = "on the critical path",
    .one = "stretch",
    .many = "stretches",
    .suffix = " on the critical path of the steady time",
    .groupings = GROUPING_BIT(BY_CATEGORY),
    .shows_category = true,
    .shown = SHOW_MEAN,
    .find = find,
    .why_none = why_none,
};
