#include "import/nsys/native/event.h"

#include "import/nsys/native/cells.h"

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
    // Noting a layout costs as much as decoding a few events, and some files may repeat none.
    EVENTS_PER_LAYOUT = 16,
};

static bool decode_work(struct event_decoder *decoder, const struct protobuf_field *work,
                        struct native_event *event)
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
        if (decode_cells(work->bytes, one_id, NULL, event->cells, NULL, decoder->notes)) {
            event->add = work->number == PAYLOAD_WAIT ? nsys_on_wait : nsys_on_event_record;
        }
        return true;
    default:
        decoder->unknown_gpu_events++;
        decoder->unknown_payload = work->number;
        return true;
    }
    return decode_cells(work->bytes, map, NULL, event->cells, NULL, decoder->notes) &&
           event->cells[GPU_END] != UNKNOWN;
}

static bool decode_gpu(struct event_decoder *decoder, struct slice message,
                       struct native_event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(GPU_START),  [2] = TO_CELL(GPU_END),    [3] = TO_CELL(GPU_CORRELATION),
        [4] = TO_CELL(GPU_DEVICE), [6] = TO_CELL(GPU_STREAM), [8] = TO_CELL(GPU_PROCESS),
    };
    int64_t *cells = event->cells;
    for (size_t cell = 0; cell < MAX_EVENT_CELLS; cell++) {
        cells[cell] = cell < OWN && cell != GPU_END ? 0 : UNKNOWN;
    }
    struct protobuf_field work = {0};
    return decode_cells(message, map, NULL, cells, &work, decoder->notes) &&
           decode_work(decoder, &work, event);
}

// The same payload carries calls of the operating system and of other libraries.
static bool decode_host(const struct event_decoder *decoder, struct slice message,
                        struct native_event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(HOST_START),       [2] = TO_CELL(HOST_END),
        [3] = TO_CELL(HOST_CORRELATION), [6] = TO_CHOICE(HOST_EVENT_CLASS),
        [7] = TO_CELL(HOST_NAME),        [13] = TO_CELL(HOST_THREAD),
    };
    int64_t *cells = event->cells;
    memset(cells, 0, HOST_CELLS * sizeof *cells);
    cells[HOST_END] = UNKNOWN;
    if (!decode_cells(message, map, NULL, cells, NULL, decoder->notes)) {
        return false;
    }
    int64_t class = cells[HOST_EVENT_CLASS];
    if (class == CLASS_RUNTIME || class == CLASS_DRIVER) {
        event->add = nsys_on_call;
        return cells[HOST_END] != UNKNOWN;
    }
    if (class == CLASS_PROFILER_OVERHEAD ||
        (class == CLASS_CUPTI_OVERHEAD && decoder->keeps_cupti_overhead)) {
        event->add = nsys_on_overhead;
    } else if (class == CLASS_OS_RUNTIME) {
        event->add = nsys_on_os_call;
    }
    return true;
}

// No answer rests on switches and samples alone, so one that cannot be decoded is passed over.
static void decode_switch(const struct event_decoder *decoder, struct slice message,
                          struct native_event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(SWITCH_TIME), [4] = TO_CELL(SWITCH_IS_IN), [6] = TO_CELL(SWITCH_THREAD)};
    memset(event->cells, 0, SWITCH_CELLS * sizeof *event->cells);
    event->add = decode_cells(message, map, NULL, event->cells, NULL, decoder->notes)
                     ? nsys_on_switch
                     : NULL;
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
    if (!decode_cells(row_text(row, 0), sample, NULL, cells, NULL, NULL) || cells[2] == 0) {
        return true;
    }
    struct protobuf fields = protobuf_of(row_text(row, 0));
    for (struct protobuf_field field; protobuf_next(&fields, &field);) {
        int64_t own[FRAME_CELLS] = {0};
        if (field.number == 4 && field.type == WIRE_BYTES &&
            decode_cells(field.bytes, frame, NULL, own, NULL, NULL)) {
            nsys_add_frame(records, own);
        }
    }
    return records->frame_count == 0 || nsys_add_sample(context, cells[0], cells[1], error);
}

