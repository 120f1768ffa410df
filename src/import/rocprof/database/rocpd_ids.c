// The tables that rocpd's events refer to. The one with the job's environment gives only its pid.
#include <limits.h>
#include <stdlib.h>

#include "base/number.h"
#include "import/chrome_trace.h"
#include "import/rocprof/conventions.h"
#include "import/rocprof/database/rocpd.h"
#include "io/json.h"

bool rocpd_scan(struct rocpd *rocpd, const char *table, const struct wanted_column *columns,
                size_t count, row_reader *on_row, void *context, struct error *error)
{
    const char *name = arena_format(&rocpd->storage, "rocpd_%s%s", table, rocpd->suffix);
    struct table_scan scan = {name, columns, count, on_row, context};
    return (!rocpd->storage.failed || fail_no_memory(error)) &&
           database_scan(rocpd->database, &scan, error);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_i64(((const struct rocpd_entry *)a)->id, ((const struct rocpd_entry *)b)->id);
}

struct rocpd_entry *entry_find(const entry_list *list, int64_t id)
{
    if (list->count == 0) {
        return NULL;
    }
    // Most ids count up without a gap.
    uint64_t guess = (uint64_t)id - (uint64_t)list->items[0].id;
    if (guess < list->count && list->items[guess].id == id) {
        return &list->items[guess];
    }
    return bsearch(&(struct rocpd_entry){.id = id}, list->items, list->count, sizeof *list->items,
                   compare_entries);
}

bool rocpd_add_entry(entry_list *list, int64_t id, int64_t first, int64_t second,
                     struct error *error)
{
    return ARRAY_PUSH(list, (struct rocpd_entry){id, {first, second}}) || fail_no_memory(error);
}

static bool add_text(struct rocpd *rocpd, entry_list *list, int64_t id, struct slice text,
                     int64_t second, struct error *error)
{
    uint32_t index = intern_add(&rocpd->texts, text.bytes, text.length);
    return index == NO_ID ? fail_no_memory(error) : rocpd_add_entry(list, id, index, second, error);
}

bool rocpd_add_text(struct rocpd *rocpd, entry_list *list, int64_t id, struct slice text,
                    struct error *error)
{
    return add_text(rocpd, list, id, text, 0, error);
}

static bool on_category(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    return add_text(rocpd, &rocpd->categories, row->cells[0], row_text(row, 1), 0, error);
}

static bool on_timestamp(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    return rocpd_add_entry(&rocpd->timestamps, row->cells[0], row->cells[1], 0, error);
}

static bool on_track(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    const int64_t *cells = row->cells;
    struct rocpd_track track = {cells[1], cells[2], cells[3], cells[4], cells[5]};
    return rocpd_add_entry(&rocpd->track_indices, cells[0], (int64_t)rocpd->tracks.count, 0,
                           error) &&
           (ARRAY_PUSH(&rocpd->tracks, track) || fail_no_memory(error));
}

static bool on_string(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    return add_text(rocpd, &rocpd->strings, row->cells[0], row_text(row, 1), 0, error);
}

static bool on_counter(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    return add_text(rocpd, &rocpd->counters, row->cells[0], row_text(row, 1), 0, error);
}

bool rocpd_add_symbol(struct rocpd *rocpd, int64_t id, struct slice name,
                      const int64_t registers[3], struct error *error)
{
    int64_t first = (int64_t)rocpd->registers.count;
    for (size_t kind = 0; kind < 3; kind++) {
        if (!ARRAY_PUSH(&rocpd->registers, registers[kind])) {
            return fail_no_memory(error);
        }
    }
    return add_text(rocpd, &rocpd->symbols, id, name, first, error);
}

static bool on_symbol(void *rocpd, const struct row *row, struct error *error)
{
    struct slice name = row_text(row, row_text(row, 1).length > 0 ? 1 : 2);
    return rocpd_add_symbol(rocpd, row->cells[0], name, row->cells + 3, error);
}

// Containers give many processes one pid. The host then keeps them apart.
bool rocpd_add_process(struct rocpd *rocpd, int64_t id, int64_t pid, int64_t node,
                       struct error *error)
{
    const struct intern_table *known = &rocpd->trace->processes;
    struct process process = {max_i64(node, 0) % INT32_MAX, pid};
    while (intern_find(known, &process, sizeof process) != NO_ID) {
        process.host += INT32_MAX;
    }
    uint32_t index = trace_add_process(rocpd->trace, process, error);
    return index != NO_ID && rocpd_add_entry(&rocpd->processes, id, index, 0, error);
}

