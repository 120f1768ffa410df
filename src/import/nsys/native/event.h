// Decodes one event of a native report to a row of its export.
#pragma once

#include "import/nsys/native/layout.h"
#include "import/nsys/reader.h"

enum {
    MAX_EVENT_CELLS = GPU_OWN_CELLS + KERNEL_KEY_CELLS,
    LAYOUT_BITS = 9,
};

struct native_event {
    bool (*add)(void *reader, const struct row *row, struct error *error); // null to pass it over
    int64_t cells[MAX_EVENT_CELLS];
};

// For one thread. Zero it, and set the first two members.
struct event_decoder {
    const char *text; // from which text cells count
    bool keeps_cupti_overhead;
    int64_t unknown_gpu_events;
    uint32_t unknown_payload; // of the last of those

    size_t layouts_noted;
    size_t events_decoded;
    struct layout_notes *notes; // of the event at hand, or null
    struct known_event {
        struct native_event event;
        struct message_layout layout;
    } known[1 << LAYOUT_BITS];
};

// The message must lie in a frame. False if it is damaged, or of an unknown layout.
bool native_decode_event(struct event_decoder *decoder, struct slice message,
                         struct native_event *event);
