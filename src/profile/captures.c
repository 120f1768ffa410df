// A profiler that is started again and again in one process writes a file each time. Those files
// are later steps of one rank.
#include "base/number.h"
#include "import/rank_name.h"
#include "io/file.h"
#include "profile/loader.h"

// The path up to the ".NUMBER" that `end` follows; empty if there is none.
static struct slice before_number(const char *path, const char *end)
{
    const char *digits = end;
    while (digits && digits > path && is_digit(digits[-1])) {
        digits--;
    }
    bool has_number = digits != end && digits > path && digits[-1] == '.';
    return slice_between(path, has_number ? digits - 1 : path);
}

// tensorboard_trace_handler writes WORKER.TIME.pt.trace.json.
static struct slice worker_of(const char *path)
{
    return before_number(path, strstr(base_name(path), ".pt.trace.json"));
}

// Profiling by stage, SGLang writes NAME-EXTEND.trace.json.gz and NAME-DECODE.trace.json.gz.
struct slice before_stage(const char *path)
{
    const char *stage = strstr(base_name(path), "-EXTEND.trace.json");
    stage = stage ? stage : strstr(base_name(path), "-DECODE.trace.json");
    return slice_between(path, stage ? stage : path);
}

uint64_t capture_key(const struct source *source)
{
    const char *path = source->path;
    if (source->is_pipe || source->identity.joins_ranks) {
        return 0;
    }
    // With --capture-range-end=repeat, nsys writes NAME.1.nsys-rep, NAME.2.nsys-rep and so on.
    if (source->importer->session_start) {
        struct slice name = before_number(path, path + stem_of(path).length);
        return name.length > 0 ? group_key(name, 0) : 0;
    }
    if (source->importer != &kineto_importer) {
        return 0;
    }
    const struct identity *identity = &source->identity;
    int64_t process[] = {identity->rank != UNKNOWN ? identity->rank : rank_in_path(path),
                         identity->pid, (int64_t)identity->host};
    struct slice worker = before_stage(path).length > 0 ? before_stage(path) : worker_of(path);
    return group_key(KEY_OF(process), worker.length > 0 ? group_key(worker, 0)
                                                        : pattern_key(uncompressed_name(path)));
}

static void find_steps(const struct trace *trace, struct outline *outline)
{
    static const char stem[] = "ProfilerStep#";
    for (uint32_t id = 0; id < intern_count(&trace->range_names); id++) {
        const char *name = intern_key(&trace->range_names, id);
        int64_t number;
        if (starts_with(name, stem) && parse_integer(slice_of(name + strlen(stem)), &number)) {
            bool is_first = outline->first_step == UNKNOWN;
            outline->first_step = is_first ? number : min_i64(outline->first_step, number);
            outline->last_step = max_i64(outline->last_step, number);
        }
    }
}

struct outline outline_of(struct profile *profile, struct source *source)
{
    struct run run = {
        .name = source->path, .importer = source->importer, .sources = source, .source_count = 1};
    struct outline outline = {
        .pid = source->identity.pid, .first_step = UNKNOWN, .last_step = UNKNOWN};
    struct error error; // reading the profile meets it again
    unsigned extras = source->importer == &kineto_importer ? 0 : ONLY_GPU_WORK;
    if (run_read(profile, &run, extras, UNKNOWN, profile->request.progress, &error)) {
        const struct trace *trace = run.trace;
        int64_t epoch =
            trace->epoch_ns == UNKNOWN ? 0 : clamp_i64(trace->epoch_ns, 0, LARGEST_TIME);
        // GPU work is written last, so a file that is cut off may have had some.
        outline.is_read = !trace->is_cut;
        outline.has_gpu_work = trace->gpu_events.count + trace->summary.count > 0;
        outline.only_captures = source->importer == &kineto_importer &&
                                trace_calls(trace, "BeginCapture") &&
                                !trace_calls(trace, "GraphLaunch");
        outline.time = (struct interval){trace->extent.start + epoch, trace->extent.end + epoch};
        if (outline.pid == UNKNOWN && trace->lanes.count > 0) {
            outline.pid = trace_process(trace, trace->lanes.items->process)->pid;
        }
        find_steps(trace, &outline);
        debug_reading(profile, &run);
    }
    run_unload(profile, &run);
    return outline;
}

// Where the files' starts name the process and say which came first, the rest need not be read.
static bool heads_suffice(const struct source *sources, size_t count)
{
    bool are_in_order = sources->identity.rank != UNKNOWN && sources->identity.pid != UNKNOWN;
    for (size_t i = 1; are_in_order && i < count; i++) {
        are_in_order = sources[i].identity.started_ns > sources[i - 1].identity.started_ns;
    }
    return are_in_order || worker_of(sources->path).length > 0 ||
           before_stage(sources->path).length > 0;
}

bool are_captures(struct profile *profile, struct source *sources, size_t count)
{
    if (heads_suffice(sources, count)) {
        return true;
    }
    bool is_nsys = sources->importer->session_start != NULL;
    if (is_nsys && !slice_ends_with(stem_of(sources->path), ".1")) {
        return false; // ranks, which count from 0, or pids
    }
    struct outline earlier = outline_of(profile, sources);
    for (size_t i = 1; i < count; i++) {
        struct outline later = outline_of(profile, &sources[i]);
        // Steps that start again are another experiment in the same process.
        bool goes_on =
            is_nsys ? later.pid != UNKNOWN
                    : sources->identity.rank != UNKNOWN ||
                          (earlier.last_step != UNKNOWN && later.first_step > earlier.last_step);
        if (!earlier.is_read || later.pid != earlier.pid || !goes_on ||
            later.time.start < earlier.time.end) {
            return false;
        }
        earlier = later;
    }
    return true;
}
