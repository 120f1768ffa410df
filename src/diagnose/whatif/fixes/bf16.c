// Mixed precision moves FP32 products to the tensor cores, halves some other traffic, and adds
// casts, each with a launch.
#include <math.h>

#include "diagnose/whatif/fix.h"

#define CASTS_PER_PRODUCT 2.0

// How many times as fast a kernel becomes; 1 unless it is a product in FP32 or TF32.
static double speed_up_of(const struct scenario *scenario, size_t node, double ratio)
{
    const struct rating *rating = scenario_rating(scenario, node);
    double likely = narrow_speed_up(rating->product, scenario_category(scenario, node), ratio);
    if (likely == 1) {
        return 1;
    }
    bool is_tf32 = rating->product == PRODUCT_TF32;
    double speed_up =
        by_outlook(scenario, is_tf32 ? 1.2 : 1.5, likely, is_tf32 ? 3 : 2 * fmax(ratio, likely));
    return rating->narrow_floor > 0 ? fmin(speed_up, 1 / rated_share(rating->narrow_floor))
                                    : speed_up;
}

static int64_t mean_launch_cost(const struct dependency_graph *graph)
{
    int64_t total = 0;
    for (size_t i = 0; i < graph->host.count; i++) {
        total +=
            min_i64(graph->observed.host[i].gap + graph->observed.host[i].tail, 100 * MICROSECOND);
    }
    return total / (int64_t)max_size(graph->host.count, 1);
}

static void speed_up_kernels(struct scenario *scenario, double ratio)
{
    const struct dependency_graph *graph = scenario->graph;
    int64_t cast_launches =
        times(mean_launch_cost(graph), CASTS_PER_PRODUCT * by_outlook(scenario, 2, 1, 0));
    int64_t product_ns = 0;
    int64_t convolution_ns = 0;
    for (size_t node = 0; node < graph->gpu.count; node++) {
        uint32_t launch = graph->gpu.items[node].launch;
        double speed_up = speed_up_of(scenario, node, ratio);
        if (speed_up > 1) {
            bool is_convolution = scenario_category(scenario, node) == CATEGORY_CONVOLUTION;
            *(is_convolution ? &convolution_ns : &product_ns) += scenario->costs.gpu[node].length;
            scenario_speed_up(scenario, node, 1 / speed_up);
            if (launch != NO_ID && graph->host.items[launch].role != ROLE_GRAPH_LAUNCH) {
                scenario->costs.host[launch].gap += cast_launches;
            }
        }
    }
    // Autocast keeps a convolutional network's activations in 16 bits, but takes a transformer's
    // back to FP32 at every norm and softmax.
    double factor = by_outlook(scenario, 1.15, convolution_ns > product_ns ? 0.65 : 0.95, 0.5);
    bool is_fp32_job =
        (product_ns + convolution_ns) * 20 > scenario->account->host.busy_ns ||
        (product_ns + convolution_ns) * 20 > (int64_t)graph->gpu.count * KERNEL_FLOOR;
    for (size_t node = 0; is_fp32_job && node < graph->gpu.count; node++) {
        enum kernel_category category = scenario_category(scenario, node);
        if (category == CATEGORY_ELEMENTWISE || category == CATEGORY_NORMALIZATION ||
            category == CATEGORY_REDUCTION || category == CATEGORY_SOFTMAX) {
            scenario_speed_up(scenario, node, factor);
        }
    }
}

static void apply(struct scenario *scenario)
{

    double ratio = narrow_peak_ratio(scenario->analysis, account_gpu(scenario->account));
    if (analysis_ratings(scenario->graph->timeline)) {
        speed_up_kernels(scenario, ratio);
    }
    scenario->assumption = arena_format(
        &scenario->analysis->arena,
        "The GPU's 16-bit peak is %.0f times its FP32 one, so FP32 products run %.1f times as "
        "fast, FP32 attention %.1f times and TF32 products 1.8 times, as far as shapes show that "
        "the roofline allows. Each adds two casts for the host to launch.",
        ratio, narrow_speed_up(PRODUCT_FP32, CATEGORY_GEMM, ratio),
        narrow_speed_up(PRODUCT_FP32_ATTENTION, CATEGORY_ATTENTION, ratio));
}

const struct fix bf16_fix = {
    .name = "bf16",
    .action = "compute in 16 bits",
    .apply = apply,
};

static void allow_tf32(struct scenario *scenario)
{

    const struct device *device = account_gpu(scenario->account);
    double ratio = narrow_peak_ratio(scenario->analysis, device);
    bool ok =
        device->capability >= FIRST_TF32_CAPABILITY && analysis_ratings(scenario->graph->timeline);
    for (size_t node = 0; ok && node < scenario->graph->gpu.count; node++) {
        // A product that bf16 has shortened gains no more.
        if (scenario_rating(scenario, node)->product == PRODUCT_FP32 &&
            scenario->costs.gpu[node].length == scenario->graph->observed.gpu[node].length) {
            double narrow = speed_up_of(scenario, node, ratio);
            scenario_speed_up(scenario, node,
                              fmin(1, by_outlook(scenario, 1.4, 1.8, 1.8) / narrow));
        }
    }
}

const struct fix tf32_fix = {
    .name = "tf32",
    .action = "multiply FP32 data as TF32",
    .assumption = "FP32 products take 1.8 times as long as they would in 16 bits. Nothing else "
                  "changes.",
    .apply = allow_tf32,
};
