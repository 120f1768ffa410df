// Perfetto's own trace format: a protobuf message of packets with tracks and track events.
#include "io/protobuf_writer.h"
#include "render/export/exporter.h"
#include "render/export/timeline.h"

// Field numbers, by message.
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    PACKET_IS_FIRST = 87,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_PARENT = 5,

    PROCESS_PID = 1,
    PROCESS_NAME = 6,

    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48,

    ANNOTATION_NAME = 1,
    ANNOTATION_INTEGER = 4,
    ANNOTATION_TEXT = 6,

    ENTRY_ID = 1,
    ENTRY_NAME = 2,
};

// The fields of InternedData.
enum dictionary {
    CATEGORIES = 1,
    NAMES = 2,
    ANNOTATION_NAMES = 3,
};

enum event_type {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3,
};

enum sequence_flag {
    STATE_CLEARED = 1,
    NEEDS_STATE = 2,
};

struct perfetto {
    struct trace_writer writer; // first, so that it leads to the rest
    uint32_t sequence;          // one for each profile, with its own dictionaries
    struct address_table dictionaries[ANNOTATION_NAMES + 1];
    struct text new_entries;
};

// Groups and tracks share one space of ids.
static uint64_t group_uuid(uint32_t group)
{
    return 2 * (uint64_t)group - 1;
}

static uint64_t track_uuid(struct track_id track)
{
    return 2 * (uint64_t)track.number;
}

static size_t open_packet(struct perfetto *perfetto)
{
    struct text *text = &perfetto->writer.atomic_file->pending;
    size_t packet = protobuf_open(text, TRACE_PACKET);
    protobuf_put_varint(text, PACKET_SEQUENCE, perfetto->sequence);
    return packet;
}

// Processes of different hosts may share a pid, so they are numbered anew.
static void add_group(struct trace_writer *writer, uint32_t group, const char *name)
{
    struct text *text = &writer->atomic_file->pending;
    size_t packet = open_packet((struct perfetto *)writer);
    size_t track = protobuf_open(text, PACKET_TRACK);
    protobuf_put_varint(text, TRACK_UUID, group_uuid(group));
    size_t process = protobuf_open(text, TRACK_PROCESS);
    protobuf_put_varint(text, PROCESS_PID, group);
    protobuf_put_string(text, PROCESS_NAME, name);
    protobuf_close(text, process);
    protobuf_close(text, track);
    protobuf_close(text, packet);
}

static void add_track(struct trace_writer *writer, struct track_id track, const char *name,
                      struct track_owner owner)
{
    (void)owner;
    struct text *text = &writer->atomic_file->pending;
    size_t packet = open_packet((struct perfetto *)writer);
    size_t descriptor = protobuf_open(text, PACKET_TRACK);
    protobuf_put_varint(text, TRACK_UUID, track_uuid(track));
    protobuf_put_varint(text, TRACK_PARENT, group_uuid(track.group));
    protobuf_put_string(text, TRACK_NAME, name);
    protobuf_close(text, descriptor);
    protobuf_close(text, packet);
}

static uint64_t intern(struct perfetto *perfetto, enum dictionary dictionary, const char *string)
{
    struct address_table *interned = &perfetto->dictionaries[dictionary];
    struct text *entries = &perfetto->new_entries;
    size_t known = intern_count(&interned->all);
    uint32_t id = address_add(interned, string);
    entries->failed |= id == NO_ID;
    if (id == known) {
        size_t entry = protobuf_open(entries, dictionary);
        protobuf_put_varint(entries, ENTRY_ID, id + UINT64_C(1));
        protobuf_put_string(entries, ENTRY_NAME, string);
        protobuf_close(entries, entry);
    }
    return id + UINT64_C(1);
}

// "64x8x1", without the cost of printf.
static const char *spell_dims(const uint32_t dims[3], char *end)
{
    *--end = '\0';
    for (size_t axis = 3; axis-- > 0;) {
        uint32_t side = dims[axis];
        do {
            *--end = (char)('0' + side % 10);
        } while ((side /= 10) > 0);
        *--end = 'x';
    }
    return end + 1;
}

static void put_arg(struct perfetto *perfetto, const struct event_arg *arg)
{
    struct text *text = &perfetto->writer.atomic_file->pending;
    size_t annotation = protobuf_open(text, EVENT_ANNOTATION);
    protobuf_put_varint(text, ANNOTATION_NAME, intern(perfetto, ANNOTATION_NAMES, arg->key));
    char room[40];
    const char *words = arg->dims ? spell_dims(arg->dims, room + sizeof room) : arg->text;
    if (words) {
        protobuf_put_string(text, ANNOTATION_TEXT, words);
    } else {
        protobuf_put_varint(text, ANNOTATION_INTEGER, (uint64_t)arg->integer);
    }
    protobuf_close(text, annotation);
}

