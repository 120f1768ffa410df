// Blocks of events are unpacked and decoded side by side, and added to the trace in file order.
#include <inttypes.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "base/units.h"
#include "import/nsys/native/cells.h"
#include "import/nsys/native/native.h"

enum payload {
    PAYLOAD_NVTX = 102,
    PAYLOAD_SAMPLE = 104,
    PAYLOAD_SWITCH = 106,
    PAYLOAD_GPU = 107,
    PAYLOAD_HOST = 108,
    PAYLOAD_DIAGNOSTIC = 110,
};

enum gpu_payload {
    PAYLOAD_KERNEL = 101,
    PAYLOAD_COPY = 102,
    PAYLOAD_MEMSET = 103,
    PAYLOAD_WAIT = 105,
    PAYLOAD_EVENT_RECORD = 106,
    PAYLOAD_GRAPH = 107,
};

enum event_type {
    TYPE_KERNEL = 79,
    TYPE_MEMORY_OPERATION = 80,
};

enum host_class {
    CLASS_RUNTIME = 0,
    CLASS_DRIVER = 1,
    CLASS_PROFILER_OVERHEAD = 3,
    CLASS_OS_RUNTIME = 27,
    CLASS_CUPTI_OVERHEAD = 103,
};

enum {
    OWN = GPU_OWN_CELLS,
    MAX_CELLS = OWN + KERNEL_KEY_CELLS,
    // Earlier releases record CUPTI's overheads too, but leave them out of their exports, and a run
    // must get one report in either form.
    FIRST_RELEASE_WITH_CUPTI_OVERHEAD = 20250502,
};

// An event as a row of the export.
struct event {
    bool (*add)(void *reader, const struct row *row, struct error *error); // null to pass it over
    int64_t cells[MAX_CELLS];
};

struct batch {
    struct container_frame frame;
    ARRAY(struct event) events;
    uint64_t count; // with those passed over
    int64_t unknown_gpu_events;
    uint32_t unknown_payload; // of the last of those
    bool keeps_cupti_overhead;
};

struct reading {
    const struct container *container;
    const struct progress *progress;
    struct container_section rest;

    struct nsys_reader *reader;
    uint64_t count;
    int64_t unknown_gpu_events;
    uint32_t unknown_payload;
};

static bool decode_work(struct batch *batch, const struct protobuf_field *work, struct event *event)
{
    static const cell_map kernel = {
        [1] = TO_CELL(OWN),      [2] = TO_CELL(OWN + 1),  [10] = TO_CELL(OWN + 2),
        [11] = TO_CELL(OWN + 3), [12] = TO_CELL(OWN + 4), [13] = TO_CELL(OWN + 5),
        [14] = TO_CELL(OWN + 6), [15] = TO_CELL(OWN + 7), [27] = TO_CELL(GPU_GRAPH_NODE),
        [21] = TO_CELL(OWN + 8), [16] = TO_CELL(OWN + 9), [17] = TO_CELL(OWN + 10),
    };
    static const cell_map copy = {[1] = TO_CELL(OWN),
                                  [2] = TO_CELL(OWN + 1),
                                  [4] = TO_CELL(OWN + 2),
                                  [5] = TO_CELL(OWN + 3),
                                  [10] = TO_CELL(OWN + 4)};
    static const cell_map fill = {[1] = TO_CELL(OWN), [4] = TO_CELL(OWN + 1)};
    static const cell_map one_id = {[1] = TO_CELL(OWN)};
    const uint8_t *map;
    switch (work->number) {
    case PAYLOAD_KERNEL:
        event->add = nsys_on_kernel;
        map = kernel;
        break;
    case PAYLOAD_COPY:
        event->add = nsys_on_copy;
        map = copy;
        break;
    case PAYLOAD_MEMSET:
        event->add = nsys_on_memset;
        map = fill;
        break;
    case PAYLOAD_GRAPH:
        event->add = nsys_on_graph;
        map = one_id;
        break;
    case PAYLOAD_WAIT:
    case PAYLOAD_EVENT_RECORD:
        if (decode_cells(work->bytes, one_id, NULL, event->cells, NULL)) {
            event->add = work->number == PAYLOAD_WAIT ? nsys_on_wait : nsys_on_event_record;
        }
        return true;
    default:
        batch->unknown_gpu_events++;
        batch->unknown_payload = work->number;
        return true;
    }
    return decode_cells(work->bytes, map, NULL, event->cells, NULL) &&
           event->cells[GPU_END] != UNKNOWN;
}

static bool decode_gpu(struct batch *batch, struct slice message, struct event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(GPU_START),  [2] = TO_CELL(GPU_END),    [3] = TO_CELL(GPU_CORRELATION),
        [4] = TO_CELL(GPU_DEVICE), [6] = TO_CELL(GPU_STREAM), [8] = TO_CELL(GPU_PROCESS),
    };
    int64_t *cells = event->cells;
    for (size_t cell = 0; cell < MAX_CELLS; cell++) {
        cells[cell] = cell < OWN && cell != GPU_END ? 0 : UNKNOWN;
    }
    struct protobuf_field work = {0};
    return decode_cells(message, map, NULL, cells, &work) && decode_work(batch, &work, event);
}

