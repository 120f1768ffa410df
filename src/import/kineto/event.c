#include "import/kineto/event.h"

#include "base/number.h"
#include "io/json_members.h"

enum outcome {
    PARSED,
    NEEDS_MORE_TEXT,
    NO_MEMORY,
};

enum member {
    MEMBER_OTHER,
    MEMBER_PHASE,
    MEMBER_CATEGORY,
    MEMBER_NAME,
    MEMBER_PID,
    MEMBER_TID,
    MEMBER_START,
    MEMBER_DURATION,
    MEMBER_ARGUMENTS,
    ARGUMENT_CORRELATION,
    ARGUMENT_DEVICE,
    ARGUMENT_STREAM,
    ARGUMENT_BYTES,
    ARGUMENT_GRID,
    ARGUMENT_BLOCK,
    ARGUMENT_REGISTERS,
    ARGUMENT_SHARED_BYTES,
    ARGUMENT_COLLECTIVE,
    ARGUMENT_SEQUENCE,
    ARGUMENT_FORWARD_THREAD,
    ARGUMENT_INPUTS,
    ARGUMENT_LABEL = ARGUMENT_INPUTS + INPUT_COLUMNS,
    MEMBER_COUNT,
};

// An event's members as they stand. Most events turn out to be of no use, so little is converted.
struct members {
    struct slice of[MEMBER_COUNT];
};

struct layouts {
    struct json_layout event;
    struct json_layout arguments;
};

static int member_among(struct slice key, enum member first, enum member last)
{
    static const char *const keys[MEMBER_COUNT] = {
        "",
        "ph",
        "cat",
        "name",
        "pid",
        "tid",
        "ts",
        "dur",
        "args",
        "correlation",
        "device",
        "stream",
        "bytes",
        "grid",
        "block",
        "registers per thread",
        "shared memory",
        "Collective name",
        "Sequence number",
        "Fwd thread id",
        "Input Dims",
        "Input type",
        "Input Strides",
        "Concrete Inputs",
        "kernel",
    };
    for (enum member member = first; member <= last; member++) {
        if (slice_is(key, keys[member])) {
            return (int)member;
        }
    }
    return MEMBER_OTHER;
}

static int member_named(struct slice key)
{
    return member_among(key, MEMBER_PHASE, MEMBER_ARGUMENTS);
}

static int argument_named(struct slice key)
{
    if (slice_is(key, "Input dims")) {
        return ARGUMENT_INPUTS + INPUT_SIDES;
    }
    // PyTorch's mark_kernels gives a node one of these.
    bool is_annotation =
        slice_is(key, "str") || slice_is(key, "annotation") || slice_is(key, "name");
    return is_annotation ? ARGUMENT_LABEL : member_among(key, ARGUMENT_CORRELATION, ARGUMENT_LABEL);
}

static enum event_kind kind_of(struct slice category)
{
    if (slice_is_word(category, "cpu_op")) {
        return EVENT_OPERATOR;
    }
    if (slice_is_word(category, "python_function")) {
        return EVENT_PYTHON;
    }
    if (slice_is_word(category, "cuda_runtime") || slice_is_word(category, "cuda_driver") ||
        slice_is_word(category, "runtime")) {
        return EVENT_CALL;
    }
    if (slice_is_word(category, "kernel")) {
        return EVENT_KERNEL;
    }
    static const struct {
        const char *category;
        enum event_kind kind;
    } rarer[] = {
        {"operator", EVENT_OLD_OPERATOR},
        {"user_annotation", EVENT_ANNOTATION},
        {"gpu_memcpy", EVENT_COPY},
        {"memcpy", EVENT_COPY},
        {"gpu_memset", EVENT_MEMSET},
        {"memset", EVENT_MEMSET},
        {"overhead", EVENT_OVERHEAD},
        {"cuda_profiler_range", EVENT_COUNTER_RANGE},
        {"trace", EVENT_IGNORED},
        {"cuda_sync", EVENT_SYNC},
        {"gpu_user_annotation", EVENT_IGNORED},
        {"cuda_event", EVENT_IGNORED},
        {"xpu_runtime", EVENT_CALL},
        {"xpu_driver", EVENT_CALL},
        {"mtia_runtime", EVENT_CALL},
        {"privateuse1_runtime", EVENT_CALL},
        {"privateuse1_driver", EVENT_CALL},
        {"mtia_ccp_events", EVENT_MTIA},
    };
    for (size_t i = 0; i < COUNT_OF(rarer); i++) {
        if (slice_is_word(category, rarer[i].category)) {
            return rarer[i].kind;
        }
    }
    return EVENT_FOREIGN;
}

