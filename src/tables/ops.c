// Groups GPU time by the operator that launched it: by name, shape, module and so on.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "index/operators/utilisation.h"
#include "index/user_stack.h"
#include "tables/definition.h"
#include "tables/filter.h"

enum {
    MAX_PATH_DEPTH = 32
};

struct operator_grouper {
    struct analysis *analysis;
    const struct top_request *request;
    struct groups *groups;
    struct operator_calls calls;
    int64_t *selected_ns; // by call; UNKNOWN if none of its GPU events is selected
    struct text key;
};

// "bf16[32,128] bf16[128] [4 tensors]". Numbers, flags and tensors of no sides are left out.
static void add_shapes(struct text *text, struct argument_list signature)
{
    const char *space = "";
    for (size_t i = 0; i < signature.count; i++) {
        const struct argument *argument = &signature.arguments[i];
        if (argument->kind == ARGUMENT_TENSORS && argument->sides[0] > 0) {
            text_add_format(text, "%s[list of %" PRId64 "]", space, argument->sides[0]);
            space = " ";
        }
        if (argument->kind != ARGUMENT_TENSOR || (argument->rank == 0 && !argument->is_irregular)) {
            continue;
        }
        const char *type = element_name(argument->type);
        text_add_format(text, "%s%s[", space, type ? type : "");
        for (size_t axis = 0; axis < argument->rank; axis++) {
            text_add_format(text, "%s%" PRId64, axis ? "," : "", argument->sides[axis]);
        }
        text_add(text, argument->is_irregular && argument->rank % MAX_DIMS == 0 ? "...]" : "]");
        space = " ";
    }
}

// The innermost `depth` frames, outermost first: "Sequential_1/Linear_3", or "Sequential/Linear".
static void add_module_path(struct text *text, const struct call_tree *tree, uint32_t module,
                            size_t depth, bool has_numbers)
{
    const char *names[MAX_PATH_DEPTH];
    size_t count = 0;
    while (module != NO_ID && count < depth) {
        names[count++] = call_tree_frame(tree, module)->source.function;
        uint32_t caller = tree->nodes[module].parent;
        module = caller == NO_ID ? NO_ID : tree->nodes[caller].module;
    }
    while (count-- > 0) {
        const char *number = has_numbers ? NULL : strrchr(names[count], '_');
        text_add_bytes(text, names[count],
                       number ? (size_t)(number - names[count]) : strlen(names[count]));
        text_add(text, count > 0 ? "/" : "");
    }
}

static bool is_by_module(const struct top_request *request)
{
    return request->grouping == BY_MODULE || request->grouping == BY_CLASS;
}

// A group's name; by shape, its shapes follow after a NUL.
static void make_key(struct operator_grouper *grouper, const struct operator_call *call)
{
    struct analysis *analysis = grouper->analysis;
    enum grouping grouping = grouper->request->grouping;
    struct text *key = &grouper->key;
    // Without its launch, work may be of any module, and keeps its own name.
    bool is_placed = is_by_module(grouper->request) && call->longest->call != NO_ID;
    text_cut(key, 0);
    if (grouping == BY_CATEGORY) {
        text_add(key, call_category_name(call));
    } else if (grouping == BY_DEVICE) {
        text_add_format(key, "%td",
                        event_lane(analysis->trace, call->longest) - analysis->trace->lanes.items);
    } else if (grouping == BY_LINE) {
        struct call_tree *tree = grouper->calls.tree;
        struct user_stack stack = call_tree_user_stack(
            tree, call_tree_launch_frame(tree, event_launch(analysis->trace, call->longest)));
        user_stack_name_line(&stack, key);
    } else if (is_placed && call->module == NO_ID) {
        text_add(key, call->is_backward ? "(backward, no module)" : "(no module)");
    } else if (is_placed) {
        // An instance's number names it, wherever it is called from.
        add_module_path(key, call->tree, call->module, grouping == BY_CLASS ? 2 : 1,
                        grouping == BY_MODULE);
    } else {
        text_add(key, call->name);
    }
    if (grouping == BY_SHAPE) {
        text_add_char(key, '\0');
        add_shapes(key, call_arguments(call));
    }
}

static void name_group(struct operator_grouper *grouper, const struct operator_call *call,
                       struct group *group)
{
    struct analysis *analysis = grouper->analysis;
    enum grouping grouping = grouper->request->grouping;
    const char *key = arena_copy(&analysis->arena, text_string(&grouper->key), grouper->key.length);
    group->name = key;
    if (grouping == BY_DEVICE) {
        group->name = analysis_lane_label(analysis, event_lane(analysis->trace, call->longest));
    } else if (grouping == BY_SHAPE && !analysis->arena.failed && key[strlen(key) + 1]) {
        group->detail = key + strlen(key) + 1;
    } else if (grouping == BY_MODULE && call->module != NO_ID) {
        struct text path = {0};
        add_module_path(&path, call->tree, call->module, MAX_PATH_DEPTH, true);
        group->name = analysis_keep(analysis, &path);
    }
}

