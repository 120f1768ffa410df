#include "render/export/sqlite/events.h"

#include <stdlib.h>

#include "index/call_tree.h"
#include "model/trace_records.h"

const char *const event_field_names[COLUMN_EVENT_FIELD_COUNT] = {
    "id",         "profile",  "rank",        "process",   "thread",      "device",
    "stream",     "step",     "start_ns",    "end_ns",    "duration_ns", "correlation",
    "call_id",    "range_id", "operator_id", "bytes",     "is_pageable", "grid_x",
    "grid_y",     "grid_z",   "block_x",     "block_y",   "block_z",     "name",
    "short_name", "category", "kind",        "direction", "range",       "operator",
};

#define WHOSE COLUMN_EVENT_ID, COLUMN_EVENT_PROFILE, COLUMN_EVENT_RANK, COLUMN_EVENT_PROCESS
#define WHEN COLUMN_EVENT_START, COLUMN_EVENT_END, COLUMN_EVENT_DURATION
#define ANY_GPU_EVENT \
    WHOSE, COLUMN_EVENT_DEVICE, COLUMN_EVENT_STREAM, COLUMN_EVENT_STEP, WHEN, COLUMN_EVENT_NAME
#define LAUNCHED                                                                                \
    COLUMN_EVENT_RANGE, COLUMN_EVENT_OPERATOR, COLUMN_EVENT_RANGE_ID, COLUMN_EVENT_OPERATOR_ID, \
        COLUMN_EVENT_CALL_ID, COLUMN_EVENT_CORRELATION

static const enum event_field kernel_fields[] = {ANY_GPU_EVENT,         COLUMN_EVENT_SHORT_NAME,
                                                 COLUMN_EVENT_CATEGORY, COLUMN_EVENT_GRID_X,
                                                 COLUMN_EVENT_GRID_Y,   COLUMN_EVENT_GRID_Z,
                                                 COLUMN_EVENT_BLOCK_X,  COLUMN_EVENT_BLOCK_Y,
                                                 COLUMN_EVENT_BLOCK_Z,  LAUNCHED};
static const enum event_field graph_fields[] = {ANY_GPU_EVENT, LAUNCHED};
static const enum event_field copy_fields[] = {
    ANY_GPU_EVENT,      COLUMN_EVENT_KIND,        COLUMN_EVENT_DIRECTION,
    COLUMN_EVENT_BYTES, COLUMN_EVENT_IS_PAGEABLE, LAUNCHED};
static const enum event_field call_fields[] = {WHOSE, COLUMN_EVENT_THREAD, WHEN, COLUMN_EVENT_NAME,
                                               COLUMN_EVENT_CORRELATION};
static const enum event_field range_fields[] = {WHOSE, COLUMN_EVENT_THREAD, WHEN, COLUMN_EVENT_NAME,
                                                COLUMN_EVENT_KIND};

const struct event_layout event_layouts[EVENT_TABLE_COUNT] = {
    {"kernels", kernel_fields, COUNT_OF(kernel_fields)},
    {"graphs", graph_fields, COUNT_OF(graph_fields)},
    {"copies", copy_fields, COUNT_OF(copy_fields)},
    {"api_calls", call_fields, COUNT_OF(call_fields)},
    {"ranges", range_fields, COUNT_OF(range_fields)},
};

static union cell integer(int64_t value)
{
    return (union cell){.integer = value};
}

static union cell words(const char *text)
{
    return (union cell){.text = text};
}

size_t events_count(struct events *events, enum event_table table)
{
    const struct trace *trace = events->profile->analysis->trace;
    if (table >= TABLE_API_CALLS) {
        return table == TABLE_API_CALLS ? trace->calls.count : trace->ranges.count;
    }
    for (uint32_t i = 0; !events->has_gpu_events && !events->failed && i < trace->gpu_events.count;
         i++) {
        size_t own = min_size(event_work(trace, &trace->gpu_events.items[i])->kind, TABLE_COPIES);
        events->failed = !ARRAY_PUSH(&events->gpu_events[own], i);
    }
    events->has_gpu_events = true;
    return events->gpu_events[table].count;
}

static const char *short_name_of(struct events *events, uint32_t name)
{
    struct analysis *analysis = events->profile->analysis;
    if (!events->short_names && !events->failed) {
        size_t count = intern_count(&analysis->trace->event_names);
        events->short_names = arena_alloc(&analysis->arena, count, sizeof *events->short_names);
        events->failed = !events->short_names;
    }
    if (events->short_names && !events->short_names[name]) {
        events->short_names[name] =
            kernel_short_name(&analysis->arena, analysis->meanings[name].name);
    }
    return events->short_names ? events->short_names[name] : NULL;
}

// A node of a graph has its operator by name only, as that may lie in another trace.
static const struct graph_origin *origin_of(struct events *events, const struct gpu_event *event)
{
    struct analysis *analysis = events->profile->analysis;
    if (!events->has_graphs) {
        events->has_graphs = true;
        events->failed = !graph_join_find(&events->graphs, analysis);
    }
    return events->failed ? NULL
                          : graph_origin_of(&events->graphs,
                                            (size_t)(event - analysis->trace->gpu_events.items));
}

