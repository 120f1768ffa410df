// Rates every kernel: its phase, the floor that the GPU's peaks set for it, and what a fix would
// leave of it. No rating depends on the selected time.
#pragma once

#include "index/busy/phases.h"
#include "index/operators/calls.h"
#include "index/timeline.h"
#include "model/kernel_class.h"

// What a kernel's own work allows to be fixed. A kernel has the first that applies.
enum flaw {
    FLAW_NONE,
    FLAW_UNFUSED_OPTIMIZER,
    FLAW_CONVERSION,     // its detail is an enum conversion
    FLAW_UNFUSED,        // an enum chain_pattern
    FLAW_TINY_CHAIN,     // likewise, but launches cost it more than traffic does
    FLAW_PRECISION,      // its detail is its enum product_type
    FLAW_LOW_EFFICIENCY, // an enum shortfall
};

enum conversion {
    CONVERSION_IMAGE_LAYOUT,
    CONVERSION_TYPE,
    CONVERSION_STRIDES,
};

enum chain_pattern {
    CHAIN_ELEMENTWISE,
    CHAIN_ATTENTION,
    CHAIN_LOSS,
    CHAIN_SOFTMAX,
    CHAIN_ROPE,
    CHAIN_RMS_NORM,
    CHAIN_LAYER_NORM,
    CHAIN_BATCH_NORM,
    CHAIN_SWIGLU,
    CHAIN_GELU,
    CHAIN_DROPOUT,
    CHAIN_RELU,
    CHAIN_PATTERN_COUNT,
};

enum shortfall {
    SHORTFALL_UNEXPLAINED,
    SHORTFALL_ODD_SIZES,
    SHORTFALL_TOO_SMALL,
    SHORTFALL_PARTIAL_WAVE,
};

enum {
    FIRST_TF32_CAPABILITY = 80,
    MAX_DETAILS = CHAIN_PATTERN_COUNT,
    WHOLE_SHARE = UINT16_MAX,
};

// Shares are of the kernel's length, in units of 1 / WHOLE_SHARE.
struct rating {
    uint16_t floor;        // 0 if unknown
    uint16_t narrow_floor; // of a product that has one, if it ran in 16 bits
    uint16_t kept;         // what a fix of its flaw is likely to leave
    uint8_t phase : 4;     // enum step_phase
    uint8_t detail : 4;
    uint8_t flaw : 4;    // enum flaw
    uint8_t product : 4; // enum product_type, by its name or its operator's tensors
};

struct ratings {
    struct rating *by_event;      // as the trace's gpu_events; zeroed for lanes not selected
    struct kernel_class *classes; // by id in event_names; zeroed for copies and fills
    struct host_phases phases;
    struct operator_calls calls; // zeroed unless the trace has shapes
};

// Built on first use, and freed with the analysis; null if memory runs out. Only an account that is
// made afterwards tells the waste in kernels, and phases.
const struct ratings *analysis_ratings(const struct timeline *timeline);
void ratings_free(struct ratings *ratings);

static inline const struct rating *rating_of(const struct timeline *timeline,
                                             const struct gpu_event *event)
{
    return &timeline->analysis->ratings->by_event[event - timeline->trace->gpu_events.items];
}

// Null without shapes.
static inline const struct operator_call *rated_call(const struct timeline *timeline,
                                                     const struct gpu_event *event)
{
    const struct operator_calls *calls = &timeline->analysis->ratings->calls;
    return calls->by_gpu_event
               ? &calls->list.items[calls->by_gpu_event[event - timeline->trace->gpu_events.items]]
               : NULL;
}

static inline double rated_share(uint16_t share)
{
    return (double)share / WHOLE_SHARE;
}

static inline uint16_t to_rated_share(double share)
{
    return !(share > 0) ? 0 : share >= 1 ? WHOLE_SHARE : (uint16_t)(share * (WHOLE_SHARE - 1) + 1);
}

// products.c: the least time of a call's work on some GPU; NaN if unknown.
double roofline_ns(const struct operator_call *call, const struct peaks *peaks,
                   enum precision precision, double bytes);

// products.c: whether a product that reaches that share of its roofline is near what is usual.
bool is_efficient_product(enum kernel_category category, double share);

// precision.c: a GPU's 16-bit peak over its FP32 one, or what is usual for its generation.
double narrow_peak_ratio(struct analysis *analysis, const struct device *device);

// How many times as fast a product is likely to run in 16 bits; 1 if it does already.
double narrow_speed_up(enum product_type type, enum kernel_category category, double ratio);

// What one thread launches on one lane.
struct launcher {
    const struct gpu_event *lane_events; // tells the lane that the rest is of
    struct interval valid;               // `phase` holds throughout
    enum step_phase phase;
    size_t backward_kernels;
    size_t products;
};

// A lane, or a stretch of one that no chain of kernels reaches out of.
struct rated_lane {
    const struct timeline *timeline;
    const struct device *device;
    const struct gpu_event *events;
    struct rating *ratings;
    size_t count;
    const struct kernel_class *classes;
    bool precedes_product; // in the next stretch
    // What a fix leaves of a product by its type, and whether it is a convolution. 1 without one.
    double narrowed[PRODUCT_NARROW + 1][2];
    uint16_t fused_optimizer; // likewise of an optimizer's kernels, as a rated share; or 0
};

static inline const struct kernel_class *class_at(const struct rated_lane *lane, size_t at)
{
    return &lane->classes[lane->timeline->traits[lane->events[at].work].name];
}

static inline bool computes_at(const struct rated_lane *lane, size_t at)
{
    return lane->timeline->traits[lane->events[at].work].part == PART_COMPUTE;
}

// The passes of analysis_ratings, in this order. The first three need the whole lane.
void rate_phases(const struct rated_lane *lane, struct launcher *launchers); // one for each thread
void find_narrowed_shares(struct rated_lane *lane);
void find_fused_optimizer_share(struct rated_lane *lane);
void rate_products(const struct rated_lane *lane);
void rate_precision(const struct rated_lane *lane);
void rate_optimizer(const struct rated_lane *lane);
void rate_chains(const struct rated_lane *lane);
