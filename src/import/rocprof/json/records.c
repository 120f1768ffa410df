// The keys are those that rocprofiler-sdk's serialization writes.
#include "import/rocprof/json/records.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"

// A record's values, beyond those of enum rocpd_cell.
enum {
    KIND = ROCPD_DISPATCH_CELLS,
    OPERATION,
    CORRELATION,
    ID,
    TEXT, // or a list
    OTHER_TEXT,
    NUMBERS, // three of them
    VALUE_COUNT = NUMBERS + 3,

    AGENT_TYPE_GPU = 2,
    MAX_OPERATIONS = 1 << 20, // of one kind
    DEEPEST_FIELD = 4,
};

// A member to keep, or with `inner` an object to look into. A list of them ends with a null key.
struct json_field {
    struct slice key;
    int value;
    const struct json_field *inner;
};

// clang-format off
#define KEEP(key, value) {{key, sizeof(key) - 1}, value, NULL}
#define WITHIN(key, ...) {{key, sizeof(key) - 1}, 0, (const struct json_field[]){__VA_ARGS__, LAST}}
#define LAST {{NULL, 0}, 0, NULL}
#define HANDLE(key, value) WITHIN(key, KEEP("handle", value))
#define AXES(key, first) WITHIN(key, KEEP("x", first), KEEP("y", (first) + 1), KEEP("z", (first) + 2))
#define TIMED                                                                \
    KEEP("kind", KIND), KEEP("operation", OPERATION),                        \
    KEEP("start_timestamp", ROCPD_START), KEEP("end_timestamp", ROCPD_END),  \
    WITHIN("correlation_id", KEEP("internal", CORRELATION))
#define DISPATCH                                                                       \
    TIMED, HANDLE("stream_id", ROCPD_STREAM),                                          \
    WITHIN("dispatch_info", HANDLE("agent_id", ROCPD_AGENT), HANDLE("queue_id", ROCPD_QUEUE), \
           KEEP("kernel_id", ROCPD_NAME), KEEP("dispatch_id", ROCPD_DISPATCH),         \
           KEEP("private_segment_size", ROCPD_SCRATCH), KEEP("group_segment_size", ROCPD_LDS), \
           AXES("workgroup_size", ROCPD_WORKGROUP), AXES("grid_size", ROCPD_GRID))

static const struct json_field region_fields[] = {TIMED, KEEP("thread_id", ROCPD_THREAD), LAST};
static const struct json_field dispatch_fields[] = {DISPATCH, LAST};
static const struct json_field counted_fields[] = {
    WITHIN("dispatch_data", DISPATCH), HANDLE("stream_id", ROCPD_STREAM), KEEP("records", TEXT), LAST};
static const struct json_field value_fields[] = {HANDLE("counter_id", ID), KEEP("value", TEXT), LAST};
static const struct json_field copy_fields[] = {
    TIMED, HANDLE("stream_id", ROCPD_STREAM), HANDLE("dst_agent_id", ROCPD_AGENT),
    HANDLE("src_agent_id", ROCPD_COPY_SOURCE), KEEP("bytes", ROCPD_COPY_SIZE), LAST};
static const struct json_field agent_fields[] = {
    HANDLE("id", ID), KEEP("type", KIND), KEEP("product_name", TEXT), KEEP("name", OTHER_TEXT),
    KEEP("logical_node_id", NUMBERS), KEEP("cu_count", NUMBERS + 1),
    KEEP("max_engine_clk_fcompute", NUMBERS + 2), LAST};
static const struct json_field symbol_fields[] = {
    KEEP("kernel_id", ID), KEEP("formatted_kernel_name", TEXT), KEEP("kernel_name", OTHER_TEXT),
    KEEP("arch_vgpr_count", NUMBERS), KEEP("accum_vgpr_count", NUMBERS + 1),
    KEEP("sgpr_count", NUMBERS + 2), LAST};
static const struct json_field counter_fields[] = {HANDLE("id", ID), KEEP("name", TEXT), LAST};
static const struct json_field kind_fields[] = {KEEP("kind", OTHER_TEXT), KEEP("operations", TEXT), LAST};
static const struct json_field message_fields[] = {KEEP("key", ID), KEEP("value", TEXT), LAST};
static const struct json_field metadata_fields[] = {
    KEEP("pid", ID), WITHIN("node", KEEP("hostname", TEXT)), LAST};
// clang-format on

struct json_record {
    const struct json_field *fields;
    struct slice values[VALUE_COUNT];
};

static void parse_record(struct json *json, void *context)
{
    struct json_record *record = context;
    const struct json_field *open[DEEPEST_FIELD] = {record->fields};
    memset(record->values, 0, sizeof record->values);
    for (size_t depth = json_expect(json, '{'); depth > 0;) {
        struct slice key;
        if (!json_next_member(json, &key)) {
            depth--;
            continue;
        }
        const struct json_field *field = open[depth - 1];
        while (field->key.bytes && (field->key.length != key.length ||
                                    memcmp(field->key.bytes, key.bytes, key.length) != 0)) {
            field++;
        }
        if (field->inner && json_take(json, '{')) {
            open[depth++] = field->inner;
            continue;
        }
        struct slice value = json_value(json);
        if (field->key.bytes && !field->inner) {
            record->values[field->value] = value;
        }
    }
}

