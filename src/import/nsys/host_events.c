#include "import/nsys/reader.h"

enum {
    CLASS_BACKTRACE = 67 // repeats the call that it belongs to
};

static struct interval row_time(const struct row *row)
{
    return (struct interval){row->cells[HOST_START], row->cells[HOST_END]};
}

bool nsys_on_call(void *context, const struct row *row, struct error *error)
{
    struct nsys_reader *reader = context;
    if (row->cells[HOST_EVENT_CLASS] == CLASS_BACKTRACE) {
        return true;
    }
    struct nsys_string *name = nsys_string(reader, row->cells[HOST_NAME], error);
    if (name && name->function == NO_ID) {
        name->function = trace_function(reader->trace, name->text, error);
    }
    if (!name || name->function == NO_ID) {
        return false;
    }
    uint32_t thread = nsys_thread(reader, row->cells[HOST_THREAD], error);
    return thread != NO_ID && trace_add_call(reader->trace, row_time(row), name->function, thread,
                                             row->cells[HOST_CORRELATION], error);
}

bool nsys_read_calls(struct nsys_reader *reader, struct error *error)
{
    static const struct wanted_column columns[] = {
        {"start", COLUMN_REQUIRED}, {"end", COLUMN_REQUIRED}, {"globalTid", 0}, {"nameId", 0},
        {"correlationId", 0},       {"eventClass", 0},
    };
    size_t expected = database_guess_rows(reader->database, "CUPTI_ACTIVITY_KIND_RUNTIME");
    return (ARRAY_EXPECT(&reader->trace->calls, expected) || fail_no_memory(error)) &&
           nsys_scan(reader, "CUPTI_ACTIVITY_KIND_RUNTIME", columns, COUNT_OF(columns),
                     nsys_on_call, error);
}

static uint32_t range_name(struct nsys_reader *reader, int64_t string_id, struct error *error)
{
    struct nsys_string *name = nsys_string(reader, string_id, error);
    if (name && name->range_name == NO_ID) {
        name->range_name = trace_range_name(reader->trace, name->text, error);
    }
    return name ? name->range_name : NO_ID;
}

static bool add_range(struct nsys_reader *reader, const struct row *row, uint32_t name,
                      enum range_kind kind, struct error *error)
{
    uint32_t thread = name == NO_ID ? NO_ID : nsys_thread(reader, row->cells[HOST_THREAD], error);
    return thread != NO_ID &&
           trace_add_range(reader->trace, row_time(row), name, thread, kind, error);
}

bool nsys_on_nvtx(void *context, const struct row *row, struct error *error)
{
    struct nsys_reader *reader = context;
    int64_t type = row->cells[HOST_EVENT_TYPE];
    // Push and pop, start and end, and the imported form of each. The rest are marks and namings.
    bool is_range = type == 59 || type == 60 || type == 70 || type == 71 ||
                    (type == UNKNOWN && row->cells[HOST_END] != UNKNOWN);
    if (!is_range) {
        return true;
    }
    if (row->cells[HOST_END] == UNKNOWN) {
        reader->open_ranges++;
        return true;
    }
    uint32_t name = row->cells[HOST_NAME] != UNKNOWN
                        ? range_name(reader, row->cells[HOST_NAME], error)
                        : trace_range_name(reader->trace, row_text(row, HOST_TEXT), error);
    return add_range(reader, row, name, RANGE_USER, error);
}

bool nsys_on_overhead(void *context, const struct row *row, struct error *error)
{
    struct nsys_reader *reader = context;
    uint32_t name = range_name(reader, row->cells[HOST_NAME], error);
    return name != NO_ID &&
           (row->cells[HOST_END] == UNKNOWN ||
            add_range(reader, row, name,
                      overhead_kind(intern_key(&reader->trace->range_names, name)), error));
}

bool nsys_read_ranges(struct nsys_reader *reader, struct error *error)
{
    static const struct wanted_column nvtx[] = {
        {"start", COLUMN_REQUIRED}, {"end", 0},       {"globalTid", 0}, {"textId", 0},
        {"text", COLUMN_TEXT},      {"eventType", 0},
    };
    static const struct wanted_column overhead[] = {
        {"start", COLUMN_REQUIRED}, {"end", 0}, {"globalTid", 0}, {"nameId", 0}};
    size_t expected = database_guess_rows(reader->database, "NVTX_EVENTS");
    return (ARRAY_EXPECT(&reader->trace->ranges, expected) || fail_no_memory(error)) &&
           nsys_scan(reader, "NVTX_EVENTS", nvtx, COUNT_OF(nvtx), nsys_on_nvtx, error) &&
           nsys_scan(reader, "PROFILER_OVERHEAD", overhead, COUNT_OF(overhead), nsys_on_overhead,
                     error) &&
           nsys_scan(reader, "CUPTI_ACTIVITY_KIND_OVERHEAD", overhead, COUNT_OF(overhead),
                     nsys_on_overhead, error);
}
