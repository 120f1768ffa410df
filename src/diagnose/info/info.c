#include "diagnose/info/info.h"

#include <inttypes.h>
#include <stdlib.h>

struct counts {
    struct stats by_subject[SUBJECT_COUNT]; // only count and total
    int64_t graph_nodes;
    int64_t graph_launches;
    int64_t graph_ns;
    int64_t copy_bytes;
    int64_t memsets;
    int64_t without_call;
    int64_t python_frames;
    int64_t step_markers;
};

static bool is_graph_node(const struct trace *trace, const struct gpu_event *event,
                          const bool *launches_graph)
{
    return (event_work(trace, event)->flags & WORK_GRAPH_NODE) ||
           (event->call != NO_ID && launches_graph[trace->calls.items[event->call].function]);
}

static void count_gpu_events(struct analysis *analysis, struct counts *counts)
{
    const struct trace *trace = analysis->trace;
    bool *launches_graph =
        arena_alloc(&analysis->arena, intern_count(&trace->functions), sizeof(bool));
    for (uint32_t id = 0; launches_graph && id < intern_count(&trace->functions); id++) {
        launches_graph[id] = strstr(intern_key(&trace->functions, id), "GraphLaunch");
    }
    for (size_t i = 0; launches_graph && i < trace->gpu_events.count; i++) {
        const struct gpu_event *event = &trace->gpu_events.items[i];
        const struct work *work = event_work(trace, event);
        counts->without_call += event->call == NO_ID && !(work->flags & WORK_MIGRATION);
        if (work->kind == GPU_KERNEL) {
            counts->by_subject[SUBJECT_KERNELS].count++;
            counts->by_subject[SUBJECT_KERNELS].total += interval_length(event->time);
            counts->graph_nodes += is_graph_node(trace, event, launches_graph);
        } else if (work->kind == GPU_GRAPH) {
            counts->graph_launches++;
            counts->graph_ns += interval_length(event->time);
        } else if (work->kind == GPU_COPY) {
            counts->by_subject[SUBJECT_COPIES].count++;
            counts->copy_bytes = sum_if_known(counts->copy_bytes, work->bytes);
        } else {
            counts->memsets++;
        }
    }
}

static struct counts count_all(struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    struct counts counts = {.by_subject[SUBJECT_CALLS].count = (int64_t)trace->calls.count};
    count_gpu_events(analysis, &counts);
    for (size_t i = 0; i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        counts.by_subject[SUBJECT_RANGES].count += range_is_named(range);
        counts.python_frames += range->kind == RANGE_PYTHON || range->kind == RANGE_SAMPLED ||
                                range->kind == RANGE_SAMPLED_LIBRARY;
        counts.step_markers += analysis->marks_step[range->name];
    }
    for (size_t i = 0; i < trace->summary.count; i++) {
        const struct summary_row *row = &trace->summary.items[i];
        if (trace->detail[row->subject] == DETAIL_SUMMARY) {
            stats_merge(&counts.by_subject[row->subject], &row->stats);
        }
    }
    return counts;
}

static int64_t if_held(const struct trace *trace, enum subject subject, enum detail least,
                       int64_t value)
{
    return trace->detail[subject] >= least ? value : UNKNOWN;
}

// A fact with `is_rare` is shown to people only if there is any.
static void add_number(struct info *info, const char *key, const char *title, enum cell_type type,
                       int64_t value, bool is_rare)
{
    bool is_shown = !is_rare || value > 0 || (type == CELL_ID && value == 0);
    table_add_fact(&info->facts, (struct column){key, is_shown ? title : NULL, type, 0},
                   (union cell){.integer = value});
}