static union cell launcher_cell(struct events *events, const struct gpu_event *event,
                                enum event_field field)
{
    struct call_tree *tree = events->failed ? NULL : analysis_call_tree(events->profile->analysis);
    uint32_t node = NO_ID;
    events->failed = !tree;
    if (tree && (field == COLUMN_EVENT_OPERATOR || field == COLUMN_EVENT_OPERATOR_ID)) {
        node = call_tree_operator(tree, event_launch(tree->trace, event));
        const struct graph_origin *origin =
            field == COLUMN_EVENT_OPERATOR ? origin_of(events, event) : NULL;
        uint32_t captured = origin ? call_tree_operator(origin->tree, origin->launch) : NO_ID;
        if (captured != NO_ID) {
            return words(call_tree_name(origin->tree, captured));
        }
    } else if (tree) {
        node = call_tree_range(tree, event_launch(tree->trace, event));
    }
    if (!event_field_is_text(field)) {
        return integer(node == NO_ID ? UNKNOWN : events->bases.range + node + 1);
    }
    return words(node == NO_ID ? NULL : call_tree_name(tree, node));
}

static int64_t step_of(struct events *events, const struct gpu_event *event)
{
    struct analysis *analysis = events->profile->analysis;
    size_t lane = (size_t)trace_stream(analysis->trace, event->stream)->lane;
    // Rows mostly come in the order of time.
    if (events->step && events->step_lane == lane &&
        events->step->time.start <= event->time.start &&
        event->time.start < events->step->time.end) {
        return events->step->number;
    }
    struct steps steps = {0};
    if (!events->failed && !analysis->trace->is_serialized &&
        analysis_includes(analysis, &analysis->trace->lanes.items[lane])) {
        events->failed = !steps_of_lane(analysis, lane, &steps);
    }
    events->step = step_holding(&steps, event->time.start);
    events->step_lane = lane;
    return events->step ? events->step->number : UNKNOWN;
}

// The fields that every event has.
static union cell common_cell(const struct events *events, uint32_t process, struct interval time,
                              enum event_field field)
{
    switch (field) {
    case COLUMN_EVENT_PROFILE:
        return integer((int64_t)events->profile->number + 1);
    case COLUMN_EVENT_RANK:
        return integer(profile_rank(events->profile, process));
    case COLUMN_EVENT_PROCESS:
        return integer(events->bases.process + process + 1);
    case COLUMN_EVENT_START:
        return integer(profile_time(events->profile, process, time.start));
    case COLUMN_EVENT_END:
        return integer(profile_time(events->profile, process, time.end));
    default:
        return integer(interval_length(time));
    }
}

static union cell work_cell(struct events *events, const struct work *work, enum event_field field)
{
    const struct analysis *analysis = events->profile->analysis;
    switch (field) {
    case COLUMN_EVENT_NAME:
        return words(analysis->meanings[work->name].name);
    case COLUMN_EVENT_SHORT_NAME:
        return words(short_name_of(events, work->name));
    case COLUMN_EVENT_CATEGORY:
        return words(kernel_category_name(analysis->meanings[work->name].category));
    case COLUMN_EVENT_KIND:
        return words(work->kind == GPU_COPY ? "copy" : "memset");
    case COLUMN_EVENT_DIRECTION:
        return words(work->direction ? direction_names[work->direction] : NULL);
    case COLUMN_EVENT_BYTES:
        return integer(work->bytes);
    case COLUMN_EVENT_IS_PAGEABLE:
        return integer(work->flags & WORK_PAGEABLE ? 1 : UNKNOWN);
    default: {
        uint32_t side = field >= COLUMN_EVENT_BLOCK_X ? work->block[field - COLUMN_EVENT_BLOCK_X]
                                                      : work->grid[field - COLUMN_EVENT_GRID_X];
        return integer(side && !analysis->trace->has_doubtful_shapes ? side : UNKNOWN);
    }
    }
}

static union cell gpu_event_cell(struct events *events, uint32_t index, enum event_field field)
{
    const struct trace *trace = events->profile->analysis->trace;
    const struct gpu_event *event = &trace->gpu_events.items[index];
    switch (field) {
    case COLUMN_EVENT_ID:
        return integer(events->bases.event + index + 1);
    case COLUMN_EVENT_DURATION:
        return integer(interval_length(event->time));
    case COLUMN_EVENT_DEVICE:
        return integer(trace->devices.items[event_lane(trace, event)->device].id);
    case COLUMN_EVENT_STREAM:
        return integer(trace_stream(trace, event->stream)->id);
    case COLUMN_EVENT_STEP:
        return integer(step_of(events, event));
    case COLUMN_EVENT_CORRELATION:
        return integer(event->correlation ? event->correlation : UNKNOWN);
    case COLUMN_EVENT_CALL_ID:
        return integer(event->call != NO_ID ? events->bases.call + event->call + 1 : UNKNOWN);
    case COLUMN_EVENT_RANGE:
    case COLUMN_EVENT_OPERATOR:
    case COLUMN_EVENT_RANGE_ID:
    case COLUMN_EVENT_OPERATOR_ID:
        return launcher_cell(events, event, field);
    default:
        return field >= COLUMN_EVENT_BYTES
                   ? work_cell(events, event_work(trace, event), field)
                   : common_cell(events, event_lane(trace, event)->process, event->time, field);
    }
}

