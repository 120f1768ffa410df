// Launches whose GPU work the profile lacks. The GPU was not idle where that work ran, so the time
// is marked as untraced. Launches into a graph's capture run nothing, and those at a profile's end
// may run after it.
#include <stdlib.h>

#include "base/pipeline.h"
#include "model/check/parts.h"

enum role {
    ROLE_NONE,
    ROLE_LAUNCH,
    ROLE_BEGIN_CAPTURE,
    ROLE_END_CAPTURE,
    ROLE_DEVICE_SYNC,
};

struct process_state {
    bool has_gpu_work;
    int64_t last_start;   // of its GPU work
    int64_t first_launch; // whose work is there; INT64_MAX if there is none
    int64_t queued_from;  // work launched from here on may still have been queued at the end
    int64_t last_orphan;  // the start of its last kernel without a call, which may be any launch's
    int64_t last_drain;   // the start of its last wait for the whole device
    int64_t captured_until; // by a capture that began before the profile
    int captures;           // that are open
    size_t open_run;        // index in the untraced intervals, plus one
};

struct search {
    struct trace *trace;
    const struct call_index *calls;
    uint8_t *roles; // by function
    bool *has_work; // by call
    struct process_state *processes;
};

static enum role role_of(const char *name)
{
    static const char *const launched[] = {"Kernel", "GraphLaunch", NULL};
    static const char *const drains[] = {"DeviceSynchronize", "CtxSynchronize", NULL};
    if (strstr(name, "Launch") && contains_any(name, launched) && !strstr(name, "Host")) {
        return ROLE_LAUNCH;
    }
    if (strstr(name, "BeginCapture")) {
        return ROLE_BEGIN_CAPTURE;
    }
    if (strstr(name, "EndCapture")) {
        return ROLE_END_CAPTURE;
    }
    return contains_any(name, drains) ? ROLE_DEVICE_SYNC : ROLE_NONE;
}

static bool launches_have_work(void *context, size_t first, size_t end)
{
    const struct search *search = context;
    const struct call *calls = search->trace->calls.items;
    bool all = true;
    for (size_t i = first; i < end; i++) {
        all &= (search->roles[calls[i].function] != ROLE_LAUNCH) | search->has_work[i];
    }
    return all;
}

static bool has_bare_launch(struct search *search)
{
    const struct trace *trace = search->trace;
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        if (trace->gpu_events.items[i].call != NO_ID) {
            search->has_work[trace->gpu_events.items[i].call] = true;
        }
    }
    return !parallel_stretches(trace->calls.count, launches_have_work, search);
}

static void survey_gpu(const struct search *search)
{
    const struct trace *trace = search->trace;
    for (size_t i = 0; i < intern_count(&trace->processes); i++) {
        search->processes[i] = (struct process_state){
            .last_start = INT64_MIN,
            .first_launch = INT64_MAX,
            .queued_from = INT64_MAX,
            .last_orphan = INT64_MIN,
            .last_drain = INT64_MIN,
            .captured_until = INT64_MIN,
        };
    }
    for (const struct lane *lane = trace->lanes.items;
         lane && lane < trace->lanes.items + trace->lanes.count; lane++) {
        struct process_state *process = &search->processes[lane->process];
        if (lane->event_count > 0) {
            const struct gpu_event *last =
                &trace->gpu_events.items[lane->first_event + lane->event_count - 1];
            process->has_gpu_work = true;
            process->last_start = max_i64(process->last_start, last->time.start);
        }
    }
    for (size_t i = 0; i < trace->gpu_events.count; i++) {
        const struct gpu_event *event = &trace->gpu_events.items[i];
        struct process_state *process = &search->processes[event_lane(trace, event)->process];
        bool has_call = event->call != NO_ID;
        int64_t launched = has_call ? trace->calls.items[event->call].time.start : INT64_MIN;
        if (has_call) {
            process->first_launch = min_i64(process->first_launch, launched);
        } else if (event_work(trace, event)->kind <= GPU_GRAPH) {
            process->last_orphan = max_i64(process->last_orphan, event->time.start);
        }
        if (event->time.end >= process->last_start) {
            process->queued_from = min_i64(process->queued_from, launched);
        }
    }
}

static void survey_host(const struct search *search)
{
    const struct trace *trace = search->trace;
    for (size_t i = 0; i < trace->calls.count; i++) {
        const struct call *call = &trace->calls.items[i];
        enum role role = search->roles[call->function];
        if (role <= ROLE_LAUNCH) {
            continue;
        }
        struct process_state *process = &search->processes[thread_process(trace, call->thread)];
        if (role == ROLE_DEVICE_SYNC) {
            process->last_drain = call->time.start;
        } else if (role == ROLE_END_CAPTURE && process->captures == 0) {
            process->captured_until = call->time.start;
        } else {
            process->captures += role == ROLE_BEGIN_CAPTURE ? 1 : -1;
        }
    }
    for (size_t i = 0; i < intern_count(&trace->processes); i++) {
        search->processes[i].captures = 0;
    }
}

