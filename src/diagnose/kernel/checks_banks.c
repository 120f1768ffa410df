// The rule about bank conflicts in shared memory.
#include <math.h>

#include "diagnose/kernel/checks.h"

static const double fastest_clock_ghz = 2.5;

static const char padding_advice[] =
    "Pad each row of the tile (tile[32][33]) or swizzle its columns, so that a warp's threads "
    "reach different banks. In a reduction, let consecutive threads read consecutive elements.";

static enum rule_outcome infer_bank_conflicts(const struct derived_metrics *derived,
                                              struct arena *arena, struct claim *claim)
{
    double excess =
        derived->occupancy.shared_bytes >= SMALLEST_TILE_BYTES && !(derived->excess_sectors > 0.25)
            ? l1_replays(derived)
            : 0;
    if (excess == 0 || derived_omit_excess(derived) ||
        is_behind_limit(derived->arithmetic, derived->l1) ||
        !claim_set_gain(claim, derived, fmax(derived->math, derived->dram), 1,
                        fmin(excess, fmax(derived_headroom(derived), LEAST_GAIN)))) {
        return RULE_CANNOT_TELL;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Shared-memory accesses most likely conflict in banks";
    finding->evidence = arena_format(
        arena,
        "L1 is %s busy, and the pipes that feed it at most %s: even the widest accesses would not "
        "take so long without replays. This file does not count them; --section SourceCounters "
        "does.",
        format_percent(derived->l1).text,
        format_percent(fmin(derived->memory_pipes, derived->sm)).text);
    finding->advice = padding_advice;
    finding->is_estimate = true;
    return RULE_FOUND;
}

// The wavefronts of the accesses whose conflicts the hardware counted.
static double counted_wavefronts(const double *metrics)
{
    if (!isnan(metrics[METRIC_SHARED_PIPE_WAVEFRONTS])) {
        return metrics[METRIC_SHARED_PIPE_WAVEFRONTS];
    }
    bool has_all = !isnan(metrics[METRIC_BANK_CONFLICTS]);
    bool has_loads = has_all || !isnan(metrics[METRIC_LOAD_BANK_CONFLICTS]);
    bool has_stores = has_all || !isnan(metrics[METRIC_STORE_BANK_CONFLICTS]);
    double wavefronts = (has_loads ? metrics[METRIC_SHARED_LOAD_WAVEFRONTS] : 0) +
                        (has_stores ? metrics[METRIC_SHARED_STORE_WAVEFRONTS] : 0);
    // An access takes a wavefront, and one more for each conflict. Wide ones take up to four.
    double accesses = (has_loads ? metrics[METRIC_SHARED_LOADS] : 0) +
                      (has_stores ? metrics[METRIC_SHARED_STORES] : 0);
    return isnan(wavefronts) ? accesses + fmax(metrics[METRIC_BANK_CONFLICTS],
                                               fmax(metrics[METRIC_LOAD_BANK_CONFLICTS], 0) +
                                                   fmax(metrics[METRIC_STORE_BANK_CONFLICTS], 0))
                             : wavefronts;
}

// With conflicts alone: each takes a cycle of an SM's L1, which shows if they fill the launch.
static enum rule_outcome check_conflicts_by_time(const struct derived_metrics *derived,
                                                 struct arena *arena, struct claim *claim)
{
    double sms = isnan(derived->sm_count) ? MOST_SMS : derived->sm_count;
    double cycles =
        isnan(derived->cycles) ? derived->duration * fastest_clock_ghz : derived->cycles;
    double share = at_most_one(ratio_of(derived->bank_conflicts, sms * cycles));
    if (!(share >= 0.2)) {
        return infer_bank_conflicts(derived, arena, claim);
    }
    if (!claim_set_gain(claim, derived, fmax(derived->dram, derived->math), 1, share)) {
        return claim_hidden(claim, "bank conflicts");
    }
    struct finding *finding = &claim->finding;
    finding->title = "Shared-memory accesses conflict in banks";
    finding->evidence = arena_format(
        arena,
        "%s conflicts, of a cycle each, keep L1 busy for %s of the launch or more. That counter "
        "can overstate; --section SourceCounters is exact.",
        format_amount(derived->bank_conflicts).text, format_percent(share).text);
    finding->advice = padding_advice;
    finding_add_figure(finding, "bank_conflicts", derived->bank_conflicts);
    return RULE_FOUND;
}

enum rule_outcome check_bank_conflicts(const struct derived_metrics *derived, struct arena *arena,
                                       struct claim *claim)
{
    // The hardware's counter also counts waits for L1 itself, so it needs a higher bar.
    bool is_exact = !isnan(derived->excess_wavefronts);
    double wavefronts = is_exact ? derived->metrics[METRIC_SHARED_WAVEFRONTS]
                                 : counted_wavefronts(derived->metrics);
    double excess =
        is_exact ? derived->excess_wavefronts : ratio_of(derived->bank_conflicts, wavefronts);
    if (!is_exact && (derived->occupancy.shared_bytes == 0 || derived->bank_conflicts == 0)) {
        return RULE_CLEAR;
    }
    if (isnan(excess)) {
        return check_conflicts_by_time(derived, arena, claim);
    }
    if (!(excess > (is_exact ? 0.2 : 0.4))) {
        return RULE_CLEAR;
    }
    excess = fmin(excess, 1 - 1 / derived->architecture.banks);
    double remaining = fmax(derived->dram, derived->arithmetic);
    double estimate = excess * shared_pressure(derived);
    double most = 1 - remaining / ATTAINABLE_LOAD;
    estimate = estimate > most ? most : estimate;
    if (is_behind_limit(remaining, derived->l1) ||
        !claim_set_gain(claim, derived, fmax(derived->dram, derived->math), excess,
                        within_pipes(derived, excess, estimate))) {
        return claim_hidden(claim,
                            arena_format(arena, "%.1f-way bank conflicts", 1 / (1 - excess)));
    }
    struct finding *finding = &claim->finding;
    finding->title = "Shared-memory accesses conflict in banks";
    finding->evidence = arena_format(
        arena, "%s of the %s wavefronts are replays: %.1f-way conflicts on average.%s",
        format_percent(excess).text, format_amount(wavefronts).text, 1 / (1 - excess),
        is_exact ? "" : " That counter can overstate; --section SourceCounters is exact.");
    finding->advice = padding_advice;
    claim_locate(claim, arena, &derived->launch->hotspots[HOTSPOTS_EXCESS_WAVEFRONTS]);
    finding_add_figure(finding, "excess_wavefronts_pct", 100 * excess);
    finding_add_figure(finding, "shared_wavefronts", wavefronts);
    return RULE_FOUND;
}
