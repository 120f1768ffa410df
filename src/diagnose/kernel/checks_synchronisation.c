// Rules about threads that wait for each other: at barriers, and in atomics.
#include <math.h>

#include "diagnose/kernel/checks.h"

enum rule_outcome check_barrier(const struct derived_metrics *derived, struct arena *arena,
                                struct claim *claim)
{
    // Tuned reductions wait at barriers too, but other blocks keep DRAM busy meanwhile. From Hopper
    // on, a tensor-core kernel parks its producer warps there on purpose.
    bool parks_warps = derived->architecture.capability >= 90 && derived_use_tensor_cores(derived);
    if (!derived->has_headroom || parks_warps || derived->occupancy.block_warps == 1) {
        return RULE_CLEAR;
    }
    const struct stall_share *barrier = stall_named(&derived->stalls, "barrier");
    if (!barrier) {
        bool is_ruled_out = (derived->stalls.count > 0 && !derived->stalls.is_partial) ||
                            derived->occupancy.shared_bytes == 0;
        return is_ruled_out ? RULE_CLEAR : RULE_CANNOT_TELL;
    }
    // Waits for memory are a part of the same fault: a block loads nothing until its tree is done.
    const struct stall_share *worst = stall_worst(&derived->stalls, 0);
    // But warps that queue for a full load/store path come to the barrier one by one for that
    // reason.
    bool is_queued = (stall_is(worst, "mio_throttle") || stall_is(worst, "lg_throttle")) &&
                     worst->share >= LEADING_STALL && derived->load_store >= LATENCY_LOAD;
    bool is_rival =
        barrier->share >= 0.15 && derived->bound != BOUND_UNKNOWN &&
        barrier->share >= worst->share / (stall_is(worst, "long_scoreboard") ? 4.5 : 3) &&
        !derived_use_tensor_cores(derived) && !(derived->duration < SHORT_LAUNCH_NS);
    if (!(barrier->share >= LEADING_STALL || is_rival) || is_queued) {
        return RULE_CLEAR;
    }
    if (!derived_trust_stalls(derived)) {
        return RULE_CANNOT_TELL;
    }
    // While a block waits it has no loads in flight, so the waits cost more than their share.
    if (!claim_set_gain(claim, derived, fmax(derived->math, derived->dram), 1,
                        fmin(1.5 * barrier->share, derived_headroom(derived)))) {
        return RULE_CLEAR;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Warps wait for each other at barriers";
    finding->evidence = arena_format(
        arena, "The stall barrier takes %s of their time%s%s.", format_percent(barrier->share).text,
        load_words(arena, ", with DRAM at only", derived->dram),
        load_words(arena, isnan(derived->dram) ? ", with arithmetic at" : " and arithmetic at",
                   derived->arithmetic));
    finding->advice = arena_format(
        arena,
        "Do more work between barriers: let each thread combine several elements in registers, "
        "and reduce or scan within a warp by shuffles, which need no __syncthreads(). Do not leave "
        "one warp to work while the others wait.%s",
        derived->metrics[METRIC_BLOCK_THREADS] >= 512
            ? " Smaller blocks let others run in the meantime."
            : "");
    claim_locate(claim, arena, &barrier->stall->hotspots);
    finding_add_figure(finding, "stall_pct", 100 * barrier->share);
    finding_add_figure(finding, "dram_throughput_pct", 100 * derived->dram);
    finding_add_figure(finding, "arithmetic_pct", 100 * derived->arithmetic);
    return RULE_FOUND;
}

static const char global_atomics_advice[] =
    "Combine before the atomic: reduce within each warp by shuffles and within each block in "
    "shared memory, then let one thread add the result. For a histogram, give each block its own "
    "bins in shared memory.";

static const char shared_atomics_advice[] =
    "Add up runs of equal keys in a register first, combine a warp's values by shuffles, or keep a "
    "copy of the bins for each warp.";

static const char *const atomic_words[] = {"atomic", "hist", NULL};

// The GPU is full of warps, and yet nothing moves. Atomics on many addresses let more through, so
// that it then takes a name that speaks of them too.
static bool is_standing_still(const struct derived_metrics *derived)
{
    bool is_full = derived->occupancy.achieved >= 0.4 && !(derived->waves < 0.5) &&
                   derived->duration >= SHORT_LAUNCH_NS && !(derived->sm_active < 0.5);
    bool is_named = is_named_for(derived, atomic_words) && derived->occupancy.shared_bytes == 0;
    // Atomics that wait in the load/store pipes count as the SM's load too.
    bool is_idle = derived->sm < 0.06 || derived_load(derived, METRIC_ISSUE_SLOTS) < 0.02;
    return is_full && (is_named ? derived->sm < 0.25 && derived->dram < 0.25
                                : is_idle && derived->dram < 0.1 && derived->busiest < 0.4);
}

static bool claim_global_atomics(const struct derived_metrics *derived, struct arena *arena,
                                 struct claim *claim)
{
    double sectors = derived->atomic_sectors;
    double share = ratio_of(sectors, derived_all_sectors(derived));
    double unit = derived_load(derived, METRIC_L2_ATOMIC_UNIT);
    // L2 takes a few cycles for each atomic on one address, so fewer cannot fill the launch.
    double per_cycle = ratio_of(sectors, derived->cycles);
    bool are_many =
        sectors > 0 && !(per_cycle < 0.1) && (share >= 0.15 || (isnan(share) && per_cycle > 0));
    // With nothing else counted, every thread's own atomic is too many in a large grid.
    double threads = derived->metrics[METRIC_BLOCKS] * derived->metrics[METRIC_BLOCK_THREADS];
    are_many |= isnan(share) && isnan(per_cycle) && sectors >= 1e5 && sectors >= threads / 2;
    // A sector counts once, however many of a warp's threads add to it.
    are_many |= share >= 0.05 && is_standing_still(derived);
    // With every unit idle, the atomics queue for few addresses. Else they cost what they move.
    double weight = derived->busiest < 0.3 ? 1 : fmin(fmax(2 * share, unit), 1);
    if (!(are_many || unit >= LATENCY_LOAD) ||
        !claim_set_gain(claim, derived, fmax(derived->math, derived->dram * (1 - fmax(share, 0))),
                        1, weight * derived_headroom(derived))) {
        return false;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Atomics on global memory are the bottleneck";
    finding->evidence = arena_format(
        arena, "%s%s.%s",
        sectors > 0 ? arena_format(arena, "Atomics access %s sectors", format_amount(sectors).text)
                    : "They pass through L2",
        load_words(arena, "; their share of all is", share),
        unit >= 0.3
            ? arena_format(arena, " L2's atomic unit is %s busy.", format_percent(unit).text)
            : " Those on one address run one after another.");
    finding->advice = global_atomics_advice;
    finding_add_figure(finding, "atomic_sectors", sectors);
    finding_add_figure(finding, "atomic_sectors_pct", 100 * share);
    finding_add_figure(finding, "atomic_unit_pct", 100 * unit);
    return true;
}

static bool claim_shared_atomics(const struct derived_metrics *derived, struct arena *arena,
                                 struct claim *claim)
{
    const double *metrics = derived->metrics;
    double wavefronts = metrics[METRIC_SHARED_ATOMIC_WAVEFRONTS];
    double share = at_most_one(ratio_of(wavefronts, metrics[METRIC_SHARED_PIPE_WAVEFRONTS]));
    if (isnan(share)) {
        share = ratio_of(metrics[METRIC_SHARED_ATOMICS], metrics[METRIC_SHARED_ATOMICS] +
                                                             metrics[METRIC_SHARED_LOADS] +
                                                             metrics[METRIC_SHARED_STORES]);
    }
    if (!(share >= 0.3) || derived->dram >= LIMIT_LOAD ||
        !claim_set_gain(claim, derived, fmax(derived->math, derived->dram), 1,
                        fmax(share, 0.6) * shared_pressure(derived))) {
        return false;
    }
    double turns = ratio_of(wavefronts, metrics[METRIC_SHARED_ATOMICS]);
    struct finding *finding = &claim->finding;
    finding->title = "Atomics on shared memory are the bottleneck";
    finding->evidence = arena_format(
        arena, "They make %s of the shared accesses.%s", format_percent(share).text,
        turns >= 2
            ? arena_format(arena, " Each takes %.1f turns, as a warp's threads collide.", turns)
            : "");
    finding->advice = shared_atomics_advice;
    finding_add_figure(finding, "shared_atomics_pct", 100 * share);
    finding_add_figure(finding, "wavefronts_per_atomic", turns);
    return true;
}

// Details pages count no atomics. But contended ones leave a mark: the GPU is full of warps that
// wait for memory, and nothing moves.
static bool claim_unseen_atomics(const struct derived_metrics *derived, struct arena *arena,
                                 struct claim *claim)
{
    const double *metrics = derived->metrics;
    const struct stall_share *worst = stall_worst(&derived->stalls, 0);
    bool waits_for_memory = !worst || stall_is(worst, "long_scoreboard") ||
                            stall_is(worst, "lg_throttle") || stall_is(worst, "drain") ||
                            stall_is(worst, "mio_throttle");
    bool has_other_cause =
        metrics[METRIC_HOST_SECTORS] > 0 || may_wait_for_host(derived) ||
        fmin(metrics[METRIC_LOAD_BYTES_PER_SECTOR], metrics[METRIC_STORE_BYTES_PER_SECTOR]) <
            derived->architecture.sector_bytes / 2;
    // Scattered atomics make excess sectors too. Only a full page would have named loads or stores.
    has_other_cause |= derived->excess_sectors > 0.5 && !derived_omit_excess(derived) &&
                       !is_named_for(derived, atomic_words);
    if (!isnan(derived->atomic_sectors) || !waits_for_memory || !is_standing_still(derived) ||
        has_other_cause ||
        !claim_set_gain(claim, derived, fmax(derived->sm, derived->dram), 1,
                        derived_headroom(derived))) {
        return false;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Warps queue for memory, most likely in atomics on a few addresses";
    finding->evidence = arena_format(
        arena,
        "Occupancy is %s, yet the SMs are at %s and DRAM at %s. This file does not count atomics; "
        "if the kernel has none, it may be working on host or managed memory.",
        format_percent(derived->occupancy.achieved).text, format_percent(derived->sm).text,
        format_percent(derived->dram).text);
    finding->advice = global_atomics_advice;
    finding->is_estimate = true;
    return true;
}

// Nor do they count shared ones. But a histogram with bins in shared memory does little else there.
static bool claim_unseen_bins(const struct derived_metrics *derived, struct arena *arena,
                              struct claim *claim)
{
    const double *metrics = derived->metrics;
    if (!isnan(fmax(metrics[METRIC_SHARED_ATOMIC_WAVEFRONTS], metrics[METRIC_SHARED_ATOMICS])) ||
        !is_named_for(derived, (const char *const[]){"hist", NULL}) ||
        !(derived->occupancy.shared_bytes > 0) || derived->bound != BOUND_L1 ||
        !derived->has_headroom ||
        !claim_set_gain(claim, derived, fmax(derived->math, derived->dram), 1,
                        fmin(derived_headroom(derived), 0.5))) {
        return false;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Atomics on shared memory are most likely the bottleneck";
    finding->evidence = arena_format(
        arena,
        "By its name this is a histogram, and the path to shared memory is %s busy. This file "
        "does not count atomics.",
        format_percent(derived->load_store).text);
    finding->advice = shared_atomics_advice;
    finding->is_estimate = true;
    return true;
}

enum rule_outcome check_atomics(const struct derived_metrics *derived, struct arena *arena,
                                struct claim *claim)
{
    if (claim_global_atomics(derived, arena, claim) ||
        claim_shared_atomics(derived, arena, claim) ||
        claim_unseen_atomics(derived, arena, claim) || claim_unseen_bins(derived, arena, claim)) {
        const struct stall_share *worst = stall_worst(&derived->stalls, 0);
        claim_locate(claim, arena, worst ? &worst->stall->hotspots : NULL);
        return RULE_FOUND;
    }
    return isnan(derived->atomic_sectors) && derived->has_headroom ? RULE_CANNOT_TELL : RULE_CLEAR;
}
