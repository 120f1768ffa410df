#include "index/untraced.h"

struct windows {
    const struct untraced *items;
    size_t count;
};

static struct windows untraced_of(const struct lane_host *host)
{
    const struct recorded *recorded = &host->timeline->trace->recorded;
    size_t first = ARRAY_LOWER_BOUND(&recorded->untraced, process, host->lane->process);
    size_t end = ARRAY_LOWER_BOUND(&recorded->untraced, process, host->lane->process + 1);
    return (struct windows){end > first ? recorded->untraced.items + first : NULL, end - first};
}

bool misses_launches(const struct lane_host *host, struct interval time)
{
    struct windows untraced = untraced_of(host);
    if (!untraced.items) {
        return false;
    }
    size_t started =
        intervals_started_by(untraced.items, untraced.count, sizeof *untraced.items, time.end - 1);
    return started > 0 && untraced.items[started - 1].time.end > time.start;
}

int64_t end_before_pause(const struct lane_host *host, struct interval time)
{
    struct windows untraced = untraced_of(host);
    size_t started = untraced.items ? intervals_started_by(untraced.items, untraced.count,
                                                           sizeof *untraced.items, time.end - 1)
                                    : 0;
    const struct untraced *last = started > 0 ? &untraced.items[started - 1] : NULL;
    return last && last->is_pause && last->time.end > time.start ? last->time.start : time.end;
}

// The GPU runs behind the host. So an untraced interval begins when the work launched before the
// untraced time ends, and lasts until the first work launched after it starts.
static void bound_untraced(const struct lane_host *host, struct windows untraced,
                           struct untraced_interval *untraced_intervals)
{
    const struct trace *trace = host->timeline->trace;
    const struct gpu_event *gpu_events = lane_gpu_events(trace, host->lane);
    for (size_t i = 0; i < untraced.count; i++) {
        untraced_intervals[i].time = ALL_TIME;
    }
    for (size_t i = 0; i < host->lane->event_count; i++) {
        const struct call *launch = event_launch(trace, &gpu_events[i]);
        int64_t launched = launch ? launch->time.start : gpu_events[i].time.start;
        size_t next =
            intervals_started_by(untraced.items, untraced.count, sizeof *untraced.items, launched);
        if (next < untraced.count) {
            untraced_intervals[next].time.start =
                max_i64(untraced_intervals[next].time.start, gpu_events[i].time.end);
        }
        size_t passed = next - (next > 0 && launched < untraced.items[next - 1].time.end);
        if (passed > 0) {
            untraced_intervals[passed - 1].time.end =
                min_i64(untraced_intervals[passed - 1].time.end, gpu_events[i].time.start);
        }
    }
    for (size_t i = 1, back = untraced.count - 1; i < untraced.count; i++, back--) {
        untraced_intervals[i].time.start =
            max_i64(untraced_intervals[i].time.start, untraced_intervals[i - 1].time.start);
        untraced_intervals[back - 1].time.end =
            min_i64(untraced_intervals[back - 1].time.end, untraced_intervals[back].time.end);
    }
}

bool untraced_find(const struct lane_host *host, untraced_list *untraced_intervals)
{
    struct windows untraced = untraced_of(host);
    if (!untraced.items) {
        return true;
    }
    if (!ARRAY_RESERVE(untraced_intervals, untraced.count)) {
        return false;
    }
    untraced_intervals->count = untraced.count;
    bound_untraced(host, untraced, untraced_intervals->items);
    for (size_t i = 0; i < untraced.count; i++) {
        struct untraced_interval *untraced_interval = &untraced_intervals->items[i];
        int64_t stopped = untraced.items[i].time.start;
        bool is_loss = untraced.items[i].is_loss;
        untraced_interval->lead = !is_loss && untraced_interval->time.start > stopped
                                      ? untraced_interval->time.start - stopped
                                      : 0;
        int64_t start = is_loss ? min_i64(untraced_interval->time.start, stopped)
                                : untraced_interval->time.start;
        // A later capture starts like the first: what the host does before its first launch counts.
        if (untraced.items[i].is_pause) {
            untraced_interval->time.end =
                min_i64(untraced_interval->time.end, untraced.items[i].time.end);
        }
        // On another stream, later work can start before the earlier has ended.
        untraced_interval->time = (struct interval){min_i64(start, untraced_interval->time.end),
                                                    max_i64(start, untraced_interval->time.end)};
    }
    return untraced_tidy(untraced_intervals);
}

bool untraced_tidy(untraced_list *untraced_intervals)
{
    if (!intervals_sort(untraced_intervals->items, untraced_intervals->count,
                        sizeof *untraced_intervals->items)) {
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < untraced_intervals->count; i++) {
        struct untraced_interval *last = kept > 0 ? &untraced_intervals->items[kept - 1] : NULL;
        if (last && untraced_intervals->items[i].time.start <= last->time.end) {
            last->time.end = max_i64(last->time.end, untraced_intervals->items[i].time.end);
            last->lead = max_i64(last->lead, untraced_intervals->items[i].lead);
        } else {
            untraced_intervals->items[kept++] = untraced_intervals->items[i];
        }
    }
    untraced_intervals->count = kept;
    return true;
}

untraced_list untraced_copy(const untraced_list *untraced_intervals, struct arena *arena)
{
    struct untraced_interval *items =
        untraced_intervals->count > 0 ? arena_alloc(arena, untraced_intervals->count, sizeof *items)
                                      : NULL;
    if (!items) {
        return (untraced_list){0};
    }
    memcpy(items, untraced_intervals->items, untraced_intervals->count * sizeof *items);
    return (untraced_list){items, untraced_intervals->count, untraced_intervals->count};
}

int64_t untraced_overlap(const untraced_list *untraced_intervals, struct interval time)
{
    size_t i = intervals_started_by(untraced_intervals->items, untraced_intervals->count,
                                    sizeof *untraced_intervals->items, time.start);
    int64_t total = 0;
    for (i -= i > 0;
         i < untraced_intervals->count && untraced_intervals->items[i].time.start < time.end; i++) {
        total += interval_overlap(untraced_intervals->items[i].time, time);
    }
    return total;
}
