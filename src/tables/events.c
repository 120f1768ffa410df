// Groups a timeline's kernels, copies, calls or ranges.
#include <inttypes.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "base/units.h"
#include "index/line_names.h"
#include "index/timeline.h"
#include "tables/filter.h"
#include "tables/groups.h"

// Any of the four, as far as grouping cares.
struct event {
    int64_t length;
    int64_t bytes;
    uint32_t keys[GROUPING_COUNT];
};

struct tally {
    size_t count;
    size_t end; // of its lengths so far, in `lengths`
    int64_t bytes;
    uint32_t category; // NO_ID if its events differ
    struct stats stats;
};

struct grouper {
    struct analysis *analysis;
    const struct trace *trace;
    const struct top_request *request;
    struct event_filter filter;
    struct timeline timeline; // only for calls, whose category is their class
    bool *is_wanted;          // by name
    struct tally *tallies;    // by key
    size_t key_count;
    struct line_names lines;
    uint32_t *event_lines; // by GPU event, under --by line
    int64_t *lengths;
    int64_t whole_ns;
    int64_t graph_count;
    int64_t graph_ns;
};

const char *subject_name(const struct analysis *analysis, enum top_subject subject, uint32_t id)
{
    if (subject == TOP_APIS) {
        return intern_key(&analysis->trace->functions, id);
    }
    return subject == TOP_RANGES ? intern_key(&analysis->trace->range_names, id)
                                 : analysis->meanings[id].name;
}

static const char *category_name(enum top_subject subject, uint32_t category)
{
    static const char *const copies[] = {
        "copy",         "host to device", "device to host", "device to device",
        "host to host", "peer to peer",   "memset"};
    static const char *const calls[] = {"sync",        "pageable copy", "sync",  "allocation",
                                        "compilation", "launch",        "other", "other"};
    if (subject == TOP_KERNELS) {
        return kernel_category_name(category);
    }
    if (subject == TOP_RANGES) {
        return category == RANGE_USER ? "range" : "operator";
    }
    return subject == TOP_COPIES ? copies[category] : calls[category];
}

static bool read_gpu_event(struct grouper *grouper, size_t index, struct event *event)
{
    const struct trace *trace = grouper->trace;
    const struct gpu_event *gpu_event = &trace->gpu_events.items[index];
    const struct work *work = event_work(trace, gpu_event);
    bool is_copy = work->kind == GPU_COPY || work->kind == GPU_MEMSET;
    if (is_copy != (grouper->request->subject == TOP_COPIES) ||
        !filter_passes_gpu_event(&grouper->filter, gpu_event)) {
        return false;
    }
    if (work->kind == GPU_GRAPH) {
        grouper->graph_count++;
        grouper->graph_ns += interval_length(gpu_event->time);
        return false;
    }
    uint32_t copy_category = work->kind == GPU_MEMSET ? COPY_PEER_TO_PEER + 1 : work->direction;
    const struct call *launch =
        grouper->request->grouping == BY_THREAD ? event_launch(trace, gpu_event) : NULL;
    *event = (struct event){
        .length = interval_length(gpu_event->time),
        .bytes = work->bytes,
        .keys[BY_NAME] = work->name,
        .keys[BY_CATEGORY] =
            is_copy ? copy_category : grouper->analysis->meanings[work->name].category,
        .keys[BY_DEVICE] = (uint32_t)trace_stream(trace, gpu_event->stream)->lane,
        .keys[BY_STREAM] = gpu_event->stream,
        .keys[BY_THREAD] = launch ? launch->thread : (uint32_t)intern_count(&trace->threads),
        .keys[BY_LINE] = grouper->event_lines ? grouper->event_lines[index] : 0,
    };
    return true;
}

static bool read_call(struct grouper *grouper, size_t index, struct event *event)
{
    const struct call *call = &grouper->trace->calls.items[index];
    enum call_class kind = grouper->timeline.call_classes[index];
    kind = kind == CALL_READS_RESULT ? CALL_SYNC : kind;
    *event = (struct event){
        .length = interval_length(call->time),
        .bytes = UNKNOWN,
        .keys[BY_NAME] = call->function,
        .keys[BY_CATEGORY] = kind == CALL_DRIVER ? CALL_OTHER : kind,
        .keys[BY_THREAD] = call->thread,
    };
    return filter_passes_host_event(&grouper->filter, call->time, call->thread);
}

