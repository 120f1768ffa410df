// Turns events in file order into a trace that keeps the promises of trace.h.
#include <stdlib.h>

#include "base/pipeline.h"
#include "model/call_link.h"
#include "model/device_name.h"
#include "model/trace_build.h"
#include "model/trace_check.h"
#include "model/trace_order.h"

// Over two years. Rules multiply a lane's times by factors of up to 100.
#define LONGEST_LANE (INT64_C(1) << 56)

struct finishing {
    struct trace *trace;
    struct call_index calls;
};

static bool gather_lanes(struct trace *trace)
{
    struct lane *lanes = trace->lanes.items;
    if (trace->lanes.count <= 1) {
        if (lanes) {
            lanes[0].event_count = trace->gpu_events.count;
        }
        return true;
    }
    struct gpu_event *gathered = array_new_dense(trace->gpu_events.count, sizeof *gathered);
    if (!gathered) {
        return false;
    }
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        lanes[trace_stream(trace, trace->gpu_events.items[i].stream)->lane].event_count++;
    }
    for (size_t i = 0, first = 0; i < trace->lanes.count; i++) {
        lanes[i].first_event = first;
        first += lanes[i].event_count;
        lanes[i].event_count = 0;
    }
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        struct lane *lane = &lanes[trace_stream(trace, trace->gpu_events.items[i].stream)->lane];
        gathered[lane->first_event + lane->event_count++] = trace->gpu_events.items[i];
    }
    free(trace->gpu_events.items);
    trace->gpu_events.items = gathered;
    trace->gpu_events.capacity = trace->gpu_events.count;
    return true;
}

static bool sort_gpu_events(struct trace *trace)
{
    bool ok = order_lanes(trace) && gather_lanes(trace);
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        ok = order_gpu_events(trace, &trace->lanes.items[i]);
    }
    return ok;
}

static bool sort_events(void *context, size_t which)
{
    struct finishing *finishing = context;
    struct trace *trace = finishing->trace;
    if (which == 0) {
        return order_calls(trace) && call_index_build(&finishing->calls, trace);
    }
    return which == 1 ? sort_gpu_events(trace)
                      : order_ranges(trace) &&
                            intervals_sort(trace->host_states.items, trace->host_states.count,
                                           sizeof(struct host_state));
}

// INT64_MAX without any event.
static int64_t earliest_start(const struct trace *trace)
{
    int64_t start = trace->calls.count > 0 ? trace->calls.items->time.start : INT64_MAX;
    start = trace->ranges.count > 0 ? min_i64(start, trace->ranges.items->time.start) : start;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        start = lane->event_count > 0
                    ? min_i64(start, trace->gpu_events.items[lane->first_event].time.start)
                    : start;
    }
    return start;
}

// Bounds each time and the sum of all lengths, so that no later total can overflow.
static bool times_fit(const struct trace *trace)
{
    return trace->extent.start >= -LARGEST_TIME && trace->extent.end <= LARGEST_TIME &&
           interval_length(trace->extent) <= LARGEST_TIME / 2 && trace->total_length < LARGEST_TIME;
}

// After times_fit. Processes may have clocks that lie decades apart, but one GPU's work cannot.
static bool lanes_fit(const struct trace *trace)
{
    bool ok = true;
    bool may_fail =
        interval_length(trace->extent) > LONGEST_LANE || trace->total_length > LONGEST_LANE;
    for (size_t i = 0; may_fail && i < trace->lanes.count; i++) {
        const struct gpu_event *events =
            trace->gpu_events.items + trace->lanes.items[i].first_event;
        int64_t total = 0;
        for (size_t at = 0; at < trace->lanes.items[i].event_count; at++) {
            total += interval_length(events[at].time);
            ok &= total <= LONGEST_LANE && events[at].time.end - events->time.start <= LONGEST_LANE;
        }
    }
    return ok;
}

static bool summary_totals_fit(const struct trace *trace)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < trace->summary.count && sum <= LARGEST_TIME; i++) {
        const struct stats *stats = &trace->summary.items[i].stats;
        sum += (uint64_t)max_i64(stats->count, stats->total);
    }
    return sum <= LARGEST_TIME;
}

static bool sizes_fit(const struct trace *trace)
{
    int64_t largest = 0;
    for (uint32_t id = 0; id < intern_count(&trace->works); id++) {
        largest = max_i64(largest, ((const struct work *)intern_key(&trace->works, id))->bytes);
    }
    uint64_t sum = 0;
    bool might_overflow = largest > LARGEST_TIME / (int64_t)(trace->gpu_events.count + 1);
    for (size_t i = 0; might_overflow && i < trace->gpu_events.count && sum <= LARGEST_TIME; i++) {
        sum += (uint64_t)max_i64(0, event_work(trace, &trace->gpu_events.items[i])->bytes);
    }
    return sum <= LARGEST_TIME;
}

static int compare_correlations(const void *a, const void *b)
{
    return compare_i64(((const struct call *)a)->correlation,
                       ((const struct call *)b)->correlation);
}

// C allows no arithmetic on a null pointer, not even adding 0.
static bool give_arrays_addresses(struct trace *trace)
{
    return (trace->gpu_events.items || ARRAY_RESERVE(&trace->gpu_events, 1)) &&
           (trace->calls.items || ARRAY_RESERVE(&trace->calls, 1)) &&
           (trace->ranges.items || ARRAY_RESERVE(&trace->ranges, 1));
}

bool trace_finish(struct trace *trace, struct error *error)
{
    if (max_size(trace->gpu_events.count, max_size(trace->calls.count, trace->ranges.count)) >
        INT32_MAX) {
        return FAIL(error, "it has more than %d events of one kind, which is the limit", INT32_MAX);
    }
    for (size_t i = 0; i < trace->devices.count; i++) {
        struct device *device = &trace->devices.items[i];
        device->name = device->name ? device->name : amd_model_name(device);
    }
    struct finishing finishing = {.trace = trace};
    bool ok = give_arrays_addresses(trace) && check_times(trace) &&
              parallel_for(3, sort_events, &finishing) && extras_sort(&trace->extras);
    if (ok) {
        link_gpu_events_to_calls(trace, &finishing.calls);
        ok = link_syncs(trace, &finishing.calls) && check_timeline(trace, &finishing.calls);
    }
    call_index_free(&finishing.calls);
    if (!ok) {
        return fail_no_memory(error);
    }
    trace->extent.start = earliest_start(trace);
    if (trace->extent.start > trace->extent.end) {
        trace->extent = (struct interval){0, 0};
    }
    if (!times_fit(trace) || !summary_totals_fit(trace)) {
        return FAIL(error, "its times are impossible: they span or add up to over 70 years");
    }
    if (!lanes_fit(trace)) {
        return FAIL(error,
                    "its times are impossible: one GPU's work spans or adds up to over 2 years");
    }
    if ((size_t)trace->faults[RECORD_FALSE_DURATION] > max_size(trace->gpu_events.count / 2, 1)) {
        return FAIL(error, "its times are impossible: most of its GPU work never ends");
    }
    if (!sizes_fit(trace)) {
        return FAIL(error, "its copy sizes are impossible: they add up to over 4 EB");
    }
    if (trace->origin == UNKNOWN) {
        trace->origin = trace->extent.start;
    }
    array_sort(trace->launch_ranges.items, trace->launch_ranges.count, sizeof(struct call),
               compare_correlations);
    return !trace->strings.failed || fail_no_memory(error);
}
