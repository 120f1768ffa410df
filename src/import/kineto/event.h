// Parses Chrome trace JSON into flat events. It touches no shared state, so blocks of one file can
// be parsed side by side.
#pragma once

#include "base/array.h"
#include "base/interval.h"
#include "base/slice.h"

enum event_kind {
    EVENT_IGNORED,
    EVENT_KERNEL,
    EVENT_COPY,
    EVENT_MEMSET,
    EVENT_CALL,
    EVENT_ANNOTATION,
    EVENT_OPERATOR,
    EVENT_OLD_OPERATOR, // up to 2021, annotations were operators too
    EVENT_PYTHON,
    EVENT_OVERHEAD,
    EVENT_COUNTER_RANGE,
    EVENT_ALLOCATION,
    EVENT_SYNC,
    EVENT_MTIA,     // anything on a stream of that accelerator
    EVENT_FOREIGN,  // a span of no category that PyTorch writes
    EVENT_METADATA, // names a process or a thread
    EVENT_DAMAGED,
    EVENT_TOP_LEVEL, // a member of the outer object other than the events
};

// An operator's inputs are told in arrays with an item for each. Any may be absent, or be short.
enum {
    INPUT_SIDES,
    INPUT_TYPES,
    INPUT_STRIDES,
    INPUT_VALUES,
    INPUT_COLUMNS,
};

// Slices point into the parsed text. A number that the event lacks is UNKNOWN.
struct event {
    enum event_kind kind;
    bool was_repaired; // the name is raw bytes, with no escapes to undo
    const char *position;
    struct slice name;  // or the top-level key
    struct slice value; // of the top-level key, or an event's arguments; a GPU event's only if it
                        // communicates
    struct slice category;
    struct slice label; // the kernel that a call launches, or the annotation of a graph's node
    struct interval time;
    struct slice pid_text;
    int64_t pid;
    int64_t tid;
    int64_t correlation;
    union {
        struct { // of kernels, copies, memsets and EVENT_MTIA; the first two of EVENT_FOREIGN too
            int64_t device;
            int64_t stream;
            int64_t bytes;
            int64_t registers;
            int64_t shared_bytes;
            uint32_t grid[3];
            uint32_t block[3];
        };
        struct { // of operators
            int64_t sequence;
            int64_t forward_thread;
            struct slice inputs[INPUT_COLUMNS];
        };
    };
};

typedef ARRAY(struct event) event_list;

enum event_place {
    PLACE_START,
    PLACE_MEMBERS_BEFORE_EVENTS,
    PLACE_EVENTS,
    PLACE_MEMBERS_AFTER_EVENTS,
    PLACE_END,
};

struct parse_state {
    enum event_place place;
    bool is_bare_array;
};

// Appends the events that are whole in `text`, which JSON_PADDING bytes must follow, and sets
// *consumed to where the next call must go on. False if memory runs out.
bool events_parse(struct parse_state *state, struct slice text, event_list *events,
                  size_t *consumed);