static int64_t number_of(const struct json_record *record, size_t value)
{
    int64_t number;
    return record->values[value].length > 0 && parse_integer(record->values[value], &number)
               ? number
               : UNKNOWN;
}

static struct slice text_of(struct json_process *process, const struct json_record *record,
                            size_t value)
{
    return record->values[value].bytes
               ? json_unescape(record->values[value], &process->scratch[value - TEXT])
               : slice_of("");
}

// The id in `strings` of an operation's name, or with an operation of -1 its kind's.
static int64_t string_id(int64_t kind, int64_t operation)
{
    return kind >= 0 && kind < MAX_OPERATIONS && operation >= -1 && operation < MAX_OPERATIONS - 1
               ? kind * MAX_OPERATIONS + operation + 1
               : UNKNOWN;
}

static bool add_row(struct json_process *process, const struct json_record *record, cell_list *rows,
                    size_t width, struct error *error)
{
    if (!ARRAY_RESERVE(rows, width)) {
        return fail_no_memory(error);
    }
    int64_t *cells = rows->items + rows->count;
    rows->count += width;
    for (size_t cell = 0; cell < width; cell++) {
        cells[cell] = number_of(record, cell);
    }
    if (cells[ROCPD_START] == UNKNOWN || cells[ROCPD_END] == UNKNOWN) {
        // The counters of early releases have no times.
        if (rows != &process->counted_dispatches) {
            return FAIL(error,
                        "the record that ends here lacks a whole number as its start or end");
        }
        cells[ROCPD_START] = cells[ROCPD_END] = 0;
    }
    int64_t kind = number_of(record, KIND);
    if (width != ROCPD_DISPATCH_CELLS) {
        cells[ROCPD_NAME] = string_id(kind, number_of(record, OPERATION));
    }
    entry_list *events = &process->rocpd.events;
    cells[ROCPD_PROCESS] = 0;
    cells[ROCPD_EVENT] = (int64_t)events->count;
    return rocpd_add_entry(events, cells[ROCPD_EVENT], string_id(kind, -1),
                           number_of(record, CORRELATION), error);
}

static bool on_region(struct json_process *process, const struct json_record *record,
                      struct error *error)
{
    return add_row(process, record, &process->regions, ROCPD_REGION_CELLS, error);
}

static bool on_dispatch(struct json_process *process, const struct json_record *record,
                        struct error *error)
{
    return add_row(process, record, &process->dispatches, ROCPD_DISPATCH_CELLS, error);
}

static bool on_copy(struct json_process *process, const struct json_record *record,
                    struct error *error)
{
    return add_row(process, record, &process->copies, ROCPD_COPY_CELLS, error);
}

// A cursor after the [ of a record's list; one that has failed if there is none.
static struct json list_of(const struct json_record *record)
{
    struct json json =
        json_within(record->values[TEXT].bytes ? record->values[TEXT] : slice_of(""));
    json_expect(&json, '[');
    return json;
}

// NaN for a value that was undefined.
static double real_of(struct slice text)
{
    char digits[64] = "";
    if (text.length == 0 || text.length >= sizeof digits) {
        return NAN;
    }
    memcpy(digits, text.bytes, text.length);
    char *end;
    double value = strtod(digits, &end);
    return *end == '\0' && isfinite(value) ? value : NAN;
}

static bool on_counted(struct json_process *process, const struct json_record *record,
                       struct error *error)
{
    int64_t event = (int64_t)process->rocpd.events.count;
    bool ok = add_row(process, record, &process->counted_dispatches, ROCPD_DISPATCH_CELLS, error) &&
              rocpd_add_entry(&process->rocpd.counted, event, UNKNOWN, 0, error);
    struct json_record item = {.fields = value_fields};
    bool is_first = process->rocpd.counted.count == 1;
    for (struct json json = list_of(record);
         ok && (process->rocpd.launches || is_first) && json_next_item(&json);) {
        parse_record(&json, &item);
        struct json_counter_value value = {event, number_of(&item, ID), real_of(item.values[TEXT])};
        ok = (ARRAY_PUSH(&process->values, value) &&
              (!is_first || ARRAY_PUSH(&process->rocpd.first_counters, value.counter))) ||
             fail_no_memory(error);
    }
    return ok;
}

static struct slice kept_text(struct json_process *process, const struct json_record *record,
                              size_t value)
{
    struct slice text = text_of(process, record, value);
    return slice_of(arena_copy(&process->rocpd.storage, text.bytes, text.length));
}

