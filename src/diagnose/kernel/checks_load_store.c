// The rule about loads and stores that are too many, or too narrow.
#include <math.h>

#include "diagnose/kernel/checks.h"

// The share of the instructions that load or store; NaN if unknown.
static double memory_instruction_share(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    return at_most_one(ratio_of(metrics[METRIC_GLOBAL_LOADS] + metrics[METRIC_GLOBAL_STORES] +
                                    metrics[METRIC_SHARED_LOADS] + metrics[METRIC_SHARED_STORES],
                                metrics[METRIC_INSTRUCTIONS]));
}

// The bytes that a thread loads from global memory at a time, if its warp's are coalesced.
static double load_width(const struct derived_metrics *derived)
{
    const struct architecture *architecture = &derived->architecture;
    return derived->load_sectors_per_request * (1 - fmax(derived->excess_sectors, 0)) *
           architecture->sector_bytes / architecture->warp_threads;
}

// What a thread moves to and from DRAM in its whole life; NaN if unknown.
static double bytes_per_thread(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    return ratio_of(derived->dram_bytes, metrics[METRIC_BLOCKS] * metrics[METRIC_BLOCK_THREADS]);
}

static bool is_mostly_shared(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    double lead = metrics[METRIC_SHARED_LOADS] - metrics[METRIC_GLOBAL_LOADS];
    if (isnan(lead)) {
        lead = stall_share(&derived->stalls, "mio_throttle") -
               stall_share(&derived->stalls, "lg_throttle");
    }
    return lead > 0 || (lead == 0 && derived->occupancy.shared_bytes > 0);
}

static const char *full_pipe_advice(const struct derived_metrics *derived)
{
    if (derived_use_tensor_cores(derived)) {
        return derived->architecture.capability == 90
                   ? "Feed the tensor cores with fewer loads: wgmma reads its operands from shared "
                     "memory itself, and TMA puts them there. Else use larger tiles for each warp."
                   : "Feed the tensor cores with fewer loads: give each warp a larger tile, so "
                     "that "
                     "a fragment serves more products, and load it with ldmatrix from a swizzled "
                     "tile.";
    }
    return is_mostly_shared(derived)
               ? "Tile in registers: let each thread compute several outputs from every value that "
                 "it loads. Read shared memory 16 bytes at a time (float4). In a reduction or "
                 "scan, "
                 "combine several elements in registers first, then use warp shuffles."
               : "Load each value once and reuse it: let each thread compute several outputs in "
                 "registers, and stage what a block shares in shared memory. Load and store 16 "
                 "bytes at a time (float4).";
}

static void describe_full_pipe(const struct derived_metrics *derived,
                               const struct stall_share *throttle, struct arena *arena,
                               struct finding *finding)
{
    const char *words = "";
    if (derived->load_store >= LATENCY_LOAD) {
        words = arena_format(arena, "The load/store path is %s busy%s%s. ",
                             format_percent(derived->load_store).text,
                             load_words(arena, ", arithmetic", derived->arithmetic),
                             load_words(arena, ", DRAM", derived->dram));
    }
    if (throttle) {
        words = arena_format(arena, "%sWarps %s (%s) for %s of their time. ", words,
                             stall_meaning(throttle->stall->reason), throttle->stall->reason,
                             format_percent(throttle->share).text);
    }
    double share = memory_instruction_share(derived);
    if (share >= 0.1) {
        words = arena_format(arena, "%s%s of the instructions load or store. ", words,
                             format_percent(share).text);
    }
    finding->title = is_mostly_shared(derived) ? "Shared-memory loads and stores are the bottleneck"
                                               : "Loads and stores are the bottleneck";
    finding->evidence =
        arena_format(arena, "%sEach value that is loaded does too little work.", words);
    finding->advice = full_pipe_advice(derived);
}

// The stall that shows a full queue of loads and stores, if it leads; else null.
static const struct stall_share *leading_throttle(const struct derived_metrics *derived)
{
    const struct stall_share *worst = stall_worst(&derived->stalls, 0);
    if (!worst || worst->share < LEADING_STALL) {
        return NULL;
    }
    // Special functions and FP64 pass through the same queue as shared memory.
    bool is_shared = stall_is(worst, "mio_throttle") && derived->occupancy.shared_bytes != 0 &&
                     !(derived->math > derived->load_store);
    return is_shared || stall_is(worst, "lg_throttle") ? worst : NULL;
}

