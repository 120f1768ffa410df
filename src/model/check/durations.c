// GPU work whose end cannot be true. A stream runs its work in order, so nothing ends long after
// the work that follows it. Neighbours do overlap, by programmatic dependent launch or a counter's
// lag, and some sources give one number to several streams: then the same kernel does it each time.
#include <stdlib.h>

#include "model/check/parts.h"
#include "model/trace_order.h"

enum {
    COVERED_LAUNCHES = 4, // that lie wholly inside an event, to make it a suspect
    OUTLIER_FACTOR = 100, // over its namesakes, for one that is only known to outlast the rest
};

enum suspicion {
    COVERS_ITS_STREAM,
    OUTLASTS_THE_REST,
    OUTLASTS_ANY_PROFILE,
};

struct suspect {
    size_t index;
    int64_t next_start; // on its stream, or INT64_MAX
    enum suspicion suspicion;
};

typedef ARRAY(struct suspect) suspect_list;

// Of a stream: the event that ends last so far, and the launches that lie inside it.
struct cover {
    const struct gpu_event *event;
    int64_t next_start;
    uint32_t last_correlation;
    int launches;
};

struct namesakes {
    int64_t count; // these three of those that are no suspects
    double total;
    int64_t longest;
    int64_t suspects;
};

static uint64_t length_of(const struct gpu_event *event)
{
    return (uint64_t)event->time.end - (uint64_t)event->time.start;
}

// A graph's branches run side by side, and migrations belong to no stream.
static bool runs_in_order(const struct trace *trace, const struct gpu_event *event)
{
    const struct work *work = event_work(trace, event);
    return !(work->flags & WORK_MIGRATION) && trace_stream(trace, event->stream)->id != UNKNOWN;
}

static bool suspect(suspect_list *suspects, const struct gpu_event *events,
                    const struct cover *cover, enum suspicion suspicion)
{
    return ARRAY_PUSH(
        suspects, (struct suspect){(size_t)(cover->event - events), cover->next_start, suspicion});
}

// Where the host's records and the starts of the GPU's end, and as long again. A job waits for its
// last kernel, so the host's records would cover a long one. Without any, nothing can be said.
static int64_t horizon_of(const struct trace *trace, const struct lane *lane)
{
    if (trace->calls.count == 0 || trace->recorded.is_recording || trace->is_cut) {
        return INT64_MAX;
    }
    const struct gpu_event *events = trace->gpu_events.items + lane->first_event;
    int64_t end = max_i64(events[lane->event_count - 1].time.start,
                          trace->calls.items[trace->calls.count - 1].time.end);
    int64_t length;
    int64_t horizon;
    return __builtin_sub_overflow(end, events->time.start, &length) ||
                   __builtin_add_overflow(end, length, &horizon)
               ? INT64_MAX
               : horizon;
}

static bool host_lasts_until(const struct trace *trace, int64_t instant)
{
    bool found = false;
    for (size_t i = trace->calls.count; !found && i-- > 0;) {
        found = trace->calls.items[i].time.end >= instant;
    }
    for (size_t i = trace->ranges.count; !found && i-- > 0;) {
        found = trace->ranges.items[i].time.end >= instant;
    }
    return found;
}

// The ids of a lane's streams lie in this stretch, which is short even among thousands of lanes.
struct stream_covers {
    struct cover *items;
    size_t first;
    size_t end;
};

static struct stream_covers covers_of(const struct trace *trace, const struct lane *lane)
{
    struct stream_covers covers = {NULL, 0, intern_count(&trace->streams)};
    if (lane->event_count < covers.end) {
        covers = (struct stream_covers){NULL, SIZE_MAX, 0};
        for (size_t i = 0; i < lane->event_count; i++) {
            size_t stream = trace->gpu_events.items[lane->first_event + i].stream;
            covers.first = min_size(covers.first, stream);
            covers.end = max_size(covers.end, stream + 1);
        }
    }
    covers.items = array_new(covers.end - covers.first, sizeof *covers.items);
    return covers;
}

