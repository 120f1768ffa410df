// Classifies API calls by their names and by the GPU events that they own.
#include <stdlib.h>

#include "index/timeline.h"

#define SLOW_CALL MILLISECOND
// A launch that takes this long was held up by a full queue.
#define SLOW_LAUNCH (100 * MICROSECOND)

// A first launch that takes this long, with no queue before it, loads its kernel.
#define LOADING_LAUNCH (300 * MICROSECOND)

struct function_traits {
    enum call_class kind;
    bool is_async;
    bool is_graph;
    bool is_lookup; // finds a kernel: slow only if that loads it
};

static enum call_class class_by_name(const char *name)
{
    static const char *const allocation[] = {
        "Malloc",         "Free",       "MemAlloc",   "HostAlloc",    "MemMap",
        "MemUnmap",       "MemCreate",  "MemRelease", "MemSetAccess", "HostRegister",
        "HostUnregister", "MemAddress", NULL};
    static const char *const compilation[] = {"ModuleLoad",       "LibraryLoad", "cuLink", "hiprtc",
                                              "GraphInstantiate", "FatBinary",   NULL};
    static const char *const waits[] = {"Synchronize", "synchronize", "urQueueFinish",
                                        "urEventWait", NULL};
    bool copies = strstr(name, "Memcpy") && !strstr(name, "Graph");
    if (contains_any(name, waits) || (copies && !strstr(name, "Async"))) {
        return CALL_SYNC;
    }
    if (contains_any(name, allocation)) {
        return CALL_ALLOCATION;
    }
    if (contains_any(name, compilation)) {
        return CALL_COMPILATION;
    }
    return strstr(name, "Launch") ? CALL_LAUNCH : CALL_OTHER;
}

static struct function_traits traits_of(const char *name)
{
    static const char *const lookups[] = {"GetFunction", "GetKernel", "GetFuncBySymbol", NULL};
    return (struct function_traits){
        .kind = class_by_name(name),
        .is_async = strstr(name, "Async"),
        .is_graph = strstr(name, "Graph"),
        .is_lookup = contains_any(name, lookups),
    };
}

static enum call_class class_by_copy(const struct work *work,
                                     const struct function_traits *function)
{
    bool is_pageable = work->flags & WORK_PAGEABLE;
    bool is_result = work->direction == COPY_DEVICE_TO_HOST && work->bytes < BULK_COPY_BYTES;
    if (function->is_graph) {
        return CALL_LAUNCH;
    }
    if (is_result && (is_pageable || !function->is_async)) {
        return CALL_READS_RESULT;
    }
    return is_pageable ? CALL_PAGEABLE : CALL_LAUNCH;
}

// `has_run` is by GPU event name.
static void classify_owners(struct timeline *timeline, const struct lane *lane,
                            const struct function_traits *functions, bool *has_run, bool *launches)
{
    const struct trace *trace = timeline->trace;
    const struct gpu_event *gpu_events = lane_gpu_events(trace, lane);
    for (size_t i = 0; i < lane->event_count; i++) {
        const struct work_traits *traits = &timeline->traits[gpu_events[i].work];
        bool is_first_run = !has_run[traits->name];
        has_run[traits->name] = true;
        if (gpu_events[i].call == NO_ID) {
            continue;
        }
        const struct call *call = &trace->calls.items[gpu_events[i].call];
        launches[call->thread] = true;
        enum call_class kind = CALL_LAUNCH;
        if (traits->part == PART_MEMORY && traits->work->kind == GPU_COPY) {
            kind = class_by_copy(traits->work, &functions[call->function]);
        } else if (is_first_run && traits->work->kind == GPU_KERNEL &&
                   !functions[call->function].is_graph &&
                   interval_length(call->time) >=
                       (gpu_events[i].time.start <= call->time.end + SLOW_LAUNCH ? LOADING_LAUNCH
                                                                                 : SLOW_CALL)) {
            kind = CALL_COMPILATION;
        }
        uint8_t *known = &timeline->call_classes[gpu_events[i].call];
        *known = kind < *known ? (uint8_t)kind : *known;
    }
}

