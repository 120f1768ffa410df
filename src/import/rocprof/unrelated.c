// A folder can hold the files of several runs. Their times give them away.
#include <stdlib.h>

#include "import/rocprof/run.h"

// GPU work starts well within this of the call that launches it, or of earlier work.
#define LONGEST_LAUNCH_DELAY (100 * MILLISECOND)

struct lifetime {
    struct interval time;
    const struct rocprof_file *file;
};

static bool has_events(const struct rocprof_file *file)
{
    return file->extent.start <= file->extent.end;
}

static bool are_apart(struct interval a, struct interval b)
{
    return max_i64(a.start, b.start) - min_i64(a.end, b.end) > LONGEST_LAUNCH_DELAY;
}

// Every run counts correlation ids from 1, so the files of two runs would join wrongly.
static void keep_apart(struct trace *trace, const struct rocprof_file *gpu,
                       const struct rocprof_file *host)
{
    if (host->events[SUBJECT_CALLS] > 0) {
        for (size_t index = 0; index < gpu->event_count; index++) {
            trace->gpu_events.items[gpu->first_event + index].correlation = 0;
        }
        trace_warn(trace,
                   "%s and %s do not overlap in time and look like different runs, so their GPU "
                   "work and calls were not joined.",
                   rocprof_file_name(gpu), rocprof_file_name(host));
    } else if (gpu->events[SUBJECT_KERNELS] > 0) {
        for (size_t index = 0; index < host->launch_range_count; index++) {
            trace->launch_ranges.items[host->first_launch_range + index].correlation = 0;
        }
    }
}

// Files that rocprof named alike may lie apart in time: markers, say, before any kernel.
static bool are_named_alike(const struct rocprof_file *a, const struct rocprof_file *b)
{
    return a->name.is_standard && b->name.is_standard && *a->name.prefix;
}

static struct lifetime check_process(struct rocprof_run *run, const struct rocprof_process *process)
{
    const struct rocprof_file *files = &run->files[process->first_file];
    struct lifetime lifetime = {NO_TIME, NULL};
    for (size_t index = 0; index < process->file_count; index++) {
        const struct rocprof_file *file = &files[index];
        if (!has_events(file)) {
            continue;
        }
        lifetime.time = interval_hull(lifetime.time, file->extent);
        lifetime.file = lifetime.file ? lifetime.file : file;
        for (size_t earlier = 0; earlier < index && file->event_count > 0; earlier++) {
            const struct rocprof_file *other = &files[earlier];
            if (!has_events(other) || other->is_cut || !are_apart(file->extent, other->extent)) {
                continue;
            }
            keep_apart(run->trace, file, other);
            if (other->events[SUBJECT_CALLS] == 0 && !are_named_alike(file, other)) {
                trace_warn(run->trace,
                           "%s and %s do not overlap in time, and may be different runs.",
                           rocprof_file_name(other), rocprof_file_name(file));
            }
        }
    }
    return lifetime;
}

// The lifetimes are sorted.
static void warn_of_gap(struct trace *trace, const struct lifetime *lifetimes, size_t count)
{
    const struct lifetime *latest = &lifetimes[0];
    for (size_t index = 1; index < count; index++) {
        const struct lifetime *next = &lifetimes[index];
        if (next->time.start > latest->time.end) {
            trace_warn(trace,
                       "%s and %s do not overlap in time, so they look like unrelated runs%s; all "
                       "were read as one, so give one run's files to see it alone.",
                       rocprof_file_name(latest->file), rocprof_file_name(next->file),
                       latest->file->host == next->file->host ? "" : " or different machines");
            return;
        }
        latest = next->time.end > latest->time.end ? next : latest;
    }
}

bool rocprof_check_related(struct rocprof_run *run, struct error *error)
{
    struct lifetime *lifetimes = array_new(run->processes.count, sizeof *lifetimes);
    if (!lifetimes) {
        return fail_no_memory(error);
    }
    size_t count = 0;
    for (size_t index = 0; index < run->processes.count; index++) {
        lifetimes[count] = check_process(run, &run->processes.items[index]);
        count += lifetimes[count].file != NULL;
    }
    bool ok = intervals_sort(lifetimes, count, sizeof *lifetimes);
    if (ok) {
        warn_of_gap(run->trace, lifetimes, count);
    }
    free(lifetimes);
    return ok || fail_no_memory(error);
}