// After the opening brace.
ALWAYS_INLINE void read_arguments(struct json *json, struct json_layout *layout,
                                  struct members *members)
{
    const char *start = json->at - 1;
    struct json_joint *last = &layout->start;
    for (int member; (member = json_next_meaning(json, layout, &last)) != JSON_NO_MEMBER;) {
        members->of[member] = json_value(json);
    }
    members->of[MEMBER_ARGUMENTS] = slice_between(start, json->at);
}

// The first `opener` in [start, end) that `tokens` follow, with any white space between them.
static const char *find_tokens(const char *start, const char *end, char opener,
                               const char *const *tokens)
{
    for (const char *at = start; at < end && (at = memchr(at, opener, (size_t)(end - at))); at++) {
        struct json json = {at + 1, end, false};
        const char *const *token = tokens;
        while (*token && json_peek(&json) &&
               slice_starts_with(slice_between(json.at, end), *token)) {
            json.at += strlen(*token++);
        }
        if (!*token) {
            return at;
        }
    }
    return NULL;
}

// PyTorch pastes names in unescaped, but always writes "pid" straight after one.
ALWAYS_INLINE struct slice read_raw_name(struct json *json)
{
    static const char *const pid[] = {",", "\"pid\"", ":", NULL};
    const char *end = json_expect(json, '"') ? find_tokens(json->at, json->end, '"', pid) : NULL;
    json->failed = !end;
    struct slice name = slice_between(json->at, end ? end : json->at);
    json->at = end ? end + 1 : json->at;
    return name;
}

static void read_members(struct json *cursor, struct layouts *layouts, bool name_is_raw,
                         struct members *members)
{
    struct json local = *cursor; // stays in registers
    struct json *json = &local;
    struct json_layout *layout = &layouts->event;
    struct json_joint *last = &layout->start;
#pragma GCC unroll 32
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        members->of[i] = (struct slice){"", 0};
    }
    json_expect(json, '{');
    for (int member; (member = json_next_meaning(json, layout, &last)) != JSON_NO_MEMBER;) {
        if (member == MEMBER_ARGUMENTS && json_take(json, '{')) {
            read_arguments(json, &layouts->arguments, members);
        } else if (member == MEMBER_NAME && name_is_raw) {
            members->of[member] = read_raw_name(json);
        } else {
            members->of[member == MEMBER_ARGUMENTS ? MEMBER_OTHER : member] = json_value(json);
        }
    }
    *cursor = local;
}

static int64_t integer_or_unknown(struct slice text)
{
    int64_t value;
    bool ok = text.length > 0 && (parse_integer(text, &value) || parse_scaled(text, 0, &value));
    return ok ? value : UNKNOWN;
}

// A pid or tid is a number, or text such as "stream 7". Other text gets a number of its own.
static int64_t id_of(struct slice text)
{
    if (slice_starts_with(text, "stream ")) {
        text = (struct slice){text.bytes + strlen("stream "), text.length - strlen("stream ")};
    }
    int64_t id = integer_or_unknown(text);
    if (id != UNKNOWN || text.length == 0) {
        return id;
    }
    uint32_t hash = 0;
    for (size_t at = 0; at < text.length; at++) {
        hash = hash * 31 + (unsigned char)text.bytes[at];
    }
    return -2 - (int64_t)hash;
}

static void read_dims(struct slice array, uint32_t sides[3])
{
    if (!slice_starts_with(array, "[")) {
        memset(sides, 0, 3 * sizeof *sides);
        return;
    }
    struct json json = json_within(array);
    json.at++;
    for (size_t axis = 0; axis < 3; axis++) {
        int64_t side = json_next_item(&json) ? integer_or_unknown(json_value(&json)) : 0;
        sides[axis] = (uint32_t)clamp_i64(side, 0, UINT32_MAX);
    }
}

static bool read_time(const struct members *members, struct interval *time)
{
    int64_t duration = 0;
    return parse_scaled(members->of[MEMBER_START], 3, &time->start) &&
           (members->of[MEMBER_DURATION].length == 0 ||
            parse_scaled(members->of[MEMBER_DURATION], 3, &duration)) &&
           !__builtin_add_overflow(time->start, duration, &time->end);
}