// The same payload carries calls of the operating system and of other libraries.
static bool decode_host(const struct batch *batch, struct slice message, struct event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(HOST_START),       [2] = TO_CELL(HOST_END),  [3] = TO_CELL(HOST_CORRELATION),
        [6] = TO_CELL(HOST_EVENT_CLASS), [7] = TO_CELL(HOST_NAME), [13] = TO_CELL(HOST_THREAD),
    };
    int64_t *cells = event->cells;
    memset(cells, 0, HOST_CELLS * sizeof *cells);
    cells[HOST_END] = UNKNOWN;
    if (!decode_cells(message, map, NULL, cells, NULL)) {
        return false;
    }
    int64_t class = cells[HOST_EVENT_CLASS];
    if (class == CLASS_RUNTIME || class == CLASS_DRIVER) {
        event->add = nsys_on_call;
        return cells[HOST_END] != UNKNOWN;
    }
    if (class == CLASS_PROFILER_OVERHEAD ||
        (class == CLASS_CUPTI_OVERHEAD && batch->keeps_cupti_overhead)) {
        event->add = nsys_on_overhead;
    } else if (class == CLASS_OS_RUNTIME) {
        event->add = nsys_on_os_call;
    }
    return true;
}

// No answer rests on switches and samples alone, so one that cannot be decoded is passed over.
static void decode_switch(struct slice message, struct event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(SWITCH_TIME), [4] = TO_CELL(SWITCH_IS_IN), [6] = TO_CELL(SWITCH_THREAD)};
    memset(event->cells, 0, SWITCH_CELLS * sizeof *event->cells);
    event->add = decode_cells(message, map, NULL, event->cells, NULL) ? nsys_on_switch : NULL;
}

// The row's one cell is the whole message, as a call chain has no fixed length.
static bool add_sample(void *context, const struct row *row, struct error *error)
{
    static const cell_map sample = {[1] = TO_CELL(0), [11] = TO_CELL(1), [12] = TO_CELL(2)};
    static const cell_map frame = {[1] = TO_CELL(FRAME_SYMBOL),
                                   [2] = TO_CELL(FRAME_MODULE),
                                   [6] = TO_CELL(FRAME_IS_UNRESOLVED)};
    struct os_records *records = &((struct nsys_reader *)context)->os;
    int64_t cells[] = {0, UNKNOWN, UNKNOWN};
    if (!decode_cells(row_text(row, 0), sample, NULL, cells, NULL) || cells[2] == 0) {
        return true;
    }
    struct protobuf fields = protobuf_of(row_text(row, 0));
    for (struct protobuf_field field; protobuf_next(&fields, &field);) {
        int64_t own[FRAME_CELLS] = {0};
        if (field.number == 4 && field.type == WIRE_BYTES &&
            decode_cells(field.bytes, frame, NULL, own, NULL)) {
            nsys_add_frame(records, own);
        }
    }
    return records->frame_count == 0 || nsys_add_sample(context, cells[0], cells[1], error);
}

static bool decode_nvtx(struct slice message, const char *text, struct event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(HOST_EVENT_TYPE), [2] = TO_CELL(HOST_START), [7] = TO_TEXT(HOST_TEXT),
        [9] = TO_CELL(HOST_THREAD),     [10] = TO_CELL(HOST_END),  [12] = TO_CELL(HOST_NAME),
    };
    int64_t *cells = event->cells;
    memset(cells, 0, HOST_CELLS * sizeof *cells);
    cells[HOST_END] = cells[HOST_NAME] = cells[HOST_TEXT] = UNKNOWN;
    event->add = nsys_on_nvtx;
    return decode_cells(message, map, text, cells, NULL);
}

static bool decode_diagnostic(struct slice message, const char *text, struct event *event)
{
    static const cell_map map = {
        [3] = TO_CELL(DIAGNOSTIC_SEVERITY), [4] = TO_TEXT(DIAGNOSTIC_TEXT)};
    event->cells[DIAGNOSTIC_SEVERITY] = event->cells[DIAGNOSTIC_TEXT] = UNKNOWN;
    event->add = nsys_on_diagnostic;
    return decode_cells(message, map, text, event->cells, NULL);
}

