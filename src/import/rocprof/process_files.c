#include "import/rocprof/process_files.h"

#include <stdlib.h>

#include "base/units.h"
#include "import/rocprof/conventions.h"
#include "model/transfer.h"

static void run_free(struct process_files *run)
{
    intern_free(&run->processes);
    free(run->read.items);
}

static uint64_t counter_set_of(const struct rocpd *rocpd)
{
    uint64_t set = 1;
    for (size_t i = 0; i < rocpd->first_counters.count; i++) {
        const struct rocpd_entry *name =
            entry_find(&rocpd->counters, rocpd->first_counters.items[i]);
        set += name ? group_key(entry_text(rocpd, name), 0) : 0;
    }
    return set;
}

bool process_files_add(struct process_files *run, const struct rocpd *rocpd, struct error *error)
{
    struct trace *trace = run->trace;
    trace->launch_ranges.count -= rocpd->has_calls ? rocpd->own_launch_ranges : 0;
    trace_note_dropped_work(trace, rocpd->timeless);
    if (rocpd->timeless > 0) {
        trace_warn(trace, "Rows of %s with a timestamp of 0 were left out: %s.", run->file,
                   format_count(rocpd->timeless).text);
    }
    struct read_process process = {{trace->gpu_events.count, trace->calls.count,
                                    trace->ranges.count, trace->launch_ranges.count},
                                   rocpd->extent,
                                   rocpd->first_kernel,
                                   rocpd->is_serialized ? counter_set_of(rocpd) : 0};
    return ARRAY_PUSH(&run->read, process) || fail_no_memory(error);
}

// Collecting counters runs a program again and again. A trace holds only one of those runs: one in
// which the kernels ran freely, else the first.
static bool is_other_pass(const struct read_process *process, const struct read_process *first,
                          bool has_free_run)
{
    return process->counter_set && (has_free_run || (process->first_kernel == first->first_kernel &&
                                                     process->counter_set != first->counter_set));
}

static void drop_records(struct trace *trace, const size_t *starts, const size_t *ends)
{
    const struct {
        void *items;
        size_t *count;
        size_t size;
    } lists[LIST_COUNT] = {
        {trace->gpu_events.items, &trace->gpu_events.count, sizeof(struct gpu_event)},
        {trace->calls.items, &trace->calls.count, sizeof(struct call)},
        {trace->ranges.items, &trace->ranges.count, sizeof(struct range)},
        {trace->launch_ranges.items, &trace->launch_ranges.count, sizeof(struct call)},
    };
    for (size_t i = 0; i < LIST_COUNT; i++) {
        if (starts[i] < ends[i]) {
            char *items = lists[i].items;
            memmove(items + starts[i] * lists[i].size, items + ends[i] * lists[i].size,
                    (*lists[i].count - ends[i]) * lists[i].size);
            *lists[i].count -= ends[i] - starts[i];
        }
    }
}

static void keep_one_pass(struct process_files *run)
{
    const struct read_process *first = NULL;
    bool has_free_run = false;
    for (size_t i = 0; i < run->read.count; i++) {
        const struct read_process *process = &run->read.items[i];
        first = !first && process->counter_set ? process : first;
        has_free_run |= !process->counter_set && process->first_kernel != NO_ID;
    }
    if (!first) {
        return;
    }
    run->trace->is_serialized = !has_free_run;
    run->trace->has_counters_apart = has_free_run;
    run->trace->extent = NO_TIME;
    for (size_t i = run->read.count; i-- > 0;) {
        struct read_process *process = &run->read.items[i];
        if (is_other_pass(process, first, has_free_run)) {
            drop_records(run->trace, i > 0 ? process[-1].ends : (size_t[LIST_COUNT]){0},
                         process->ends);
            process->lifetime = NO_TIME;
        }
        run->trace->extent = interval_hull(run->trace->extent, process->lifetime);
    }
}

// Processes of other machines count from another boot, so this is only a warning.
static void warn_if_unrelated(const struct process_files *run)
{
    struct interval shared = ALL_TIME;
    size_t count = 0;
    for (size_t i = 0; i < run->read.count; i++) {
        struct interval lifetime = run->read.items[i].lifetime;
        if (lifetime.start <= lifetime.end) {
            shared.start = max_i64(shared.start, lifetime.start);
            shared.end = min_i64(shared.end, lifetime.end);
            count++;
        }
    }
    if (shared.start > shared.end) {
        trace_warn(run->trace,
                   "The %zu processes do not all overlap in time. If they are separate runs, give "
                   "one file at a time.",
                   count);
    }
}

bool process_files_read_run(struct source *sources, size_t count, process_file_reader *read_file,
                            struct trace *trace, struct error *error)
{
    struct process_files run = {.trace = trace};
    bool ok = true;
    for (size_t index = 0; ok && index < count; index++) {
        struct input *input = source_open(&sources[index], error);
        run.file = source_name(&sources[index]);
        ok = input && read_file(&run, input, error);
        if (!ok) {
            error_add_place(error, "%s", run.file);
        }
    }
    if (ok) {
        keep_one_pass(&run);
        warn_if_unrelated(&run);
    }
    run_free(&run);
    return ok;
}

bool process_file_read_launches(struct launches *launches, struct input *input,
                                process_file_reader *read_file, struct error *error)
{
    struct trace devices;
    trace_init(&devices);
    struct process_files run = {
        .trace = &devices, .launches = launches, .file = launches->counters->file};
    bool ok = read_file(&run, input, error);
    run_free(&run);
    trace_free(&devices);
    return ok;
}