static void put_details(struct perfetto *perfetto, const struct viewer_event *event)
{
    struct text *text = &perfetto->writer.atomic_file->pending;
    protobuf_put_varint(text, EVENT_CATEGORY, intern(perfetto, CATEGORIES, event->category));
    protobuf_put_varint(text, EVENT_NAME, intern(perfetto, NAMES, event->name));
    for (size_t i = 0; i < event->flow_count; i++) {
        protobuf_put_fixed64(text, event->ends_flow ? EVENT_FLOW_END : EVENT_FLOW, event->flows[i]);
    }
    for (size_t i = 0; i < event->arg_count; i++) {
        if (!event->args[i].is_for_reading_back) {
            put_arg(perfetto, &event->args[i]);
        }
    }
}

// Flattened, so that a field costs no call.
__attribute__((flatten)) static void
put_event(struct perfetto *perfetto, const struct viewer_event *event, enum event_type type)
{
    struct text *text = &perfetto->writer.atomic_file->pending;
    struct text *entries = &perfetto->new_entries;
    size_t packet = open_packet(perfetto);
    protobuf_put_varint(text, PACKET_TIMESTAMP,
                        (uint64_t)(type == SLICE_END ? event->time.end : event->time.start));
    size_t message = protobuf_open(text, PACKET_EVENT);
    protobuf_put_varint(text, EVENT_TYPE, type);
    protobuf_put_varint(text, EVENT_TRACK, track_uuid(event->track));
    if (type != SLICE_END) {
        put_details(perfetto, event);
    }
    protobuf_close(text, message);
    if (type != SLICE_END) {
        protobuf_put_varint(text, PACKET_FLAGS, NEEDS_STATE);
    }
    if (entries->length > 0) {
        size_t interned = protobuf_open(text, PACKET_INTERNED);
        text_add_bytes(text, entries->bytes, entries->length);
        protobuf_close(text, interned);
        text_cut(entries, 0);
    }
    text->failed |= entries->failed;
    protobuf_close(text, packet);
}

// A slice's end follows its beginning at once: Perfetto sorts packets by time, and keeps the order
// of those that tie.
static void add_event(struct trace_writer *writer, const struct viewer_event *event)
{
    put_event((struct perfetto *)writer, event, event->is_instant ? INSTANT : SLICE_BEGIN);
    if (!event->is_instant) {
        put_event((struct perfetto *)writer, event, SLICE_END);
    }
}

static void release(void *state)
{
    struct perfetto *perfetto = state;
    for (size_t i = 0; i < COUNT_OF(perfetto->dictionaries); i++) {
        intern_free(&perfetto->dictionaries[i].all);
        perfetto->dictionaries[i] = (struct address_table){0};
    }
    text_free(&perfetto->new_entries);
    perfetto->new_entries = (struct text){0};
}

static bool check_has_events(const struct export_profile *profile, struct error *error)
{
    const struct trace *trace = profile->analysis->trace;
    size_t events = trace->gpu_events.count + trace->calls.count + trace->ranges.count;
    return events > 0 || trace->summary.count == 0 ||
           FAIL(error,
                "%s: this holds totals by name and no timeline. Export it to stats, sqlite or "
                "folded; to get a timeline, %s.",
                profile->file, trace->hints->gpu_work);
}

static bool add_profile(void *state, struct atomic_file *atomic_file,
                        struct export_profile *profile, struct error *error)
{
    struct perfetto *perfetto = state;
    release(perfetto);
    perfetto->writer.format = (struct trace_format){add_group, add_track, add_event};
    perfetto->writer.atomic_file = atomic_file;
    // Perfetto's tracing service writes sequence 1.
    perfetto->sequence = (uint32_t)profile->number + 2;
    size_t packet = open_packet(perfetto);
    protobuf_put_varint(&atomic_file->pending, PACKET_FLAGS, STATE_CLEARED);
    protobuf_put_varint(&atomic_file->pending, PACKET_IS_FIRST, true);
    protobuf_close(&atomic_file->pending, packet);
    return check_has_events(profile, error) && export_timeline(&perfetto->writer, profile, error);
}

const struct exporter perfetto_exporter = {
    .extras = EXTRA_OPERATORS,
    .name = "perfetto",
    .endings = (const char *const[]){".pftrace", ".perfetto-trace", ".perfetto", NULL},
    .next = "Open it at ui.perfetto.dev.",
    .is_binary = true,
    .takes_selection = true,
    .places_times = true,
    .state_size = sizeof(struct perfetto),
    .add = add_profile,
    .release = release,
};