static bool on_process(void *rocpd, const struct row *row, struct error *error)
{
    return rocpd_add_process(rocpd, row->cells[0], row->cells[1], row->cells[2], error);
}

static bool on_thread(void *context, const struct row *row, struct error *error)
{
    return rocpd_add_entry(&((struct rocpd *)context)->threads, row->cells[0], row->cells[1], 0,
                           error);
}

// A member of the JSON in a cell. It lasts until `scratch` changes.
static struct slice member_of(struct slice json, const char *key, struct text *scratch)
{
    text_cut(scratch, 0);
    text_add_bytes(scratch, json.bytes, json.length);
    text_add_repeated(scratch, ' ', JSON_PADDING);
    return json_member((struct slice){text_string(scratch), scratch->failed ? 0 : json.length},
                       key);
}

bool rocpd_add_agent(struct rocpd *rocpd, const struct rocpd_agent *agent, struct error *error)
{
    struct trace *trace = rocpd->trace;
    if (!agent->is_gpu) {
        return rocpd_add_entry(&rocpd->agents, agent->id, agent->number, NO_ID, error);
    }
    uint32_t id = trace_add_device(trace, agent->number, agent->node, error);
    if (id == NO_ID) {
        return false;
    }
    struct slice architecture = agent->architecture;
    struct slice name = rocprof_gpu_name(agent->product, architecture);
    struct device *device = &trace->devices.items[id];
    device->name = name.length ? arena_copy(&trace->strings, name.bytes, name.length) : NULL;
    device->sm_count = agent->units <= INT_MAX ? (int)max_i64(agent->units, 0) : 0;
    device->architecture =
        architecture.length ? arena_copy(&trace->strings, architecture.bytes, architecture.length)
                            : NULL;
    device->clock_hz = agent->megahertz < 1000000 ? max_i64(agent->megahertz, 0) * 1000000 : 0;
    return rocpd_add_entry(&rocpd->agents, agent->id, agent->number, id, error);
}

static int64_t number_in(struct slice json, const char *key, struct text *scratch)
{
    struct slice digits = member_of(json, key, scratch);
    int64_t number;
    return digits.length > 0 && parse_integer(digits, &number) ? number : UNKNOWN;
}

static bool on_agent(void *rocpd, const struct row *row, struct error *error)
{
    struct text scratch = {0};
    struct rocpd_agent agent = {
        .id = row->cells[0],
        .number = row->cells[row->cells[1] != UNKNOWN ? 1 : 0],
        .node = row->cells[2],
        .is_gpu = slice_is(row_text(row, 3), "GPU"),
        .product = row_text(row, 4),
        .architecture = row_text(row, 5),
        .units = number_in(row_text(row, 6), "cu_count", &scratch),
    };
    agent.megahertz = number_in(row_text(row, 6), "max_engine_clk_fcompute", &scratch);
    bool ok = scratch.failed ? fail_no_memory(error) : rocpd_add_agent(rocpd, &agent, error);
    text_free(&scratch);
    return ok;
}

static bool on_event(void *context, const struct row *row, struct error *error)
{
    const int64_t *cells = row->cells;
    return rocpd_add_entry(&((struct rocpd *)context)->events, cells[0], cells[1], cells[2], error);
}

// A ROCTx range is named after its function, and has the user's text in its event.
static bool on_message(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    if (!slice_contains(row_text(row, 1), "\"message\"")) {
        return true;
    }
    struct text padded = {0};
    struct text unescaped = {0};
    struct slice message = member_of(row_text(row, 1), "message", &padded);
    bool ok = !message.bytes || add_text(rocpd, &rocpd->messages, row->cells[0],
                                         json_unescape(message, &unescaped), 0, error);
    ok = ok && ((!padded.failed && !unescaped.failed) || fail_no_memory(error));
    text_free(&padded);
    text_free(&unescaped);
    return ok;
}

static bool on_counted(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    entry_list *counted = &rocpd->counted;
    bool is_known = counted->count > 0 && counted->items[counted->count - 1].id == row->cells[0];
    if (!is_known && row->cells[0] != UNKNOWN &&
        !rocpd_add_entry(counted, row->cells[0], UNKNOWN, 0, error)) {
        return false;
    }
    return counted->count != 1 || ARRAY_PUSH(&rocpd->first_counters, row->cells[1]) ||
           fail_no_memory(error);
}

