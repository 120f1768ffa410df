// rocprofv3's results.json. Each process writes one, and they are read together as one run.
#include <inttypes.h>
#include <stdlib.h>

#include "import/rocprof/conventions.h"
#include "import/rocprof/json/records.h"
#include "import/rocprof/process_files.h"

#define TOOL_KEY "rocprofiler-sdk-tool"

static bool add_rows(struct rocpd *rocpd, const cell_list *rows, size_t width, row_reader *on_row,
                     const char *what, struct error *error)
{
    for (size_t at = 0; at < rows->count; at += width) {
        if (!on_row(rocpd, &(struct row){.cells = rows->items + at}, error)) {
            error_add_place(error, "%s %zu", what, at / width + 1);
            return false;
        }
    }
    return true;
}

// A marker's text is filed under its correlation id.
static void name_markers(struct json_process *process)
{
    const struct rocpd *rocpd = &process->rocpd;
    for (size_t at = 0; at < process->regions.count; at += ROCPD_REGION_CELLS) {
        int64_t *cells = process->regions.items + at;
        const int64_t *event = rocpd->events.items[cells[ROCPD_EVENT]].cells;
        const struct rocpd_entry *kind = entry_find(&rocpd->strings, event[EVENT_CATEGORY]);
        int64_t message = json_message_id(event[EVENT_STACK]);
        if (kind && slice_starts_with(entry_text(rocpd, kind), "MARKER_") &&
            entry_find(&rocpd->strings, message)) {
            cells[ROCPD_NAME] = message;
        }
    }
}

// Where streams were not traced they are all 0, and only the queues tell what can overlap.
static void drop_untraced_streams(cell_list *rows)
{
    bool has_queues = false;
    for (size_t at = 0; at < rows->count; at += ROCPD_DISPATCH_CELLS) {
        if (rows->items[at + ROCPD_STREAM] > 0) {
            return;
        }
        has_queues |= rows->items[at + ROCPD_QUEUE] != rows->items[ROCPD_QUEUE];
    }
    for (size_t at = 0; has_queues && at < rows->count; at += ROCPD_DISPATCH_CELLS) {
        rows->items[at + ROCPD_STREAM] = UNKNOWN;
    }
}

static bool add_events(struct json_process *process, struct error *error)
{
    struct rocpd *rocpd = &process->rocpd;
    cell_list *kernels =
        process->dispatches.count > 0 ? &process->dispatches : &process->counted_dispatches;
    rocpd->is_serialized = process->counted_dispatches.count > 0;
    name_markers(process);
    drop_untraced_streams(kernels);
    return add_rows(rocpd, &process->regions, ROCPD_REGION_CELLS, rocpd_on_region, "call or marker",
                    error) &&
           add_rows(rocpd, kernels, ROCPD_DISPATCH_CELLS, rocpd_on_dispatch, "kernel", error) &&
           add_rows(rocpd, &process->copies, ROCPD_COPY_CELLS, rocpd_on_copy, "copy", error);
}

static bool add_launches(struct json_process *process, struct error *error)
{
    bool ok = add_rows(&process->rocpd, &process->counted_dispatches, ROCPD_DISPATCH_CELLS,
                       rocpd_on_dispatch, "kernel", error);
    for (size_t i = 0; ok && i < process->values.count; i++) {
        const struct json_counter_value *value = &process->values.items[i];
        ok = rocpd_count(&process->rocpd, value->event, value->counter, value->value, error);
    }
    return ok;
}

static bool add_process(struct process_files *run, struct json_process *process,
                        struct error *error)
{
    struct rocpd *rocpd = &process->rocpd;
    const cell_list *kernels = &process->dispatches;
    int64_t key[] = {process->node, process->pid, kernels->count ? kernels->items[ROCPD_START] : 0};
    size_t seen = intern_count(&run->processes);
    uint32_t id = intern_add(&run->processes, key, sizeof key);
    if (id == NO_ID || rocpd->storage.failed || process->scratch[0].failed ||
        process->scratch[1].failed) {
        return fail_no_memory(error);
    }
    if (id < seen && kernels->count > 0) {
        trace_warn(run->trace, "A process of %s was left out: another file holds it too.",
                   run->file);
        return true;
    }
    bool ok = rocpd_add_process(rocpd, 0, process->pid, process->node, error);
    for (size_t i = 0; ok && i < process->agents.count; i++) {
        process->agents.items[i].node = process->node;
        ok = rocpd_add_agent(rocpd, &process->agents.items[i], error);
    }
    entry_list *lists[] = {&rocpd->strings, &rocpd->symbols, &rocpd->counters, &rocpd->agents};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        rocpd_sort_entries(lists[i]);
    }
    rocpd->is_cut = process->stream->is_cut;
    return ok && (run->launches ? add_launches : add_events)(process, error) &&
           process_files_add(run, rocpd, error);
}

static void read_process(struct process_files *run, struct json_stream *stream)
{
    struct json_process process = {
        .stream = stream,
        .rocpd = {.trace = run->trace,
                  .launches = run->launches,
                  .extent = NO_TIME,
                  .first_kernel = NO_ID,
                  .last_device = NO_ID},
        .pid = UNKNOWN,
    };
    json_process_gather(&process);
    stream->has_failed = stream->has_failed || !add_process(run, &process, stream->error);
    rocpd_free(&process.rocpd);
    text_free(&process.scratch[0]);
    text_free(&process.scratch[1]);
    free(process.agents.items);
    free(process.regions.items);
    free(process.dispatches.items);
    free(process.copies.items);
    free(process.counted_dispatches.items);
    free(process.values.items);
}

static bool read_file(struct process_files *run, struct input *input, struct error *error)
{
    struct json_stream stream = {.input = input, .error = error};
    for (bool is_open = json_stream_enter(&stream, '{');
         is_open && json_stream_next_member(&stream);) {
        if (strcmp(stream.key, TOOL_KEY) != 0) {
            json_stream_skip(&stream);
        } else if (json_stream_enter(&stream, '[')) {
            while (json_stream_next_item(&stream) && json_stream_enter(&stream, '{')) {
                read_process(run, &stream);
            }
        }
    }
    if (!json_stream_is_at_end(&stream)) {
        error_format(error, "other text follows the JSON, which is damaged or holds two runs");
        json_stream_fail(&stream);
    }
    if (stream.is_cut || input_was_cut(input)) {
        run->trace->is_cut = true;
        trace_warn(run->trace,
                   "%s is cut off: it is read up to byte %" PRIu64 ", so GPU work and calls may be "
                   "missing.",
                   run->file, stream.offset + stream.at);
    }
    if (!stream.has_failed && run->launches) {
        warn_if_counters_are_cut(run->launches->counters, run->trace->is_cut);
    }
    json_stream_free(&stream);
    input_close(input);
    return !stream.has_failed;
}

static bool read_run(struct source *sources, size_t count, struct trace *trace, struct error *error)
{
    return process_files_read_run(sources, count, read_file, trace, error);
}

static bool read_launches(struct launches *launches, struct input *input, struct error *error)
{
    return process_file_read_launches(launches, input, read_file, error);
}

static bool read_counters(struct source *sources, size_t count, struct counters *counters,
                          struct error *error)
{
    return launches_read(sources, count, counters, read_launches, error);
}

static bool recognises(struct slice head)
{
    struct json json = json_within(head);
    return json_take(&json, '{') && slice_is(json_string(&json), TOOL_KEY);
}

const struct importer rocprofv3_json_importer = {
    .format = "rocprofv3-json",
    .hints = &rocprof_hints,
    .recognises = recognises,
    .read_run = read_run,
    .read_own_counters = read_counters,
};
