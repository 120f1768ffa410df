// Blocks of events are unpacked and decoded side by side, and added to the trace in file order.
#include <inttypes.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "base/units.h"
#include "import/nsys/native/event.h"
#include "import/nsys/native/native.h"
#include "io/protobuf.h"

enum {
    // Earlier releases record CUPTI's overheads too, but leave them out of their exports, and a run
    // must get one report in either form.
    FIRST_RELEASE_WITH_CUPTI_OVERHEAD = 20250502,
};

struct batch {
    struct container_frame frame;
    ARRAY(struct native_event) events;
    uint64_t count; // with those passed over
    struct event_decoder *decoder;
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
    batch->decoder = batch->decoder ? batch->decoder : array_new(1, sizeof *batch->decoder);
    if (!batch->decoder) {
        return fail_no_memory(error);
    }
    batch->events.count = 0;
    batch->count = 0;
    if (!frame_unpack(&batch->frame, error)) {
        return false;
    }
    batch->decoder->text = batch->frame.message.bytes;
    batch->decoder->keeps_cupti_overhead =
        reading->container->release >= FIRST_RELEASE_WITH_CUPTI_OVERHEAD;
    batch->decoder->unknown_gpu_events = 0;
    struct protobuf fields = protobuf_of(batch->frame.message);
    struct protobuf_field field;
    while (!fields.is_damaged && protobuf_next(&fields, &field)) {
        if (field.number != 1) {
            continue;
        }
        if (!ARRAY_RESERVE(&batch->events, 1)) {
            return fail_no_memory(error);
        }
        struct native_event *event = &batch->events.items[batch->events.count];
        fields.is_damaged =
            field.type != WIRE_BYTES || !native_decode_event(batch->decoder, field.bytes, event);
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
        const struct native_event *event = &batch->events.items[index];
        struct row row = {event->cells, batch->frame.message.bytes};
        if (!event->add(reading->reader, &row, error)) {
            error_add_place(error, "the block at byte %" PRIu64, batch->frame.offset);
            return false;
        }
    }
    reading->count += batch->count;
    reading->unknown_gpu_events += batch->decoder->unknown_gpu_events;
    if (batch->decoder->unknown_gpu_events > 0) {
        reading->unknown_payload = batch->decoder->unknown_payload;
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
        free(batches[index].decoder);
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
