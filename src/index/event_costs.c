#include "index/event_costs.h"

#include <stdlib.h>

#define GRID_MATTERS_FROM (20 * MICROSECOND)
// A kernel this near its floor has little to win from more blocks.
#define NEAR_FLOOR 0.6
// The least share of its roofline at which a memory-bound kernel counts as efficient.
#define EFFICIENT_TRAFFIC 0.3

static const struct device *device_of(const struct event_costs *costs)
{
    return &costs->host->timeline->trace->devices.items[costs->host->lane->device];
}

static bool list_migrations(struct event_costs *costs)
{
    const struct timeline *timeline = costs->host->timeline;
    bool has_any = false;
    for (size_t id = 0; id < intern_count(&timeline->trace->works); id++) {
        has_any |= is_page_fault(timeline->traits[id].work);
    }
    const struct gpu_event *gpu_events = lane_gpu_events(timeline->trace, costs->host->lane);
    for (size_t i = 0; has_any && i < costs->host->lane->event_count; i++) {
        const struct work *work = timeline->traits[gpu_events[i].work].work;
        int64_t *shortest = &costs->by_name[work->name].shortest_ns;
        *shortest = min_i64(*shortest, interval_length(gpu_events[i].time));
        if (is_page_fault(work) && !ARRAY_PUSH(&costs->migrations, gpu_events[i].time)) {
            return false;
        }
    }
    return true;
}

bool event_costs_init(struct event_costs *costs, const struct lane_host *host)
{
    const struct analysis *analysis = host->timeline->analysis;
    size_t name_count = intern_count(&analysis->trace->event_names);
    *costs = (struct event_costs){
        .host = host,
        .by_name = array_new(name_count, sizeof *costs->by_name),
        .last_call = UNKNOWN,
    };
    for (size_t name = 0; costs->by_name && name < name_count; name++) {
        costs->by_name[name].shortest_ns = INT64_MAX;
    }
    return costs->by_name && list_migrations(costs);
}

void event_costs_free(struct event_costs *costs)
{
    free(costs->by_name);
    free(costs->migrations.items);
}

static bool overlaps_migration(struct event_costs *costs, struct interval time)
{
    for (; costs->next_migration < costs->migrations.count; costs->next_migration++) {
        struct interval migration = costs->migrations.items[costs->next_migration];
        if (migration.end > time.start) {
            return migration.start < time.end;
        }
    }
    return false;
}

// A kernel that starts before this one ends may fill the rest of the GPU.
static bool runs_alone(const struct event_costs *costs, const struct gpu_event *event,
                       int64_t owned_ns)
{
    const struct lane *lane = costs->host->lane;
    const struct gpu_event *end =
        lane_gpu_events(costs->host->timeline->trace, lane) + lane->event_count;
    if (owned_ns < interval_length(event->time)) {
        return false;
    }
    for (const struct gpu_event *next = event + 1; next < end && next->time.start < event->time.end;
         next++) {
        if (costs->host->timeline->traits[next->work].part != PART_MEMORY) {
            return false;
        }
    }
    return true;
}

static enum waste waste_of_memory_gpu_event(const struct work *work, int64_t length)
{
    if (is_page_fault(work)) {
        return WASTE_UNIFIED_MEMORY;
    }
    if ((work->flags & WORK_PAGEABLE) && work->bytes >= BULK_COPY_BYTES) {
        return WASTE_PAGEABLE_COPY;
    }
    return length < SMALL_COPY ? WASTE_SMALL_COPY : WASTE_COPY;
}