// A runtime call and the driver call inside it are one launch, and either may have the work.
static bool is_part_of_another(const struct search *search, size_t index, size_t *near)
{
    enum {
        NEIGHBOURS = 16 // other threads' calls may lie between the two
    };
    const struct call *calls = search->trace->calls.items;
    const struct call *call = &calls[index];
    if (call_index_find(search->calls, thread_process(search->trace, call->thread),
                        call->correlation, near) != index &&
        search->trace->gpu_events.count > 0) {
        return true; // an earlier call with its id has its work
    }
    size_t end = min_size(index + NEIGHBOURS, search->trace->calls.count);
    for (size_t i = index - min_size(index, NEIGHBOURS); i < end; i++) {
        bool is_nested =
            i < index ? calls[i].time.end >= call->time.end && calls[i].time.end > call->time.start
                      : calls[i].time.start < call->time.end;
        bool is_outer_launch = i < index && search->roles[calls[i].function] == ROLE_LAUNCH;
        if (i != index && calls[i].thread == call->thread && is_nested &&
            (search->has_work[i] || is_outer_launch)) {
            return true;
        }
    }
    return false;
}

static bool must_have_run(const struct process_state *process, const struct call *call)
{
    int64_t at = call->time.start;
    if (process->captures > 0 || at < process->captured_until || at <= process->last_orphan ||
        call->correlation == 0) {
        return false;
    }
    return !process->has_gpu_work ||
           (at > process->first_launch && (at < process->queued_from || at < process->last_drain));
}

static int compare_untraced(const void *first, const void *second)
{
    const struct untraced *a = first;
    const struct untraced *b = second;
    return a->process != b->process ? compare_i64(a->process, b->process)
                                    : compare_i64(a->time.start, b->time.start);
}

// Lost launches in a row make one interval.
static bool mark_untraced(struct trace *trace, struct process_state *process,
                          const struct call *call)
{
    struct interval time = {call->time.start, min_i64(call->time.start, INT64_MAX - 1) + 1};
    if (process->open_run) {
        trace->recorded.untraced.items[process->open_run - 1].time.end = time.end;
        return true;
    }
    process->open_run = trace->recorded.untraced.count + 1;
    return ARRAY_PUSH(&trace->recorded.untraced,
                      (struct untraced){time, .process = thread_process(trace, call->thread)});
}

static bool find_losses(const struct search *search)
{
    struct trace *trace = search->trace;
    for (size_t i = 0, near = 0; i < trace->calls.count; i++) {
        const struct call *call = &trace->calls.items[i];
        enum role role = search->roles[call->function];
        struct process_state *process = &search->processes[thread_process(trace, call->thread)];
        if (search->has_work[i]) {
            bool is_later =
                process->open_run &&
                trace->recorded.untraced.items[process->open_run - 1].time.end <= call->time.start;
            process->open_run = is_later ? 0 : process->open_run;
        } else if (role == ROLE_BEGIN_CAPTURE || role == ROLE_END_CAPTURE) {
            process->captures += role == ROLE_BEGIN_CAPTURE ? 1 : -(process->captures > 0);
        } else if (role == ROLE_LAUNCH && must_have_run(process, call) &&
                   !is_part_of_another(search, i, &near)) {
            trace->faults[RECORD_LOST_LAUNCH]++;
            if (process->has_gpu_work && !mark_untraced(trace, process, call)) {
                return false;
            }
        }
    }
    array_sort(trace->recorded.untraced.items, trace->recorded.untraced.count,
               sizeof(struct untraced), compare_untraced);
    return true;
}

// As in a Chrome export that is read back.
static bool has_marked_losses(const struct trace *trace)
{
    bool found = false;
    for (size_t i = 0; i < trace->recorded.untraced.count; i++) {
        found |= !trace->recorded.untraced.items[i].is_pause;
    }
    return found;
}

// A recording counts its own losses, and a cut file has its warning.
bool check_launches(struct trace *trace, const struct call_index *calls)
{
    if (trace->detail[SUBJECT_KERNELS] != DETAIL_EVENTS || trace->recorded.is_recording ||
        trace->is_cut || has_marked_losses(trace)) {
        return true;
    }
    struct search search = {
        .trace = trace,
        .calls = calls,
        .roles = array_new(intern_count(&trace->functions), sizeof *search.roles),
        .has_work = array_new_dense(trace->calls.count, sizeof *search.has_work),
        .processes = array_new(intern_count(&trace->processes), sizeof *search.processes),
    };
    bool ok = search.roles && search.has_work && search.processes;
    for (uint32_t id = 0; ok && id < intern_count(&trace->functions); id++) {
        search.roles[id] = (uint8_t)role_of(intern_key(&trace->functions, id));
    }
    if (ok && has_bare_launch(&search)) {
        survey_gpu(&search);
        survey_host(&search);
        ok = find_losses(&search);
    }
    free(search.roles);
    free(search.has_work);
    free(search.processes);
    return ok;
}
