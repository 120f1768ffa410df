#include "import/snapshot/stacks.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_PYTHON_FRAMES = 256,
    LONGEST_FRAME_PART = 1024,
};

// What a frame means, if not an id in the snapshot's `frames`.
#define NATIVE_FRAME (NO_ID - 1)
#define AUTOGRAD_FRAME (NO_ID - 2)

static struct slice bounded(struct value text)
{
    struct slice slice = value_text(text);
    return (struct slice){slice.bytes ? slice.bytes : "",
                          min_size(slice.length, LONGEST_FRAME_PART)};
}

static uint32_t read_frame(struct stack_reader *reader, struct value frame)
{
    struct slice file = bounded(value_field(frame, "filename"));
    struct slice function = bounded(value_field(frame, "name"));
    bool is_script = slice_ends_with(file, ".py");
    if (!is_script && !slice_starts_with(file, "<ipython-input") &&
        !slice_starts_with(file, "<stdin>")) {
        return slice_contains(function, "autograd::Engine") ? AUTOGRAD_FRAME : NATIVE_FRAME;
    }
    text_cut(&reader->name, 0);
    text_add_format(&reader->name, "%.*s(%" PRId64 "): %.*s", (int)file.length, file.bytes,
                    clamp_i64(value_integer(value_field(frame, "line")), 0, INT32_MAX),
                    (int)function.length, function.bytes);
    return intern_add(&reader->snapshot->frames, text_string(&reader->name), reader->name.length);
}

static uint32_t read_once(struct stack_reader *reader, struct value value,
                          uint32_t (*read)(struct stack_reader *, struct value))
{
    uintptr_t key = (uintptr_t)value.items;
    uint32_t id = reader->failed ? NO_ID : intern_add(&reader->seen, &key, sizeof key);
    if (id < reader->meanings.count) {
        return reader->meanings.items[id];
    }
    bool has_place = id != NO_ID && ARRAY_PUSH(&reader->meanings, NO_ID);
    uint32_t meaning = has_place ? read(reader, value) : NO_ID;
    reader->failed |= meaning == NO_ID;
    if (has_place) {
        reader->meanings.items[id] = meaning;
    }
    return meaning;
}

static uint32_t read_stack(struct stack_reader *reader, struct value frames)
{
    uint32_t found[MAX_PYTHON_FRAMES];
    size_t count = 0;
    bool is_backward = false;
    for (size_t i = 0; i < value_count(frames) && count < MAX_PYTHON_FRAMES; i++) {
        struct value frame = value_at(frames, i);
        uint32_t id = frame.type == VALUE_MAP ? read_once(reader, frame, read_frame) : NATIVE_FRAME;
        is_backward |= id == AUTOGRAD_FRAME;
        if (id < AUTOGRAD_FRAME) {
            found[count++] = id;
        }
    }
    if (count == 0) {
        return is_backward ? STACK_BACKWARD : STACK_UNKNOWN;
    }
    uint32_t id = intern_add(&reader->snapshot->stacks, found, count * sizeof *found);
    return id == NO_ID ? NO_ID : FIRST_STACK + id;
}

uint32_t stack_reader_add(struct stack_reader *reader, struct value frames)
{
    uint32_t stack = frames.type == VALUE_LIST && value_count(frames) > 0
                         ? read_once(reader, frames, read_stack)
                         : NO_ID;
    return stack == NO_ID ? STACK_UNKNOWN : stack;
}

bool stack_reader_free(struct stack_reader *reader)
{
    bool ok = !reader->failed && !reader->name.failed;
    intern_free(&reader->seen);
    free(reader->meanings.items);
    text_free(&reader->name);
    return ok;
}
