#include <stdlib.h>

#include "base/units.h"
#include "diagnose/timeline/findings/evidence.h"
#include "index/collectives.h"

// Below these, a collective's time is mostly latency.
#define SMALL_COLLECTIVE_BYTES (1 << 20)
#define SHORT_COLLECTIVE (50 * MICROSECOND)

enum {
    FEWEST_TO_MERGE = 8,    // in a step
    NEARBY_CALLS = 16,      // of any thread, on either side of a launch
    LINK_BYTES_PER_NS = 20, // what a large collective reaches over PCIe or a network
};

static bool is_small(const struct collective_run *run)
{
    return !is_point_to_point(run->operation) &&
           (run->bytes != UNKNOWN ? run->bytes < SMALL_COLLECTIVE_BYTES
                                  : interval_length(run->event->time) < SHORT_COLLECTIVE);
}

// Only scaling and copying may lie between collectives that do not need each other's results.
// Those of tensor parallelism have a layer between them, and cannot be merged.
static bool has_layer_between(const struct timeline *timeline, const struct gpu_event *first,
                              const struct gpu_event *last)
{
    for (; first < last; first++) {
        const struct work_traits *traits = &timeline->traits[first->work];
        enum kernel_category category = timeline->analysis->meanings[traits->name].category;
        if (traits->part == PART_COMPUTE && category != CATEGORY_ELEMENTWISE &&
            category != CATEGORY_MEMORY) {
            return true;
        }
    }
    return false;
}

// PyTorch's work for a collective; empty if no operator shows it.
static struct interval host_work_of(const struct account *account, const struct gpu_event *event)
{
    struct call_tree *tree = account->sites.tree;
    const struct call *launch = event_launch(tree->trace, event);
    uint32_t node = launch ? call_tree_innermost(tree, LAYER_OPERATORS, launch->thread,
                                                 interval_middle(launch->time), NULL)
                           : NO_ID;
    struct interval work = {0, 0};
    for (int depth = 0; node != NO_ID && depth < 2; depth++, node = tree->nodes[node].parent) {
        const char *name = call_tree_name(tree, node);
        if (starts_with(name, "c10d::") || starts_with(name, "record_param_comms")) {
            work = tree->trace->ranges.items[node].time;
        }
    }
    return interval_length(work) < LONG_DELAY ? work : (struct interval){0, 0};
}

// The steady collectives that could join the one before them, in the order of their events.
struct mergeable {
    const struct collective_run **runs;
    size_t count;
    struct cost cost;
    int64_t host_ns;
};

static struct mergeable find_mergeable(const struct finding_context *context)
{
    const struct account *account = context->account;
    struct mergeable found = {0};
    struct collective_runs all = {0};
    if (account->steady.parts[PART_COMMUNICATION] == 0 ||
        !collectives_of_lane(context->analysis, account->host.lane, &all)) {
        return found;
    }
    found.runs = arena_alloc(&context->analysis->arena, all.count, sizeof(void *));
    const struct collective_run *last_small = NULL;
    for (size_t i = 0; found.runs && i < all.count; i++) {
        const struct collective_run *run = &all.items[i];
        const struct collective_run *before = last_small;
        last_small = is_small(run) ? run : last_small;
        int64_t steady = steady_overlap(&account->steps, run->event->time);
        if (last_small != run || !before || steady == 0 || before->operation != run->operation ||
            before->group != run->group ||
            has_layer_between(account->host.timeline, before->event, run->event)) {
            continue;
        }
        found.runs[found.count++] = run;
        found.cost.owned_ns += max_i64(0, steady - max_i64(run->hidden_ns, 0));
        found.host_ns += interval_length(host_work_of(account, run->event));
        found.cost.bytes = sum_if_known(found.cost.bytes, run->bytes);
    }
    found.cost.count = (int64_t)found.count;
    found.cost.owned_ns = min_i64(found.cost.owned_ns, account->steady.parts[PART_COMMUNICATION]);
    found.cost.avoidable_ns =
        (double)(found.cost.owned_ns + min_i64(found.host_ns, account->steady.idle[CAUSE_LAUNCH]));
    return finding_per_step(context, found.cost.count) >= FEWEST_TO_MERGE ? found
                                                                          : (struct mergeable){0};
}

struct cost small_collectives_cost(const struct finding_context *context)
{
    return find_mergeable(context).cost;
}

static int compare_event_to_run(const void *event, const void *run)
{
    const struct gpu_event *own = (*(const struct collective_run *const *)run)->event;
    return ((const struct gpu_event *)event > own) - ((const struct gpu_event *)event < own);
}

static const struct collective_run *run_of(const struct mergeable *mergeable,
                                           const struct gpu_event *event)
{
    const struct collective_run *const *found =
        mergeable->count == 0 ? NULL
                              : bsearch(event, (const void *)mergeable->runs, mergeable->count,
                                        sizeof(void *), compare_event_to_run);
    return found ? *found : NULL;
}

