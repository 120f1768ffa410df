// Products scale with the two GPUs' peaks of arithmetic, and other kernels with their bandwidths.
#include <math.h>
#include <stdlib.h>

#include "diagnose/whatif/fix.h"
#include "index/operators/formula.h"
#include "index/operators/peaks.h"

static double arithmetic_ratio(const struct scenario *scenario, const struct peaks *from,
                               const char *name)
{
    const char *type = kernel_decode(&scenario->analysis->arena, name).type;
    enum precision precision = 0;
    while (precision < PRECISION_UNKNOWN &&
           (!type || strcmp(type, precision_name(precision)) != 0)) {
        precision++;
    }
    double ratio =
        peak_flop_per_ns(scenario->argument, precision) / peak_flop_per_ns(from, precision);
    return ratio > 0 ? ratio
                     : peak_flop_per_ns(scenario->argument, PRECISION_FP16) /
                           peak_flop_per_ns(from, PRECISION_FP16);
}

// A name does not say which of the two limits a kernel, so the outlooks span both.
static double factor_of(const struct scenario *scenario, const struct peaks *from, uint32_t name)
{
    const struct event_meaning *meaning = &scenario->analysis->meanings[name];
    double memory = peak_bytes_per_ns(scenario->argument) / peak_bytes_per_ns(from);
    double arithmetic = arithmetic_ratio(scenario, from, meaning->name);
    double weight = is_product(meaning->category)         ? 0.7
                    : meaning->category == CATEGORY_OTHER ? 0.2
                                                          : 0;
    memory = memory > 0 ? memory : arithmetic;
    arithmetic = weight > 0 && arithmetic > 0 ? arithmetic : memory;
    double low = fmin(memory, arithmetic);
    double ratio =
        by_outlook(scenario, fmin(low, sqrt(low)),
                   pow(arithmetic, weight) * pow(memory, 1 - weight), fmax(memory, arithmetic));
    return ratio > 0 ? 1 / ratio : 1;
}

// Shapes say which of the two limits a kernel on each GPU. What it takes beyond its floor is as
// uncertain as a kernel without shapes.
static double rated_factor(const struct scenario *scenario, size_t node, double unrated)
{
    const struct operator_call *call =
        rated_call(scenario->graph->timeline, graph_event(scenario->graph, node));
    double floor = rated_share(scenario_rating(scenario, node)->floor);
    if (!call || floor == 0) {
        return unrated;
    }
    double ratio = roofline_ns(call, scenario->argument, call->precision, call->demand.bytes) /
                   roofline_ns(call, call->peaks, call->precision, call->demand.bytes);
    return ratio > 0 ? floor * ratio + (1 - floor) * unrated : unrated;
}

static void apply(struct scenario *scenario)
{
    const struct dependency_graph *graph = scenario->graph;
    const struct trace *trace = scenario->analysis->trace;
    const struct peaks *from = peaks_of(&scenario->analysis->arena, account_gpu(scenario->account));
    double *factors = array_new(intern_count(&trace->event_names), sizeof *factors);
    scenario->analysis->arena.failed |= !factors;
    bool ok = factors && analysis_ratings(graph->timeline);
    for (size_t node = 0; ok && node < graph->gpu.count; node++) {
        const struct work_traits *traits = graph_traits(graph, node);
        bool stays_on_gpu =
            traits->work->kind != GPU_COPY || traits->work->direction == COPY_DEVICE_TO_DEVICE;
        if (traits->part != PART_COMMUNICATION && stays_on_gpu) {
            double *factor = &factors[traits->name];
            *factor = *factor > 0 ? *factor : factor_of(scenario, from, traits->name);
            scenario_speed_up(scenario, node, rated_factor(scenario, node, *factor));
        }
    }
    free(factors);
}

const struct fix other_gpu_fix = {
    .action = "use another GPU",
    .assumption =
        "Products scale mostly with the GPUs' peaks of arithmetic, and other kernels with "
        "their memory's. The host, its link and the network stay as they are.",
    .apply = apply,
};
