// The reports of `nsys stats`, in one file or several. A subject comes from the best one that has
// it.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "import/importer.h"
#include "import/nsys_stats/events.h"
#include "import/vocabulary.h"

// Of two reports on one subject, the earlier counts.
enum report {
    REPORT_GPU_TRACE,
    REPORT_API_TRACE,
    REPORT_RANGE_TRACE,
    REPORT_KERNELS,
    REPORT_KERNELS_BY_SHAPE,
    REPORT_COPIES,
    REPORT_CALLS,
    REPORT_RANGES,
    REPORT_RANGES_OF_A_STYLE, // there is one for each style
    REPORT_OTHER,
};

static const struct {
    const char *name;
    enum subject subject;
    bool (*add_event)(struct stats_events *, struct stats_tables *, struct error *);
} reports[REPORT_OTHER] = {
    {"cuda_gpu_trace", SUBJECT_KERNELS, stats_add_gpu_event},
    {"cuda_api_trace", SUBJECT_CALLS, stats_add_call},
    {"nvtx_pushpop_trace", SUBJECT_RANGES, stats_add_range},
    {"cuda_gpu_kern_sum", SUBJECT_KERNELS, NULL},
    {"cuda_gpu_kern_gb_sum", SUBJECT_KERNELS, NULL},
    {"cuda_gpu_mem_time_sum", SUBJECT_COPIES, NULL},
    {"cuda_api_sum", SUBJECT_CALLS, NULL},
    {"nvtx_sum", SUBJECT_RANGES, NULL},
    {"nvtx_pushpop_sum", SUBJECT_RANGES, NULL},
};

struct total {
    struct slice name;
    struct stats stats;
};

struct found_report {
    const char *file; // null if there is none
    ARRAY(struct total) totals;
    double percent; // of all rows; NaN if one has none
    bool has_short_names;
};

struct run {
    struct stats_events events;
    struct found_report found[REPORT_OTHER];
    struct arena names;
};

// Several reports share a header, so the first row must tell too.
static enum report classify(const struct stats_tables *tables)
{
    struct slice name = stats_text(tables, STATS_NAME);
    bool is_cuda_call = is_api_of(name, "cu") || is_api_of(name, "cuda");
    if (stats_has(tables, STATS_FOREIGN)) {
        return REPORT_OTHER;
    }
    if (!stats_has(tables, STATS_TOTAL)) {
        return stats_has(tables, STATS_DEVICE) && stats_has(tables, STATS_STREAM) ? REPORT_GPU_TRACE
               : stats_has(tables, STATS_LEVEL) ? REPORT_RANGE_TRACE
               : is_cuda_call                   ? REPORT_API_TRACE
                                                : REPORT_OTHER;
    }
    if (stats_has(tables, STATS_RANGE)) {
        return stats_has(tables, STATS_STYLE) ? REPORT_RANGES : REPORT_RANGES_OF_A_STYLE;
    }
    if (slice_starts_with(stats_text(tables, STATS_OPERATION), "[CUDA mem") ||
        slice_starts_with(stats_text(tables, STATS_OPERATION), "[CUDA Unified") ||
        slice_starts_with(name, "[CUDA ")) {
        return REPORT_COPIES;
    }
    if (stats_has(tables, STATS_INSTANCES) && name.length > 0 && !slice_starts_with(name, "MPI_")) {
        return stats_has(tables, STATS_SHAPE) ? REPORT_KERNELS_BY_SHAPE : REPORT_KERNELS;
    }
    return stats_has(tables, STATS_CALLS) && is_cuda_call ? REPORT_CALLS : REPORT_OTHER;
}

static enum stats_field first_present(const struct stats_tables *tables, enum stats_field field,
                                      enum stats_field last)
{
    while (field < last && !stats_has(tables, field)) {
        field++;
    }
    return field;
}

static bool add_total(struct run *run, enum report report, struct stats_tables *tables,
                      struct error *error)
{
    struct found_report *found = &run->found[report];
    struct slice name = stats_text(tables, first_present(tables, STATS_NAME, STATS_RANGE));
    name = reports[report].subject == SUBJECT_RANGES ? stats_range_name(name) : name;
    struct stats stats;
    double percent;
    if (!stats_real(tables, STATS_PERCENT, &percent, error) ||
        !stats_integer(tables, STATS_TOTAL, &stats.total, error) ||
        !stats_integer(tables, first_present(tables, STATS_INSTANCES, STATS_COUNT), &stats.count,
                       error) ||
        !stats_integer(tables, STATS_MIN, &stats.min, error) ||
        !stats_integer(tables, STATS_MAX, &stats.max, error) ||
        !stats_real(tables, STATS_MEDIAN, &stats.median, error) ||
        !stats_real(tables, STATS_STDDEV, &stats.stddev, error)) {
        return false;
    }
    // People add a row that sums the others.
    if ((name.length == 0 || slice_is_word(name, "Total")) && stats.min == UNKNOWN) {
        return true;
    }
    if (stats.count <= 0 || stats.total == UNKNOWN) {
        return FAIL(error, "line %" PRId64 ": the row has no count or no total",
                    csv_line(tables->lines));
    }
    found->percent += percent;
    found->has_short_names |= slice_ends_with(name, "\u2026") || slice_ends_with(name, "...");
    name.bytes = arena_copy(&run->names, name.bytes, name.length);
    return (!run->names.failed && ARRAY_PUSH(&found->totals, (struct total){name, stats})) ||
           fail_no_memory(error);
}

