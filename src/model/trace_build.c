#include "model/trace_build.h"

#include "base/text.h"
#include "base/units.h"

void trace_init(struct trace *trace)
{
    *trace = (struct trace){
        .rank = UNKNOWN,
        .world_size = UNKNOWN,
        .epoch_ns = UNKNOWN,
        .origin = UNKNOWN,
        .extent = {INT64_MAX, INT64_MIN},
        .extras.wanted_rank = UNKNOWN,
    };
}

static uint32_t intern(struct intern_table *interned, const void *key, size_t length,
                       struct error *error)
{
    uint32_t id = intern_add(interned, key, length);
    if (id == NO_ID) {
        fail_no_memory(error);
    }
    return id;
}

static uint32_t intern_name(struct intern_table *interned, struct slice name, struct error *error)
{
    if (name.length > LONGEST_NAME) {
        error_format(error, "a name of %zu bytes is past the limit of %d", name.length,
                     LONGEST_NAME);
        return NO_ID;
    }
    uint32_t known = intern_find(interned, name.bytes, name.length);
    if (known != NO_ID) {
        return known;
    }
    if (name.length == 0 || !memchr(name.bytes, '\0', name.length)) {
        return intern(interned, name.bytes, name.length, error);
    }
    struct text clean = {0};
    for (size_t at = 0; at < name.length; at++) {
        const char *byte = &name.bytes[at];
        text_add_bytes(&clean, *byte ? byte : "\xef\xbf\xbd", *byte ? 1 : 3);
    }
    uint32_t id = clean.failed ? NO_ID : intern_add(interned, clean.bytes, clean.length);
    text_free(&clean);
    if (id == NO_ID) {
        fail_no_memory(error);
    }
    return id;
}

static uint32_t within_limit(uint32_t id, uint32_t limit, const char *things, struct error *error)
{
    if (id != NO_ID && id >= limit) {
        error_format(error, "it has more than %u %s, which is the limit", limit, things);
        return NO_ID;
    }
    return id;
}

uint32_t trace_gpu_event_name(struct trace *trace, struct slice name, struct error *error)
{
    return intern_name(&trace->event_names, name, error);
}

uint32_t trace_function(struct trace *trace, struct slice name, struct error *error)
{
    return within_limit(intern_name(&trace->functions, name, error), MAX_FUNCTIONS,
                        "different API functions", error);
}

static bool starts_with_counter(struct slice rest, const char *label)
{
    size_t length = strlen(label);
    return rest.length > length && slice_starts_with(rest, label) && is_digit(rest.bytes[length]);
}

uint32_t trace_range_name(struct trace *trace, struct slice name, struct error *error)
{
    for (size_t at = 0; at < name.length; at++) {
        const char *comma = memchr(name.bytes + at, ',', name.length - at);
        if (!comma) {
            break;
        }
        at = (size_t)(comma - name.bytes);
        struct slice rest = {comma, name.length - at};
        if (starts_with_counter(rest, ", seq = ") || starts_with_counter(rest, ", op_id = ")) {
            name.length = at;
        }
    }
    return intern_name(&trace->range_names, name, error);
}

uint32_t trace_host_state_name(struct trace *trace, struct slice name, struct error *error)
{
    return intern_name(&trace->host_state_names, name, error);
}

void work_set_resources(struct work *work, int64_t registers, int64_t shared_bytes)
{
    work->registers = registers > 0 && registers <= UINT16_MAX ? (uint32_t)registers : 0;
    if (shared_bytes >= 0 && shared_bytes <= UINT32_MAX) {
        work->shared_bytes = (uint32_t)shared_bytes;
        work->flags |= WORK_KNOWS_SHARED;
    }
}

uint32_t trace_add_work(struct trace *trace, const struct work *work, struct error *error)
{
    _Static_assert(sizeof *work == 48, "a key must have no padding");
    return intern(&trace->works, work, sizeof *work, error);
}

uint32_t trace_add_process(struct trace *trace, struct process process, struct error *error)
{
    return intern(&trace->processes, &process, sizeof process, error);
}

uint32_t trace_add_thread(struct trace *trace, uint32_t process, int64_t id, struct error *error)
{
    struct thread thread = {id, process};
    return within_limit(intern(&trace->threads, &thread, sizeof thread, error), MAX_THREADS,
                        "threads", error);
}

uint32_t trace_add_device(struct trace *trace, int64_t id, int64_t hardware, struct error *error)
{
    int64_t key[] = {id, hardware};
    uint32_t device = intern(&trace->device_keys, key, sizeof key, error);
    if (device == trace->devices.count && !ARRAY_PUSH(&trace->devices, (struct device){.id = id})) {
        fail_no_memory(error);
        return NO_ID;
    }
    return device;
}

