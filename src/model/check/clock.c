// GPU work that starts before its launch. If its stream is still in order, the GPU's clock runs
// behind the host's; if not, that record's time is wrong.
#include <stdlib.h>

#include "base/pipeline.h"
#include "model/check/parts.h"
#include "model/trace_build.h"
#include "model/trace_order.h"

// Profilers convert the GPU's clock to the host's to within this.
#define CLOCK_TOLERANCE (100 * MICROSECOND)
#define STRAY_LEAD MILLISECOND

enum {
    ONE_STRAY_IN = 20,
    WITNESSES = 3, // launches that must show an offset
};

// By how much it precedes its launch; 0 if it does not, or by more than can be repaired.
static int64_t lead_of(const struct trace *trace, const struct gpu_event *event)
{
    int64_t lead = 0;
    bool is_early = event->call != NO_ID &&
                    !__builtin_sub_overflow(trace->calls.items[event->call].time.start,
                                            event->time.start, &lead) &&
                    lead > 0 && lead <= LARGEST_TIME && event->time.start >= -LARGEST_TIME;
    return is_early ? lead : 0;
}

struct lane_events {
    const struct trace *trace;
    const struct gpu_event *events;
};

static bool follow_their_launches(void *context, size_t first, size_t end)
{
    const struct lane_events *lane = context;
    while (first < end && lead_of(lane->trace, &lane->events[first]) <= CLOCK_TOLERANCE) {
        first++;
    }
    return first == end;
}

struct evidence {
    int64_t leads[WITNESSES]; // the largest first
    size_t early;             // launches
    size_t prompt;            // those whose work starts at once, as a true clock shows it
    size_t launches;
    size_t disordered; // early launches that overtook one
};

// Copy engines may keep another clock than the compute units.
static size_t clock_of(const struct trace *trace, const struct gpu_event *event)
{
    return event_work(trace, event)->kind == GPU_COPY;
}

// Looks backwards, to know whether work that was launched earlier on a stream ran later.
static bool gather_evidence(const struct trace *trace, const struct lane *lane,
                            struct evidence by_clock[2])
{
    uint32_t *first_calls = array_new(2 * intern_count(&trace->streams), sizeof *first_calls);
    const struct gpu_event *events = trace->gpu_events.items + lane->first_event;
    for (size_t i = lane->event_count; first_calls && i-- > 0;) {
        const struct gpu_event *event = &events[i];
        struct evidence *evidence = &by_clock[clock_of(trace, event)];
        uint32_t *first =
            &first_calls[2 * (size_t)event->stream + clock_of(trace, event)]; // plus one
        if (event->call == NO_ID || (*first && *first - 1 <= event->call)) {
            evidence->disordered += *first - 1 != event->call && lead_of(trace, event) > 0;
            continue;
        }
        *first = event->call + 1;
        int64_t lead = lead_of(trace, event);
        uint64_t lag =
            (uint64_t)event->time.start - (uint64_t)trace->calls.items[event->call].time.start;
        evidence->prompt += lag <= CLOCK_TOLERANCE;
        evidence->launches++;
        evidence->early += lead > 0;
        for (size_t place = 0; place < WITNESSES; place++) {
            int64_t smaller = min_i64(lead, evidence->leads[place]);
            evidence->leads[place] = max_i64(lead, evidence->leads[place]);
            lead = smaller;
        }
    }
    bool ok = first_calls != NULL;
    free(first_calls);
    return ok;
}

// The least shift that puts the work after its launches. An offset of seconds shows in most.
static int64_t offset_from(const struct evidence *evidence)
{
    int64_t witnessed = evidence->leads[WITNESSES - 1];
    if (witnessed <= CLOCK_TOLERANCE || evidence->disordered > evidence->early ||
        (witnessed > SECOND && evidence->early * 2 < evidence->launches)) {
        return 0;
    }
    size_t place = 0;
    while (evidence->leads[place] / 4 > witnessed) {
        place++;
    }
    return evidence->leads[place];
}

// The two are one clock unless one of them shows itself to be true.
static int64_t shift_for(const struct evidence *own, const struct evidence *other)
{
    int64_t offset = offset_from(own);
    bool is_true = offset == 0 && own->prompt >= min_size(WITNESSES, own->launches);
    return is_true && own->launches > 0 ? 0 : max_i64(offset, offset_from(other));
}

static void shift_transfers(struct trace *trace, const struct lane *lane, int64_t shift)
{
    for (size_t i = 0; shift > 0 && i < trace->transfers.count; i++) {
        struct transfer *transfer = &trace->transfers.items[i];
        if (&trace->lanes.items[trace_stream(trace, transfer->stream)->lane] == lane &&
            transfer->start <= LARGEST_TIME) {
            transfer->start += shift;
        }
    }
}

bool check_clock(struct trace *trace, struct lane *lane, int64_t *shift)
{
    struct gpu_event *events = trace->gpu_events.items + lane->first_event;
    *shift = 0;
    struct evidence evidence[2] = {0};
    if (trace->calls.count == 0 || parallel_stretches(lane->event_count, follow_their_launches,
                                                      &(struct lane_events){trace, events})) {
        return true;
    }
    if (!gather_evidence(trace, lane, evidence)) {
        return false;
    }
    int64_t shifts[] = {shift_for(&evidence[0], &evidence[1]),
                        shift_for(&evidence[1], &evidence[0])};
    *shift = max_i64(shifts[0], shifts[1]);
    size_t strays = 0;
    for (size_t i = 0; i < lane->event_count; i++) {
        strays += lead_of(trace, &events[i]) - shifts[clock_of(trace, &events[i])] > STRAY_LEAD;
    }
    // Where there are many, it is their ids that are wrong, and the work is real.
    int64_t limit = strays * ONE_STRAY_IN <= lane->event_count ? STRAY_LEAD : SECOND;
    size_t kept = 0;
    for (size_t i = 0; i < lane->event_count; i++) {
        struct gpu_event event = events[i];
        int64_t lead = lead_of(trace, &event);
        int64_t own = shifts[clock_of(trace, &event)];
        if (lead - own > limit && strays * 2 < lane->event_count) {
            trace->faults[RECORD_STRAY_TIME]++;
            continue;
        }
        trace->faults[RECORD_EARLY] += lead - own > STRAY_LEAD;
        trace->faults[RECORD_CLOCK_OFFSET] += own > 0 && lead > 0;
        event.time.start = min_i64(event.time.start, LARGEST_TIME) + own;
        event.time.end = min_i64(event.time.end, LARGEST_TIME) + own;
        events[kept++] = event;
    }
    lane->event_count = kept;
    shift_transfers(trace, lane, shifts[0]);
    return order_gpu_events(trace, lane);
}
