// rocpd's calls, ranges, kernels and copies, and the counters of its kernels.
#include "base/units.h"
#include "import/rocprof/conventions.h"
#include "import/rocprof/database/rocpd.h"
#include "import/vocabulary.h"

// What a row refers to.
struct references {
    struct slice name;
    const struct rocpd_entry *named;
    uint32_t process;
    struct slice category;
    int64_t correlation;
};

// For a row that is left out because it refers to nothing. Only a cut excuses that.
static bool pass_orphan(const struct rocpd *rocpd, const char *missing, struct error *error)
{
    return rocpd->is_cut || FAIL(error, "its %s is missing", missing);
}

// Returns what is missing, or null.
static const char *resolve(const struct rocpd *rocpd, const struct row *row,
                           const entry_list *names, struct references *found)
{
    const struct rocpd_entry *process = entry_find(&rocpd->processes, row->cells[ROCPD_PROCESS]);
    const struct rocpd_entry *event = entry_find(&rocpd->events, row->cells[ROCPD_EVENT]);
    const struct rocpd_entry *named = entry_find(names, row->cells[ROCPD_NAME]);
    if (!named || !process || (!event && row->cells[ROCPD_EVENT] != UNKNOWN)) {
        return !named ? "name" : !process ? "process" : "event";
    }
    const entry_list *categories = rocpd->categories.count ? &rocpd->categories : &rocpd->strings;
    const struct rocpd_entry *category =
        event ? entry_find(categories, event->cells[EVENT_CATEGORY]) : NULL;
    *found = (struct references){
        .name = entry_text(rocpd, named),
        .named = named,
        .process = (uint32_t)process->cells[PROCESS_IN_TRACE],
        .category = category ? entry_text(rocpd, category) : slice_of(""),
        .correlation = event ? max_i64(event->cells[EVENT_STACK], 0) : 0,
    };
    return NULL;
}

// False for a row whose time was never taken.
static bool take_time(struct rocpd *rocpd, const struct row *row, struct interval *time)
{
    *time = (struct interval){row->cells[ROCPD_START], row->cells[ROCPD_END]};
    if (time->start <= 0 || time->end <= 0) {
        rocpd->timeless++;
        return false;
    }
    rocpd->extent = interval_hull(rocpd->extent, *time);
    return true;
}

static bool add_call(struct rocpd *rocpd, const struct references *call, struct interval time,
                     uint32_t thread, struct error *error)
{
    const int64_t *id = &call->correlation;
    if (*id != 0 && slice_starts_with(call->name, "hipGraphLaunch") &&
        intern_add(&rocpd->graph_launches, id, sizeof *id) == NO_ID) {
        return fail_no_memory(error);
    }
    rocpd->has_calls = true;
    rocpd->trace->detail[SUBJECT_CALLS] = DETAIL_EVENTS;
    uint32_t function = trace_function(rocpd->trace, call->name, error);
    return function != NO_ID && trace_add_call(rocpd->trace, time, function, thread, *id, error);
}

// Without a HIP trace, a kernel carries the id of the range that launched it.
static bool add_range(struct rocpd *rocpd, const struct references *range, struct interval time,
                      uint32_t thread, struct error *error)
{
    struct trace *trace = rocpd->trace;
    trace->detail[SUBJECT_RANGES] = DETAIL_EVENTS;
    rocpd->own_launch_ranges += range->correlation != 0;
    uint32_t name = trace_range_name(trace, range->name, error);
    return name != NO_ID && trace_add_range(trace, time, name, thread, RANGE_USER, error) &&
           (range->correlation == 0 ||
            trace_add_launch_range(trace, time, thread, range->correlation, error));
}

bool rocpd_on_region(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    struct references region;
    const char *missing = resolve(rocpd, row, &rocpd->strings, &region);
    const struct rocpd_entry *owner = entry_find(&rocpd->threads, row->cells[ROCPD_THREAD]);
    if (missing) {
        return pass_orphan(rocpd, missing, error);
    }
    bool is_call = slice_starts_with(region.category, "HIP_");
    struct interval time;
    if (!(is_call || slice_starts_with(region.category, "MARKER_")) ||
        !take_time(rocpd, row, &time)) {
        return true;
    }
    const struct rocpd_entry *message =
        is_call ? NULL : entry_find(&rocpd->messages, row->cells[ROCPD_EVENT]);
    region.name = message ? entry_text(rocpd, message) : region.name;
    int64_t tid = owner ? owner->cells[THREAD_TID] : max_i64(row->cells[ROCPD_THREAD], NO_THREAD);
    uint32_t thread = trace_add_thread(rocpd->trace, region.process, tid, error);
    return thread != NO_ID && (is_call ? add_call : add_range)(rocpd, &region, time, thread, error);
}

static uint32_t device_of(const struct rocpd_entry *agent)
{
    return agent ? (uint32_t)agent->cells[AGENT_DEVICE] : NO_ID;
}

