// The two readers of protobuf, against each other and against the writer.
#include <stdlib.h>

#include "fuzz.h"
#include "import/nsys/native/cells.h"
#include "io/protobuf_writer.h"

enum {
    DEEPEST = 8,
    FRAME_PADDING = 20,
    CELLS = 4,
};

static bool is_within(struct slice part, struct slice whole)
{
    return part.length == 0 ||
           (part.bytes >= whole.bytes && part.bytes + part.length <= whole.bytes + whole.length);
}

static void check_rewriting(const struct protobuf_field *field)
{
    struct text written = {0};
    if (field->type == WIRE_BYTES) {
        size_t start = protobuf_open(&written, field->number);
        text_add_bytes(&written, field->bytes.bytes, field->bytes.length);
        protobuf_close(&written, start);
    } else if (field->type == WIRE_FIXED64) {
        protobuf_put_fixed64(&written, field->number, field->integer);
    } else {
        protobuf_put_varint(&written, field->number, field->integer);
    }
    struct protobuf_field again;
    REQUIRE(protobuf_find(contents_of(&written), field->number, &again));
    REQUIRE(again.integer == field->integer && again.bytes.length == field->bytes.length);
    REQUIRE(memcmp(again.bytes.bytes, field->bytes.bytes, field->bytes.length) == 0);
    text_free(&written);
}

// A message that fits reads as its fields do, whatever its other bits are.
static void check_layout(const struct message_layout *layout, const uint8_t *mask,
                         const char *frame, const cell_map map)
{
    char other[LONGEST_LAYOUT + FRAME_PADDING] = {0};
    struct slice message = {other, layout->length};
    for (size_t at = 0; at < message.length; at++) {
        other[at] = (char)(frame[at] ^ (~mask[at] & (at * 37 + 11)));
    }
    int64_t walked[CELLS] = {0};
    int64_t read[CELLS] = {0};
    REQUIRE(layout_fits(layout, message) && decode_cells(message, map, other, walked, NULL, NULL));
    layout_read(layout, message, other, read);
    REQUIRE(memcmp(walked, read, sizeof read) == 0);
}

// The quick reader has exactly a frame's padding, so that the sanitizer sees it go further.
static void check_cells(struct slice message)
{
    static const cell_map map = {
        [1] = TO_CELL(0), [2] = TO_CELL(1), [3] = TO_TEXT(2), [MAPPED_FIELDS - 1] = TO_CELL(3)};
    char *frame = malloc(message.length + FRAME_PADDING);
    REQUIRE(frame);
    memcpy(frame, message.bytes, message.length);
    memset(frame + message.length, 0xff, FRAME_PADDING);
    message.bytes = frame;

    int64_t right[CELLS] = {0};
    bool fits_map = true;
    struct protobuf reader = protobuf_of(message);
    struct protobuf_field field;
    while (protobuf_next(&reader, &field)) {
        unsigned use = field.number < MAPPED_FIELDS ? map[field.number] : 0;
        if (use >= MAPPED_TEXT && field.type == WIRE_BYTES) {
            right[2] = (field.bytes.bytes - frame) << 32 | (int64_t)field.bytes.length;
        } else if (use > 0 && use < MAPPED_TEXT && field.type == WIRE_VARINT) {
            right[use - 1] = (int64_t)field.integer;
        } else {
            fits_map = fits_map && use == 0;
        }
    }
    int64_t cells[CELLS] = {0};
    struct protobuf_field payload = {0};
    struct message_layout layout = {0};
    struct layout_notes notes;
    layout_begin(&notes, &layout,
                 (struct slice){frame, message.length > LONGEST_LAYOUT ? 0 : message.length},
                 cells);
    bool is_decoded = decode_cells(message, map, frame, cells, &payload, &notes);
    layout_end(&notes);
    if (layout.length > 0) {
        check_layout(&layout, notes.mask, frame, map);
    }
    REQUIRE(is_within(payload.bytes, message));
    REQUIRE(reader.is_damaged || is_decoded == fits_map);
    REQUIRE(reader.is_damaged || !is_decoded || memcmp(cells, right, sizeof cells) == 0);
    free(frame);
}

static bool check_message(struct slice message, int depth) // NOLINT(misc-no-recursion)
{
    struct protobuf reader = protobuf_of(message);
    struct protobuf_field field;
    check_cells(message);
    while (protobuf_next(&reader, &field)) {
        REQUIRE(field.number > 0 && is_within(field.bytes, message));
        REQUIRE(field.type == WIRE_BYTES ? field.integer == 0 : field.bytes.length == 0);
        double real = protobuf_real(&field);
        REQUIRE(real != real || field.type == WIRE_FIXED32 || field.type == WIRE_FIXED64);
        check_rewriting(&field);
        if (field.type == WIRE_BYTES && depth < DEEPEST) {
            check_message(field.bytes, depth + 1);
        }
    }
    REQUIRE(reader.unread.length == 0);
    REQUIRE(protobuf_integer(message, 1) == 0 || protobuf_bytes(message, 1).length == 0);
    return !reader.is_damaged;
}

bool fuzz_protobuf(struct slice input, uint64_t choice)
{
    (void)choice;
    return check_message(input, 0);
}
