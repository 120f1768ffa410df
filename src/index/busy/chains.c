// Runs of a framework's memory-bound kernels, which a compiler would fuse, and conversions.
#include "index/busy/ratings.h"
#include "index/event_costs.h"

// A fused kernel takes as long as the longest of its parts, and this share of the others.
#define FUSED_REST 0.2
// A fused attention kernel never writes the scores out.
#define FUSED_ATTENTION 0.15

enum {
    MOST_FUSED = 10, // kernels that become one
};

struct chain {
    size_t first;
    size_t end; // copies and collectives may lie between
    size_t count;
    uint32_t stream;
    unsigned operations;
    bool has_several_kernels; // by name: one kernel in a loop is a benchmark, or waits for a copy
    bool only_copies;
    bool follows_product;
};

static bool has_all(unsigned operations, unsigned wanted)
{
    return (operations & wanted) == wanted;
}

static enum chain_pattern pattern_of(const struct chain *chain, bool precedes_product)
{
    unsigned does = chain->operations;
    if (does & DOES_LOSS) {
        return CHAIN_LOSS;
    }
    if (does & DOES_SOFTMAX || has_all(does, DOES_EXP | DOES_SUM | DOES_DIVIDE)) {
        return chain->follows_product && precedes_product ? CHAIN_ATTENTION : CHAIN_SOFTMAX;
    }
    static const struct {
        unsigned all;
        enum chain_pattern pattern;
    } known[] = {
        {DOES_BATCH_NORM, CHAIN_BATCH_NORM},
        {DOES_LAYER_NORM, CHAIN_LAYER_NORM},
        {DOES_MEAN | DOES_RSQRT, CHAIN_RMS_NORM},
        {DOES_MEAN | DOES_SQRT | DOES_POWER, CHAIN_RMS_NORM},
        {DOES_NEGATE | DOES_CONCATENATE | DOES_MULTIPLY | DOES_ADD, CHAIN_ROPE},
        {DOES_SILU | DOES_MULTIPLY, CHAIN_SWIGLU},
        {DOES_GELU, CHAIN_GELU},
        {DOES_TANH | DOES_POWER | DOES_MULTIPLY, CHAIN_GELU},
        {DOES_DROPOUT, CHAIN_DROPOUT},
        {DOES_RELU, CHAIN_RELU},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (has_all(does, known[i].all)) {
            return known[i].pattern;
        }
    }
    return CHAIN_ELEMENTWISE;
}

static bool is_link(const struct rated_lane *lane, const struct chain *chain, size_t at)
{
    return class_at(lane, at)->is_eager && lane->events[at].stream == chain->stream;
}

// What fusing leaves of a chain's time.
static double share_kept(const struct rated_lane *lane, const struct chain *chain, int64_t *total)
{
    size_t groups = (chain->count + MOST_FUSED - 1) / MOST_FUSED;
    size_t per_group = (chain->count + groups - 1) / groups;
    double kept = 0;
    int64_t longest = 0;
    for (size_t at = chain->first, seen = 0; at < chain->end; at++) {
        if (!is_link(lane, chain, at)) {
            continue;
        }
        int64_t length = interval_length(lane->events[at].time);
        *total += length;
        kept += FUSED_REST * (double)length;
        longest = max_i64(longest, length);
        if (++seen % per_group == 0 || seen == chain->count) {
            kept += (1 - FUSED_REST) * (double)longest;
            longest = 0;
        }
    }
    return *total > 0 ? kept / (double)*total : 1;
}

static void end_chain(const struct rated_lane *lane, struct chain *chain, bool precedes_product)
{
    enum chain_pattern pattern = pattern_of(chain, precedes_product);
    bool converts = chain->only_copies && (chain->follows_product || precedes_product);
    if (!converts && !chain->has_several_kernels && pattern != CHAIN_ATTENTION) {
        return;
    }
    int64_t total = 0;
    double kept = share_kept(lane, chain, &total);
    bool is_tiny = total < (int64_t)chain->count * TINY_KERNEL;
    for (size_t at = chain->first; at < chain->end; at++) {
        struct rating *rating = &lane->ratings[at];
        if (!is_link(lane, chain, at)) {
            continue;
        }
        if (converts && !is_tiny) {
            bool casts = class_at(lane, at)->operations & DOES_CAST;
            rating->flaw = FLAW_CONVERSION;
            rating->detail = casts ? CONVERSION_TYPE : CONVERSION_STRIDES;
            rating->kept = to_rated_share(0.5);
        } else {
            rating->flaw = is_tiny ? FLAW_TINY_CHAIN : FLAW_UNFUSED;
            rating->detail = pattern & 0xf;
            rating->kept =
                to_rated_share(pattern == CHAIN_ATTENTION && !is_tiny ? FUSED_ATTENTION : kept);
        }
    }
}

static void add_link(const struct rated_lane *lane, struct chain *chain, size_t at)
{
    const struct kernel_class *class = class_at(lane, at);
    if (chain->count++ == 0) {
        chain->first = at;
        chain->stream = lane->events[at].stream;
        chain->only_copies = true;
    }
    chain->end = at + 1;
    chain->operations |= class->operations;
    chain->has_several_kernels |= class != class_at(lane, chain->first);
    chain->only_copies &= class->operations & DOES_COPY && !(class->operations & DOES_CONCATENATE);
}

void rate_chains(const struct rated_lane *lane)
{
    struct chain chain = {0};
    for (size_t at = 0; at < lane->count; at++) {
        const struct kernel_class *class = class_at(lane, at);
        struct rating *rating = &lane->ratings[at];
        if (!computes_at(lane, at)) {
            continue;
        }
        if (class->is_relayout) {
            rating->flaw = FLAW_CONVERSION;
            rating->detail = CONVERSION_IMAGE_LAYOUT;
            rating->kept = to_rated_share(0.1);
        }
        bool links = class->is_eager && rating->flaw == FLAW_NONE;
        if (chain.count > 0 && (!links || lane->events[at].stream != chain.stream ||
                                rating->phase != lane->ratings[chain.first].phase)) {
            end_chain(lane, &chain, class->is_product);
            chain = (struct chain){0};
        }
        if (links) {
            add_link(lane, &chain, at);
        } else {
            chain.follows_product = class->is_product;
        }
    }
    if (chain.count > 0) {
        end_chain(lane, &chain, lane->precedes_product);
    }
}