static void add_facts(struct analysis *analysis, const struct counts *counts, struct info *info)
{
    const struct trace *trace = analysis->trace;
    const struct stats *all = counts->by_subject;
    bool has_events = trace->gpu_events.count + trace->calls.count + trace->ranges.count > 0;
    const struct {
        const char *key;
        const char *title;
        enum cell_type type;
        enum subject subject;
        enum detail needs;
        bool is_rare;
        int64_t value;
    } facts[] = {
        {"rank", "rank", CELL_ID, 0, DETAIL_NONE, true, trace->rank},
        {"world_size", "ranks in the job", CELL_COUNT, 0, DETAIL_NONE, true, trace->world_size},
        {"duration_ns", "duration", CELL_NS, 0, DETAIL_NONE, true,
         has_events ? interval_length(trace->extent) : UNKNOWN},
        {"kernels", "kernels", CELL_COUNT, SUBJECT_KERNELS, DETAIL_SUMMARY, false,
         all[SUBJECT_KERNELS].count},
        {"kernel_total_ns", "time in kernels", CELL_NS, SUBJECT_KERNELS, DETAIL_SUMMARY, true,
         all[SUBJECT_KERNELS].total},
        {"graph_node_intervals", "kernels run by graphs", CELL_COUNT, SUBJECT_KERNELS,
         DETAIL_EVENTS, true, counts->graph_nodes},
        {"graph_launches", "graphs recorded whole", CELL_COUNT, SUBJECT_KERNELS, DETAIL_EVENTS,
         true, counts->graph_launches},
        {"graph_total_ns", "time in those graphs", CELL_NS, SUBJECT_KERNELS, DETAIL_EVENTS, true,
         counts->graph_ns},
        {"copies", "copies", CELL_COUNT, SUBJECT_COPIES, DETAIL_SUMMARY, false,
         all[SUBJECT_COPIES].count},
        {"copy_bytes", "bytes copied", CELL_BYTES, SUBJECT_COPIES, DETAIL_EVENTS, true,
         counts->copy_bytes},
        {"memsets", "memsets", CELL_COUNT, SUBJECT_COPIES, DETAIL_EVENTS, true, counts->memsets},
        {"api_calls", "API calls", CELL_COUNT, SUBJECT_CALLS, DETAIL_SUMMARY, false,
         all[SUBJECT_CALLS].count},
        {"without_launch", "GPU work without a call", CELL_COUNT, SUBJECT_CALLS, DETAIL_EVENTS,
         true, counts->without_call},
        {"ranges", "ranges", CELL_COUNT, SUBJECT_RANGES, DETAIL_SUMMARY, false,
         all[SUBJECT_RANGES].count},
        {"steps", "step markers", CELL_COUNT, SUBJECT_RANGES, DETAIL_EVENTS, true,
         counts->step_markers},
        {"python_frames", "Python frames", CELL_COUNT, SUBJECT_RANGES, DETAIL_EVENTS, true,
         counts->python_frames},
    };
    table_add_fact(&info->facts, (struct column){"format", "format", CELL_TEXT, 0},
                   (union cell){.text = trace->format});
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        add_number(info, facts[i].key, facts[i].title, facts[i].type,
                   if_held(trace, facts[i].subject, facts[i].needs, facts[i].value),
                   facts[i].is_rare);
    }
    // As text: Unix time in nanoseconds is past what many JSON readers hold exactly.
    int64_t start;
    bool is_dated = trace->epoch_ns != UNKNOWN &&
                    !__builtin_add_overflow(trace->epoch_ns, trace->origin, &start);
    table_add_fact(
        &info->facts, (struct column){"utc_epoch_ns", NULL, CELL_TEXT, 0},
        (union cell){.text = is_dated ? arena_format(&analysis->arena, "%" PRId64, start) : NULL});
}

static void add_recorded_counts(const struct recorded *recorded, struct info *info)
{
    add_number(info, "processes", "processes", CELL_COUNT, (int64_t)recorded->processes.count,
               false);
    add_number(info, "timed_steps", "timed steps", CELL_COUNT, (int64_t)recorded->steps.count,
               true);
    add_number(info, "phases", "phases", CELL_COUNT, (int64_t)recorded->phases.count, true);
    add_number(info, "collectives", "collectives", CELL_COUNT, (int64_t)recorded->collectives.count,
               true);
    add_number(info, "untraced_ns", "not traced", CELL_NS, recorded->untraced_ns, true);
    add_number(info, "unfinished", "unfinished operations", CELL_COUNT,
               recorded->unfinished_gpu_events, true);
    add_number(info, "lost_records", "lost records", CELL_COUNT,
               recorded->has_uncounted_loss ? UNKNOWN : recorded->lost_records, false);
}

