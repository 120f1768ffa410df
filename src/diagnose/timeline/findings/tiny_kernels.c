#include "diagnose/timeline/findings/advice.h"
#include "diagnose/timeline/findings/busy_evidence.h"

static void describe(const struct finding_context *context, struct finding *finding)
{
    int64_t latency = fusable_latency(context->account);
    finding->evidence = finding_text(
        context, "Kernels of under 5 us take %s%s.",
        evidence_owned_time(context, WASTE_TINY_KERNEL, "kernel", "kernels"),
        latency > 0 ? finding_text(context, ", and the gaps between queued operations %s",
                                   finding_time_per_step(context, latency))
                    : "");
    finding->advice = advice_for_fusion(context);
}

static struct cost find_cost(const struct finding_context *context)
{
    struct cost cost = *evidence_cost(context, WASTE_TINY_KERNEL);
    cost.avoidable_ns = evidence_favours_tiny(context) ? cost.avoidable_ns : 0;
    return cost;
}

const struct rule tiny_kernels_rule = {
    .id = "tiny-kernels",
    .kind = RULE_WASTE,
    .title = "The work is split into kernels too small to be efficient",
    .activity = "kernels of under 5 us and the gaps between them",
    .change = {&fusion_fix, NULL},
    .causes = {CAUSE_LATENCY, NO_CAUSE},
    .waste = WASTE_TINY_KERNEL,
    .find_cost = find_cost,
    .describe = describe,
};