static bool has_markers(const struct rocpd *rocpd)
{
    for (size_t index = 0; index < intern_count(&rocpd->texts); index++) {
        if (slice_starts_with(rocpd->texts.keys.items[index], "MARKER_")) {
            return true;
        }
    }
    return false;
}

void rocpd_sort_entries(entry_list *list)
{
    size_t sorted = 1;
    while (sorted < list->count && list->items[sorted - 1].id < list->items[sorted].id) {
        sorted++;
    }
    if (sorted >= list->count) {
        return;
    }
    array_sort(list->items, list->count, sizeof *list->items, compare_entries);
    size_t kept = 1;
    for (size_t index = 1; index < list->count; index++) {
        if (list->items[index].id != list->items[kept - 1].id) {
            list->items[kept++] = list->items[index];
        }
    }
    list->count = kept;
}

// clang-format off
#define ID {"id", COLUMN_REQUIRED}
// clang-format on

bool rocpd_read_ids(struct rocpd *rocpd, struct error *error)
{
    const struct {
        const char *name;
        row_reader *on_row;
        entry_list *list;
        struct wanted_column columns[8];
    } tables[] = {
        {"string", on_string, &rocpd->strings, {ID, {"string", COLUMN_TEXT}}},
        {"info_category", on_category, &rocpd->categories, {ID, {"name", COLUMN_TEXT}}},
        {"timestamp", on_timestamp, &rocpd->timestamps, {ID, {"value", COLUMN_REQUIRED}}},
        {"info_pmc", on_counter, &rocpd->counters, {ID, {"name", COLUMN_TEXT}}},
        {"info_process", on_process, &rocpd->processes, {ID, {"pid", 0}, {"nid", 0}}},
        {"info_thread", on_thread, &rocpd->threads, {ID, {"tid", COLUMN_REQUIRED}}},
        // clang-format off
        {"track", on_track, &rocpd->track_indices,
         {ID, {"pid", 0}, {"tid", 0}, {"agent_id", 0}, {"queue_id", 0}, {"stream_id", 0}}},
        {"info_agent", on_agent, &rocpd->agents,
         {ID, {"logical_index", 0}, {"nid", 0}, {"type", COLUMN_TEXT},
          {"product_name", COLUMN_TEXT}, {"name", COLUMN_TEXT}, {"extdata", COLUMN_TEXT}}},
        {"info_kernel_symbol", on_symbol, &rocpd->symbols,
         {ID, {"display_name", COLUMN_TEXT}, {"kernel_name", COLUMN_TEXT},
          {"arch_vgpr_count", 0}, {"accum_vgpr_count", 0}, {"sgpr_count", 0}}},
        // clang-format on
        {"event", on_event, &rocpd->events, {ID, {"category_id", 0}, {"stack_id", 0}}},
        {"event", on_message, &rocpd->messages, {ID, {"extdata", COLUMN_TEXT}}},
        {"pmc_event", on_counted, &rocpd->counted, {{"event_id", 0}, {"pmc_id", 0}}},
    };
    for (size_t index = 0; index < COUNT_OF(tables); index++) {
        size_t count = 0;
        while (tables[index].columns[count].name) {
            count++;
        }
        // Reading text from every event takes long.
        bool is_needed = tables[index].on_row != on_message || has_markers(rocpd);
        if (is_needed && !rocpd_scan(rocpd, tables[index].name, tables[index].columns, count,
                                     tables[index].on_row, rocpd, error)) {
            return false;
        }
        rocpd_sort_entries(tables[index].list);
    }
    return true;
}

void rocpd_free(struct rocpd *rocpd)
{
    entry_list *lists[] = {&rocpd->strings,    &rocpd->symbols,    &rocpd->counters,
                           &rocpd->messages,   &rocpd->processes,  &rocpd->threads,
                           &rocpd->agents,     &rocpd->events,     &rocpd->counted,
                           &rocpd->categories, &rocpd->timestamps, &rocpd->track_indices};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        free(lists[index]->items);
    }
    free(rocpd->first_counters.items);
    free(rocpd->registers.items);
    free(rocpd->tracks.items);
    intern_free(&rocpd->texts);
    intern_free(&rocpd->graph_launches);
    arena_free(&rocpd->storage);
}
