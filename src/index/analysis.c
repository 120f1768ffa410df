#include "index/analysis.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/match.h"
#include "index/busy/ratings.h"
#include "index/range_roles.h"
#include "index/steps.h"

static bool is_numbered(const char *name, const char *stem)
{
    if (!starts_with(name, stem)) {
        return false;
    }
    const char *number = name + strlen(stem);
    number += strspn(number, " #_-:=/.");
    return *number && number[strspn(number, "0123456789")] == '\0';
}

static bool is_same(const char *name, const char *typed)
{
    return strcmp(name, typed) == 0;
}

static bool fits_pattern(const char *name, const char *typed)
{
    return glob_matches(typed, name);
}

static bool fail_no_such_range(struct analysis *analysis, const char *typed, const bool *is_named,
                               struct error *error)
{
    const struct trace *trace = analysis->trace;
    struct nearest nearest = {.typed = typed};
    size_t offered = 0;
    for (uint32_t id = 0; id < intern_count(&trace->range_names) && offered < 100000; id++) {
        if (is_named[id]) {
            nearest_offer(&nearest, intern_key(&trace->range_names, id));
            offered++;
        }
    }
    if (offered == 0) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "there is no range '%s': this profile has no ranges. To get some, %s.",
                       typed, trace->hints->ranges);
    }
    struct text suggestion = {0};
    nearest_suggest(&nearest, &suggestion);
    return FAIL_AS(error, ERROR_NO_DATA,
                   "there is no range '%s'.%s `gpuwhy top ranges` lists them.", typed,
                   analysis_keep(analysis, &suggestion));
}

bool *analysis_match_ranges(struct analysis *analysis, const char *typed, struct error *error)
{
    static bool (*const tests[])(const char *, const char *) = {is_same, is_numbered, fits_pattern};
    const struct trace *trace = analysis->trace;
    size_t count = intern_count(&trace->range_names);
    bool *is_named = arena_alloc(&analysis->arena, count, sizeof *is_named);
    bool *matches = arena_alloc(&analysis->arena, count, sizeof *matches);
    if (!is_named || !matches) {
        fail_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        is_named[range->name] |= range_is_named(range) || range->kind == RANGE_PYTHON;
    }
    for (size_t test = 0; test < COUNT_OF(tests); test++) {
        bool found = false;
        for (uint32_t id = 0; id < count; id++) {
            matches[id] = is_named[id] && tests[test](intern_key(&trace->range_names, id), typed);
            found |= matches[id];
        }
        if (found) {
            return matches;
        }
    }
    fail_no_such_range(analysis, typed, is_named, error);
    return NULL;
}

static bool find_step_markers(struct analysis *analysis, struct error *error)
{
    if (analysis->selection.step_range) {
        analysis->marks_step =
            analysis_match_ranges(analysis, analysis->selection.step_range, error);
        return analysis->marks_step != NULL;
    }
    const struct intern_table *names = &analysis->trace->range_names;
    analysis->marks_step = arena_alloc(&analysis->arena, intern_count(names), sizeof(bool));
    for (uint32_t id = 0; analysis->marks_step && id < intern_count(names); id++) {
        analysis->marks_step[id] = is_numbered(intern_key(names, id), "ProfilerStep#") ||
                                   is_numbered(intern_key(names, id), RECORDED_STEP_NAME);
    }
    return analysis->marks_step || fail_no_memory(error);
}

static bool check_device(struct analysis *analysis, struct error *error)
{
    const struct trace *trace = analysis->trace;
    bool is_taken = analysis->selection.device == UNKNOWN;
    for (size_t i = 0; i < trace->extras.snapshot.devices.count; i++) {
        is_taken |= trace->extras.snapshot.devices.items[i].id == analysis->selection.device;
    }
    if (is_taken) {
        return true;
    }
    struct text used = {0};
    bool found = false;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        found |= analysis_includes(analysis, lane);
        if (lane->event_count > 0) {
            text_add_format(&used, "%s%s", used.length ? ", " : "",
                            analysis_lane_label(analysis, lane));
        }
    }
    const char *list = analysis_keep(analysis, &used);
    return found || FAIL_AS(error, ERROR_NO_DATA,
                            "no GPU work is on device %" PRId64 ". This profile has %s.",
                            analysis->selection.device, *list ? list : "no timeline of any device");
}

static int64_t on_trace_clock(const struct trace *trace, int64_t offset, int64_t otherwise)
{
    int64_t instant;
    if (offset == UNKNOWN) {
        return otherwise;
    }
    return __builtin_add_overflow(trace->origin, offset, &instant) ? INT64_MAX : instant;
}