static bool select_gpu_events(struct operator_grouper *grouper, struct error *error)
{
    const struct trace *trace = grouper->analysis->trace;
    struct event_filter filter;
    bool ok = filter_init(&filter, grouper->analysis, grouper->request, error);
    for (size_t i = 0; i < grouper->calls.list.count; i++) {
        grouper->selected_ns[i] = UNKNOWN;
    }
    for (size_t i = 0; ok && i < trace->gpu_events.count; i++) {
        if (filter_passes_gpu_event(&filter, &trace->gpu_events.items[i])) {
            int64_t length = interval_length(trace->gpu_events.items[i].time);
            int64_t *selected = &grouper->selected_ns[grouper->calls.by_gpu_event[i]];
            *selected = max_i64(*selected, 0) + length;
            grouper->groups->whole_ns += length;
        }
    }
    filter_finish(&filter, grouper->analysis, grouper->groups);
    return ok;
}

static bool is_wanted(struct operator_grouper *grouper, const struct operator_call *call)
{
    if (name_is_wanted(grouper->analysis, grouper->request, call->name)) {
        return true;
    }
    if (!is_by_module(grouper->request)) {
        return false;
    }
    text_cut(&grouper->key, 0);
    add_module_path(&grouper->key, call->tree, call->module, MAX_PATH_DEPTH, true);
    return name_is_wanted(grouper->analysis, grouper->request, text_string(&grouper->key));
}

static bool file_calls(struct operator_grouper *grouper)
{
    struct groups *groups = grouper->groups;
    for (size_t i = 0; i < grouper->calls.list.count; i++) {
        const struct operator_call *call = &grouper->calls.list.items[i];
        if (grouper->selected_ns[i] == UNKNOWN || !is_wanted(grouper, call)) {
            continue;
        }
        make_key(grouper, call);
        struct group *group =
            groups_file(groups, &grouper->key, call_category_name(call), grouper->selected_ns[i]);
        if (!group) {
            return false;
        }
        if (!group->name) {
            name_group(grouper, call, group);
        }
        effort_add(&group->effort, call, grouper->selected_ns[i]);
    }
    return true;
}

static bool check_trace(const struct operator_grouper *grouper, struct error *error)
{
    if (is_by_module(grouper->request) && !grouper->calls.has_modules) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "this trace names no modules. Profile with torch.profiler and "
                       "with_stack=True.");
    }
    return grouper->request->grouping != BY_SHAPE || grouper->calls.has_shapes ||
           FAIL_AS(error, ERROR_NO_DATA,
                   "this trace has no shapes. Profile with torch.profiler and "
                   "record_shapes=True.");
}

static bool add_remarks(struct operator_grouper *grouper, struct top *top)
{
    bool has_compiled = false;
    bool has_graphs = false;
    bool has_experts = false;
    bool beats_memory = false;
    bool beats_arithmetic = false;
    for (size_t i = 0; i < grouper->groups->list.count; i++) {
        const struct group *group = &grouper->groups->list.items[i];
        if (group->effort.total_ns < grouper->groups->whole_ns / 100) {
            continue; // not worth a remark
        }
        has_compiled |= starts_with(group->name, "triton_") && group->effort.byte_ns > 0;
        has_graphs |= strcmp(group->name, "(graph launch)") == 0;
        has_experts |= strstr(group->name, " (gate and up)") && group->effort.byte_ns > 0;
        beats_memory |= effort_byte_share(&group->effort) > 1;
        beats_arithmetic |= effort_flop_share(&group->effort) > 1;
    }
    const char *remarks[] = {
        !grouper->calls.has_shapes
            ? "FLOP/s, GB/s and MFU are unknown without shapes. Profile with torch.profiler and "
              "record_shapes=True."
            : NULL,
        has_graphs ? "To see the operators inside graphs, name a trace of their capture too."
                   : NULL,
        has_experts ? "An expert layer's GB/s assumes even routing; it is less if tokens crowd "
                      "on few experts."
                    : NULL,
        has_compiled ? "A compiled kernel's GB/s may be low: a buffer that it updates in place "
                       "counts once."
                     : NULL,
        beats_memory ? "A GB/s above the peak has no share: the data came from a cache, or an "
                       "input was broadcast."
                     : NULL,
        beats_arithmetic ? "A TFLOP/s above the peak has no share: it comes of a boost clock, or "
                           "of a Winograd or FFT convolution, which is counted as a direct one."
                         : NULL,
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(remarks); i++) {
        ok = !remarks[i] || ARRAY_PUSH(&top->remarks, remarks[i]);
    }
    return ok;
}

