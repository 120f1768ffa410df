// Products in FP32 or TF32 on a GPU whose 16-bit arithmetic is faster.
#include "index/busy/ratings.h"

enum {
    FIRST_TENSOR_CORE_CAPABILITY = 70
};

// GeForce GTX 16 and the T-series workstation cards are Turing without tensor cores.
static bool has_tensor_cores(const struct device *device)
{
    static const char *const without[] = {"GTX 16", " T400",  " T500",  " T550",  " T600", " T1000",
                                          " T1200", " T2000", " MX450", " MX550", NULL};
    return device->capability >= FIRST_TENSOR_CORE_CAPABILITY &&
           !(device->name && contains_any(device->name, without));
}

double narrow_peak_ratio(struct analysis *analysis, const struct device *device)
{
    const struct peaks *peaks = peaks_of(&analysis->arena, device);
    double ratio =
        peak_flop_per_ns(peaks, PRECISION_FP16) / peak_flop_per_ns(peaks, PRECISION_FP32);
    if (ratio > 0) {
        return ratio;
    }
    bool is_data_centre = device->capability % 10 == 0 && device->capability < 120;
    return device->capability > 0 && !has_tensor_cores(device) ? 1 : is_data_centre ? 12 : 4;
}

// Tensor cores reach less of their peak than FP32 units do, and convolutions less than matrix
// products. FP32 attention has no flash kernel, so it gains a better algorithm too.
double narrow_speed_up(enum product_type type, enum kernel_category category, double ratio)
{
    if (ratio <= 1 || type == PRODUCT_UNKNOWN || type == PRODUCT_NARROW) {
        return 1;
    }
    return type == PRODUCT_TF32 ? 1.8
           : type == PRODUCT_FP32_ATTENTION
               ? fmin(fmax(4.5, pow(ratio, 0.75)), 8)
               : fmax(2.5, pow(ratio, category == CATEGORY_CONVOLUTION ? 0.6 : 0.85));
}

void find_narrowed_shares(struct rated_lane *lane)
{
    struct analysis *analysis = lane->timeline->analysis;
    bool can_narrow =
        has_tensor_cores(lane->device) ||
        !isnan(peak_flop_per_ns(peaks_of(&analysis->arena, lane->device), PRECISION_FP16));
    double ratio = can_narrow ? narrow_peak_ratio(analysis, lane->device) : 1;
    for (enum product_type type = 0; type <= PRODUCT_NARROW; type++) {
        lane->narrowed[type][0] = 1 / narrow_speed_up(type, CATEGORY_GEMM, ratio);
        lane->narrowed[type][1] = 1 / narrow_speed_up(type, CATEGORY_CONVOLUTION, ratio);
    }
}

void rate_precision(const struct rated_lane *lane)
{
    const struct event_meaning *meanings = lane->timeline->analysis->meanings;
    for (size_t at = 0; at < lane->count; at++) {
        struct rating *rating = &lane->ratings[at];
        uint32_t name = lane->timeline->traits[lane->events[at].work].name;
        double share =
            lane->narrowed[rating->product][meanings[name].category == CATEGORY_CONVOLUTION];
        if (share < 1) {
            rating->flaw = FLAW_PRECISION;
            rating->detail = rating->product;
            rating->kept = to_rated_share(fmax(share, rated_share(rating->narrow_floor)));
        }
    }
}
