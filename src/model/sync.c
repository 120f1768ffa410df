#include "model/sync.h"

#include <stdlib.h>

#include "model/call_link.h"

const struct sync *call_sync(const struct trace *trace, uint32_t call)
{
    size_t low = ARRAY_LOWER_BOUND(&trace->syncs, call, call);
    return low < trace->syncs.count && trace->syncs.items[low].call == call
               ? &trace->syncs.items[low]
               : NULL;
}

bool stream_is_default(const struct trace *trace, uint32_t stream)
{
    const struct stream *own = trace_stream(trace, stream);
    for (size_t i = 0; i < trace->default_streams.count; i++) {
        const struct default_stream *known = &trace->default_streams.items[i];
        if (known->id == own->id && known->process == trace->lanes.items[own->lane].process) {
            return true;
        }
    }
    return false;
}

// A stream's id is its process's own, so the device only settles a tie.
static uint32_t find_stream(const struct trace *trace, const struct sync *sync)
{
    uint32_t found = NO_ID;
    for (size_t i = 0; sync->stream_id != UNKNOWN && i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        struct stream key = {sync->stream_id, (int64_t)i};
        uint32_t stream =
            lane->process == sync->process ? intern_find(&trace->streams, &key, sizeof key) : NO_ID;
        if (stream != NO_ID && trace->devices.items[lane->device].id == sync->device_id) {
            return stream;
        }
        found = found == NO_ID ? stream : found;
    }
    return found;
}

// CUPTI records a query as it records a wait, though a query returns at once.
static bool *find_queries(const struct trace *trace)
{
    bool *is_query = array_new(intern_count(&trace->functions), sizeof *is_query);
    for (uint32_t id = 0; is_query && id < intern_count(&trace->functions); id++) {
        is_query[id] = strstr(intern_key(&trace->functions, id), "Query");
    }
    return is_query;
}

// Keeps the first sync of each call.
static bool order_by_call(struct trace *trace, const struct call_index *index)
{
    size_t count = 0;
    int64_t *keys = array_new(trace->syncs.count, sizeof *keys);
    struct sync *ordered = array_new(trace->syncs.count, sizeof *ordered);
    bool *is_query = find_queries(trace);
    bool ok = keys && ordered && is_query;
    for (size_t i = 0, near = 0; ok && i < trace->syncs.count; i++) {
        struct sync *sync = &trace->syncs.items[i];
        sync->call = call_index_find(index, sync->process, sync->correlation, &near);
        sync->record = call_index_find(index, sync->process, sync->record_correlation, &near);
        if (sync->call != NO_ID && !is_query[trace->calls.items[sync->call].function]) {
            keys[count++] = (int64_t)((uint64_t)sync->call << 32 | i);
        }
    }
    ok = ok && integers_sort(keys, count);
    size_t kept = 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (i == 0 || keys[i] >> 32 != keys[i - 1] >> 32) {
            ordered[kept++] = trace->syncs.items[(uint32_t)keys[i]];
        }
    }
    free(keys);
    free(is_query);
    free(trace->syncs.items);
    trace->syncs.items = ordered;
    trace->syncs.capacity = trace->syncs.count = kept;
    return ok;
}

// A wait takes the event as it stands when the call is made, so a later record does not count.
static bool find_records(struct trace *trace)
{
    struct intern_table events = {0};
    uint32_t *last_records = array_new(trace->syncs.count, sizeof *last_records);
    bool ok = last_records != NULL;
    for (size_t i = 0; ok && i < trace->syncs.count; i++) {
        struct sync *sync = &trace->syncs.items[i];
        int64_t key[] = {sync->process, sync->event};
        if (sync->event != 0 && sync->kind == SYNC_EVENT_RECORD) {
            uint32_t event = intern_add(&events, key, sizeof key);
            ok = event != NO_ID;
            last_records[ok ? event : 0] = sync->call;
        } else if (sync->event != 0 && sync->record == NO_ID) {
            uint32_t event = intern_find(&events, key, sizeof key);
            sync->record = event == NO_ID ? NO_ID : last_records[event];
        }
    }
    intern_free(&events);
    free(last_records);
    return ok;
}

bool link_syncs(struct trace *trace, const struct call_index *index)
{
    if (trace->syncs.count == 0) {
        return true;
    }
    if (!order_by_call(trace, index)) {
        return false;
    }
    for (size_t i = 0; i < trace->syncs.count; i++) {
        trace->syncs.items[i].stream = find_stream(trace, &trace->syncs.items[i]);
    }
    return find_records(trace);
}