uint32_t trace_add_stream(struct trace *trace, uint32_t process, uint32_t device, int64_t id,
                          struct error *error)
{
    uint32_t key[] = {process, device};
    uint32_t lane = intern_add(&trace->lane_keys, key, sizeof key);
    if (lane == NO_ID ||
        (lane == trace->lanes.count &&
         !ARRAY_PUSH(&trace->lanes, (struct lane){.process = process, .device = device}))) {
        fail_no_memory(error);
        return NO_ID;
    }
    if (within_limit(lane, MAX_LANES, "pairs of a process and a GPU", error) == NO_ID) {
        return NO_ID;
    }
    struct stream stream = {id, lane};
    return intern(&trace->streams, &stream, sizeof stream, error);
}

bool trace_add_gpu_work(struct trace *trace, struct interval time, const struct work *work,
                        struct placement placement, int64_t correlation, struct error *error)
{
    uint32_t stream =
        trace_add_stream(trace, placement.process, placement.device, placement.stream, error);
    uint32_t work_id = stream == NO_ID ? NO_ID : trace_add_work(trace, work, error);
    return work_id != NO_ID &&
           trace_add_gpu_event(trace, time, work_id, stream, correlation, error);
}

bool trace_add_sync(struct trace *trace, const struct sync *sync, struct error *error)
{
    return ARRAY_PUSH(&trace->syncs, *sync) || fail_no_memory(error);
}

bool trace_add_default_stream(struct trace *trace, uint32_t process, int64_t id,
                              struct error *error)
{
    // One for each context, so a profile has few.
    return id == UNKNOWN || trace->default_streams.count >= MAX_LANES ||
           ARRAY_PUSH(&trace->default_streams, (struct default_stream){process, id}) ||
           fail_no_memory(error);
}

bool trace_add_host_state(struct trace *trace, struct host_state state, struct error *error)
{
    bool is_possible = state.time.start >= -LARGEST_TIME && state.time.end <= LARGEST_TIME &&
                       state.time.start < state.time.end;
    return !is_possible || ARRAY_PUSH(&trace->host_states, state) || fail_no_memory(error);
}

enum range_kind overhead_kind(const char *name)
{
    static const char *const loading[] = {"Function Loading", "Module Loading", "JIT", "Compil",
                                          NULL};
    return contains_any(name, loading) ? RANGE_LOADING : RANGE_PROFILER;
}

bool trace_add_launch_range(struct trace *trace, struct interval time, uint32_t thread,
                            int64_t correlation, struct error *error)
{
    struct call launch = {time, (uint32_t)correlation, 0, (uint16_t)thread};
    return ARRAY_PUSH(&trace->launch_ranges, launch) || fail_no_memory(error);
}

bool trace_add_allocation(struct trace *trace, const struct allocation *allocation,
                          struct error *error)
{
    if (allocation->bytes == UNKNOWN || allocation->bytes == 0) {
        return true;
    }
    trace->extras.total_bytes += (uint64_t)max_i64(allocation->bytes, -allocation->bytes);
    int64_t time = allocation->time.start;
    if (trace->extras.total_bytes > LARGEST_TIME || time > LARGEST_TIME || time < -LARGEST_TIME) {
        return FAIL(error, "an allocation's time or size is impossible");
    }
    return ARRAY_PUSH(&trace->extras.allocations, *allocation) || fail_no_memory(error);
}

bool trace_add_summary(struct trace *trace, enum subject subject, struct slice name,
                       const struct stats *stats, struct error *error)
{
    uint32_t id;
    if (subject == SUBJECT_CALLS) {
        id = trace_function(trace, name, error);
    } else if (subject == SUBJECT_RANGES) {
        id = trace_range_name(trace, name, error);
    } else {
        id = trace_gpu_event_name(trace, name, error);
    }
    return id != NO_ID && (ARRAY_PUSH(&trace->summary, (struct summary_row){subject, id, *stats}) ||
                           fail_no_memory(error));
}

void trace_warn(struct trace *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = arena_vformat(&trace->strings, format, arguments);
    va_end(arguments);
    if (!ARRAY_PUSH(&trace->warnings, warning)) {
        trace->strings.failed = true;
    }
}

void trace_warn_of_unread_work(struct trace *trace, const char *place, struct slice name,
                               int64_t count)
{
    trace->lacks_gpu_work = true;
    trace_warn(trace,
               "GPU records of %s %.*s were left out, as gpuwhy does not know it: %s. If they are "
               "work, the GPU looks more idle than it was.",
               place, (int)min_size(name.length, 80), name.bytes, format_count(count).text);
}

void trace_note_dropped_work(struct trace *trace, int64_t count)
{
    trace->lacks_gpu_work |= count * 20 > count + (int64_t)trace->gpu_events.count;
}
