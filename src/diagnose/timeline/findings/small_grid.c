#include "base/units.h"
#include "diagnose/timeline/findings/evidence.h"

static void describe(const struct finding_context *context, struct finding *finding)
{
    const struct work *longest =
        event_work(context->analysis->trace, evidence_cost(context, WASTE_SMALL_GRID)->longest);
    int64_t blocks = (int64_t)work_blocks(longest);
    finding_add_figure(finding, "blocks", (double)blocks);
    finding->evidence = finding_text(
        context,
        "Kernels that use at most half of the GPU's %d %s run alone for %s. The longest "
        "has %s block%s.",
        account_gpu(context->account)->sm_count, context->uses_rocm ? "compute units" : "SMs",
        evidence_owned_time(context, WASTE_SMALL_GRID, "kernel", "kernels"),
        format_count(blocks).text, plural(blocks));
    finding->advice =
        "Split the work into more blocks, batch more of it, or run several such kernels "
        "at once on different streams.";
}

// More blocks rarely scale perfectly: they have to share the memory, and to combine their results.
static double time_left(const struct scenario *scenario, const struct gpu_event *event)
{
    double filled = event_costs_small_grid(&scenario->account->costs, event);
    return filled < 1 ? filled + (1 - filled) * by_outlook(scenario, 0.8, 0.4, 0) : 1;
}

const struct rule small_grid_rule = {
    .id = "small-grid",
    .kind = RULE_KERNELS,
    .title = "Kernels have too few blocks to fill the GPU",
    .activity = "kernels that leave most of the GPU empty",
    .change = {&scale_events_fix, &(const struct event_scaling){time_left, NULL}},
    .causes = {NO_CAUSE, NO_CAUSE},
    .waste = WASTE_SMALL_GRID,
    .describe = describe,
};