static bool claim_full_pipe(const struct derived_metrics *derived, struct arena *arena,
                            struct claim *claim)
{
    const struct stall_share *throttle = leading_throttle(derived);
    double load = derived->load_store;
    double lead = derived->is_near_limit ? 0.15 : 0.05;
    bool is_full = load >= (derived->duration < SHORT_LAUNCH_NS ? LIMIT_LOAD : LATENCY_LOAD) &&
                   !(load < derived->arithmetic + lead) && !(load < derived->dram) &&
                   !(load < derived->l2 - 0.1);
    bool is_queued = throttle && derived_trust_stalls(derived) && derived->has_headroom &&
                     !(derived->dram > fmax(load, LATENCY_LOAD));
    // Tensor cores fill L1 too. Only registers and pipes tell them from loads and stores.
    is_full &= !(derived->sm >= LIMIT_LOAD && fabs(derived->sm - load) > 0.01 &&
                 isnan(fmax(fmax(derived->arithmetic, derived->memory_pipes),
                            derived->metrics[METRIC_REGISTERS])));
    // The nearer the path is to full, the surer it is to be what the kernel waits for.
    double pressure = is_full ? at_most_one((derived_while_active(derived, load) - 0.5) / 0.3) : 0;
    // Threads that each move one element share out no work, and more elements take it all away.
    pressure = is_full && derived->dram >= 0.35 && bytes_per_thread(derived) < 13 ? 1 : pressure;
    pressure = fmax(pressure, is_queued ? throttle->share : 0);
    // Tiles that reuse data on the chip also fetch less of it from DRAM.
    double math = isnan(derived->math) ? derived->arithmetic / 4 : derived->math;
    double remaining = fmax(math, derived->dram * fmin(derived->dram / load, 1));
    double headroom = isnan(derived->arithmetic) ? fmin(derived_headroom(derived), 2.0 / 3)
                                                 : derived_headroom(derived);
    if (!(is_full || is_queued) ||
        !claim_set_gain(claim, derived, remaining, 1,
                        isnan(derived->busiest) ? NAN : pressure * headroom)) {
        return false;
    }
    describe_full_pipe(derived, throttle, arena, &claim->finding);
    const struct stall_share *waiting = throttle ? throttle : stall_worst(&derived->stalls, 0);
    claim_locate(claim, arena, waiting ? &waiting->stall->hotspots : NULL);
    return true;
}

static const char widening_advice[] =
    "Load and store 16 bytes at a time (float4, or 8 halves), and give each thread several "
    "elements whose loads all come before their first use.";

// A sentence that shows the loads to be narrow; null if they are not known to be.
static const char *narrow_words(const struct derived_metrics *derived, struct arena *arena)
{
    double width = load_width(derived);
    if (!isnan(width)) {
        return width > 0 && width <= 4.5
                   ? arena_format(arena, "A thread loads %.1f bytes at a time.", width)
                   : NULL;
    }
    // A block that ends so soon has had time for one round of loads.
    double life = ratio_of(derived->cycles * fmin(derived->sm_active, 1), derived->waves);
    if (isnan(derived->dram_bytes) && derived->waves >= 8 && life < 1500) {
        return arena_format(arena, "A block lives for only %s cycles.", format_amount(life).text);
    }
    // Less than one wide access in all.
    return bytes_per_thread(derived) < 13
               ? arena_format(arena, "A thread moves %.1f bytes in all.", bytes_per_thread(derived))
               : NULL;
}

static bool has_wide_loads(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    // The pipes take one instruction a cycle at most, so this understates the width.
    double threads = derived->memory_pipes * derived->cycles * derived->sm_count *
                     derived->architecture.warp_threads;
    return fmax(load_width(derived),
                isnan(load_width(derived)) ? ratio_of(derived->dram_bytes, threads) : 0) > 10 ||
           metrics[METRIC_ASYNC_COPIES] > 0 || metrics[METRIC_TMA_LOADS] > 0;
}