static void remove_host_work(struct scenario *scenario, size_t node)
{
    const struct dependency_graph *graph = scenario->graph;
    struct interval work = host_work_of(scenario->account, graph_event(graph, node));
    uint32_t launch = graph->gpu.items[node].launch;
    size_t end = launch == NO_ID ? 0 : min_size((size_t)launch + NEARBY_CALLS, graph->host.count);
    for (uint32_t at = launch > NEARBY_CALLS ? launch - NEARBY_CALLS : 0; at < end; at++) {
        const struct host_node *call = &graph->host.items[at];
        if (call->previous != NO_ID && graph_thread(graph, at) == graph_thread(graph, launch)) {
            struct interval before = {graph->host.items[call->previous].time.end, call->time.start};
            int64_t *gap = &scenario->costs.host[at].gap;
            *gap -= times(clamp_i64(interval_overlap(before, work), 0, max_i64(*gap, 0)),
                          by_outlook(scenario, 0.5, 0.9, 1));
        }
    }
}

// The launch and the latency go, and the bytes still cross the link.
static void merge(struct scenario *scenario)
{
    for (size_t node = 0; node < scenario->graph->gpu.count; node++) {
        const struct collective_run *run =
            run_of(scenario->argument, graph_event(scenario->graph, node));
        if (!run) {
            continue;
        }
        remove_host_work(scenario, node);
        int64_t *length = &scenario->costs.gpu[node].length;
        int64_t sending = run->bytes == UNKNOWN ? *length / 5 : run->bytes / LINK_BYTES_PER_NS;
        if (scenario->outlook == OUTLOOK_BEST ||
            (scenario->outlook == OUTLOOK_LIKELY && sending < KERNEL_FLOOR)) {
            scenario_remove(scenario, node);
        } else {
            *length = min_i64(*length, sending + times(*length, by_outlook(scenario, 0.5, 0, 0)));
        }
    }
}

static struct change choose_change(const struct finding_context *context)
{
    static const struct fix bucketing = {.action = "send small collectives in buckets",
                                         .apply = merge};
    struct mergeable *mergeable = arena_alloc(&context->analysis->arena, 1, sizeof *mergeable);
    if (!mergeable) {
        return (struct change){0};
    }
    *mergeable = find_mergeable(context);
    return (struct change){&bucketing, mergeable};
}

static int64_t weight_of(const void *mergeable, const struct gpu_event *event)
{
    return run_of(mergeable, event) ? interval_length(event->time) : 0;
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    struct mergeable found = find_mergeable(context);
    if (found.count == 0) {
        return;
    }
    const struct gpu_event *first = found.runs[0]->event;
    const struct cost *cost = &found.cost;
    finding->at_ns = first->time.start - context->analysis->trace->origin;
    finding->location.kernel =
        gpu_event_short_name(context, event_work(context->analysis->trace, first)->name);
    finding->where = finding->location.kernel;
    finding_locate_launches(context, weight_of, &found, finding);
    finding_add_figure(finding, "op_count", (double)cost->count);
    finding_add_figure(finding, "bytes", share_of(cost->bytes, 1));
    finding->evidence = finding_text(
        context, "%s%s follow another with no layer between, and run alone for %s.%s",
        finding_count_per_step(context, cost->count, "collective", "collectives"),
        cost->bytes == UNKNOWN ? ", each under 50 us,"
                               : finding_text(context, ", of %s on average,",
                                              format_bytes(cost->bytes / cost->count).text),
        finding_time_per_step(context, cost->owned_ns),
        found.host_ns > 0 ? finding_text(context, " Starting them takes the host %s.",
                                         finding_time_per_step(context, found.host_ns))
                          : "");
    if (!context->uses_pytorch) {
        finding->advice = "Pack them into one buffer, or put them between one ncclGroupStart() and "
                          "ncclGroupEnd().";
    } else if (context->practices->trains &&
               !trace_names_range(context->analysis->trace, "DistributedDataParallel")) {
        finding->advice = "Send them together. For gradients: model = DistributedDataParallel("
                          "model). For other values, pack them: torch.cat([t.flatten() for t in "
                          "tensors]).";
    } else {
        finding->advice = "Pack the tensors and send them once: flat = torch.cat([t.flatten() for "
                          "t in tensors]).";
    }
}

const struct rule small_collectives_rule = {
    .id = "small-collectives",
    .kind = RULE_WASTE,
    .title = "Data is exchanged in many small collectives",
    .activity = "many small collectives",
    .choose_change = choose_change,
    .causes = {NO_CAUSE, NO_CAUSE},
    .waste = NO_WASTE,
    .find_cost = small_collectives_cost,
    .describe = describe,
};