double event_costs_small_grid(const struct event_costs *costs, const struct gpu_event *event)
{
    const struct work_traits *traits = &costs->host->timeline->traits[event->work];
    double filled = work_blocks(traits->work) / device_of(costs)->sm_count;
    bool matters = interval_length(event->time) >= GRID_MATTERS_FROM &&
                   traits->part == PART_COMPUTE &&
                   !costs->host->timeline->trace->has_doubtful_shapes;
    if (!matters || !(filled > 0 && filled <= 0.5)) {
        return 1;
    }
    const struct timeline *timeline = costs->host->timeline;
    const struct ratings *ratings = timeline->analysis->ratings;
    double floor = ratings ? rated_share(rating_of(timeline, event)->floor) : 0;
    // A third of the SMs can draw nearly all of the memory's bandwidth, and a library picks such a
    // grid for a product that streams its weights.
    bool may_stream = ratings && floor == 0 && ratings->classes[traits->name].is_tuned;
    return floor >= NEAR_FLOOR || (may_stream && filled > 0.25) ? 1 : fmax(filled, floor);
}

static enum waste waste_of_flaw(const struct rating *rating)
{
    static const enum waste wastes[] = {
        [FLAW_NONE] = WASTE_NONE,
        [FLAW_UNFUSED_OPTIMIZER] = WASTE_UNFUSED_OPTIMIZER,
        [FLAW_CONVERSION] = WASTE_CONVERSION,
        [FLAW_UNFUSED] = WASTE_UNFUSED,
        [FLAW_TINY_CHAIN] = WASTE_TINY_KERNEL,
        [FLAW_PRECISION] = WASTE_NO_TENSOR_CORES,
        [FLAW_LOW_EFFICIENCY] = WASTE_LOW_EFFICIENCY,
    };
    return rating->phase == PHASE_RECOMPUTATION ? WASTE_RECOMPUTATION : wastes[rating->flaw];
}

// Sets *avoidable_ns where it is not all of the owned time.
static enum waste waste_of_kernel(struct event_costs *costs, const struct gpu_event *event,
                                  int64_t owned_ns, double *avoidable_ns)
{
    const struct work_traits *traits = &costs->host->timeline->traits[event->work];
    const struct name_cost *name = &costs->by_name[traits->name];
    int64_t length = interval_length(event->time);
    if (overlaps_migration(costs, event->time)) {
        *avoidable_ns = (double)max_i64(0, owned_ns - name->shortest_ns);
        return WASTE_UNIFIED_MEMORY;
    }
    if (traits->part == PART_COMMUNICATION) {
        return WASTE_COMMUNICATION;
    }
    if (traits->work->kind == GPU_GRAPH) {
        return WASTE_NONE;
    }
    const struct timeline *timeline = costs->host->timeline;
    const struct rating *rating = timeline->analysis->ratings ? rating_of(timeline, event) : NULL;
    enum waste waste = rating ? waste_of_flaw(rating) : WASTE_NONE;
    if (waste == WASTE_TINY_KERNEL || (waste > WASTE_TINY_KERNEL && length < TINY_KERNEL)) {
        *avoidable_ns = (double)owned_ns / 2;
        return WASTE_TINY_KERNEL;
    }
    if (waste != WASTE_NONE && waste != WASTE_RECOMPUTATION) {
        *avoidable_ns = (double)owned_ns * (1 - rated_share(rating->kept));
    }
    double filled = waste > WASTE_SMALL_GRID ? event_costs_small_grid(costs, event) : 1;
    if (filled < 1 && runs_alone(costs, event, owned_ns)) {
        *avoidable_ns = (double)owned_ns * (1 - filled);
        return WASTE_SMALL_GRID;
    }
    return waste;
}