static bool read_range(struct grouper *grouper, size_t index, struct event *event)
{
    const struct range *range = &grouper->trace->ranges.items[index];
    const bool *is_instance = grouper->filter.is_instance;
    *event = (struct event){
        .length = interval_length(range->time),
        .bytes = UNKNOWN,
        .keys[BY_NAME] = range->name,
        .keys[BY_CATEGORY] = range->kind,
        .keys[BY_THREAD] = range->thread,
    };
    return range_is_named(range) && !(is_instance && is_instance[range->name]) &&
           filter_passes_host_event(&grouper->filter, range->time, range->thread);
}

static void count_event(struct tally *tally, const struct event *event)
{
    uint32_t category = event->keys[BY_CATEGORY];
    tally->category = tally->count == 0 || tally->category == category ? category : NO_ID;
    tally->bytes = sum_if_known(tally->bytes, event->bytes);
    tally->count++;
}

// The first pass counts; the second, once `lengths` exists, files each length under its group.
ALWAYS_INLINE void pass_over(struct grouper *grouper, size_t count,
                             bool (*read)(struct grouper *, size_t, struct event *))
{
    grouper->whole_ns = grouper->graph_count = grouper->graph_ns = 0;
    grouper->filter.on_other_threads = 0;
    for (size_t i = 0; i < count; i++) {
        struct event event;
        if (!read(grouper, i, &event)) {
            continue;
        }
        grouper->whole_ns += event.length;
        struct tally *tally = &grouper->tallies[event.keys[grouper->request->grouping]];
        if (grouper->is_wanted[event.keys[BY_NAME]] && grouper->lengths) {
            grouper->lengths[tally->end++] = event.length;
        } else if (grouper->is_wanted[event.keys[BY_NAME]]) {
            count_event(tally, &event);
        }
    }
}

// Flattened, so that an event costs no call.
__attribute__((flatten)) static void pass_over_events(struct grouper *grouper)
{
    const struct trace *trace = grouper->trace;
    if (grouper->request->subject == TOP_APIS) {
        pass_over(grouper, trace->calls.count, read_call);
    } else if (grouper->request->subject == TOP_RANGES) {
        pass_over(grouper, trace->ranges.count, read_range);
    } else {
        pass_over(grouper, trace->gpu_events.count, read_gpu_event);
    }
}

static const char *thread_label(struct analysis *analysis, uint32_t key)
{
    const struct trace *trace = analysis->trace;
    if (key == intern_count(&trace->threads) || trace_thread(trace, key)->id == NO_THREAD) {
        return "unknown thread";
    }
    const char *label =
        arena_format(&analysis->arena, "thread %" PRId64, trace_thread(trace, key)->id);
    int64_t pid = trace_process(trace, thread_process(trace, key))->pid;
    return intern_count(&trace->processes) > 1 && pid != UNKNOWN
               ? arena_format(&analysis->arena, "%s of process %" PRId64, label, pid)
               : label;
}

static const char *stream_label(struct analysis *analysis, uint32_t key)
{
    const struct stream *stream = trace_stream(analysis->trace, key);
    const char *lane = analysis_lane_label(analysis, &analysis->trace->lanes.items[stream->lane]);
    return stream->id == UNKNOWN
               ? arena_format(&analysis->arena, "unknown stream on %s", lane)
               : arena_format(&analysis->arena, "stream %" PRId64 " on %s", stream->id, lane);
}

static const char *label_of(const struct grouper *grouper, uint32_t key)
{
    switch (grouper->request->grouping) {
    case BY_CATEGORY:
        return category_name(grouper->request->subject, key);
    case BY_DEVICE:
        return analysis_lane_label(grouper->analysis, &grouper->trace->lanes.items[key]);
    case BY_STREAM:
        return stream_label(grouper->analysis, key);
    case BY_THREAD:
        return thread_label(grouper->analysis, key);
    case BY_LINE: {
        struct slice name = grouper->lines.names.keys.items[key];
        return arena_copy(&grouper->analysis->arena, name.bytes, name.length);
    }
    default:
        return subject_name(grouper->analysis, grouper->request->subject, key);
    }
}

static bool measure_tally(void *context, size_t key)
{
    const struct grouper *grouper = context;
    struct tally *tally = &grouper->tallies[key];
    if (tally->count > 0) {
        tally->stats = stats_of(grouper->lengths + tally->end - tally->count, tally->count);
    }
    return true;
}

