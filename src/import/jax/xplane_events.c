// One XPlane: the host or a GPU, with a line of events for each thread or stream.
#include <limits.h>

#include "import/jax/xplane.h"
#include "import/jax/xplane_stats.h"
#include "import/vocabulary.h"

enum {
    LINE_ID = 1,
    LINE_NAME = 2,
    LINE_START_NS = 3,
    LINE_EVENT = 4,
    EVENT_METADATA_ID = 1,
    EVENT_OFFSET_PS = 2,
    EVENT_DURATION_PS = 3,
    EVENT_STAT = 4,
    EVENT_OCCURRENCES = 5, // of a total, which has no time
    MAX_REGISTERS = 255,
};

struct plane {
    struct xplane_reader *reader;
    struct track row;
    bool is_amd;
    struct xplane_dictionary event_names;
    struct xplane_dictionary stat_names;
};

struct xevent {
    struct xplane_entry *named;
    struct interval time;
    bool is_total;
    struct xstats stats;
};

static bool fail_damaged(struct error *error)
{
    return FAIL(error, "the plane that starts here is damaged; copy the file again");
}

static int64_t nanoseconds_of(uint64_t picoseconds)
{
    return (int64_t)picoseconds / 1000 + ((int64_t)picoseconds % 1000 >= 500);
}

static bool parse_event(const struct plane *plane, struct slice message, int64_t line_start,
                        struct xevent *event)
{
    struct protobuf reader = protobuf_of(message);
    uint64_t integers[EVENT_OCCURRENCES + 1] = {0};
    bool ok = true;
    event->stats.present = 0;
    for (struct protobuf_field field; ok && protobuf_next(&reader, &field);) {
        if (field.number == EVENT_STAT) {
            ok = xstats_add(&event->stats, &plane->stat_names, field.bytes);
        } else if (field.number < COUNT_OF(integers)) {
            integers[field.number] = field.integer;
        }
    }
    event->named = xplane_dictionary_find(&plane->event_names, integers[EVENT_METADATA_ID]);
    event->time.start = line_start + nanoseconds_of(integers[EVENT_OFFSET_PS]);
    event->time.end = event->time.start + nanoseconds_of(integers[EVENT_DURATION_PS]);
    event->is_total = integers[EVENT_OCCURRENCES] != 0;
    return ok && !reader.is_damaged && event->named;
}

// TensorFlow names an operator "scope/node:Type", and displays its type.
static bool is_operator(const struct xplane_entry *named)
{
    const char *colon = memrchr(named->name.bytes, ':', named->name.length);
    struct slice type = named->display_name;
    return colon && colon > named->name.bytes && colon[-1] != ':' && type.length > 0 &&
           colon + 1 + type.length == named->name.bytes + named->name.length &&
           memcmp(colon + 1, type.bytes, type.length) == 0;
}

static uint32_t name_id_of(const struct plane *plane, struct xplane_entry *named)
{
    struct spans *spans = &plane->reader->spans;
    if (named->name_id == NO_ID) {
        bool is_typed = plane->row.is_host && is_operator(named);
        struct slice name = is_typed || !named->name.length ? named->display_name : named->name;
        uint32_t id = intern_add(&spans->names, name.bytes, name.length);
        bool is_kept = !is_typed || intern_add(&spans->operators, &id, sizeof id) != NO_ID;
        named->name_id = is_kept ? id : NO_ID;
    }
    return named->name_id;
}

static void set_resources(struct work *work, struct slice details)
{
    int64_t registers = xla_number_after(details, "regs:");
    int64_t fixed = xla_number_after(details, "static_shared:");
    int64_t dynamic = xla_number_after(details, "dynamic_shared:");
    bool has_shared = min_i64(fixed, dynamic) >= 0 && max_i64(fixed, dynamic) <= INT32_MAX;
    work_set_resources(work, registers <= MAX_REGISTERS ? registers : UNKNOWN,
                       has_shared ? fixed + dynamic : UNKNOWN);
}

// CUPTI can put waits, allocations and page faults on a stream.
static bool is_work(struct slice name, const struct xla_details *details)
{
    return details->kernel.bytes || details->copy.bytes || details->fill.bytes ||
           !((is_api_of(name, "cu") &&
              (slice_contains(name, "Synchronize") || slice_contains(name, "WaitEvent"))) ||
             slice_starts_with(name, "UM ") || slice_is(name, "MemoryAlloc") ||
             slice_is(name, "MemoryFree") || slice_is(name, "MemoryResidency"));
}

