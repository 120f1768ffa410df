// An optimizer that makes a pass over the parameters for each operation, where one would do.
#include "index/busy/ratings.h"

// A square root reads and writes one tensor of the parameters' size, and fused Adam seven.
#define FUSED_ADAM_IN_ROOTS 4.0
// SGD with momentum makes eight to eleven passes, and five when fused.
#define FUSED_MOMENTUM 0.6

static bool updates(const struct rated_lane *lane, size_t at)
{
    const struct kernel_class *class = class_at(lane, at);
    return lane->ratings[at].phase == PHASE_OPTIMIZER && (class->is_eager || class->is_foreach);
}

void find_fused_optimizer_share(struct rated_lane *lane)
{
    int64_t unfused_ns = 0;
    int64_t other_ns = 0;
    int64_t root_ns = 0;
    int64_t scaling_ns = 0;
    bool has_fused = false;
    for (size_t at = 0; at < lane->count; at++) {
        if (lane->ratings[at].phase != PHASE_OPTIMIZER || !computes_at(lane, at)) {
            continue;
        }
        const struct kernel_class *class = class_at(lane, at);
        int64_t length = interval_length(lane->events[at].time);
        *(updates(lane, at) ? &unfused_ns : &other_ns) += length;
        root_ns += class->operations & (DOES_SQRT | DOES_RSQRT) ? length : 0;
        scaling_ns += class->operations & DOES_MULTIPLY ? length : 0;
        has_fused |= class->is_fused_optimizer;
    }
    // Beside a fused update, or Muon's products, such kernels clip and scale. Plain SGD is one
    // pass.
    bool has_roots = root_ns * 50 > unfused_ns;
    if ((has_fused && !has_roots) || other_ns > unfused_ns ||
        (!has_roots && scaling_ns * 10 < unfused_ns)) {
        return;
    }
    double kept = has_roots ? FUSED_ADAM_IN_ROOTS * share_of(root_ns, unfused_ns) : FUSED_MOMENTUM;
    lane->fused_optimizer = unfused_ns > 0 ? to_rated_share(fmin(fmax(kept, 0.2), 0.8)) : 0;
}

void rate_optimizer(const struct rated_lane *lane)
{
    for (size_t at = 0; lane->fused_optimizer > 0 && at < lane->count; at++) {
        if (updates(lane, at)) {
            lane->ratings[at].flaw = FLAW_UNFUSED_OPTIMIZER;
            lane->ratings[at].kept = lane->fused_optimizer;
        }
    }
}
