#include "diagnose/kernel/checks.h"

#include <math.h>

// A block with less does not stage tiles in shared memory.
static const double least_tile_bytes = 4096;

bool claim_set_gain(struct claim *claim, const struct derived_metrics *derived,
                    double remaining_load, double bound, double estimate)
{
    remaining_load = fmax(remaining_load, 0);
    double overhead = fmax(LAUNCH_OVERHEAD_NS / derived->duration, 0);
    double within_reach = 1 - overhead - remaining_load / ATTAINABLE_LOAD;
    claim->bound = fmin(bound, 1 - remaining_load);
    within_reach = fmin(claim->bound, within_reach);
    claim->estimate = isnan(estimate) ? NAN : fmin(estimate, within_reach);
    return fmin(claim->estimate, within_reach) >= LEAST_GAIN;
}

bool is_behind_limit(double remaining_load, double relieved_load)
{
    return remaining_load >= 0.7 && remaining_load > relieved_load;
}

enum rule_outcome claim_hidden(struct claim *claim, const char *phrase)
{
    claim->finding.title = phrase;
    return RULE_HIDDEN;
}

double shared_part_of_l1(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    const struct architecture *architecture = &derived->architecture;
    double shared = fmax(metrics[METRIC_SHARED_WAVEFRONTS], metrics[METRIC_SHARED_PIPE_WAVEFRONTS]);
    shared = fmax(shared, fmax(metrics[METRIC_SHARED_LOAD_WAVEFRONTS],
                               metrics[METRIC_SHARED_STORE_WAVEFRONTS]));
    double sectors = derived->global_sectors + fmax(derived->local_sectors, 0);
    if (isnan(sectors)) {
        // An SM serves one wavefront a cycle.
        return at_most_one(ratio_of(shared, derived->sm_count * derived->cycles * derived->l1));
    }
    // A wavefront serves 4 bytes from each bank.
    return ratio_of(shared,
                    shared + sectors * architecture->sector_bytes / (4 * architecture->banks));
}

double shared_pressure(const struct derived_metrics *derived)
{
    double load = derived->l1 * fmin(shared_part_of_l1(derived), 1);
    load = isnan(derived->l1) ? derived->memory : load;
    if (derived->bound != BOUND_LATENCY) {
        return derived->bound == BOUND_UNKNOWN ? NAN : at_most_one(load / derived->busiest);
    }
    return fmax(load, stall_share(&derived->stalls, "short_scoreboard") +
                          stall_share(&derived->stalls, "mio_throttle"));
}

double within_pipes(const struct derived_metrics *derived, double excess, double estimate)
{
    double most = 1 - derived->memory_pipes / ATTAINABLE_LOAD;
    return excess < 0.5 && estimate > most ? most : estimate;
}

double l1_replays(const struct derived_metrics *derived)
{
    double pipes = isnan(derived->memory_pipes) ? derived->sm : derived->memory_pipes;
    // Here tensor cores read shared memory without those pipes.
    int capability = derived->architecture.capability;
    bool is_bypassed = capability >= 90 && capability < 120 && derived_use_tensor_cores(derived);
    bool leads = derived_while_active(derived, derived->l1) >= LATENCY_LOAD &&
                 derived->l1 >= 1.5 * fmax(derived->dram, 0) && !(derived->l1 < derived->l2) &&
                 !(derived->duration < SHORT_LAUNCH_NS);
    return leads && !is_bypassed && derived->l1 > 3.5 * pipes ? 1 - 2 * pipes / derived->l1 : 0;
}

bool may_wait_for_host(const struct derived_metrics *derived)
{
    return isnan(derived->metrics[METRIC_HOST_SECTORS]) && !(derived->atomic_sectors > 0) &&
           !derived->architecture.is_integrated && derived->duration >= SHORT_LAUNCH_NS &&
           derived->occupancy.achieved >= 0.4 && derived->sm < 0.06 && derived->dram < 0.02 &&
           derived->l2 >= 0.05 && derived->l2 >= 8 * derived->l1;
}

bool is_named_for(const struct derived_metrics *derived, const char *const *words)
{
    while (*words && !strcasestr(derived->launch->name, *words)) {
        words++;
    }
    return *words != NULL;
}

const char *load_words(struct arena *arena, const char *lead, double load)
{
    return isnan(load) ? "" : arena_format(arena, "%s %s", lead, format_percent(load).text);
}

const char *async_copy_advice(const struct derived_metrics *derived)
{
    const double *metrics = derived->metrics;
    int capability = derived->architecture.capability;
    if (capability < 80 || !(derived->occupancy.shared_bytes >= least_tile_bytes) ||
        metrics[METRIC_TMA_LOADS] > 0 || metrics[METRIC_TMA_PIPE] > 0) {
        return "";
    }
    if (capability >= 90) {
        return isnan(fmax(metrics[METRIC_TMA_LOADS], metrics[METRIC_TMA_PIPE]))
                   ? " Unless it already does, fetch the next tile into shared memory with TMA "
                     "(cp.async.bulk) while this one is in use."
                   : " It does not use TMA: fetch the next tile into shared memory with "
                     "cp.async.bulk while this one is in use.";
    }
    if (metrics[METRIC_ASYNC_COPIES] > 0) {
        return "";
    }
    return isnan(metrics[METRIC_ASYNC_COPIES])
               ? " Unless it already does, fetch the next tile into shared memory with cp.async "
                 "while this one is in use."
               : " It does not use cp.async: fetch the next tile into shared memory with it while "
                 "this one is in use.";
}

struct figure format_amount(double amount)
{
    return format_count(isnan(amount) ? UNKNOWN : llround(fmax(fmin(amount, 9e18), 0)));
}
