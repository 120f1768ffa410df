// Nsight Systems' native report. The fields that hold the job's environment are never decoded.
#include "import/nsys/native/native.h"

#include <inttypes.h>

#include "import/nsys/native/cells.h"

// What the stream's header promises.
enum {
    COUNT_EVENTS,
    COUNT_STRINGS,
    COUNT_THREAD_NAMES,
    COUNT_CELLS,
};

struct report {
    struct container container;
    struct nsys_reader reader;
    int64_t counts[COUNT_CELLS];
    struct container_frame frame;
    struct container_frame strings; // the reader's strings point into it
};

static bool fail_in_frame(const struct container_frame *frame, const char *content,
                          struct error *error)
{
    return NOT_UNDERSTOOD(error, "its %s, at byte %" PRIu64 ", cannot be decoded", content,
                          frame->offset);
}

static bool read_session(struct report *report, struct container_section *rest, struct error *error)
{
    static const cell_map counts = {[1] = TO_CELL(COUNT_EVENTS),
                                    [3] = TO_CELL(COUNT_STRINGS),
                                    [5] = TO_CELL(COUNT_THREAD_NAMES)};
    const struct container *container = &report->container;
    struct container_frame *frame = &report->frame;
    struct container_frame clocks = {0};
    bool ok = frame_read_plain(container, rest, frame, error) &&
              container_read_section(container, container->clocks, &clocks, error);
    if (ok) {
        report->reader.trace->epoch_ns = native_epoch(frame->message, clocks.message);
    }
    frame_free(&clocks);
    return ok && frame_read_plain(container, rest, frame, error) &&
           (decode_cells(frame->message, counts, NULL, report->counts, NULL, NULL) ||
            fail_in_frame(frame, "header", error));
}

static bool read_strings(struct report *report, struct container_section *rest, struct error *error)
{
    struct nsys_reader *reader = &report->reader;
    struct container_frame *frame = &report->strings;
    if (!frame_read_packed(&report->container, rest, frame, error) || !frame_unpack(frame, error)) {
        return false;
    }
    struct protobuf fields = protobuf_of(frame->message);
    struct protobuf_field field;
    while (protobuf_next(&fields, &field)) {
        struct nsys_string string = {field.bytes, NO_ID, NO_ID, NO_ID};
        if (field.number == 1 && field.type == WIRE_BYTES &&
            !ARRAY_PUSH(&reader->strings, string)) {
            return fail_no_memory(error);
        }
    }
    reader->dense_string_count = reader->strings.count;
    return (!fields.is_damaged &&
            (int64_t)reader->strings.count == report->counts[COUNT_STRINGS]) ||
           fail_in_frame(frame, "names", error);
}

static bool read_gpus(struct report *report, struct slice machine, struct error *error)
{
    static const cell_map gpu = {
        [1] = TO_CELL(FACT_ID),       [2] = TO_TEXT(FACT_NAME),    [14] = TO_CELL(FACT_SM_COUNT),
        [15] = TO_CELL(FACT_ORDINAL), [41] = TO_CELL(FACT_MAJOR),  [42] = TO_CELL(FACT_MINOR),
        [7] = TO_TEXT(FACT_CHIP),     [11] = TO_CELL(FACT_MEMORY), [12] = TO_CELL(FACT_BANDWIDTH),
        [13] = TO_CELL(FACT_CLOCK),
    };
    static const cell_map mapping = {
        [1] = TO_CELL(MAPPING_GPU), [2] = TO_CELL(MAPPING_ORDINAL), [3] = TO_CELL(MAPPING_PID)};
    struct protobuf fields = protobuf_of(machine);
    struct protobuf_field field;
    while (protobuf_next(&fields, &field)) {
        bool is_gpu = field.number == 7;
        if (!is_gpu && field.number != 9) {
            continue;
        }
        int64_t cells[FACT_CELLS] = {0};
        cells[FACT_NAME] = cells[FACT_CHIP] = UNKNOWN;
        cells[FACT_ORDINAL] = is_gpu ? UNKNOWN : 0;
        struct row row = {cells, machine.bytes};
        if (!decode_cells(field.bytes, is_gpu ? gpu : mapping, row.text, cells, NULL, NULL)) {
            return fail_in_frame(&report->frame, "list of GPUs", error);
        }
        if (!(is_gpu ? nsys_on_gpu : nsys_on_mapping)(&report->reader, &row, error)) {
            return false;
        }
    }
    return !fields.is_damaged || fail_in_frame(&report->frame, "list of GPUs", error);
}