static bool add_event(const struct members *members, const char *position, bool was_repaired,
                      event_list *events)
{
    const struct slice *of = members->of;
    enum event_kind kind = slice_is(of[MEMBER_PHASE], "X") ? kind_of(of[MEMBER_CATEGORY]) : 0;
    kind = slice_is(of[MEMBER_PHASE], "M") ? EVENT_METADATA : kind;
    if (kind == EVENT_IGNORED && slice_is(of[MEMBER_NAME], "[memory]") &&
        of[MEMBER_ARGUMENTS].length > 0) {
        kind = EVENT_ALLOCATION;
    }
    // MTIA draws a wait on the device's row as well as on the thread's.
    if (kind == EVENT_IGNORED || (slice_is(of[MEMBER_CATEGORY], "mtia_runtime") &&
                                  slice_is(of[MEMBER_NAME], "synchronize"))) {
        return true;
    }
    if (!ARRAY_RESERVE(events, 1)) {
        return false;
    }
    // Field by field: zeroing the whole first costs a tenth of the parse.
    struct event *event = &events->items[events->count++];
    event->kind = kind;
    event->was_repaired = was_repaired;
    event->position = position;
    event->name = of[MEMBER_NAME];
    event->value = of[MEMBER_ARGUMENTS];
    event->pid_text = of[MEMBER_PID];
    event->pid = id_of(of[MEMBER_PID]);
    event->tid = id_of(of[MEMBER_TID]);
    event->correlation = integer_or_unknown(of[ARGUMENT_CORRELATION]);
    event->category = of[MEMBER_CATEGORY];
    event->label = of[ARGUMENT_LABEL];
    if (kind <= EVENT_MEMSET || kind == EVENT_MTIA) {
        bool needs_arguments = of[ARGUMENT_COLLECTIVE].length > 0 || kind == EVENT_MTIA;
        event->value = needs_arguments ? event->value : (struct slice){0};
        event->registers = integer_or_unknown(of[ARGUMENT_REGISTERS]);
        event->shared_bytes = integer_or_unknown(of[ARGUMENT_SHARED_BYTES]);
        event->device = integer_or_unknown(of[ARGUMENT_DEVICE]);
        event->stream = integer_or_unknown(of[ARGUMENT_STREAM]);
        event->bytes = integer_or_unknown(of[ARGUMENT_BYTES]);
        read_dims(of[ARGUMENT_GRID], event->grid);
        read_dims(of[ARGUMENT_BLOCK], event->block);
    }
    if (kind == EVENT_OPERATOR || kind == EVENT_OLD_OPERATOR) {
        event->sequence = integer_or_unknown(of[ARGUMENT_SEQUENCE]);
        event->forward_thread = integer_or_unknown(of[ARGUMENT_FORWARD_THREAD]);
        memcpy(event->inputs, &of[ARGUMENT_INPUTS], sizeof event->inputs);
    }
    if (kind == EVENT_FOREIGN) {
        event->stream = integer_or_unknown(of[ARGUMENT_STREAM]);
        event->device = integer_or_unknown(of[ARGUMENT_DEVICE]);
    }
    if (!read_time(members, &event->time)) {
        event->time = (struct interval){UNKNOWN, UNKNOWN};
        event->kind = kind == EVENT_FOREIGN || kind == EVENT_METADATA || kind == EVENT_SYNC
                          ? kind
                          : EVENT_DAMAGED;
    }
    return true;
}

static enum outcome add_damage(const char *position, event_list *events)
{
    struct event damage = {.kind = EVENT_DAMAGED, .position = position};
    return ARRAY_PUSH(events, damage) ? PARSED : NO_MEMORY;
}

// An event that does not parse is tried again with a raw name, and else skipped up to the next.
static enum outcome recover_event(struct json *json, struct layouts *layouts, const char *start,
                                  event_list *events)
{
    static const char *const phase[] = {"\"ph\"", ":", NULL};
    const char *next = find_tokens(start + 1, json->end, '{', phase);
    struct json again = {start, next ? next : json->end, false};
    struct members members;
    read_members(&again, layouts, true, &members);
    if (again.failed && !next) {
        return NEEDS_MORE_TEXT;
    }
    *json = (struct json){again.failed ? next : again.at, json->end, false};
    if (again.failed) {
        return add_damage(start, events);
    }
    return add_event(&members, start, true, events) ? PARSED : NO_MEMORY;
}

