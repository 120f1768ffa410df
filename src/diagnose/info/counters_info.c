#include "diagnose/info/counters_info.h"
#include "diagnose/kernel/amd_words.h"

static void add_facts(const struct review *review, struct table *facts)
{
    int64_t metrics = 0;
    for (size_t index = 0; index < review->launch_count; index++) {
        metrics = max_i64(metrics, (int64_t)review->diagnoses[index].launch->source_metrics);
    }
    // The fields that only a timeline can fill are null, as in any profile that lacks them.
    const struct {
        struct column column;
        union cell cell;
    } rows[] = {
        {{"format", "format", CELL_TEXT, 0}, {.text = review->counters->format}},
        {{"rank", NULL, CELL_ID, 0}, {.integer = UNKNOWN}},
        {{"kernels", "launches", CELL_COUNT, 0}, {.integer = (int64_t)review->launch_count}},
        {{"distinct_kernels", "kernels", CELL_COUNT, 0},
         {.integer = (int64_t)review->kernel_count}},
        {{"kernel_total_ns", "time in kernels", CELL_NS, 0}, {.integer = review->total_ns}},
        {{"metrics", "metrics of a launch", CELL_COUNT, 0}, {.integer = metrics}},
        {{"graph_node_intervals", NULL, CELL_COUNT, 0}, {.integer = UNKNOWN}},
        {{"graph_launches", NULL, CELL_COUNT, 0}, {.integer = UNKNOWN}},
        {{"copies", NULL, CELL_COUNT, 0}, {.integer = UNKNOWN}},
        {{"api_calls", NULL, CELL_COUNT, 0}, {.integer = UNKNOWN}},
        {{"ranges", NULL, CELL_COUNT, 0}, {.integer = UNKNOWN}},
    };
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        table_add_fact(facts, rows[index].column, rows[index].cell);
    }
}

// A row for each kind of GPU.
static void add_devices(const struct review *review, struct table *table)
{
    static const struct column columns[] = {
        {"id", NULL, CELL_ID, 0},
        {"name", "GPU", CELL_NAME, 0},
        {"busy_ns", NULL, CELL_NS, 0},
        {"architecture", "architecture", CELL_TEXT, 0},
        {"compute_capability", "compute capability", CELL_TEXT, 0},
        {"sm_count", "SMs", CELL_COUNT, 1},
    };
    struct intern_table seen = {0};
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t index = 0; index < review->launch_count; index++) {
        const struct launch *launch = review->diagnoses[index].launch;
        const char *words = launch_device_words(launch, review->arena);
        uint32_t id = words ? intern_add(&seen, words, strlen(words)) : 0;
        table->failed |= id == NO_ID;
        if (!words || id != table->row_count) {
            continue;
        }
        int capability = launch_capability(launch);
        union cell cells[COUNT_OF(columns)] = {
            {.integer = UNKNOWN},
            {.text = launch->device},
            {.integer = UNKNOWN},
            {.text = architecture_of(launch).name},
            {.text = capability
                         ? arena_format(review->arena, "%d.%d", capability / 10, capability % 10)
                         : NULL},
            {.integer = launch_integer(launch, METRIC_SM_COUNT)},
        };
        table_add_row(table, cells);
    }
    intern_free(&seen);
}

bool counters_info_compute(const struct review *review, struct info *info, struct error *error)
{
    struct arena *arena = review->arena;
    *info = (struct info){0};
    add_facts(review, &info->facts);
    add_devices(review, &info->devices);
    const char *rules = unchecked_words(review_unchecked(review), arena);
    bool ok =
        ARRAY_PUSH(&info->missing,
                   arena_format(arena,
                                "A timeline, for each kernel's share of the real run: profile with "
                                "%s or the PyTorch profiler.",
                                review->diagnoses[0].launch->is_of_amd ? "rocprofv3" : "nsys"));
    if (ok && rules) {
        const char *line = arena_format(
            arena, "For some launches, the counters for %s: %s.", rules,
            collect_words(review->diagnoses[0].launch, review_unchecked(review), arena));
        ok = ARRAY_PUSH(&info->missing, line);
    }
    return (ok && !info->facts.failed && !info->devices.failed && !arena->failed) ||
           fail_no_memory(error);
}
