// Reads the captures of one process into one trace.
#include <stdlib.h>

#include "profile/loader.h"

typedef ARRAY(struct interval) gap_list;

// Where the records of one capture begin in each of the trace's arrays.
struct capture {
    size_t gpu_events, calls, ranges, launch_ranges, transfers, syncs, host_states, notes,
        allocations;
};

static struct capture capture_after(const struct trace *trace)
{
    return (struct capture){
        trace->gpu_events.count,    trace->calls.count,        trace->ranges.count,
        trace->launch_ranges.count, trace->transfers.count,    trace->syncs.count,
        trace->host_states.count,   trace->extras.notes.count, trace->extras.allocations.count,
    };
}

#define FOR_NEW(item, array, first)                                                             \
    for (__typeof__ (&*(array).items)(item) = (array).count > (first) ? (array).items + (first) \
                                                                      : NULL;                   \
         (item) && (item) < (array).items + (array).count; (item)++)

// The times and correlation ids that a capture's records span.
struct reach {
    struct interval time;
    struct interval ids;
};

static void widen(struct reach *reach, struct interval time, uint32_t id)
{
    reach->time = interval_hull(reach->time, time);
    reach->ids.start = id ? min_i64(reach->ids.start, id) : reach->ids.start;
    reach->ids.end = max_i64(reach->ids.end, id);
}

static struct reach reach_of(const struct trace *trace, struct capture capture)
{
    struct reach reach = {NO_TIME, {INT64_MAX, 0}};
    FOR_NEW(event, trace->gpu_events, capture.gpu_events)
    {
        widen(&reach, event->time, event->correlation);
    }
    FOR_NEW(call, trace->calls, capture.calls)
    {
        widen(&reach, call->time, call->correlation);
    }
    FOR_NEW(range, trace->ranges, capture.ranges)
    {
        widen(&reach, range->time, 0);
    }
    return reach;
}

static struct interval moved(struct interval time, int64_t shift)
{
    return (struct interval){clamp_i64(time.start, -LARGEST_TIME, LARGEST_TIME) + shift,
                             clamp_i64(time.end, -LARGEST_TIME, LARGEST_TIME) + shift};
}

static void move_capture(struct trace *trace, struct capture capture, int64_t shift, uint32_t ids)
{
    FOR_NEW(event, trace->gpu_events, capture.gpu_events)
    {
        event->time = moved(event->time, shift);
        event->correlation += event->correlation ? ids : 0;
    }
    FOR_NEW(call, trace->calls, capture.calls)
    {
        call->time = moved(call->time, shift);
        call->correlation += call->correlation ? ids : 0;
    }
    FOR_NEW(launch, trace->launch_ranges, capture.launch_ranges)
    {
        launch->time = moved(launch->time, shift);
        launch->correlation += launch->correlation ? ids : 0;
    }
    FOR_NEW(allocation, trace->extras.allocations, capture.allocations)
    {
        allocation->time = moved(allocation->time, shift);
        allocation->correlation += allocation->correlation ? ids : 0;
    }
    FOR_NEW(sync, trace->syncs, capture.syncs)
    {
        sync->correlation += sync->correlation ? ids : 0;
        sync->record_correlation += sync->record_correlation ? ids : 0;
    }
    FOR_NEW(range, trace->ranges, capture.ranges)
    {
        range->time = moved(range->time, shift);
    }
    FOR_NEW(state, trace->host_states, capture.host_states)
    {
        state->time = moved(state->time, shift);
    }
    FOR_NEW(note, trace->extras.notes, capture.notes)
    {
        note->time = moved(note->time, shift);
    }
    FOR_NEW(transfer, trace->transfers, capture.transfers)
    {
        transfer->start = moved((struct interval){transfer->start, 0}, shift).start;
    }
}

// Puts the capture on the first one's clock, and in any case after what was read before it.
static bool place_capture(struct trace *trace, struct capture capture, int64_t shift,
                          struct reach *before, gap_list *gaps)
{
    struct reach own = reach_of(trace, capture);
    if (own.time.start > own.time.end) {
        return true;
    }
    own.time = moved(own.time, 0);
    bool is_first = before->time.start > before->time.end;
    if (!is_first && own.time.start + shift <= before->time.end) {
        shift = min_i64(before->time.end - own.time.start, LARGEST_TIME - SECOND) + SECOND;
    }
    uint32_t ids = own.ids.start <= before->ids.end ? (uint32_t)before->ids.end : 0;
    move_capture(trace, capture, shift, ids);
    own.time = moved(moved(own.time, shift), 0);
    struct interval gap = {before->time.end, own.time.start};
    widen(before, own.time, (uint32_t)own.ids.end + ids);
    return is_first || ARRAY_PUSH(gaps, gap);
}

bool read_captures(struct source *sources, size_t count, struct trace *trace, struct error *error)
{
    struct reach before = {NO_TIME, {INT64_MAX, 0}};
    gap_list gaps = {0};
    int64_t epoch = UNKNOWN;
    bool is_cut = false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct capture capture = capture_after(trace);
        trace->epoch_ns = UNKNOWN;
        ok = read_source(&sources[i], trace, error);
        epoch = i == 0 ? trace->epoch_ns : epoch;
        int64_t shift = epoch >= 0 && trace->epoch_ns >= 0
                            ? clamp_i64(trace->epoch_ns - epoch, -LARGEST_TIME, LARGEST_TIME)
                            : 0;
        is_cut |= trace->is_cut;
        ok = ok && (place_capture(trace, capture, shift, &before, &gaps) || fail_no_memory(error));
    }
    trace->epoch_ns = epoch;
    trace->is_cut = is_cut;
    trace->extent.end = max_i64(trace->extent.end, before.time.end);
    for (uint32_t process = 0; process < intern_count(&trace->processes); process++) {
        for (size_t i = 0; ok && i < gaps.count; i++) {
            struct untraced between = {.time = gaps.items[i], .process = process, .is_pause = true};
            ok = ARRAY_PUSH(&trace->recorded.untraced, between) || fail_no_memory(error);
        }
    }
    free(gaps.items);
    return ok;
}
