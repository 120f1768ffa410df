#include "import/nsys/reader.h"

#include <stdlib.h>

#include "base/units.h"

enum {
    SEVERITY_WARNING = 2,
    MAX_DIAGNOSTICS = 4,
    LONGEST_DIAGNOSTIC = 300,
};

const struct capture_hints nsys_hints = {
    .gpu_work = "run nsys profile with --trace=cuda,nvtx, and let the program exit normally",
    .api_calls = "run nsys profile with --trace=cuda,nvtx",
    .ranges = "add NVTX ranges, and run nsys profile with --trace=cuda,nvtx",
};

bool nsys_reader_init(struct nsys_reader *reader, struct trace *trace, struct error *error)
{
    *reader = (struct nsys_reader){.trace = trace, .last_thread = NO_ID, .last_stream = NO_ID};
    trace->origin = 0; // the session's start, as in Nsight Systems' own timeline
    for (int subject = 0; subject < SUBJECT_COUNT; subject++) {
        trace->detail[subject] = DETAIL_EVENTS;
    }
    reader->work_memos =
        arena_alloc(&reader->storage, 1U << WORK_MEMO_BITS, sizeof(struct work_memo));
    return reader->work_memos || fail_no_memory(error);
}

// Only messages about CUDA tracing are kept: others can quote the job's command line.
bool nsys_on_diagnostic(void *context, const struct row *row, struct error *error)
{
    struct trace *trace = ((struct nsys_reader *)context)->trace;
    struct slice text = row_text(row, DIAGNOSTIC_TEXT);
    bool is_about_cuda = slice_starts_with(text, "CUDA ") || slice_starts_with(text, "CUPTI ") ||
                         slice_starts_with(text, "No CUDA ") ||
                         slice_starts_with(text, "Installed CUDA ");
    if (row->cells[DIAGNOSTIC_SEVERITY] < SEVERITY_WARNING || !is_about_cuda ||
        trace->diagnostics.count >= MAX_DIAGNOSTICS) {
        return true;
    }
    text.length = min_size(text.length, LONGEST_DIAGNOSTIC);
    for (size_t i = 0; i < trace->diagnostics.count; i++) {
        if (slice_is(text, trace->diagnostics.items[i])) {
            return true;
        }
    }
    return ARRAY_PUSH(&trace->diagnostics, arena_copy(&trace->strings, text.bytes, text.length)) ||
           fail_no_memory(error);
}

bool nsys_conclude(struct nsys_reader *reader, struct error *error)
{
    struct trace *trace = reader->trace;
    if (!nsys_add_default_streams(reader, error) || !nsys_add_host_states(reader, error)) {
        return false;
    }
    if (reader->missing_strings > 0) {
        trace_warn(trace, "Names missing from the table StringIds: %s.",
                   format_count(reader->missing_strings).text);
    }
    if (reader->open_ranges > 0) {
        trace_warn(trace, "NVTX ranges left out because the capture stopped before they ended: %s.",
                   format_count(reader->open_ranges).text);
    }
    return true;
}

void nsys_reader_free(struct nsys_reader *reader)
{
    arena_free(&reader->storage);
    intern_free(&reader->sparse_string_ids);
    intern_free(&reader->stream_keys);
    free(reader->strings.items);
    free(reader->gpus.items);
    free(reader->mappings.items);
    free(reader->streams.items);
    free(reader->null_streams.items);
    free(reader->read_tables.items);
    os_records_free(&reader->os);
}