static union cell host_cell(const struct events *events, uint32_t thread, struct interval time,
                            enum event_field field)
{
    const struct trace *trace = events->profile->analysis->trace;
    int64_t id = trace_thread(trace, thread)->id;
    return field == COLUMN_EVENT_THREAD
               ? integer(id == NO_THREAD ? UNKNOWN : id)
               : common_cell(events, thread_process(trace, thread), time, field);
}

union cell events_cell(struct events *events, enum event_table table, size_t row,
                       enum event_field field)
{
    static const char *const kinds[] = {"range",   "operator", "python", "profiler",
                                        "loading", "step",     "sample", "library sample"};
    const struct trace *trace = events->profile->analysis->trace;
    if (table < TABLE_API_CALLS) {
        return gpu_event_cell(events, events->gpu_events[table].items[row], field);
    }
    if (field == COLUMN_EVENT_ID) {
        return integer((table == TABLE_RANGES ? events->bases.range : events->bases.call) +
                       (int64_t)row + 1);
    }
    if (table == TABLE_RANGES) {
        const struct range *range = &trace->ranges.items[row];
        if (event_field_is_text(field)) {
            return words(field == COLUMN_EVENT_KIND ? kinds[range->kind]
                                                    : intern_key(&trace->range_names, range->name));
        }
        return host_cell(events, range->thread, range->time, field);
    }
    const struct call *call = &trace->calls.items[row];
    if (field == COLUMN_EVENT_CORRELATION) {
        return integer(call->correlation ? call->correlation : UNKNOWN);
    }
    return field == COLUMN_EVENT_NAME ? words(intern_key(&trace->functions, call->function))
                                      : host_cell(events, call->thread, call->time, field);
}

ALWAYS_INLINE void fill_column(struct events *events, enum event_table table,
                               enum event_field field, size_t first, size_t count,
                               union cell *restrict cells)
{
    for (size_t i = 0; i < count; i++) {
        cells[i] = events_cell(events, table, first + i, field);
    }
}

static uint32_t event_key(const struct gpu_event *event, bool is_of_work)
{
    return is_of_work ? event->work : event->stream;
}

// For a field that follows from a row's work, stream or thread alone.
static void fill_repeating_column(struct events *events, enum event_table table,
                                  enum event_field field, size_t first, size_t count,
                                  union cell *restrict cells)
{
    const struct trace *trace = events->profile->analysis->trace;
    uint32_t keys[256];
    union cell known[COUNT_OF(keys)];
    memset(keys, 0xff, sizeof keys);
    for (size_t i = 0, row = first; i < count; i++, row++) {
        uint32_t key =
            table == TABLE_API_CALLS ? trace->calls.items[row].thread
            : table == TABLE_RANGES
                ? trace->ranges.items[row].thread
                : event_key(&trace->gpu_events.items[events->gpu_events[table].items[row]],
                            field >= COLUMN_EVENT_BYTES);
        size_t place = key % COUNT_OF(keys);
        if (keys[place] != key) {
            keys[place] = key;
            known[place] = events_cell(events, table, row, field);
        }
        cells[i] = known[place];
    }
}

// Flattened, so that each of the busiest fields gets a loop of its own.
__attribute__((flatten)) void events_column(struct events *events, enum event_table table,
                                            enum event_field field, size_t first, size_t count,
                                            union cell *restrict cells)
{
    bool is_of_work =
        table < TABLE_API_CALLS && field >= COLUMN_EVENT_BYTES && field < COLUMN_EVENT_RANGE;
    if (is_of_work || (field >= COLUMN_EVENT_PROFILE && field <= COLUMN_EVENT_STREAM)) {
        fill_repeating_column(events, table, field, first, count, cells);
    } else if (field == COLUMN_EVENT_ID) {
        fill_column(events, table, COLUMN_EVENT_ID, first, count, cells);
    } else if (field == COLUMN_EVENT_START) {
        fill_column(events, table, COLUMN_EVENT_START, first, count, cells);
    } else if (field == COLUMN_EVENT_DURATION) {
        fill_column(events, table, COLUMN_EVENT_DURATION, first, count, cells);
    } else {
        fill_column(events, table, field, first, count, cells);
    }
}

void events_free(struct events *events)
{
    graph_join_free(&events->graphs);
    for (size_t i = 0; i < COUNT_OF(events->gpu_events); i++) {
        free(events->gpu_events[i].items);
    }
}