// Events of one name mostly refer to the same details, which are then parsed once.
static uint32_t work_id_of(const struct plane *plane, const struct xevent *event,
                           const struct xla_details *details)
{
    struct xplane_entry *named = event->named;
    bool is_node = xstats_number(&event->stats, XSTAT_GRAPH) > 0;
    const char *key = details->copy.bytes   ? details->copy.bytes
                      : details->fill.bytes ? details->fill.bytes
                                            : details->kernel.bytes;
    if (named->last_work != NO_ID && named->last_details == key && named->was_node == is_node) {
        return named->last_work;
    }
    struct work work = xla_work(named->name, details);
    if (details->kernel.bytes && !plane->is_amd) {
        set_resources(&work, details->kernel);
    }
    if (is_node && work.kind != GPU_GRAPH) {
        work.flags |= WORK_GRAPH_NODE;
    }
    work.name = name_id_of(plane, named);
    named->last_details = key;
    named->was_node = is_node;
    named->last_work =
        work.name == NO_ID ? NO_ID : intern_add(&plane->reader->spans.works, &work, sizeof work);
    return named->last_work;
}

static bool add_span(const struct plane *plane, const struct xevent *event, uint32_t track)
{
    struct xplane_reader *reader = plane->reader;
    const struct xstats *stats = &event->stats;
    struct slice name = event->named->name;
    bool is_host = plane->row.is_host;
    // A launch's own details of its kernel are uninitialised in some releases.
    struct xla_details details = {
        .kernel = is_host ? (struct slice){0} : xstats_text(stats, XSTAT_KERNEL_DETAILS),
        .copy = xstats_text(stats, XSTAT_COPY_DETAILS),
        .fill = xstats_text(stats, XSTAT_FILL_DETAILS),
    };
    if (!is_host && !is_work(name, &details)) {
        return true;
    }
    struct jax_span span = {
        .time = event->time,
        .correlation =
            slice_starts_with(name, "NVTX:") ? UNKNOWN : xstats_number(stats, XSTAT_CORRELATION),
        .step = is_host ? xstats_number(stats, XSTAT_STEP) : UNKNOWN,
        .work = work_id_of(plane, event, &details),
        .track = track,
    };
    reader->has_numbered_steps |= span.step != UNKNOWN && span.correlation == UNKNOWN;
    return span.work != NO_ID && ARRAY_PUSH(&reader->spans.all, span);
}

// `track` is NO_ID for an event of a GPU's line of steps.
static bool add_to_group(struct xplane_reader *reader, const struct xevent *event, uint32_t track)
{
    int64_t number = xstats_number(&event->stats, XSTAT_GROUP);
    if (number == UNKNOWN) {
        return true;
    }
    uint32_t id = intern_add(&reader->group_ids, &number, sizeof number);
    struct xplane_group empty = {NO_TIME, NO_ID, false};
    if (id == NO_ID || (id == reader->groups.count && !ARRAY_PUSH(&reader->groups, empty))) {
        return false;
    }
    struct xplane_group *group = &reader->groups.items[id];
    group->is_step |= track == NO_ID;
    if (track != NO_ID) {
        group->track = event->time.start < group->time.start ? track : group->track;
        group->time = interval_hull(group->time, event->time);
    }
    return true;
}

// A GPU's allocator is named like "GPU_0_bfc".
static bool add_allocation(const struct xplane_reader *reader, const struct xevent *event,
                           int64_t thread, struct error *error)
{
    const struct xstats *stats = &event->stats;
    int64_t bytes = xstats_number(stats, XSTAT_ALLOCATION_BYTES);
    struct allocation allocation = {
        .time = {event->time.start, event->time.start},
        .bytes = bytes > 0 && slice_is(event->named->name, "MemoryDeallocation") ? -bytes : bytes,
        .address = xstats_number(stats, XSTAT_ADDRESS),
        .total = xstats_number(stats, XSTAT_BYTES_IN_USE),
        .reserved = UNKNOWN,
        .device = xla_number_after(xstats_text(stats, XSTAT_ALLOCATOR), "GPU_"),
        .process = reader->process,
    };
    if (!(reader->trace->extras.wanted & EXTRA_ALLOCATIONS) || allocation.device == UNKNOWN) {
        return true;
    }
    allocation.thread = trace_add_thread(reader->trace, reader->process, thread, error);
    return allocation.thread != NO_ID && trace_add_allocation(reader->trace, &allocation, error);
}