static bool find(struct analysis *analysis, const struct top_request *request,
                 struct groups *groups, struct top *top, struct error *error)
{
    struct operator_grouper grouper = {.analysis = analysis, .request = request, .groups = groups};
    const struct call_tree *tree = analysis_call_nesting(analysis);
    bool ok = tree && (!may_have_operators(tree) || operator_calls_find(&grouper.calls, analysis));
    grouper.selected_ns = array_new(grouper.calls.list.count, sizeof *grouper.selected_ns);
    ok = (ok && grouper.selected_ns) || fail_no_memory(error);
    if (ok && !grouper.calls.has_operators) {
        groups->unavailable =
            "This profile holds no PyTorch operators. To record them, use "
            "torch.profiler with ProfilerActivity.CPU and CUDA, and record_shapes=True.";
    } else if (ok && analysis->trace->gpu_events.count > 0) {
        ok = check_trace(&grouper, error) && select_gpu_events(&grouper, error) &&
             ((file_calls(&grouper) &&
               tabulate_utilisation(analysis, &grouper.calls, &top->devices, &top->remarks) &&
               add_remarks(&grouper, top)) ||
              fail_no_memory(error));
    }
    operator_calls_free(&grouper.calls);
    free(grouper.selected_ns);
    text_free(&grouper.key);
    return ok && add_memory_peaks(analysis, top, error);
}

static double percent_of_peak(double share)
{
    return share <= 1 ? 100 * share : NAN;
}

static void put_columns(struct line *line, const struct top_row *row)
{
    const struct effort *effort = &row->group->effort;
    bool is_module = is_by_module(row->request);
    put_integer(line, (struct column){"backward_ns", title_if(is_module, "backward"), CELL_NS, 3},
                effort->backward_ns);
    put_real(line, (struct column){"flops", NULL, CELL_RATE, 0}, effort_flops(effort));
    put_real(line, (struct column){"tflop_per_s", "TFLOP/s", CELL_RATE, 0},
             effort_tflop_per_s(effort));
    put_real(line, (struct column){"flop_peak_percent", "of peak", CELL_PERCENT, 0},
             percent_of_peak(effort_flop_share(effort)));
    put_text(line, (struct column){"type", NULL, CELL_TEXT, 0}, effort_precision(effort));
    put_real(line, (struct column){"bytes", NULL, CELL_RATE, 0}, effort_bytes(effort));
    put_real(line, (struct column){"gb_per_s", "GB/s", CELL_RATE, 0}, effort_gb_per_s(effort));
    put_real(line, (struct column){"bandwidth_peak_percent", "of peak", CELL_PERCENT, 0},
             percent_of_peak(effort_byte_share(effort)));
}

// The end of a module's path: "Bottleneck_3/Conv2d_11".
static const char *module_with_parent(const char *path)
{
    const char *last = strrchr(path, '/');
    const char *before = last ? memrchr(path, '/', (size_t)(last - path)) : NULL;
    return before ? before + 1 : path;
}

// "mm bf16[8,4] [4,2]": a type is given only where it changes.
static const char *name_with_shapes(struct analysis *analysis, const struct group *group)
{
    struct text text = {0};
    text_add(&text, group->name + (starts_with(group->name, "aten::") ? strlen("aten::") : 0));
    struct slice before = {"", 0};
    for (const char *shape = group->detail; *shape; shape += *shape == ' ') {
        struct slice type = {shape, strcspn(shape, "[")};
        const char *end = strchr(shape, ']') + 1;
        bool repeats = type.length == before.length && !memcmp(shape, before.bytes, type.length);
        shape += repeats ? type.length : 0;
        text_add_format(&text, " %.*s", (int)(end - shape), shape);
        before = type;
        shape = end;
    }
    return analysis_keep(analysis, &text);
}

// A table has one column that is fitted to the terminal, so people get name and shapes in one.
static void put_name(struct line *line, const struct top_row *row, const char *title)
{
    const struct group *group = row->group;
    enum grouping grouping = row->request->grouping;
    const char *shown = grouping == BY_MODULE ? module_with_parent(group->name) : group->name;
    put_text(line, (struct column){"name", NULL, CELL_NAME, 0}, group->name);
    put_text(
        line,
        (struct column){NULL, grouping == BY_SHAPE ? "operator and shapes" : title, CELL_NAME, 0},
        group->detail ? name_with_shapes(row->analysis, group) : shown);
    put_text(line, (struct column){"shapes", NULL, CELL_TEXT, 0}, group->detail);
}

static const char *why_none(struct analysis *analysis)
{
    return arena_format(&analysis->arena, "This profile holds no kernels. To record them, %s.",
                        analysis->trace->hints->gpu_work);
}

const struct top_table ops_table = {
    .title = "operator",
    .one = "operator call",
    .many = "operator calls",
    .suffix = " on the GPU",
    .groupings = GROUPING_BIT(BY_CATEGORY) | GROUPING_BIT(BY_DEVICE) | GROUPING_BIT(BY_SHAPE) |
                 GROUPING_BIT(BY_MODULE) | GROUPING_BIT(BY_CLASS) | GROUPING_BIT(BY_LINE),
    .extras = EXTRA_OPERATORS | EXTRA_ALLOCATIONS,
    .takes_range = true,
    .shows_category = true,
    .shown = SHOW_MEAN,
    .find = find,
    .put_columns = put_columns,
    .put_name = put_name,
    .why_none = why_none,
};
