#include "model/trace.h"

#include <stdlib.h>

const struct call *event_launch_range(const struct trace *trace, const struct gpu_event *event)
{
    const struct call *ranges = trace->launch_ranges.items;
    size_t count = event->correlation ? trace->launch_ranges.count : 0;
    size_t low = ARRAY_LOWER_BOUND(&trace->launch_ranges, correlation, event->correlation);
    for (; low < count && ranges[low].correlation == event->correlation; low++) {
        if (thread_process(trace, ranges[low].thread) == event_lane(trace, event)->process) {
            return &ranges[low];
        }
    }
    return NULL;
}

bool trace_calls(const struct trace *trace, const char *part)
{
    for (uint32_t id = 0; id < intern_count(&trace->functions); id++) {
        if (strstr(intern_key(&trace->functions, id), part)) {
            return true;
        }
    }
    return false;
}

double work_blocks(const struct work *work)
{
    return (double)work->grid[0] * (double)work->grid[1] * (double)work->grid[2];
}

static void free_records(struct trace *trace)
{
    void *arrays[] = {
        trace->gpu_events.items,      trace->calls.items,         trace->ranges.items,
        trace->launch_ranges.items,   trace->summary.items,       trace->devices.items,
        trace->lanes.items,           trace->warnings.items,      trace->diagnostics.items,
        trace->transfers.items,       trace->process_ranks.items, trace->syncs.items,
        trace->default_streams.items, trace->host_states.items,
    };
    struct intern_table *intern_tables[] = {
        &trace->event_names, &trace->functions,        &trace->range_names, &trace->works,
        &trace->threads,     &trace->streams,          &trace->processes,   &trace->device_keys,
        &trace->lane_keys,   &trace->host_state_names,
    };
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        free(arrays[i]);
    }
    for (size_t i = 0; i < COUNT_OF(intern_tables); i++) {
        intern_free(intern_tables[i]);
    }
    extras_free(&trace->extras);
    recorded_free(&trace->recorded);
    arena_free(&trace->strings);
}

void trace_free(struct trace *trace)
{
    for (size_t i = 0; i < trace->graph_capture_count; i++) {
        free_records(&trace->graph_captures[i]);
    }
    free(trace->graph_captures);
    free_records(trace);
    *trace = (struct trace){0};
}