bool analysis_init(struct analysis *analysis, const struct trace *trace, struct selection selection,
                   struct error *error)
{
    *analysis = (struct analysis){
        .trace = trace,
        .selection = selection,
        .window = {on_trace_clock(trace, selection.since, INT64_MIN),
                   on_trace_clock(trace, selection.until, INT64_MAX)},
    };
    for (size_t i = 0; i < trace->warnings.count; i++) {
        analysis_warn(analysis, "%s", trace->warnings.items[i]);
    }
    size_t count = intern_count(&trace->event_names);
    analysis->meanings = arena_alloc(&analysis->arena, count, sizeof *analysis->meanings);
    for (uint32_t id = 0; analysis->meanings && id < count; id++) {
        const char *name = kernel_demangle(&analysis->arena, intern_key(&trace->event_names, id));
        analysis->meanings[id] = (struct event_meaning){name, kernel_category_of(name)};
    }
    return find_step_markers(analysis, error) && check_device(analysis, error) &&
           (!analysis->arena.failed || fail_no_memory(error));
}

void analysis_free(struct analysis *analysis)
{
    steps_forget(analysis);
    ratings_free(analysis->ratings);
    range_roles_free(analysis->range_roles);
    free(analysis->warnings.items);
    arena_free(&analysis->arena);
}

void analysis_warn(struct analysis *analysis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = arena_vformat(&analysis->arena, format, arguments);
    va_end(arguments);
    // Tables that share a part of the index may each warn of the same thing.
    for (size_t i = analysis->trace ? analysis->trace->warnings.count : 0;
         i < analysis->warnings.count; i++) {
        if (strcmp(analysis->warnings.items[i], warning) == 0) {
            return;
        }
    }
    analysis->arena.failed |= !ARRAY_PUSH(&analysis->warnings, warning);
}

const char *analysis_keep(struct analysis *analysis, struct text *text)
{
    return text_keep(text, &analysis->arena);
}

bool analysis_includes(const struct analysis *analysis, const struct lane *lane)
{
    int64_t wanted = analysis->selection.device;
    return lane->event_count > 0 &&
           (wanted == UNKNOWN || analysis->trace->devices.items[lane->device].id == wanted);
}

bool analysis_picks_steps(const struct analysis *analysis)
{
    return analysis->selection.first_step != UNKNOWN || analysis->selection.last_step != UNKNOWN ||
           analysis->selection.step_kinds != 0;
}

bool analysis_picks_window(const struct analysis *analysis)
{
    return analysis->selection.since != UNKNOWN || analysis->selection.until != UNKNOWN;
}

bool analysis_picks_time(const struct analysis *analysis)
{
    return analysis_picks_steps(analysis) || analysis_picks_window(analysis);
}

const char *analysis_function_name(struct analysis *analysis, uint32_t function)
{
    const char *name = intern_key(&analysis->trace->functions, function);
    const char *suffix = strstr(name, "_v");
    return suffix && is_digit(suffix[2])
               ? arena_copy(&analysis->arena, name, (size_t)(suffix - name))
               : name;
}

const char *analysis_lane_label(struct analysis *analysis, const struct lane *lane)
{
    const struct trace *trace = analysis->trace;
    bool has_others = false;
    for (size_t i = 0; i < trace->lanes.count && !has_others; i++) {
        has_others = trace->lanes.items[i].process != lane->process;
    }
    int64_t id = trace->devices.items[lane->device].id;
    int64_t pid = trace_process(trace, lane->process)->pid;
    const char *device =
        id == UNKNOWN ? "the GPU" : arena_format(&analysis->arena, "device %" PRId64, id);
    int64_t rank =
        trace_ranks_processes(trace) ? trace_process_rank(trace, lane->process) : UNKNOWN;
    if (has_others && rank != UNKNOWN) {
        return arena_format(&analysis->arena, "%s of rank %" PRId64, device, rank);
    }
    return has_others && pid != UNKNOWN
               ? arena_format(&analysis->arena, "%s of process %" PRId64, device, pid)
               : device;
}

size_t analysis_busiest_lane(const struct analysis *analysis, size_t *lane_count)
{
    const struct trace *trace = analysis->trace;
    size_t found = SIZE_MAX;
    int64_t most = 0;
    *lane_count = 0;
    for (size_t i = 0; i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        if (!analysis_includes(analysis, lane)) {
            continue;
        }
        int64_t busy = intervals_union_length(trace->gpu_events.items + lane->first_event,
                                              lane->event_count, sizeof(struct gpu_event));
        found = busy > most ? i : found;
        most = max_i64(most, busy);
        ++*lane_count;
    }
    return trace->is_serialized || trace->detail[SUBJECT_KERNELS] != DETAIL_EVENTS ? SIZE_MAX
                                                                                   : found;
}
