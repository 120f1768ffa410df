#include "index/lane_host.h"

#include <stdlib.h>

#include "base/pipeline.h"

enum {
    GPU_EVENTS_PER_CHECKPOINT = 32,
};

static void seek_gpu_event(struct checkpoint *state, struct interval time)
{
    state->busy += time.end - clamp_i64(state->covered_to, time.start, time.end);
    state->covered_to = max_i64(state->covered_to, time.end);
}

static size_t checkpoint_count(const struct lane_host *host)
{
    return (host->lane->event_count - 1) / GPU_EVENTS_PER_CHECKPOINT + 1;
}

struct busy_cursor {
    size_t next; // the first GPU event that `state` lacks
    struct checkpoint state;
};

// Instants must not go back. A long move leaps to a checkpoint.
static int64_t busy_before(const struct lane_host *host, struct busy_cursor *cursor,
                           int64_t instant)
{
    size_t ahead = cursor->next / GPU_EVENTS_PER_CHECKPOINT + 1;
    size_t left = checkpoint_count(host) - min_size(ahead, checkpoint_count(host));
    if (left > 0 && host->checkpoints[ahead].next.start <= instant) {
        const struct checkpoint *from = host->checkpoints + ahead;
        size_t reach = 2;
        while (reach < left && from[reach].next.start <= instant) {
            reach *= 2;
        }
        ahead += intervals_started_by(from, min_size(reach, left), sizeof *from, instant) - 1;
        *cursor = (struct busy_cursor){ahead * GPU_EVENTS_PER_CHECKPOINT, host->checkpoints[ahead]};
    }
    struct busy_cursor moved = *cursor;
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    for (; moved.next < host->lane->event_count && gpu_events[moved.next].time.start <= instant;
         moved.next++) {
        seek_gpu_event(&moved.state, gpu_events[moved.next].time);
    }
    *cursor = moved;
    return moved.state.busy -
           (moved.state.covered_to > instant ? moved.state.covered_to - instant : 0);
}

// The cursor stays at the start.
static int64_t busy_in(const struct lane_host *host, struct busy_cursor *cursor,
                       struct interval time)
{
    int64_t before = busy_before(host, cursor, time.start);
    struct busy_cursor at_end = *cursor;
    return time.end > time.start ? busy_before(host, &at_end, time.end) - before : 0;
}

int64_t lane_host_busy_in(const struct lane_host *host, struct interval time)
{
    return busy_in(host, &(struct busy_cursor){0, host->checkpoints[0]}, time);
}

static void add_run(struct name_runs *runs, size_t place)
{
    runs->first_place = runs->count == 0 ? place : runs->first_place;
    runs->last_place = place;
    runs->count++;
}

static void survey_gpu_events(struct lane_host *host)
{
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    const struct work_traits *all_traits = host->timeline->traits;
    struct checkpoint state = {.covered_to = INT64_MIN, .kernels_end = INT64_MIN};
    for (size_t i = 0, count = host->lane->event_count; i < count; i++) {
        if (i % GPU_EVENTS_PER_CHECKPOINT == 0) {
            state.next = gpu_events[i].time;
            host->checkpoints[i / GPU_EVENTS_PER_CHECKPOINT] = state;
        }
        seek_gpu_event(&state, gpu_events[i].time);
        const struct work_traits *traits = &all_traits[gpu_events[i].work];
        if (traits->part != PART_MEMORY) {
            add_run(&host->runs[traits->name], state.kernel_count++);
            state.kernels_end = max_i64(state.kernels_end, gpu_events[i].time.end);
        }
    }
    host->busy_ns = state.busy;
    host->last_end = state.covered_to;
    host->kernel_count = state.kernel_count;
}

static bool measure_some_waits(void *context, size_t first, size_t end)
{
    const struct lane_host *host = context;
    const index_list *waits = &host->process->waits;
    struct busy_cursor cursor = {0, host->checkpoints[0]};
    for (size_t i = first; i < end; i++) {
        const struct wait *wait = &host->timeline->waits.items[waits->items[i]];
        if (lane_host_feeds(host, wait)) {
            host->blocked[waits->items[i]] = busy_in(host, &cursor, wait->time);
        }
    }
    return true;
}

static void find_threads(struct lane_host *host)
{
    const struct trace *trace = host->timeline->trace;
    for (uint32_t thread = 0; thread < intern_count(&trace->threads); thread++) {
        if (thread_process(trace, thread) == host->lane->process) {
            host->first_thread = host->thread_count > 0 ? host->first_thread : thread;
            host->thread_count = thread + 1 - host->first_thread;
        }
    }
}

bool lane_host_init(struct lane_host *host, const struct timeline *timeline, size_t lane_index)
{
    const struct lane *lane = &timeline->trace->lanes.items[lane_index];
    *host = (struct lane_host){
        .timeline = timeline,
        .lane = lane,
        .process = &timeline->processes[lane->process],
        .launches = timeline->launching_threads[lane_index],
        .blocked = array_new(timeline->waits.count, sizeof *host->blocked),
        .runs = array_new(intern_count(&timeline->trace->event_names), sizeof *host->runs),
    };
    find_threads(host);
    host->checkpoints = array_new_dense(checkpoint_count(host), sizeof *host->checkpoints);
    if (!host->blocked || !host->runs || !host->checkpoints) {
        return false;
    }
    survey_gpu_events(host);
    return parallel_stretches(host->process->waits.count, measure_some_waits, host);
}

void lane_host_free(struct lane_host *host)
{
    free(host->blocked);
    free(host->runs);
    free(host->checkpoints);
}

int64_t lane_host_end_of_kernels(const struct lane_host *host, size_t count)
{
    size_t low = 0;
    for (size_t high = checkpoint_count(host) - 1; low < high;) {
        size_t middle = high - (high - low) / 2;
        if (host->checkpoints[middle].kernel_count <= count) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    struct checkpoint state = host->checkpoints[low];
    const struct gpu_event *event =
        lane_gpu_events(host->timeline->trace, host->lane) + low * GPU_EVENTS_PER_CHECKPOINT;
    for (; state.kernel_count < count; event++) {
        if (host->timeline->traits[event->work].part != PART_MEMORY) {
            state.kernel_count++;
            state.kernels_end = max_i64(state.kernels_end, event->time.end);
        }
    }
    return state.kernels_end;
}

bool lane_host_feeds(const struct lane_host *host, const struct wait *wait)
{
    return host->launches[wait->thread];
}