static enum outcome parse_event(struct parse_state *state, struct json *json,
                                struct layouts *layouts, event_list *events)
{
    if (json_take(json, ']')) {
        state->place = state->is_bare_array ? PLACE_END : PLACE_MEMBERS_AFTER_EVENTS;
        return PARSED;
    }
    const char *start = json->at;
    struct members members;
    read_members(json, layouts, false, &members);
    if (json_ran_out(json)) {
        return NEEDS_MORE_TEXT;
    }
    // Stray quotes in a name can close the event early, before its time.
    if (json->failed ||
        (members.of[MEMBER_START].length == 0 && slice_is(members.of[MEMBER_PHASE], "X"))) {
        return recover_event(json, layouts, start, events);
    }
    return add_event(&members, start, false, events) ? PARSED : NO_MEMORY;
}

static enum outcome recover_member(struct parse_state *state, struct json *json, const char *start,
                                   event_list *events)
{
    static const char *const events_key[] = {"traceEvents\"", ":", "[", NULL};
    bool is_before = state->place == PLACE_MEMBERS_BEFORE_EVENTS;
    const char *next = is_before ? find_tokens(start + 1, json->end, '"', events_key) : json->end;
    if (is_before ? !next : json_ran_out(json)) {
        return NEEDS_MORE_TEXT;
    }
    state->place = is_before ? state->place : PLACE_END;
    *json = (struct json){next, json->end, false};
    return add_damage(start, events);
}

static enum outcome parse_member(struct parse_state *state, struct json *json, event_list *events)
{
    struct event event = {.kind = EVENT_TOP_LEVEL, .position = json->at};
    if (json_next_member(json, &event.name)) {
        if (slice_is(event.name, "traceEvents") && json_take(json, '[')) {
            state->place = PLACE_EVENTS;
            return PARSED;
        }
        event.value = json_value(json);
        json->failed |= json_peek(json) != ',' && json_peek(json) != '}';
    } else if (!json->failed) {
        state->place = PLACE_END;
        return PARSED;
    }
    if (json->failed) {
        return recover_member(state, json, event.position, events);
    }
    return ARRAY_PUSH(events, event) ? PARSED : NO_MEMORY;
}

// Zeros would pass for white space or for part of a name, and join the halves of two events. The
// end if there are none.
static const char *find_hole(const char *start, const char *end)
{
    const char *hole = slice_find_zeros(slice_between(start, end));
    return hole ? hole : end;
}

// For text that stops at a hole: goes on at the first event after it.
static enum outcome skip_hole(struct parse_state *state, struct json *json, const char *end,
                              event_list *events)
{
    static const char *const phase[] = {"\"ph\"", ":", NULL};
    const char *hole = json->end;
    const char *next = find_tokens(hole, end, '{', phase);
    if (!next || state->place == PLACE_MEMBERS_AFTER_EVENTS) {
        return NEEDS_MORE_TEXT;
    }
    state->place = PLACE_EVENTS;
    *json = (struct json){next, find_hole(next, end), false};
    return add_damage(hole, events);
}

static enum outcome parse_text(struct parse_state *state, struct json *json,
                               struct layouts *layouts, event_list *events, const char **stop)
{
    enum outcome outcome = PARSED;
    while (outcome == PARSED) {
        while (json_take(json, ',')) {
            // All of them, or it would matter whether a block ends between two.
        }
        char next = json_peek(json);
        *stop = json->at;
        if (!next || state->place == PLACE_END) {
            break;
        }
        if (state->place == PLACE_START) {
            state->is_bare_array = *json->at++ == '[';
            state->place = state->is_bare_array ? PLACE_EVENTS : PLACE_MEMBERS_BEFORE_EVENTS;
        } else if (state->place == PLACE_EVENTS) {
            outcome = parse_event(state, json, layouts, events);
        } else {
            outcome = parse_member(state, json, events);
        }
    }
    return outcome;
}

bool events_parse(struct parse_state *state, struct slice text, event_list *events,
                  size_t *consumed)
{
    const char *end = text.bytes + text.length;
    const char *stop = text.bytes;
    struct json json = {text.bytes, find_hole(text.bytes, end), false};
    struct layouts layouts;
    json_layout_init(&layouts.event, member_named);
    json_layout_init(&layouts.arguments, argument_named);
    enum outcome outcome = PARSED;
    while (outcome == PARSED) {
        outcome = parse_text(state, &json, &layouts, events, &stop);
        if (outcome == NO_MEMORY || json.end == end || state->place == PLACE_END) {
            break;
        }
        outcome = skip_hole(state, &json, end, events);
    }
    *consumed = (size_t)(stop - text.bytes);
    return outcome != NO_MEMORY;
}