static bool read_line(const struct plane *plane, struct slice line, struct error *error)
{
    struct xplane_reader *reader = plane->reader;
    struct slice name = protobuf_bytes(line, LINE_NAME);
    int64_t start = (int64_t)protobuf_integer(line, LINE_START_NS);
    // XLA's own export keeps 32 bits of a thread's id too.
    struct track_key key = {reader->planes, (uint32_t)protobuf_integer(line, LINE_ID)};
    if (start < -LARGEST_TIME / 2 || start > LARGEST_TIME / 2) {
        return fail_damaged(error);
    }
    uint32_t track = spans_track(&reader->spans, key);
    if (track == NO_ID) {
        return fail_no_memory(error);
    }
    reader->spans.tracks.items[track] = xla_track(name);
    reader->trace->epoch_ns = start >= EARLIEST_UNIX_TIME ? 0 : reader->trace->epoch_ns;
    bool is_of_steps = !plane->row.is_host && slice_is(name, "Steps");
    struct protobuf fields = protobuf_of(line);
    struct xevent event;
    bool ok = true;
    for (struct protobuf_field field; ok && protobuf_next(&fields, &field);) {
        if (field.number != LINE_EVENT) {
            continue;
        }
        if (!parse_event(plane, field.bytes, start, &event)) {
            return fail_damaged(error);
        }
        if (is_of_steps) {
            ok = add_to_group(reader, &event, NO_ID) || fail_no_memory(error);
        } else if (plane->row.is_host && xstats_text(&event.stats, XSTAT_ALLOCATOR).bytes) {
            ok = add_allocation(reader, &event, key.tid, error);
        } else if (!event.is_total) {
            ok = (add_span(plane, &event, track) &&
                  (!plane->row.is_host || add_to_group(reader, &event, track))) ||
                 fail_no_memory(error);
        }
    }
    return ok && (!fields.is_damaged || fail_damaged(error));
}

static bool describe_gpu(struct plane *plane, const struct xstats *stats, struct error *error)
{
    struct trace *trace = plane->reader->trace;
    uint32_t id = trace_add_device(trace, plane->row.gpu, 0, error);
    if (id == NO_ID) {
        return false;
    }
    struct device *device = &trace->devices.items[id];
    struct slice name = xstats_text(stats, XSTAT_DEVICE_NAME);
    int64_t major = xstats_number(stats, XSTAT_CAPABILITY_MAJOR);
    int64_t minor = xstats_number(stats, XSTAT_CAPABILITY_MINOR);
    plane->is_amd = slice_is_word(xstats_text(stats, XSTAT_VENDOR), "AMD");
    bool has_capability = !plane->is_amd && major > 0 && major < 100 && minor >= 0 && minor < 10;
    device->name = name.length ? arena_copy(&trace->strings, name.bytes, name.length) : NULL;
    device->capability = has_capability ? (int)(major * 10 + minor) : 0;
    device->sm_count = (int)clamp_i64(xstats_number(stats, XSTAT_CORES), 0, INT_MAX);
    device->clock_hz = clamp_i64(xstats_number(stats, XSTAT_CLOCK_KHZ), 0, INT_MAX) * 1000;
    device->memory_bytes = device_figure(xstats_number(stats, XSTAT_MEMORY_BYTES));
    device->memory_bytes_per_s = device_figure(xstats_number(stats, XSTAT_BANDWIDTH));
    return true;
}

static bool read_facts(struct plane *plane, struct slice message, struct error *error)
{
    struct protobuf fields = protobuf_of(message);
    struct protobuf_field field;
    while (protobuf_next(&fields, &field)) {
        if ((field.number == XPLANE_EVENT_METADATA &&
             !xplane_dictionary_add(&plane->event_names, field.bytes)) ||
            (field.number == XPLANE_STAT_METADATA &&
             !xplane_dictionary_add(&plane->stat_names, field.bytes))) {
            return fail_no_memory(error);
        }
    }
    struct xstats stats = {0};
    bool is_whole = !fields.is_damaged;
    for (fields = protobuf_of(message); is_whole && protobuf_next(&fields, &field);) {
        is_whole =
            field.number != XPLANE_STAT || xstats_add(&stats, &plane->stat_names, field.bytes);
    }
    if (!is_whole) {
        return fail_damaged(error);
    }
    struct trace *trace = plane->reader->trace;
    int64_t started = xstats_number(&stats, XSTAT_START_TIME);
    if (trace->epoch_ns == UNKNOWN && started >= EARLIEST_UNIX_TIME && started <= LARGEST_TIME) {
        trace->epoch_ns = started;
    }
    return plane->row.gpu == UNKNOWN || describe_gpu(plane, &stats, error);
}

bool xplane_read_plane(struct xplane_reader *reader, struct slice message, struct error *error)
{
    struct plane plane = {.reader = reader, .row = xla_track(protobuf_bytes(message, XPLANE_NAME))};
    plane.row.is_host &= plane.row.gpu == UNKNOWN;
    uint32_t track = spans_track(&reader->spans, (struct track_key){++reader->planes, UNKNOWN});
    if (track == NO_ID) {
        return fail_no_memory(error);
    }
    reader->spans.tracks.items[track] = plane.row;
    bool ok = read_facts(&plane, message, error);
    bool has_events = plane.row.is_host || plane.row.is_tpu || plane.row.gpu != UNKNOWN;
    struct protobuf fields = protobuf_of(message);
    for (struct protobuf_field field; ok && has_events && protobuf_next(&fields, &field);) {
        ok = field.number != XPLANE_LINE || read_line(&plane, field.bytes, error);
    }
    xplane_dictionary_free(&plane.event_names);
    xplane_dictionary_free(&plane.stat_names);
    return ok;
}
