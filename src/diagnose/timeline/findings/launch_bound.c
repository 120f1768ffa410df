#include "base/units.h"
#include "diagnose/timeline/findings/advice.h"
#include "diagnose/timeline/findings/evidence.h"

enum {
    MAX_SAMPLES = 1 << 16
};

#define LONG_KERNEL_NS 250e3

// The median of an even sample of the steady kernels, or NaN.
static double typical_kernel(const struct finding_context *context)
{
    const struct lane_host *host = &context->account->host;
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    size_t event_count = host->lane->event_count;
    size_t sample_count = min_size(event_count, MAX_SAMPLES);
    int64_t *lengths = arena_alloc(&context->analysis->arena, sample_count, sizeof *lengths);
    size_t count = 0;
    for (size_t i = 0; lengths && i < sample_count; i++) {
        const struct gpu_event *event = &gpu_events[i * event_count / sample_count];
        if (host->timeline->traits[event->work].part != PART_MEMORY &&
            interval_holds(context->account->steps.steady, event->time.start)) {
            lengths[count++] = interval_length(event->time);
        }
    }
    return stats_median(lengths, count);
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    int64_t event_count = context->account->costs.event_count;
    double apart = share_of(context->steady_ns, event_count);
    double typical = typical_kernel(context);
    finding_add_figure(finding, "op_count", (double)event_count);
    finding_add_figure(finding, "per_op_ns", apart);
    finding_add_figure(finding, "typical_kernel_ns", typical);
    finding->evidence =
        finding_text(context, "The GPU runs dry between launches: %s, one every %s%s.",
                     finding_count_per_step(context, event_count, "operation", "operations"),
                     format_duration(apart).text,
                     typical >= 0 ? finding_text(context, ", and the typical kernel runs for %s",
                                                 format_duration(typical).text)
                                  : "");
    if (!finding->fix) {
        finding->advice =
            "The kernels are long, so the host does more than launch them: look at what it "
            "computes or waits for between launches, and queue work further ahead.";

        return;
    }
    if (strcmp(finding->fix, fusion_fix.name) == 0) {
        finding->advice = finding_text(
            context, "The host waits too often for a graph to help, so launch fewer kernels. %s",
            advice_for_fusion(context));
        return;
    }
    const char *first = "";
    if (finding_has_site(context, CAUSE_LAUNCH, "zero_grad") &&
        finding_has_site(context, CAUSE_LAUNCH, "aten::zero_")) {
        first = "Use zero_grad(set_to_none=True). ";
    } else if (finding_has_site(context, CAUSE_LAUNCH, "Optimizer.step") &&
               !context->practices->has_fused_optimizer) {
        first = "Give the optimizer fused=True. ";
    }
    finding->advice = finding_text(context, "%s%s", first, advice_for_graphs(context));
}

// A launch costs microseconds, so a host that cannot keep up with long kernels does something else.
static struct change choose_change(const struct finding_context *context)
{
    double typical = typical_kernel(context);
    double apart = share_of(context->steady_ns, context->account->costs.event_count);
    if (typical >= LONG_KERNEL_NS && apart > typical) {
        return (struct change){0};
    }
    // A graph cannot span a wait, so a loop that waits often gains more from fewer kernels.
    struct change graphs = {&cuda_graphs_fix, NULL};
    struct change fusion = {&fusion_fix, NULL};
    if (!context->predictor) {
        return graphs;
    }
    int64_t gain = replayed_gain(context, graphs, OUTLOOK_LIKELY);
    bool falls_short = gain < context->account->steady.idle[CAUSE_LAUNCH] / 2;
    return falls_short && replayed_gain(context, fusion, OUTLOOK_LIKELY) > 2 * gain ? fusion
                                                                                    : graphs;
}

const struct rule launch_bound_rule = {
    .id = "launch-bound",
    .kind = RULE_IDLE,
    .title = "The host launches work more slowly than the GPU runs it",
    .activity = "waiting for the host to launch the next kernel",
    .choose_change = choose_change,
    .causes = {CAUSE_LAUNCH, NO_CAUSE},
    .waste = NO_WASTE,
    .describe = describe,
};
