// Rules about the instructions that a launch runs, and why they wait.
#include <math.h>

#include "diagnose/kernel/checks.h"

static bool pipe_leads(const struct derived_metrics *derived, double load)
{
    return load >= 0.4 && !(load < derived->sm - 0.05);
}

// Tensor cores do products alone: fused operations, and many for each byte from DRAM.
static bool may_be_product(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    double unfused = metrics[METRIC_FP16_ADD] + metrics[METRIC_FP16_MULTIPLY];
    return !(metrics[METRIC_FP16_FUSED] < 2 * unfused) && !(derived->dram >= 0.5);
}

enum rule_outcome check_wrong_pipe(const struct derived_metrics *derived, struct arena *arena,
                                   struct claim *claim)
{
    const struct architecture *architecture = &derived->architecture;
    double fp64 = derived_load(derived, METRIC_FP64_PIPE);
    double fp16 = derived_load(derived, METRIC_FP16_PIPE);
    double tensor =
        fmax(derived_load(derived, METRIC_TENSOR_PIPE), derived_load(derived, METRIC_HMMA_PIPE));
    double remaining = fmax(derived->dram, derived->l2);
    double estimate = NAN;
    // The peak counts fused operations only, so the pipe is up to three times as busy.
    double of_peak = isnan(fp64) ? derived_load(derived, METRIC_FP64_PEAK_PERCENT) : NAN;
    struct finding *finding = &claim->finding;
    // On a GPU that is built for FP64, a full FP64 pipe is what its owner wants.
    if ((pipe_leads(derived, fp64) || (derived->sm >= 0.4 && 3 * of_peak >= derived->sm)) &&
        !architecture->has_fast_fp64) {
        // In floats that arithmetic takes next to no time, and the next busiest unit is the limit.
        double next =
            fmax(fmax(remaining, derived->memory), derived_load(derived, METRIC_ISSUE_SLOTS));
        estimate = isnan(next) ? NAN : fmax(1 - next / TUNED_LOAD, LEAST_GAIN);
        finding->title = "Double precision is the bottleneck";
        finding->evidence = arena_format(
            arena, "%s.%s",
            isnan(fp64)
                ? load_words(arena, "Of the GPU's FP64 peak, the kernel reaches", of_peak)
                : load_words(arena, "The FP64 pipe is the busiest part of the SM, at", fp64),
            architecture->name ? " This GPU runs FP64 at a 32nd of its FP32 rate or less." : "");
        finding->advice = "Where float is exact enough, use it. Look for doubles that crept in: "
                          "1.0 for 1.0f, and sqrt or pow for sqrtf or powf.";
    } else if (fp16 >= 0.4 && fp16 >= derived->sm / 2 && tensor < 0.1 && may_be_product(derived) &&
               !(architecture->capability > 0 && architecture->capability < 70)) {
        finding->title = "FP16 arithmetic runs without the tensor cores";
        finding->evidence = arena_format(arena, "The FP16 pipe is %s busy, and the tensor pipe %s.",
                                         format_percent(fp16).text, format_percent(tensor).text);
        finding->advice = "If this is a matrix product or a convolution, use cuBLAS, CUTLASS or "
                          "mma instructions, with sizes that are multiples of 8.";
    } else {
        return isnan(fp64) && !(derived->sm < 0.4) ? RULE_CANNOT_TELL : RULE_CLEAR;
    }
    finding_add_figure(finding, "fp64_pipe_pct", 100 * fp64);
    finding_add_figure(finding, "fp16_pipe_pct", 100 * fp16);
    finding_add_figure(finding, "tensor_pipe_pct", 100 * tensor);
    return claim_set_gain(claim, derived, remaining, 1, estimate) ? RULE_FOUND : RULE_CLEAR;
}

static void describe_leading_stall(const struct derived_metrics *derived,
                                   const struct stall_share *worst, struct arena *arena,
                                   struct claim *claim)
{
    struct finding *finding = &claim->finding;
    const char *reason = worst->stall->reason;
    bool is_memory = strcmp(reason, "long_scoreboard") == 0;
    bool has_tiny_blocks =
        derived->occupancy.limiters == LIMITER_BLOCKS && derived->occupancy.theoretical < 0.75;
    finding->title = arena_format(arena, "Warps %s", stall_meaning(reason));
    finding->evidence = arena_format(arena, "The stall %s takes %s of their time.%s%s", reason,
                                     format_percent(worst->share).text,
                                     *finding->evidence ? " " : "", finding->evidence);
    claim_locate(claim, arena, &worst->stall->hotspots);
    finding->advice = arena_format(
        arena, "%s%s%s", stall_advice(reason), is_memory ? async_copy_advice(derived) : "",
        is_memory && has_tiny_blocks ? " Larger blocks would also let an SM hold more warps." : "");
    finding_add_figure(finding, "stall_pct", 100 * worst->share);
}