static bool decode_nvtx(const struct event_decoder *decoder, struct slice message,
                        struct native_event *event)
{
    static const cell_map map = {
        [1] = TO_CELL(HOST_EVENT_TYPE), [2] = TO_CELL(HOST_START), [7] = TO_TEXT(HOST_TEXT),
        [9] = TO_CELL(HOST_THREAD),     [10] = TO_CELL(HOST_END),  [12] = TO_CELL(HOST_NAME),
    };
    int64_t *cells = event->cells;
    memset(cells, 0, HOST_CELLS * sizeof *cells);
    cells[HOST_END] = cells[HOST_NAME] = cells[HOST_TEXT] = UNKNOWN;
    event->add = nsys_on_nvtx;
    return decode_cells(message, map, decoder->text, cells, NULL, decoder->notes);
}

static bool decode_diagnostic(const struct event_decoder *decoder, struct slice message,
                              struct native_event *event)
{
    static const cell_map map = {
        [3] = TO_CELL(DIAGNOSTIC_SEVERITY), [4] = TO_TEXT(DIAGNOSTIC_TEXT)};
    event->cells[DIAGNOSTIC_SEVERITY] = event->cells[DIAGNOSTIC_TEXT] = UNKNOWN;
    event->add = nsys_on_diagnostic;
    return decode_cells(message, map, decoder->text, event->cells, NULL, decoder->notes);
}

static bool walk_fields(struct event_decoder *decoder, struct slice message,
                        struct native_event *event)
{
    static const cell_map map = {[1] = TO_CHOICE(0)};

    int64_t type = 0;
    struct protobuf_field payload = {0};
    event->add = NULL;
    if (!decode_cells(message, map, NULL, &type, &payload, decoder->notes)) {
        return false;
    }
    bool is_work = type == TYPE_KERNEL || type == TYPE_MEMORY_OPERATION;
    switch (payload.number) {
    case PAYLOAD_SWITCH:
        decode_switch(decoder, payload.bytes, event);
        return !is_work;
    case PAYLOAD_SAMPLE:
        event->add = add_sample;
        event->cells[0] =
            (payload.bytes.bytes - decoder->text) << 32 | (int64_t)payload.bytes.length;
        return !is_work;
    case PAYLOAD_HOST:
        return decode_host(decoder, payload.bytes, event);
    case PAYLOAD_NVTX:
        return decode_nvtx(decoder, payload.bytes, event);
    case PAYLOAD_DIAGNOSTIC:
        return decode_diagnostic(decoder, payload.bytes, event);
    default:
        // Were a later release to move GPU work elsewhere, its GPU must not pass for idle.
        return (payload.number != PAYLOAD_GPU || decode_gpu(decoder, payload.bytes, event)) &&
               (!is_work ||
                (event->add && event->add != nsys_on_wait && event->add != nsys_on_event_record));
    }
}

static bool note_layout(struct event_decoder *decoder, struct slice message,
                        struct known_event *known)
{
    struct layout_notes notes;
    int64_t unknown = decoder->unknown_gpu_events;
    layout_begin(&notes, &known->layout, message, known->event.cells);
    decoder->notes = &notes;
    bool ok = walk_fields(decoder, message, &known->event);
    decoder->notes = NULL;
    decoder->layouts_noted++;
    if (!ok || known->event.add == add_sample || decoder->unknown_gpu_events > unknown) {
        layout_give_up(&notes);
    }
    layout_end(&notes);
    return ok;
}

bool native_decode_event(struct event_decoder *decoder, struct slice message,
                         struct native_event *event)
{
    if (message.length > LONGEST_LAYOUT) {
        return walk_fields(decoder, message, event);
    }
    struct known_event *known = &decoder->known[layout_hash(message) >> (64 - LAYOUT_BITS)];
    decoder->events_decoded++;
    if (layout_fits(&known->layout, message)) {
        *event = known->event;
        layout_read(&known->layout, message, decoder->text, event->cells);
        return true;
    }
    if (decoder->layouts_noted > decoder->events_decoded / EVENTS_PER_LAYOUT) {
        return walk_fields(decoder, message, event);
    }
    bool ok = note_layout(decoder, message, known);
    *event = known->event;
    return ok;
}