static bool decode_event(struct batch *batch, struct slice message, struct event *event)
{
    static const cell_map map = {[1] = TO_CELL(0)};
    const char *text = batch->frame.message.bytes;
    int64_t type = 0;
    struct protobuf_field payload = {0};
    event->add = NULL;
    if (!decode_cells(message, map, NULL, &type, &payload)) {
        return false;
    }
    bool is_work = type == TYPE_KERNEL || type == TYPE_MEMORY_OPERATION;
    switch (payload.number) {
    case PAYLOAD_SWITCH:
        decode_switch(payload.bytes, event);
        return !is_work;
    case PAYLOAD_SAMPLE:
        event->add = add_sample;
        event->cells[0] = (payload.bytes.bytes - text) << 32 | (int64_t)payload.bytes.length;
        return !is_work;
    case PAYLOAD_HOST:
        return decode_host(batch, payload.bytes, event);
    case PAYLOAD_NVTX:
        return decode_nvtx(payload.bytes, text, event);
    case PAYLOAD_DIAGNOSTIC:
        return decode_diagnostic(payload.bytes, text, event);
    default:
        // Were a later release to move GPU work elsewhere, its GPU must not pass for idle.
        return (payload.number != PAYLOAD_GPU || decode_gpu(batch, payload.bytes, event)) &&
               (!is_work ||
                (event->add && event->add != nsys_on_wait && event->add != nsys_on_event_record));
    }
}

static enum take_result take_block(void *context, void *batch, struct error *error)
{
    struct reading *reading = context;
    if (reading->rest.start == reading->rest.end) {
        return TAKE_NOTHING_LEFT;
    }
    if (!progress_update(reading->progress, reading->rest.start, reading->container->size, error)) {
        return TAKE_FAILED;
    }
    struct container_frame *frame = &((struct batch *)batch)->frame;
    return frame_read_packed(reading->container, &reading->rest, frame, error) ? TAKE_BATCH
                                                                               : TAKE_FAILED;
}

static bool decode_block(const void *context, void *block, struct error *error)
{
    const struct reading *reading = context;
    struct batch *batch = block;
    batch->keeps_cupti_overhead = reading->container->release >= FIRST_RELEASE_WITH_CUPTI_OVERHEAD;
    batch->events.count = 0;
    batch->count = 0;
    batch->unknown_gpu_events = 0;
    if (!frame_unpack(&batch->frame, error)) {
        return false;
    }
    struct protobuf fields = protobuf_of(batch->frame.message);
    struct protobuf_field field;
    while (!fields.is_damaged && protobuf_next(&fields, &field)) {
        if (field.number != 1) {
            continue;
        }
        if (!ARRAY_RESERVE(&batch->events, 1)) {
            return fail_no_memory(error);
        }
        struct event *event = &batch->events.items[batch->events.count];
        fields.is_damaged = field.type != WIRE_BYTES || !decode_event(batch, field.bytes, event);
        batch->events.count += !fields.is_damaged && event->add;
        batch->count += !fields.is_damaged;
    }
    return !fields.is_damaged ||
           NOT_UNDERSTOOD(error,
                          "event %" PRIu64 " of the block at byte %" PRIu64 " cannot be decoded",
                          batch->count + 1, batch->frame.offset);
}

static bool add_block(void *context, void *block, struct error *error)
{
    struct reading *reading = context;
    const struct batch *batch = block;
    for (size_t index = 0; index < batch->events.count; index++) {
        const struct event *event = &batch->events.items[index];
        struct row row = {event->cells, batch->frame.message.bytes};
        if (!event->add(reading->reader, &row, error)) {
            error_add_place(error, "the block at byte %" PRIu64, batch->frame.offset);
            return false;
        }
    }
    reading->count += batch->count;
    reading->unknown_gpu_events += batch->unknown_gpu_events;
    if (batch->unknown_gpu_events > 0) {
        reading->unknown_payload = batch->unknown_payload;
    }
    return reading->reader->missing_strings == 0 ||
           NOT_UNDERSTOOD(error, "the block at byte %" PRIu64 " has an event whose name is missing",
                          batch->frame.offset);
}

bool native_read_events(struct nsys_reader *reader, const struct container *container,
                        struct container_section events, uint64_t count,
                        const struct progress *progress, struct error *error)
{
    struct reading reading = {container, progress, events, reader, 0, 0, 0};
    struct batch batches[MAX_WORKERS] = {0};
    struct pipeline pipeline = {
        .context = &reading,
        .batches = batches,
        .batch_size = sizeof *batches,
        .workers = worker_count(),
        .take = take_block,
        .work = decode_block,
        .commit = add_block,
    };
    bool ok = pipeline_run(&pipeline, error);
    for (size_t index = 0; index < COUNT_OF(batches); index++) {
        frame_free(&batches[index].frame);
        free(batches[index].events.items);
    }
    if (ok && reading.unknown_gpu_events > 0) {
        trace_warn_of_unread_work(reader->trace, "the kind",
                                  slice_of(format_count(reading.unknown_payload).text),
                                  reading.unknown_gpu_events);
    }
    return ok && (reading.count == count ||
                  NOT_UNDERSTOOD(error, "it has %" PRIu64 " events, and its header says %" PRIu64,
                                 reading.count, count));
}