// Processes may share a device, so its lanes' GPU events are joined.
static bool measure_device(const struct trace *trace, size_t device, int64_t *busy_ns,
                           int64_t *span_ns)
{
    ARRAY(struct interval) times = {0};
    struct interval span = NO_TIME;
    bool ok = true;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        for (size_t at = 0; ok && lane->device == device && at < lane->event_count; at++) {
            struct interval time = trace->gpu_events.items[lane->first_event + at].time;
            span = interval_hull(span, time);
            ok = ARRAY_PUSH(&times, time);
        }
    }
    ok = ok && intervals_sort(times.items, times.count, sizeof *times.items);
    *busy_ns = intervals_union_length(times.items, times.count, sizeof *times.items);
    *span_ns = times.count > 0 ? interval_length(span) : UNKNOWN;
    free(times.items);
    return ok;
}

static bool add_devices(const struct trace *trace, struct table *table)
{
    static const struct column columns[] = {
        {"id", "device", CELL_ID, 0},       {"name", "name", CELL_NAME, 0},
        {"busy_ns", "busy", CELL_NS, 0},    {"span_ns", "first to last event", CELL_NS, 1},
        {"sm_count", "SMs", CELL_COUNT, 2},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t i = 0; i < trace->devices.count; i++) {
        const struct device *device = &trace->devices.items[i];
        union cell cells[COUNT_OF(columns)] = {{.integer = device->id}, {.text = device->name}};
        cells[4].integer = device->sm_count ? device->sm_count : UNKNOWN;
        if (!measure_device(trace, i, &cells[2].integer, &cells[3].integer)) {
            return false;
        }
        if (cells[3].integer != UNKNOWN) {
            table_add_row(table, cells);
        }
    }
    table_sort(table, 0);
    return !table->failed;
}

static void add_missing(struct analysis *analysis, struct info *info, const char *what,
                        const char *how)
{
    const char *line = arena_format(&analysis->arena, "%s: %s.", what, how);
    analysis->arena.failed |= !ARRAY_PUSH(&info->missing, line);
}

static void list_missing(struct analysis *analysis, const struct counts *counts, struct info *info)
{
    const struct trace *trace = analysis->trace;
    if (trace->is_serialized || trace->detail[SUBJECT_KERNELS] == DETAIL_SUMMARY) {
        add_missing(analysis, info, "A timeline, for idle time and overlap",
                    trace->hints->gpu_work);
    } else if (counts->by_subject[SUBJECT_KERNELS].count + counts->graph_launches == 0) {
        add_missing(analysis, info, trace->gpu_events.count ? "Kernels" : "GPU work",
                    trace->hints->gpu_work);
    }
    if (counts->graph_launches > 0) {
        add_missing(analysis, info, "The kernels inside graphs",
                    "profile with --cuda-graph-trace=node");
    }
    if (trace->calls.count == 0) {
        add_missing(analysis, info, "The time of each API call, for why the GPU idles",
                    trace->hints->api_calls);
    }
    if (counts->by_subject[SUBJECT_RANGES].count == 0) {
        add_missing(analysis, info, "Ranges, for where in the code", trace->hints->ranges);
    }
    if (counts->step_markers == 0 && trace->gpu_events.count > 0 && !trace->is_serialized) {
        add_missing(analysis, info, "Step markers",
                    "name the range that marks a step with --step-range");
    }
}

bool info_compute(struct analysis *analysis, struct info *info, struct error *error)
{
    *info = (struct info){0};
    struct counts counts = count_all(analysis);
    add_facts(analysis, &counts, info);
    if (analysis->trace->recorded.is_recording) {
        add_recorded_counts(&analysis->trace->recorded, info);
    }
    list_missing(analysis, &counts, info);
    bool ok = add_devices(analysis->trace, &info->devices);
    return (ok && !info->facts.failed && !analysis->arena.failed) || fail_no_memory(error);
}

void info_free(struct info *info)
{
    table_free(&info->facts);
    table_free(&info->devices);
    free(info->missing.items);
}