static void add_to_busy_ledger(struct event_costs *costs, const struct gpu_event *event,
                               enum waste waste, int64_t owned_ns, int64_t wasted_ns)
{
    const struct timeline *timeline = costs->host->timeline;
    const struct rating *rating = rating_of(timeline, event);
    const struct kernel_class *class =
        &timeline->analysis->ratings->classes[timeline->traits[event->work].name];
    struct busy_ledger *busy = &costs->busy;
    int64_t rest = owned_ns - wasted_ns;
    busy->waste_ns[waste] += wasted_ns;
    if (rating->floor == 0) {
        busy->unknown_ns += rest;
        busy->library_ns += class->is_tuned && waste == WASTE_NONE ? owned_ns : 0;
        return;
    }
    // Fusing removes work, and its floor with it. Other fixes do the same work in less time.
    bool removes_work = waste >= WASTE_UNFUSED_OPTIMIZER && waste <= WASTE_UNFUSED;
    double share =
        rated_share(waste == WASTE_NO_TENSOR_CORES ? rating->narrow_floor : rating->floor);
    int64_t floor = min_i64(rest, (int64_t)(share * (double)(removes_work ? rest : owned_ns)));
    busy->floor_ns += floor;
    busy->above_floor_ns += rest - floor;
    busy->rated_ns += owned_ns;
    bool is_near = class->is_product
                       ? is_efficient_product(rated_call(timeline, event)->category, share)
                       : share >= EFFICIENT_TRAFFIC;
    busy->efficient_ns += is_near && waste == WASTE_NONE ? owned_ns : 0;
}

static void add_rated(struct event_costs *costs, const struct gpu_event *event, enum waste waste,
                      int64_t run_ns, int64_t owned_ns)
{
    const struct timeline *timeline = costs->host->timeline;
    const struct rating *rating = rating_of(timeline, event);
    const struct operator_call *call = rated_call(timeline, event);
    costs->by_waste[waste].by_phase[rating->phase] += owned_ns;
    costs->by_phase[rating->phase][timeline->traits[event->work].part] += owned_ns;
    struct detail_cost *detail = &costs->by_detail[waste][rating->detail];
    detail->owned_ns += owned_ns;
    if (!detail->longest || interval_length(event->time) > interval_length(detail->longest->time)) {
        detail->longest = event;
    }
    if (call && run_ns > 0) {
        effort_add(&costs->busy.effort, call, run_ns);
    }
}

void event_costs_add(struct event_costs *costs, const struct gpu_event *event, int64_t run_ns,
                     int64_t owned_ns)
{
    const struct timeline *timeline = costs->host->timeline;
    const struct work_traits *traits = &timeline->traits[event->work];
    const struct work *work = traits->work;
    int64_t length = interval_length(event->time);
    double avoidable_ns = (double)owned_ns;
    enum waste waste = traits->part == PART_MEMORY
                           ? waste_of_memory_gpu_event(work, length)
                           : waste_of_kernel(costs, event, owned_ns, &avoidable_ns);

    if (timeline->analysis->ratings) {
        add_rated(costs, event, waste, run_ns, owned_ns);
        if (traits->part == PART_COMPUTE) {
            add_to_busy_ledger(costs, event, waste, owned_ns,
                               waste == WASTE_NONE ? 0 : min_i64(owned_ns, (int64_t)avoidable_ns));
        }
    }

    struct cost *cost = &costs->by_waste[waste];
    cost->count++;
    cost->owned_ns += owned_ns;
    cost->avoidable_ns += avoidable_ns;
    if (traits->part == PART_MEMORY) {
        bool known = cost->bytes != UNKNOWN && work->bytes != UNKNOWN;
        cost->bytes = known ? cost->bytes + work->bytes : UNKNOWN;
        bool stays = work->kind == GPU_MEMSET || work->direction == COPY_DEVICE_TO_DEVICE;
        cost->within_gpu_ns += stays ? owned_ns : 0;
    }
    if (!cost->longest || length > interval_length(cost->longest->time)) {
        cost->longest = event;
    }

    struct name_cost *name = &costs->by_name[traits->name];
    name->count++;
    name->run_ns += run_ns;
    name->owned_ns[waste] += owned_ns;
    name->kind = work->kind;

    costs->event_count++;
    costs->tiny_gpu_event_count += length < TINY_KERNEL;
    costs->last_call = max_i64(costs->last_call, event->call == NO_ID ? UNKNOWN : event->call);
}