static bool start_report(struct run *run, enum report report, const char *file,
                         const struct stats_tables *tables, struct error *error)
{
    if (report == REPORT_OTHER) {
        return true;
    }
    if (!stats_has(tables, first_present(tables, STATS_NAME, STATS_RANGE))) {
        return FAIL(error, "line %" PRId64 ": the table lacks the column Name",
                    csv_line(tables->lines));
    }
    const char *earlier = run->found[report].file;
    run->found[report].file = file;
    return !earlier || report == REPORT_RANGES_OF_A_STYLE ||
           FAIL(error,
                "line %" PRId64 ": this is a second report %s, after one in %s, so they are of "
                "separate profiles. Give gpuwhy the output of one",
                csv_line(tables->lines), reports[report].name, earlier);
}

static bool read_tables(struct run *run, struct stats_tables *tables, const char *file,
                        struct error *error)
{
    enum report report = REPORT_OTHER;
    enum stats_step step;
    for (bool is_first = false; (step = stats_next(tables, error)) <= STEP_ROW;
         is_first = step == STEP_HEADER) {
        if (step == STEP_HEADER) {
            continue;
        }
        report = is_first ? classify(tables) : report;
        if (is_first && !start_report(run, report, file, tables, error)) {
            return false;
        }
        tables->is_open = report != REPORT_OTHER;
        if (report != REPORT_OTHER &&
            !(reports[report].add_event ? reports[report].add_event(&run->events, tables, error)
                                        : add_total(run, report, tables, error))) {
            return false;
        }
    }
    return step == STEP_END;
}

static bool read_file(struct run *run, struct source *source, struct error *error)
{
    struct stats_tables tables = {.input = source_open(source, error)};
    tables.lines = tables.input ? csv_open(tables.input, error) : NULL;
    bool ok = tables.lines && read_tables(run, &tables, source_name(source), error);
    if (ok && tables.cut_line > 0) {
        run->events.trace->is_cut = true;
        trace_warn(run->events.trace,
                   "%s is cut off at line %" PRId64 "; the rows before it were read.",
                   source_name(source), tables.cut_line);
    }
    stats_tables_free(&tables);
    csv_close(tables.lines);
    input_close(tables.input);
    if (!ok) {
        error_add_place(error, "%s", source_name(source));
    }
    return ok;
}

static bool use_totals(struct trace *trace, const struct found_report *found, enum report report,
                       struct error *error)
{
    // Each row's share is rounded to a tenth, and in some locales down to a whole percent.
    double rounding =
        (found->percent == floor(found->percent) ? 1 : 0.05) * (double)found->totals.count;
    if (found->percent + rounding < 99) {
        trace_warn(trace,
                   "The rows of %s in %s make up only %s of its time, so some are missing. Totals "
                   "and shares are of the rows that are there.",
                   reports[report].name, found->file, format_percent(found->percent / 100).text);
    }
    if (found->has_short_names) {
        trace_warn(trace,
                   "nsys has shortened some names of %s, and those that it made alike count "
                   "as one. --format csv keeps them whole.",
                   reports[report].name);
    }
    for (size_t index = 0; index < found->totals.count; index++) {
        const struct total *total = &found->totals.items[index];
        if (!trace_add_summary(trace, reports[report].subject, total->name, &total->stats, error)) {
            error_add_place(error, "%s", found->file);
            return false;
        }
    }
    return true;
}

static bool settle(struct run *run, const char *first_file, struct error *error)
{
    struct trace *trace = run->events.trace;
    bool has_any = false;
    trace->detail[SUBJECT_COPIES] = run->found[REPORT_GPU_TRACE].file ? DETAIL_EVENTS : DETAIL_NONE;
    for (enum report report = 0; report < REPORT_OTHER; report++) {
        enum detail *detail = &trace->detail[reports[report].subject];
        if (run->found[report].file && *detail == DETAIL_NONE) {
            has_any = true;
            *detail = reports[report].add_event ? DETAIL_EVENTS : DETAIL_SUMMARY;
            if (*detail == DETAIL_SUMMARY &&
                !use_totals(trace, &run->found[report], report, error)) {
                return false;
            }
        }
    }
    stats_conclude_events(&run->events);
    return has_any || FAIL(error,
                           "%s: this output of `nsys stats` has no rows of kernels, copies, CUDA "
                           "calls or NVTX ranges. Give gpuwhy the .nsys-rep itself",
                           first_file);
}

static bool read_run(struct source *sources, size_t count, struct trace *trace, struct error *error)
{
    struct run run = {.events = {.trace = trace, .calling_pid = UNKNOWN}};
    run.events.process = trace_add_process(trace, (struct process){0, UNKNOWN}, error);
    bool ok = run.events.process != NO_ID;
    for (size_t index = 0; ok && index < count; index++) {
        ok = read_file(&run, &sources[index], error);
    }
    ok = ok && settle(&run, source_name(sources), error);
    trace->origin = 0; // the session's start, as for the report itself
    for (size_t report = 0; report < REPORT_OTHER; report++) {
        free(run.found[report].totals.items);
    }
    arena_free(&run.names);
    return ok;
}

// A log that holds ncu's output too is read for that.
static bool recognises(struct slice head)
{
    return !slice_contains(head, "==PROF==") && stats_head_has_table(head);
}

static const struct capture_hints hints = {
    .gpu_work = "give gpuwhy the .nsys-rep itself",
    .api_calls = "give gpuwhy the .nsys-rep itself",
    .ranges = "add NVTX ranges, and give gpuwhy the .nsys-rep itself",
};

const struct importer nsys_stats_importer = {
    .format = "nsys-stats",
    .hints = &hints,
    .recognises = recognises,
    .read_run = read_run,
};