static bool add_gpu_event(struct rocpd *rocpd, const struct row *row,
                          const struct references *gpu_event, struct work *work, uint32_t device,
                          struct error *error)
{
    struct interval time;
    if (!take_time(rocpd, row, &time)) {
        return true;
    }
    if (intern_find(&rocpd->graph_launches, &gpu_event->correlation,
                    sizeof gpu_event->correlation) != NO_ID) {
        work->flags |= WORK_GRAPH_NODE;
    }
    rocpd->last_device = device;
    rocpd->trace->detail[work->kind == GPU_COPY ? SUBJECT_COPIES : SUBJECT_KERNELS] = DETAIL_EVENTS;
    work->name = trace_gpu_event_name(rocpd->trace, gpu_event->name, error);
    if (rocpd->first_kernel == NO_ID && work->kind == GPU_KERNEL) {
        rocpd->first_kernel = work->name;
    }
    int64_t stream = row->cells[row->cells[ROCPD_STREAM] != UNKNOWN ? ROCPD_STREAM : ROCPD_QUEUE];
    return work->name != NO_ID &&
           trace_add_gpu_work(rocpd->trace, time, work,
                              (struct placement){gpu_event->process, device, stream},
                              gpu_event->correlation, error);
}

static bool add_launch(struct rocpd *rocpd, const struct row *row, const struct references *kernel,
                       struct work shape, uint32_t device, struct error *error)
{
    struct rocpd_entry *counted = entry_find(&rocpd->counted, row->cells[ROCPD_EVENT]);
    if (!counted) {
        return true;
    }
    const int64_t *registers = rocpd->registers.items + kernel->named->cells[SYMBOL_REGISTERS];
    struct dispatch dispatch = {
        .id = row->cells[ROCPD_DISPATCH],
        .name = kernel->name,
        .process = kernel->process,
        .device = &rocpd->trace->devices.items[device],
        .time = {row->cells[ROCPD_START], row->cells[ROCPD_END]},
        .shape = shape,
        .resources = {registers[0], registers[1], registers[2], row->cells[ROCPD_LDS],
                      row->cells[ROCPD_SCRATCH]},
    };
    counted->cells[DISPATCH_LAUNCH] = launches_add(rocpd->launches, &dispatch, error);
    return counted->cells[DISPATCH_LAUNCH] != NO_ID;
}

bool rocpd_on_dispatch(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    struct references kernel;
    const char *missing = resolve(rocpd, row, &rocpd->symbols, &kernel);
    uint32_t device = device_of(entry_find(&rocpd->agents, row->cells[ROCPD_AGENT]));
    if (missing || device == NO_ID) {
        return pass_orphan(rocpd, missing ? missing : "GPU", error);
    }
    struct work work = {.bytes = UNKNOWN, .kind = GPU_KERNEL};
    rocprof_set_shape(&work, row->cells + ROCPD_GRID, row->cells + ROCPD_WORKGROUP);
    const int64_t *registers = rocpd->registers.items + kernel.named->cells[SYMBOL_REGISTERS];
    rocprof_set_resources(&work, registers[0], registers[1], row->cells[ROCPD_LDS]);
    rocpd->is_serialized |= entry_find(&rocpd->counted, row->cells[ROCPD_EVENT]) != NULL;
    return rocpd->launches ? add_launch(rocpd, row, &kernel, work, device, error)
                           : add_gpu_event(rocpd, row, &kernel, &work, device, error);
}

// A copy belongs to its destination, unless that is the host.
bool rocpd_on_copy(void *context, const struct row *row, struct error *error)
{
    struct rocpd *rocpd = context;
    struct references copy;
    const char *missing = resolve(rocpd, row, &rocpd->strings, &copy);
    const struct rocpd_entry *source = entry_find(&rocpd->agents, row->cells[ROCPD_COPY_SOURCE]);
    const struct rocpd_entry *target = entry_find(&rocpd->agents, row->cells[ROCPD_AGENT]);
    if (missing || !(source || target)) {
        return pass_orphan(rocpd, missing ? missing : "agent", error);
    }
    uint32_t from = device_of(source);
    uint32_t to = device_of(target);
    bool is_between_gpus = from != NO_ID && to != NO_ID && from != to;
    struct work work = {
        .bytes = row->cells[ROCPD_COPY_SIZE] > 0 ? row->cells[ROCPD_COPY_SIZE] : UNKNOWN,
        .kind = GPU_COPY,
        .direction = (uint8_t)(is_between_gpus ? COPY_PEER_TO_PEER : copy_direction_in(copy.name)),
    };
    uint32_t device = to != NO_ID ? to : from != NO_ID ? from : rocpd->last_device;
    return device == NO_ID || add_gpu_event(rocpd, row, &copy, &work, device, error);
}

// Other tools store samples of the whole GPU too. Those belong to no dispatch.
bool rocpd_count(struct rocpd *rocpd, int64_t event, int64_t counter, double value,
                 struct error *error)
{
    const struct rocpd_entry *counted = entry_find(&rocpd->counted, event);
    const struct rocpd_entry *named = entry_find(&rocpd->counters, counter);
    if (!counted || counted->cells[DISPATCH_LAUNCH] == UNKNOWN) {
        return true;
    }
    if (!named) {
        return pass_orphan(rocpd, "counter", error);
    }
    uint32_t name = launches_name(rocpd->launches, entry_text(rocpd, named), error);
    struct counter_value entry = {(uint32_t)counted->cells[DISPATCH_LAUNCH], name, 0, value};
    return launches_count(rocpd->launches, entry, error);
}