static void describe_general_latency(const struct derived_metrics *derived, struct arena *arena,
                                     struct finding *finding)
{
    const struct stall_share *first = stall_worst(&derived->stalls, 0);
    const struct stall_share *second = stall_worst(&derived->stalls, 1);
    const char *general = "Overlap waits with work: load ahead of use, and give each thread "
                          "independent work.";
    finding->title = "Latency holds the kernel back";
    if (first && second) {
        finding->evidence =
            arena_format(arena, "%s No one stall leads: %s takes %s of the warps' time, and %s %s.",
                         finding->evidence, first->stall->reason, format_percent(first->share).text,
                         second->stall->reason, format_percent(second->share).text);
        finding->advice = general;
    } else {
        finding->evidence = arena_format(
            arena, "%s This file does not say what the warps wait for.", finding->evidence);
        finding->advice = arena_format(arena, "%s%s To see which wait, profile with --set full%s.",
                                       general, async_copy_advice(derived),
                                       isnan(derived->metrics[METRIC_CYCLES_PER_ISSUE])
                                           ? ""
                                           : " and read the .ncu-rep itself");
    }
}

// GeForce GPUs accumulate in FP32 at half speed, which the SM's throughput does not show.
static void mind_tensor_peak(const struct derived_metrics *derived, struct arena *arena,
                             struct claim *claim)
{
    double load = derived_load(derived, METRIC_TENSOR_OPERATIONS_PERCENT);
    if (!(load > derived->busiest + LEAST_GAIN)) {
        return;
    }
    claim->estimate = fmin(claim->estimate, fmin(claim->bound, 1 - load));
    claim->finding.evidence = arena_format(
        arena, "%s But its matrix operations already run at %s of the peak for their types%s.",
        claim->finding.evidence, format_percent(load).text,
        load >= LIMIT_LOAD ? ", so expect little" : "");
}

enum rule_outcome check_stall(const struct derived_metrics *derived, struct arena *arena,
                              struct claim *claim)
{
    const struct stall_share *worst = stall_worst(&derived->stalls, 0);
    bool leads = worst && worst->share >= LEADING_STALL;
    if (derived->bound == BOUND_UNKNOWN && !(leads && derived_trust_stalls(derived))) {
        return RULE_CANNOT_TELL;
    }
    // Schedulers that issue most of the time are not waiting for anything.
    bool is_issuing = derived_load(derived, METRIC_ISSUE_SLOTS) >= LATENCY_LOAD &&
                      !(derived->metrics[METRIC_ELIGIBLE_WARPS] < 1);
    bool is_short = derived->duration < SHORT_LAUNCH_NS;
    // L2 reads higher than DRAM in a plain stream too. Without DRAM's load, it stands for that.
    double full =
        derived->busiest == derived->l2 && !isnan(derived->dram) ? TUNED_LOAD : LIMIT_LOAD;
    if (!derived->has_headroom || derived->busiest >= (is_short ? LATENCY_LOAD : full) ||
        derived->dram > 0.7 || (!leads && (is_issuing || is_short))) {
        return RULE_CLEAR;
    }
    // A fix hides some of the waits, and seldom all.
    double headroom = 1 - derived->busiest / TUNED_LOAD;
    double estimate = fmax(headroom * fmax(leads ? worst->share : 0, 0.5), LEAST_GAIN);
    if (!claim_set_gain(claim, derived, derived->busiest, leads ? worst->share : 1,
                        isnan(headroom) ? NAN : estimate)) {
        return RULE_CLEAR;
    }
    struct finding *finding = &claim->finding;
    finding->evidence = isnan(derived->busiest)
                            ? ""
                            : arena_format(arena, "No unit%s is busier than %s.",
                                           isnan(derived->memory) ? " in this file" : "",
                                           format_percent(derived->busiest).text);
    if (leads) {
        describe_leading_stall(derived, worst, arena, claim);
    } else {
        describe_general_latency(derived, arena, finding);
    }
    mind_tensor_peak(derived, arena, claim);
    finding_add_figure(finding, "busiest_unit_pct", 100 * derived->busiest);
    finding_add_figure(finding, "eligible_warps", derived->metrics[METRIC_ELIGIBLE_WARPS]);
    return RULE_FOUND;
}