enum cause cause_of_call(enum call_class kind)
{
    static const enum cause causes[] = {
        [CALL_READS_RESULT] = CAUSE_SYNC,
        [CALL_PAGEABLE] = CAUSE_PAGEABLE,
        [CALL_SYNC] = CAUSE_SYNC,
        [CALL_ALLOCATION] = CAUSE_ALLOCATION,
        [CALL_COMPILATION] = CAUSE_COMPILATION,
        [CALL_LAUNCH] = CAUSE_LAUNCH,
        [CALL_DRIVER] = CAUSE_DRIVER,
        [CALL_OTHER] = CAUSE_LAUNCH,
    };
    return causes[kind];
}

static bool add_wait(struct timeline *timeline, uint32_t call_index, enum call_class kind)
{
    const struct call *call = &timeline->trace->calls.items[call_index];
    uint32_t wait = (uint32_t)timeline->waits.count;
    index_list *of_thread = &timeline->threads[call->thread].waits;
    index_list *of_process =
        &timeline->processes[thread_process(timeline->trace, call->thread)].waits;
    return ARRAY_PUSH(&timeline->waits, (struct wait){call->time, call_index, call->thread,
                                                      call->function, cause_of_call(kind)}) &&
           ARRAY_PUSH(of_process, wait) && (kind == CALL_LAUNCH || ARRAY_PUSH(of_thread, wait));
}

static bool classify_by_name(struct timeline *timeline, const struct function_traits *functions)
{
    const struct trace *trace = timeline->trace;
    for (uint32_t i = 0; i < trace->calls.count; i++) {
        const struct call *call = &trace->calls.items[i];
        const struct function_traits *function = &functions[call->function];
        enum call_class kind = timeline->call_classes[i];
        if (function->is_graph && function->kind == CALL_LAUNCH && kind == CALL_OTHER) {
            index_list *unseen =
                &timeline->processes[thread_process(trace, call->thread)].unseen_graphs;
            if (!ARRAY_PUSH(unseen, i)) {
                return false;
            }
        }
        kind = function->kind < kind ? function->kind : kind;
        int64_t length = interval_length(call->time);
        if (length >= SLOW_LAUNCH && kind == CALL_OTHER) {
            kind = length >= SLOW_CALL ? CALL_DRIVER : CALL_OTHER;
            kind = function->is_lookup ? CALL_COMPILATION : kind;
        }
        timeline->call_classes[i] = (uint8_t)kind;
        bool may_wait = kind != CALL_OTHER && (kind != CALL_LAUNCH || length >= SLOW_LAUNCH);
        if (may_wait && !add_wait(timeline, i, kind)) {
            return false;
        }
    }
    return true;
}

bool timeline_classify_calls(struct timeline *timeline)
{
    const struct trace *trace = timeline->trace;
    size_t name_count = intern_count(&trace->event_names);
    struct function_traits *functions =
        array_new(intern_count(&trace->functions), sizeof *functions);
    bool *has_run = array_new(name_count, sizeof *has_run);
    struct arena *arena = &timeline->analysis->arena;
    timeline->launching_threads = arena_alloc(arena, trace->lanes.count, sizeof(bool *));
    bool ok = functions && has_run && timeline->launching_threads;
    for (uint32_t id = 0; ok && id < intern_count(&trace->functions); id++) {
        functions[id] = traits_of(intern_key(&trace->functions, id));
    }
    memset(timeline->call_classes, CALL_OTHER, trace->calls.count);
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        memset(has_run, 0, name_count);
        bool *launches = arena_alloc(arena, intern_count(&trace->threads), sizeof *launches);
        timeline->launching_threads[i] = launches;
        ok = launches != NULL;
        if (ok) {
            classify_owners(timeline, &trace->lanes.items[i], functions, has_run, launches);
        }
    }
    ok = ok && classify_by_name(timeline, functions);
    free(functions);
    free(has_run);
    return ok;
}

uint32_t timeline_wait_of(const struct timeline *timeline, uint32_t call)
{
    return (uint32_t)ARRAY_LOWER_BOUND(&timeline->waits, call, call);
}
