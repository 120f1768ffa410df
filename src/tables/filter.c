#include "tables/filter.h"

#include <stdlib.h>

#include "base/units.h"
#include "index/account.h"

static bool find_step_windows(struct event_filter *filter, struct analysis *analysis,
                              struct error *error)
{
    const struct trace *trace = analysis->trace;
    struct steps steps = {0};
    bool picks_kinds = analysis->selection.step_kinds != 0;
    filter->picked = picks_kinds ? array_new(trace->lanes.count, sizeof *filter->picked) : NULL;
    bool ok = !picks_kinds || filter->picked;
    bool found = false;
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        if (!analysis_includes(analysis, lane)) {
            continue;
        }
        ok = steps_of_lane(analysis, i, &steps);
        if (ok && interval_length(steps.steady) > 0) {
            filter->lane_windows[i] = steps.steady;
            struct interval *on_host = &filter->host_windows[lane->process];
            *on_host = interval_hull(*on_host, steps_on_host(&steps));
            found = true;
            if (picks_kinds) {
                filter->picked[i] = steps;
            }
        }
    }
    return ok ? found || explain_empty_selection(analysis, &steps, error) : fail_no_memory(error);
}

static bool find_windows(struct event_filter *filter, struct analysis *analysis,
                         struct error *error)
{
    const struct trace *trace = analysis->trace;
    bool by_time = !analysis_picks_steps(analysis);
    bool all_processes = by_time && analysis->selection.device == UNKNOWN;
    for (size_t i = 0; i < intern_count(&trace->processes); i++) {
        filter->host_windows[i] = all_processes ? analysis->window : NO_TIME;
    }
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        filter->lane_windows[i] =
            by_time && analysis_includes(analysis, lane) ? analysis->window : NO_TIME;
        struct interval *on_host = &filter->host_windows[lane->process];
        *on_host = interval_hull(*on_host, filter->lane_windows[i]);
    }
    return by_time || find_step_windows(filter, analysis, error);
}

bool filter_holds_instant(const struct event_filter *filter, uint32_t thread, int64_t instant)
{
    uint32_t process = thread_process(filter->trace, thread);
    bool is_picked = !filter->picked;
    for (size_t i = 0; !is_picked && i < filter->trace->lanes.count; i++) {
        const step_list *steps = &filter->picked[i].all;
        if (filter->trace->lanes.items[i].process == process && steps->count > 0) {
            size_t started = intervals_started_by(&steps->items->host, steps->count,
                                                  sizeof *steps->items, instant);
            is_picked = started > 0 && instant < steps->items[started - 1].host.end;
        }
    }
    return is_picked && interval_holds(filter->host_windows[process], instant);
}

static bool add_instance(interval_list *list, struct interval time)
{
    if (list->count > 0) {
        time.end = max_i64(time.end, list->items[list->count - 1].end);
    }
    return ARRAY_PUSH(list, time);
}

static bool list_instances(struct event_filter *filter)
{
    const struct trace *trace = filter->trace;
    for (size_t i = 0; i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        uint32_t process = thread_process(trace, range->thread);
        if (!filter->is_instance[range->name] ||
            !filter_holds_instant(filter, range->thread, range->time.start)) {
            continue;
        }
        filter->instances++;
        filter->instances_ns += interval_length(range->time);
        filter->any_thread |= trace_thread(trace, range->thread)->id == NO_THREAD;
        if (!add_instance(&filter->by_thread[range->thread], range->time) ||
            !add_instance(&filter->by_process[process], range->time)) {
            return false;
        }
    }
    return true;
}

bool filter_init(struct event_filter *filter, struct analysis *analysis,
                 const struct top_request *request, struct error *error)
{
    const struct trace *trace = analysis->trace;
    size_t process_count = intern_count(&trace->processes);
    *filter = (struct event_filter){
        .trace = trace,
        .lane_windows = array_new(trace->lanes.count, sizeof(struct interval)),
        .host_windows = array_new(process_count, sizeof(struct interval)),
        .any_thread = request->any_thread,
        .by_thread = array_new(intern_count(&trace->threads), sizeof(interval_list)),
        .by_process = array_new(process_count, sizeof(interval_list)),
    };
    if (!filter->lane_windows || !filter->host_windows || !filter->by_thread ||
        !filter->by_process) {
        return fail_no_memory(error);
    }
    if (!find_windows(filter, analysis, error)) {
        return false;
    }
    if (!request->in_range) {
        return true;
    }
    filter->is_instance = analysis_match_ranges(analysis, request->in_range, error);
    return filter->is_instance && (list_instances(filter) || fail_no_memory(error));
}

static void free_lists(interval_list *lists, size_t count)
{
    for (size_t i = 0; lists && i < count; i++) {
        free(lists[i].items);
    }
    free(lists);
}

void filter_free(struct event_filter *filter)
{
    free(filter->lane_windows);
    free(filter->host_windows);
    free(filter->picked);
    free_lists(filter->by_thread, intern_count(&filter->trace->threads));
    free_lists(filter->by_process, intern_count(&filter->trace->processes));
}

void filter_finish(struct event_filter *filter, struct analysis *analysis, struct groups *groups)
{
    if (filter->on_other_threads > 0) {
        analysis_warn(
            analysis,
            "Other threads account for %s more while the range is open, as a backward pass "
            "does. --any-thread includes them.",
            format_count(filter->on_other_threads).text);
    }
    groups->instances = filter->instances;
    groups->instances_ns = filter->instances_ns;
    filter_free(filter);
}

static bool is_inside(const interval_list *instances, struct interval time)
{
    size_t started = intervals_started_by(instances->items, instances->count,
                                          sizeof *instances->items, time.start);
    return started > 0 && time.end <= instances->items[started - 1].end;
}

static bool is_in_range(struct event_filter *filter, struct interval time, uint32_t thread)
{
    if (is_inside(&filter->by_thread[thread], time)) {
        return true;
    }
    bool meanwhile = is_inside(&filter->by_process[thread_process(filter->trace, thread)], time);
    filter->on_other_threads += meanwhile && !filter->any_thread;
    return meanwhile && filter->any_thread;
}

bool filter_passes_gpu_event(struct event_filter *filter, const struct gpu_event *event)
{
    int64_t lane = trace_stream(filter->trace, event->stream)->lane;
    struct interval window = filter->lane_windows[lane];
    if (!filter->is_instance) {
        return interval_holds(window, event->time.start) &&
               (!filter->picked || step_holding(&filter->picked[lane], event->time.start));
    }
    // The instances are already those inside the window; what they launch may run after it.
    const struct call *launch = event_launch(filter->trace, event);
    return window.start <= window.end && launch &&
           is_in_range(filter, launch->time, launch->thread);
}

bool filter_passes_host_event(struct event_filter *filter, struct interval time, uint32_t thread)
{
    return filter->is_instance ? is_in_range(filter, time, thread)
                               : filter_holds_instant(filter, thread, time.start);
}