static bool on_agent(struct json_process *process, const struct json_record *record,
                     struct error *error)
{
    int64_t number = number_of(record, NUMBERS);
    struct rocpd_agent agent = {
        .id = number_of(record, ID),
        .number = number != UNKNOWN ? number : (int64_t)process->agents.count,
        .is_gpu = number_of(record, KIND) == AGENT_TYPE_GPU,
        .product = kept_text(process, record, TEXT),
        .architecture = kept_text(process, record, OTHER_TEXT),
        .units = number_of(record, NUMBERS + 1),
        .megahertz = number_of(record, NUMBERS + 2),
    };
    return ARRAY_PUSH(&process->agents, agent) || fail_no_memory(error);
}

static bool on_symbol(struct json_process *process, const struct json_record *record,
                      struct error *error)
{
    int64_t registers[] = {number_of(record, NUMBERS), number_of(record, NUMBERS + 1),
                           number_of(record, NUMBERS + 2)};
    struct slice name = text_of(process, record, record->values[TEXT].length ? TEXT : OTHER_TEXT);
    // The list has an empty entry for each unused id.
    return name.length == 0 ||
           rocpd_add_symbol(&process->rocpd, number_of(record, ID), name, registers, error);
}

static bool on_counter(struct json_process *process, const struct json_record *record,
                       struct error *error)
{
    return rocpd_add_text(&process->rocpd, &process->rocpd.counters, number_of(record, ID),
                          text_of(process, record, TEXT), error);
}

static bool on_kind(struct json_process *process, const struct json_record *record,
                    struct error *error)
{
    struct rocpd *rocpd = &process->rocpd;
    int64_t kind = process->kinds++;
    bool ok = rocpd_add_text(rocpd, &rocpd->strings, string_id(kind, -1),
                             text_of(process, record, OTHER_TEXT), error);
    struct json json = list_of(record);
    for (int64_t operation = 0; ok && json_next_item(&json); operation++) {
        ok = rocpd_add_text(rocpd, &rocpd->strings, string_id(kind, operation),
                            json_unescape(json_value(&json), &process->scratch[0]), error);
    }
    return ok;
}

static bool on_message(struct json_process *process, const struct json_record *record,
                       struct error *error)
{
    return rocpd_add_text(&process->rocpd, &process->rocpd.strings,
                          json_message_id(number_of(record, ID)), text_of(process, record, TEXT),
                          error);
}

static const struct json_list {
    const char *section; // the object that holds it; "" for the process itself
    const char *key;
    const struct json_field *fields;
    bool (*add)(struct json_process *, const struct json_record *, struct error *);
} lists[] = {
    {"", "agents", agent_fields, on_agent},
    {"", "counters", counter_fields, on_counter},
    {"", "kernel_symbols", symbol_fields, on_symbol},
    {"strings", "buffer_records", kind_fields, on_kind},
    {"strings", "marker_api", message_fields, on_message},
    {"callback_records", "counter_collection", counted_fields, on_counted},
    {"buffer_records", "kernel_dispatch", dispatch_fields, on_dispatch},
    {"buffer_records", "memory_copy", copy_fields, on_copy},
    {"buffer_records", "hip_api", region_fields, on_region},
    {"buffer_records", "marker_api", region_fields, on_region},
};

// Reads the value of the current key if it is a list of use, and else skips it.
static void gather_list(struct json_process *process, const char *section)
{
    struct json_stream *stream = process->stream;
    const struct json_list *list = lists;
    while (strcmp(list->section, section) != 0 || strcmp(list->key, stream->key) != 0) {
        if (++list == lists + COUNT_OF(lists)) {
            json_stream_skip(stream);
            return;
        }
    }
    struct json_record record = {.fields = list->fields};
    for (bool is_list = json_stream_enter(stream, '['); is_list && json_stream_next_item(stream);) {
        if (json_stream_parse(stream, parse_record, &record) &&
            !list->add(process, &record, stream->error)) {
            json_stream_fail(stream);
        }
    }
}

static void gather_metadata(struct json_process *process)
{
    struct json_record record = {.fields = metadata_fields};
    if (json_stream_parse(process->stream, parse_record, &record)) {
        struct slice host = text_of(process, &record, TEXT);
        process->pid = number_of(&record, ID);
        process->node = host.length > 0 ? (int64_t)(group_key(host, 0) % INT32_MAX) : 0;
    }
}

void json_process_gather(struct json_process *process)
{
    struct json_stream *stream = process->stream;
    while (json_stream_next_member(stream)) {
        const char *section = NULL;
        for (size_t i = 0; *stream->key && i < COUNT_OF(lists); i++) {
            section = strcmp(lists[i].section, stream->key) == 0 ? lists[i].section : section;
        }
        if (strcmp(stream->key, "metadata") == 0) {
            gather_metadata(process);
        } else if (!section) {
            gather_list(process, "");
        } else if (json_stream_enter(stream, '{')) {
            while (json_stream_next_member(stream)) {
                gather_list(process, section);
            }
        }
    }
}
