// Each kernel's floor on the roofline, and the products that stay far below it.
#include "index/busy/ratings.h"

// What starting and draining a kernel costs, however well it runs.
#define RAMP_NS 5e3
// A product is slow if it takes this many times as long as a well-run one.
#define FAR_SLOWER 1.9
#define SLOWER_FOR_A_REASON 1.4

enum {
    ALIGNMENT = 16, // bytes; the tensor cores' loads need each row to be a multiple of this
};

// The share of its roofline that a library's kernel reaches on a large problem of good sizes.
static double usual_efficiency(enum kernel_category category)
{
    return category == CATEGORY_GEMM ? 0.5 : category == CATEGORY_CONVOLUTION ? 0.28 : 0.18;
}

bool is_efficient_product(enum kernel_category category, double share)
{
    return share * SLOWER_FOR_A_REASON >= usual_efficiency(category);
}

double roofline_ns(const struct operator_call *call, const struct peaks *peaks,
                   enum precision precision, double bytes)
{
    double traffic = bytes / peak_bytes_per_ns(peaks);
    if (!is_product(call->category)) {
        return traffic;
    }
    double arithmetic = call->demand.flops / peak_flop_per_ns(peaks, precision);
    return traffic > arithmetic ? traffic : arithmetic;
}

// The factors are an operator's last two matrices. Either side of each may be the contiguous one,
// and the rows of the first mostly are tokens, which no load runs along.
static bool has_odd_sizes(const struct operator_call *call)
{
    struct argument_list list = call_arguments(call);
    double size = element_size(call->demand.type);
    size_t seen = 0;
    for (size_t i = list.count; call->category == CATEGORY_GEMM && size <= 2 && i-- > 0;) {
        const struct argument *factor = argument_at(list, (int)i, ARGUMENT_TENSOR);
        if (factor && factor->rank >= 2 && seen++ < 2) {
            int64_t columns = factor->sides[factor->rank - 1];
            if (columns > ALIGNMENT && columns * (int64_t)size % ALIGNMENT != 0) {
                return true;
            }
        }
    }
    return false;
}

static void set_shortfall(struct rating *rating, enum shortfall reason, double kept)
{
    rating->flaw = FLAW_LOW_EFFICIENCY;
    rating->detail = reason & 0xf;
    rating->kept = to_rated_share(kept);
}

static void judge_product(const struct rated_lane *lane, size_t at,
                          const struct operator_call *call, double floor_ns)
{
    double length = (double)call->total_ns;
    double usual = (floor_ns / usual_efficiency(call->category) + RAMP_NS) / length;
    struct rating *rating = &lane->ratings[at];
    if (usual * SLOWER_FOR_A_REASON > 1) {
        // The ramp hides nearly all of such a product's work.
        if (floor_ns < RAMP_NS / 10 && call->category == CATEGORY_GEMM) {
            set_shortfall(rating, SHORTFALL_TOO_SMALL, 0.7);
        }
        return;
    }
    double waves = work_blocks(event_work(lane->timeline->trace, call->longest)) /
                   (double)max_i64(lane->device->sm_count, 1);
    bool knows_waves = waves > 0 && !lane->timeline->trace->has_doubtful_shapes;
    if (class_at(lane, at)->is_unaligned || has_odd_sizes(call)) {
        set_shortfall(rating, SHORTFALL_ODD_SIZES, usual);
    } else if (knows_waves && waves < 2 && waves / ceil(waves) < 0.65) {
        set_shortfall(rating, SHORTFALL_PARTIAL_WAVE, fmax(usual, waves / ceil(waves)));
    } else if (usual * FAR_SLOWER < 1) {
        set_shortfall(rating, floor_ns < 2 * RAMP_NS ? SHORTFALL_TOO_SMALL : SHORTFALL_UNEXPLAINED,
                      sqrt(usual));
    }
}

void rate_products(const struct rated_lane *lane)
{
    for (size_t at = 0; at < lane->count; at++) {
        const struct kernel_class *class = class_at(lane, at);
        const struct operator_call *call = rated_call(lane->timeline, &lane->events[at]);
        struct rating *rating = &lane->ratings[at];
        rating->product = class->product;
        double floor_ns = call && call->total_ns > 0 && computes_at(lane, at)
                              ? roofline_ns(call, call->peaks, call->precision, call->demand.bytes)
                              : NAN;
        if (call && class->is_product && call->demand.type == ELEMENT_FP32 &&
            class->product == PRODUCT_UNKNOWN && call->precision == PRECISION_FP32) {
            rating->product = PRODUCT_FP32;
        }
        if (!call || isnan(floor_ns)) {
            if (class->is_unaligned) {
                set_shortfall(rating, SHORTFALL_ODD_SIZES, 0.55);
            }
            continue;
        }
        rating->floor = to_rated_share(floor_ns / (double)call->total_ns);
        if (is_product(call->category) && class->is_product) {
            rating->narrow_floor = to_rated_share(
                roofline_ns(call, call->peaks, PRECISION_FP16, call->demand.bytes / 2) /
                (double)call->total_ns);
            judge_product(lane, at, call, floor_ns);
        }
    }
}