static bool read_context(struct report *report, struct slice message, struct error *error)
{
    static const cell_map map = {[1] = TO_CELL(CONTEXT_NULL_STREAM), [4] = TO_CELL(CONTEXT_PID)};
    int64_t cells[CONTEXT_CELLS] = {UNKNOWN, UNKNOWN};
    return !decode_cells(message, map, NULL, cells, NULL, NULL) ||
           nsys_on_context(&report->reader, &(struct row){cells, NULL}, error);
}

static bool read_target(struct report *report, struct container_section *rest, struct error *error)
{
    struct container_frame *frame = &report->frame;
    bool has_thread_names = report->counts[COUNT_THREAD_NAMES] != 0;
    if ((has_thread_names && !frame_read_plain(&report->container, rest, frame, error)) ||
        !frame_read_plain(&report->container, rest, frame, error)) {
        return false;
    }
    struct protobuf fields = protobuf_of(frame->message);
    struct protobuf_field field;
    size_t machines = 0;
    while (protobuf_next(&fields, &field)) {
        if (field.number == 1 && machines++ > 0) {
            return NOT_UNDERSTOOD(error, "it describes several machines");
        }
        if (field.number == 1 && !read_gpus(report, protobuf_bytes(field.bytes, 2), error)) {
            return false;
        }
        if (field.number == 14 && field.type == WIRE_BYTES &&
            !read_context(report, field.bytes, error)) {
            return false;
        }
    }
    return !fields.is_damaged || fail_in_frame(frame, "description of the machine", error);
}

// Names and GPUs follow the events in the file, and are needed first.
static bool read_report(struct input *input, struct trace *trace, struct error *error)
{
    struct report report = {0};
    struct container *container = &report.container;
    bool ok = container_open(container, input, error);
    struct container_section before_strings = {container->stream.start, container->strings_start};
    struct container_section from_strings = {container->strings_start, container->stream.end};
    ok = ok && nsys_reader_init(&report.reader, trace, error) &&
         read_session(&report, &before_strings, error) &&
         read_strings(&report, &from_strings, error) &&
         read_target(&report, &from_strings, error) &&
         native_read_events(&report.reader, container, before_strings,
                            (uint64_t)report.counts[COUNT_EVENTS], input_progress(input), error) &&
         nsys_conclude(&report.reader, error);
    frame_free(&report.frame);
    frame_free(&report.strings);
    nsys_reader_free(&report.reader);
    container_close(container);
    return ok;
}

static int64_t session_start(struct input *input)
{
    struct error ignored; // reading the report meets it again
    struct container container = {0};
    struct container_frame session = {0};
    struct container_frame clocks = {0};
    bool ok = container_open(&container, input, &ignored) &&
              frame_read_plain(&container, &container.stream, &session, &ignored) &&
              container_read_section(&container, container.clocks, &clocks, &ignored);
    int64_t start = ok ? native_epoch(session.message, clocks.message) : UNKNOWN;
    frame_free(&session);
    frame_free(&clocks);
    container_close(&container);
    return start;
}

static bool recognises(struct slice head)
{
    return slice_starts_with(head, NATIVE_MAGIC);
}

const struct importer nsys_native_importer = {
    .format = "nsys-rep",
    .hints = &nsys_hints,
    .has_unknown_layouts = true,
    .recognises = recognises,
    .session_start = session_start,
    .read_file = read_report,
};