static bool make_groups(struct grouper *grouper, struct groups *groups)
{
    const struct top_request *request = grouper->request;
    pass_over_events(grouper);
    size_t total = 0;
    for (size_t key = 0; key < grouper->key_count; key++) {
        grouper->tallies[key].end = total;
        total += grouper->tallies[key].count;
    }
    grouper->lengths = array_new_dense(total, sizeof *grouper->lengths);
    if (!grouper->lengths) {
        return false;
    }
    pass_over_events(grouper);
    parallel_for(grouper->key_count, measure_tally, grouper);
    for (uint32_t key = 0; key < grouper->key_count; key++) {
        const struct tally *tally = &grouper->tallies[key];
        if (tally->count == 0) {
            continue;
        }
        struct group group = group_named(label_of(grouper, key));
        group.stats = tally->stats;
        group.bytes = tally->bytes;
        group.category =
            tally->category == NO_ID ? NULL : category_name(request->subject, tally->category);
        if (request->subject == TOP_KERNELS && request->grouping == BY_NAME) {
            group.source_name = intern_key(&grouper->trace->event_names, key);
        }
        if (!ARRAY_PUSH(&groups->list, group)) {
            return false;
        }
    }
    return true;
}

static bool find_lines(struct grouper *grouper)
{
    const struct trace *trace = grouper->trace;
    struct call_tree *tree = grouper->lines.tree = analysis_call_tree(grouper->analysis);
    grouper->event_lines = array_new(trace->gpu_events.count, sizeof *grouper->event_lines);
    bool ok = tree && grouper->event_lines;
    for (size_t i = 0; ok && i < trace->gpu_events.count; i++) {
        uint32_t frame =
            call_tree_launch_frame(tree, event_launch(trace, &trace->gpu_events.items[i]));
        ok = (grouper->event_lines[i] = line_names_add(&grouper->lines, frame)) != NO_ID;
    }
    return ok;
}

static bool prepare(struct grouper *grouper)
{
    const struct trace *trace = grouper->trace;
    enum top_subject subject = grouper->request->subject;
    const struct intern_table *names =
        subject == TOP_APIS ? &trace->functions : &trace->event_names;
    names = subject == TOP_RANGES ? &trace->range_names : names;
    if (grouper->request->grouping == BY_LINE && !find_lines(grouper)) {
        return false;
    }
    const size_t key_counts[GROUPING_COUNT] = {intern_count(names),
                                               CATEGORY_COUNT,
                                               trace->lanes.count,
                                               intern_count(&trace->streams),
                                               intern_count(&trace->threads) + 1,
                                               [BY_LINE] = intern_count(&grouper->lines.names)};
    grouper->key_count = key_counts[grouper->request->grouping];
    grouper->tallies = array_new(grouper->key_count, sizeof *grouper->tallies);
    grouper->is_wanted = array_new(intern_count(names), sizeof *grouper->is_wanted);
    for (uint32_t id = 0; grouper->is_wanted && id < intern_count(names); id++) {
        const char *name = subject_name(grouper->analysis, subject, id);
        grouper->is_wanted[id] = name_is_wanted(grouper->analysis, grouper->request, name);
    }
    return grouper->tallies && grouper->is_wanted &&
           (subject != TOP_APIS || timeline_init(&grouper->timeline, grouper->analysis));
}

static void warn_of_omissions(const struct grouper *grouper)
{
    const struct trace *trace = grouper->trace;
    if (grouper->graph_count > 0) {
        analysis_warn(
            grouper->analysis,
            "The kernels of %s graph launch%s (%s) are not in this profile, which records "
            "graphs as a whole. Profile with --cuda-graph-trace=node to see them.",
            format_count(grouper->graph_count).text, grouper->graph_count == 1 ? "" : "es",
            format_ns(grouper->graph_ns).text);
    }
    if (grouper->request->in_range && grouper->request->subject <= TOP_COPIES &&
        trace->gpu_events.count > 0 && trace->calls.count + trace->launch_ranges.count == 0) {
        analysis_warn(grouper->analysis,
                      "Without API calls, GPU work cannot be tied to a range. To get them, %s.",
                      trace->hints->api_calls);
    }
}

bool group_events(struct analysis *analysis, const struct top_request *request,
                  struct groups *groups, struct error *error)
{
    struct grouper grouper = {.analysis = analysis, .trace = analysis->trace, .request = request};
    bool ok = filter_init(&grouper.filter, analysis, request, error) &&
              ((prepare(&grouper) && make_groups(&grouper, groups)) || fail_no_memory(error));
    warn_of_omissions(&grouper);
    groups->whole_ns = grouper.whole_ns;
    filter_finish(&grouper.filter, analysis, groups);
    timeline_free(&grouper.timeline);
    line_names_free(&grouper.lines);
    free(grouper.event_lines);
    free(grouper.is_wanted);
    free(grouper.tallies);
    free(grouper.lengths);
    return ok;
}