// DRAM is kept busy by the bytes in flight, and narrow loads put too few there.
static bool claim_narrow_stream(const struct derived_metrics *derived, struct arena *arena,
                                struct claim *claim)
{
    const struct stall_share *worst = stall_worst(&derived->stalls, 0);
    bool waits_for_loads =
        !worst || stall_is(worst, "long_scoreboard") || stall_is(worst, "lg_throttle");
    // Far from DRAM's peak, a known stall says more than this guess.
    bool is_led_by_dram = (derived->dram >= 0.35 && !(derived->sm > derived->dram + 0.1)) ||
                          (!worst && derived->dram >= 0.2 && derived->sm < 0.5);
    bool is_stream = is_led_by_dram && !(derived->l2 > fmin(1.5 * derived->dram, 0.85)) &&
                     !derived_use_tensor_cores(derived);
    if (!is_stream || !waits_for_loads || has_wide_loads(derived) || !derived->has_headroom ||
        derived->bound == BOUND_UNKNOWN || derived->duration < SHORT_LAUNCH_NS) {
        return false;
    }
    // Far below the peak, too few warps are as likely a cause.
    const char *narrow = narrow_words(derived, arena);
    if ((derived->dram < LATENCY_LOAD && (!narrow || derived->occupancy.achieved < 0.5)) ||
        !claim_set_gain(claim, derived, derived->dram, 1,
                        1 - derived->dram / derived->architecture.dram_reach)) {
        return false;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Too few bytes are in flight to keep DRAM busy";
    finding->evidence = arena_format(
        arena,
        "The kernel streams at %s of DRAM's peak, where wide loads reach %.0f%% or more.%s%s",
        format_percent(derived->dram).text, 100 * derived->architecture.dram_reach - 3,
        narrow ? " " : "", narrow ? narrow : "");
    finding->advice = widening_advice;
    claim_locate(claim, arena, worst ? &worst->stall->hotspots : NULL);
    return true;
}

// Each access brings its own indexing and bounds check. With narrow ones, those fill the issue
// slots before DRAM is full.
static bool claim_narrow_issue(const struct derived_metrics *derived, struct arena *arena,
                               struct claim *claim)
{
    bool is_overhead = derived->arithmetic >= 0.5 && derived->arithmetic > derived->dram &&
                       derived->math < 0.75 * derived->arithmetic &&
                       !derived_use_tensor_cores(derived);
    // AMD's scalar unit takes much of the indexing, which leaves few instructions to an access.
    const double *metrics = derived->metrics;
    bool has_other_work = derived->launch->is_of_amd &&
                          !(metrics[METRIC_GLOBAL_LOADS] + metrics[METRIC_GLOBAL_STORES] >=
                            0.08 * metrics[METRIC_INSTRUCTIONS]);
    if (!is_overhead || has_other_work || !(derived->dram >= 0.25) ||
        derived->duration < SHORT_LAUNCH_NS || has_wide_loads(derived)) {
        return false;
    }
    const char *narrow = narrow_words(derived, arena);
    if (!narrow || !claim_set_gain(claim, derived, fmax(derived->dram, derived->math / 2), 1,
                                   fmin(1 - derived->dram / TUNED_LOAD, 1.0 / 3))) {
        return false;
    }
    struct finding *finding = &claim->finding;
    finding->title = "Narrow loads and stores cost more instructions than the SMs can issue";
    finding->evidence = arena_format(
        arena, "%s The SMs are %s busy with instructions, while DRAM is at %s.", narrow,
        format_percent(derived->arithmetic).text, format_percent(derived->dram).text);
    finding->advice = widening_advice;
    return true;
}

enum rule_outcome check_memory_instructions(const struct derived_metrics *derived,
                                            struct arena *arena, struct claim *claim)
{
    bool is_found = !derived->is_at_limit && (claim_full_pipe(derived, arena, claim) ||
                                              claim_narrow_stream(derived, arena, claim));
    if (!is_found && !claim_narrow_issue(derived, arena, claim)) {
        bool may_be_full =
            isnan(derived->load_store) && !(derived->sm < LATENCY_LOAD) && !derived->is_at_limit;
        return may_be_full ? RULE_CANNOT_TELL : RULE_CLEAR;
    }
    struct finding *finding = &claim->finding;
    finding_add_figure(finding, "load_store_pct", 100 * derived->load_store);
    finding_add_figure(finding, "arithmetic_pct", 100 * derived->arithmetic);
    finding_add_figure(finding, "dram_throughput_pct", 100 * derived->dram);
    finding_add_figure(finding, "memory_instructions_pct", 100 * memory_instruction_share(derived));
    finding_add_figure(finding, "load_bytes_per_thread", load_width(derived));
    return RULE_FOUND;
}