static bool find_suspects(const struct trace *trace, const struct lane *lane,
                          struct stream_covers covers, suspect_list *suspects)
{
    const struct gpu_event *events = trace->gpu_events.items + lane->first_event;
    bool ok = true;
    for (const struct gpu_event *event = events; ok && event < events + lane->event_count;
         event++) {
        struct cover *cover = &covers.items[event->stream - covers.first];
        if (cover->event) {
            cover->next_start = min_i64(cover->next_start, event->time.start);
        }
        bool is_inside = cover->event && event->time.end < cover->event->time.end;
        if (cover->event && length_of(cover->event) > LONGEST_PROFILE) {
            ok = suspect(suspects, events, cover, OUTLASTS_ANY_PROFILE);
        } else if (is_inside && length_of(event) <= LONGEST_PROFILE) {
            bool is_later_launch =
                event->correlation == 0 || (event->correlation != cover->last_correlation &&
                                            event->correlation != cover->event->correlation);
            cover->last_correlation = event->correlation;
            cover->launches += is_later_launch && event_work(trace, event)->kind == GPU_KERNEL;
            if (cover->launches < COVERED_LAUNCHES || !runs_in_order(trace, cover->event)) {
                continue;
            }
            ok = suspect(suspects, events, cover, COVERS_ITS_STREAM);
        }
        *cover = (struct cover){event, INT64_MAX, 0, 0};
    }
    int64_t horizon = horizon_of(trace, lane);
    bool is_past_host = false;
    for (const struct cover *cover = covers.items;
         ok && cover < covers.items + (covers.end - covers.first); cover++) {
        const struct gpu_event *last = cover->event;
        if (last && length_of(last) > LONGEST_PROFILE) {
            ok = suspect(suspects, events, cover, OUTLASTS_ANY_PROFILE);
        } else if (last && last->time.end > horizon) {
            // The host's records are searched once, and only if it matters.
            is_past_host = is_past_host || !host_lasts_until(trace, horizon);
            horizon = is_past_host ? horizon : INT64_MAX;
            ok = !is_past_host || suspect(suspects, events, cover, OUTLASTS_THE_REST);
        }
    }
    return ok;
}

static bool is_false(const struct suspect *suspect, const struct gpu_event *event,
                     const struct namesakes *namesakes)
{
    if (suspect->suspicion == OUTLASTS_THE_REST) {
        return namesakes->count >= 3 &&
               length_of(event) / OUTLIER_FACTOR > (uint64_t)namesakes->longest;
    }
    int64_t all = namesakes->count + namesakes->suspects;
    bool is_habit = (namesakes->suspects >= 2 && namesakes->suspects * 4 > all) ||
                    length_of(event) <= 2 * (uint64_t)namesakes->longest;
    return suspect->suspicion == OUTLASTS_ANY_PROFILE || !is_habit;
}

// It gets the mean duration of its namesakes, and ends by the time that its stream goes on. With
// neither, its time is lost.
static bool repair(struct trace *trace, struct lane *lane, const suspect_list *suspects)
{
    struct gpu_event *events = trace->gpu_events.items + lane->first_event;
    struct namesakes *names = array_new(intern_count(&trace->event_names), sizeof *names);
    bool *is_suspect = array_new(lane->event_count, sizeof *is_suspect);
    bool ok = names && is_suspect;
    for (size_t i = 0; ok && i < suspects->count; i++) {
        is_suspect[suspects->items[i].index] = true;
    }
    for (size_t i = 0; ok && i < lane->event_count; i++) {
        struct namesakes *namesakes = &names[event_work(trace, &events[i])->name];
        int64_t length = is_suspect[i] ? 0 : interval_length(events[i].time);
        namesakes->suspects += is_suspect[i];
        namesakes->count += !is_suspect[i];
        namesakes->total += (double)length;
        namesakes->longest = max_i64(namesakes->longest, length);
    }
    for (size_t i = 0; ok && i < suspects->count; i++) {
        const struct suspect *suspect = &suspects->items[i];
        struct gpu_event *event = &events[suspect->index];
        const struct namesakes *namesakes = &names[event_work(trace, event)->name];
        bool is_lost = namesakes->count == 0 && suspect->next_start == INT64_MAX;
        is_suspect[suspect->index] = is_false(suspect, event, namesakes) && is_lost;
        if (is_false(suspect, event, namesakes) && !is_lost) {
            int64_t start = event->time.start;
            int64_t end = suspect->next_start == INT64_MAX ? start : suspect->next_start;
            if (namesakes->count > 0 && start < INT64_MAX - LONGEST_PROFILE) {
                end = start + (int64_t)(namesakes->total / (double)namesakes->count);
            }
            event->time.end = min_i64(end, suspect->next_start);
            trace->faults[RECORD_FALSE_DURATION]++;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; ok && i < lane->event_count; i++) {
        events[kept] = events[i];
        kept += !is_suspect[i];
        trace->faults[RECORD_LOST_TIME] += is_suspect[i];
    }
    lane->event_count = ok ? kept : lane->event_count;
    free(names);
    free(is_suspect);
    return ok && order_gpu_events(trace, lane);
}

bool check_durations(struct trace *trace, struct lane *lane)
{
    if (lane->event_count == 0) {
        return true;
    }
    struct stream_covers covers = covers_of(trace, lane);
    suspect_list suspects = {0};
    bool ok = covers.items && find_suspects(trace, lane, covers, &suspects) &&
              (suspects.count == 0 || repair(trace, lane, &suspects));
    free(covers.items);
    free(suspects.items);
    return ok;
}
