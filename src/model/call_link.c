// Ids rise with time, nearly, for calls and GPU events alike. So sorting the calls by id is cheap,
// and each GPU event's call lies next to that of the GPU event before: a merge join, where a hash
// table would miss the cache.
#include "model/call_link.h"

#include <stdlib.h>

#include "base/pipeline.h"

static int64_t entry_of(uint32_t correlation, size_t call)
{
    return (int64_t)((uint64_t)correlation << 32 | call);
}

bool call_index_build(struct call_index *index, const struct trace *trace)
{
    size_t process_count = intern_count(&trace->processes);
    size_t count = trace->gpu_events.count + trace->syncs.count > 0 ? trace->calls.count : 0;
    const struct call *calls = trace->calls.items;
    index->entries = array_new_dense(count, sizeof *index->entries);
    index->starts = array_new(process_count + 2, sizeof *index->starts);
    if (!index->entries || !index->starts) {
        return false;
    }
    // A counting sort, in which each process's cursor ends up as the start of the next.
    size_t *cursors = index->starts + 1;
    for (size_t i = 0; process_count > 1 && i < count; i++) {
        cursors[thread_process(trace, calls[i].thread) + 1]++;
    }
    for (size_t process = 1; process < process_count; process++) {
        cursors[process] += cursors[process - 1];
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t process = process_count > 1 ? thread_process(trace, calls[i].thread) : 0;
        index->entries[cursors[process]++] = entry_of(calls[i].correlation, i);
    }
    bool ok = true;
    for (size_t process = 0; ok && process < process_count; process++) {
        size_t start = index->starts[process];
        ok = integers_sort(index->entries + start, index->starts[process + 1] - start);
    }
    return ok;
}

void call_index_free(struct call_index *index)
{
    free(index->entries);
    free(index->starts);
}

ALWAYS_INLINE uint32_t find_call(const struct call_index *index, uint32_t process,
                                 uint32_t correlation, size_t *near)
{
    if (!correlation) {
        return NO_ID;
    }
    const int64_t *entries = index->entries + index->starts[process];
    size_t count = index->starts[process + 1] - index->starts[process];
    size_t at = *near = integers_below(entries, count, *near, entry_of(correlation, 0));
    return at < count && (uint64_t)entries[at] >> 32 == correlation ? (uint32_t)entries[at] : NO_ID;
}

uint32_t call_index_find(const struct call_index *index, uint32_t process, uint32_t correlation,
                         size_t *near)
{
    return find_call(index, process, correlation, near);
}

struct linking {
    struct trace *trace;
    const struct call_index *index;
    const struct lane *lane;
};

static bool link_some(void *context, size_t first, size_t end)
{
    const struct linking *linking = context;
    const struct lane *lane = linking->lane;
    struct gpu_event *gpu_events = linking->trace->gpu_events.items + lane->first_event;
    for (size_t i = first, at = 0; i < end; i++) {
        gpu_events[i].call =
            find_call(linking->index, lane->process, gpu_events[i].correlation, &at);
    }
    return true;
}

void link_gpu_events_to_calls(struct trace *trace, const struct call_index *index)
{
    for (size_t i = 0; trace->calls.count > 0 && i < trace->lanes.count; i++) {
        struct linking linking = {trace, index, &trace->lanes.items[i]};
        parallel_stretches(linking.lane->event_count, link_some, &linking);
    }
}
