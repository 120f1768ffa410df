#include "diagnose/whatif/fix.h"

#include "base/match.h"
#include "index/operators/peaks.h"

// A synchronisation this soon after a copy belongs to it.
#define PAIRED_SYNC (200 * MICROSECOND)

// A fix acts on what those before it leave: a graph can span a wait that has been removed.
const struct fix *const named_fixes[] = {
    &no_sync_fix,
    &keep_on_gpu_fix,
    &prefetch_fix,
    &pin_memory_fix,
    &overlap_copies_fix,
    &memory_pool_fix,
    &overlap_communication_fix,
    &bf16_fix,
    &tf32_fix,
    &less_recomputation_fix,
    &product_shapes_fix,
    &layout_fix,
    &fused_optimizer_fix,
    &fusion_fix,
    &loader_fix,
    &cuda_graphs_fix,
    NULL,
};

const struct device *account_gpu(const struct account *account)
{
    const struct trace *trace = account->host.timeline->trace;
    return model_of(trace, &trace->devices.items[account->host.lane->device]);
}

void scenario_speed_up(struct scenario *scenario, size_t node, double factor)
{
    int64_t *length = &scenario->costs.gpu[node].length;
    int64_t fixed = min_i64(*length, KERNEL_FLOOR);
    *length = fixed + times(*length - fixed, factor);
}

void scenario_remove(struct scenario *scenario, size_t node)
{
    scenario->costs.gpu[node] = (struct gpu_cost){.is_removed = true};
    uint32_t launch = scenario->graph->gpu.items[node].launch;
    const struct host_node *call = launch == NO_ID ? NULL : &scenario->graph->host.items[launch];
    if (call && call->end_gpu - call->first_gpu == 1) {
        scenario->costs.host[launch].tail = 0;
    }
}

static void unblock(struct host_cost *cost, enum wait_mode mode)
{
    cost->waits = mode;
    cost->tail = min_i64(cost->tail, LAUNCH_COST);
}

void scenario_unblock_copy(struct scenario *scenario, size_t node, enum wait_mode mode)
{
    const struct dependency_graph *graph = scenario->graph;
    uint32_t launch = graph->gpu.items[node].launch;
    if (launch == NO_ID || graph->host.items[launch].is_queue_full) {
        return;
    }
    unblock(&scenario->costs.host[launch], mode);
    // Other threads' nodes may lie between the two.
    for (size_t at = launch + 1; at < min_size(graph->host.count, launch + 16); at++) {
        const struct host_node *next = &graph->host.items[at];
        if (next->previous == launch && next->role == ROLE_STREAM_SYNC &&
            graph->observed.host[at].gap < PAIRED_SYNC) {
            unblock(&scenario->costs.host[at], mode);
        }
    }
}

bool scenario_crosses_link(const struct scenario *scenario, size_t node)
{
    const struct work *work = graph_traits(scenario->graph, node)->work;
    bool crosses = work->direction == COPY_HOST_TO_DEVICE || work->direction == COPY_DEVICE_TO_HOST;
    return work->kind == GPU_COPY && crosses && !is_page_fault(work) &&
           !scenario->costs.gpu[node].is_removed;
}

// What 16 lanes of the PCIe generation that the GPU supports deliver. The host's may be older.
static double nominal_link_rate(const struct device *device)
{
    static const char *const coherent[] = {"GH200", "GB200", "GB300", "GB10", "MI300A", NULL};
    static const char *const pcie5[] = {"MI30", "MI32", "MI35", NULL};
    if (device->name && contains_any(device->name, coherent)) {
        return 350;
    }
    if (device->capability >= 90 || (device->name && contains_any(device->name, pcie5))) {
        return 55;
    }
    return device->capability == 0 || device->capability >= 80 ? 26 : 13;
}

double scenario_link_rate(const struct scenario *scenario)
{
    enum {
        RATED_BYTES = 1 << 20
    };
    const struct dependency_graph *graph = scenario->graph;
    double pinned = 0;
    double any = 0;
    for (size_t node = 0; node < graph->gpu.count; node++) {
        const struct work *work = graph_traits(graph, node)->work;
        if (work->bytes >= RATED_BYTES && graph->observed.gpu[node].length > 0 &&
            (work->direction == COPY_HOST_TO_DEVICE || work->direction == COPY_DEVICE_TO_HOST)) {
            double rate = share_of(work->bytes, graph->observed.gpu[node].length);
            any = rate > any ? rate : any;
            pinned =
                (work->flags & (WORK_PINNED | WORK_MIGRATION)) && rate > pinned ? rate : pinned;
        }
    }
    double nominal = nominal_link_rate(account_gpu(scenario->account));
    double usual = nominal * by_outlook(scenario, 0.4, 0.85, 1.05);
    return pinned > 0 ? pinned * by_outlook(scenario, 0.7, 0.9, 1.05) : usual > any ? usual : any;
}

void scenario_pin_copy(struct scenario *scenario, size_t node, double rate)
{
    const struct work *work = graph_traits(scenario->graph, node)->work;
    struct gpu_cost *cost = &scenario->costs.gpu[node];
    uint32_t launch = scenario->graph->gpu.items[node].launch;
    if (!(work->flags & WORK_PAGEABLE) || cost->is_pinned) {
        return;
    }
    cost->is_pinned = true;
    cost->stall = 0;
    cost->length = work->bytes == UNKNOWN
                       ? times(cost->length, by_outlook(scenario, 0.9, 0.5, 0.1))
                       : min_i64(cost->length, KERNEL_FLOOR + times(work->bytes, 1 / rate));
    if (launch != NO_ID) {
        scenario->costs.host[launch].tail = min_i64(scenario->costs.host[launch].tail, LAUNCH_COST);
    }
}
