// A fix edits the costs of a replay. A new one is a file in fixes/ and a row in fix.c.
#pragma once

#include "index/account.h"
#include "index/graph/replay.h"

// Every fix is modelled three times. The best outlook is a bound: no way of doing it wins more.
enum outlook {
    OUTLOOK_WORST,
    OUTLOOK_LIKELY,
    OUTLOOK_BEST,
    OUTLOOK_COUNT,
};

struct scenario {
    struct analysis *analysis; // a shortage shows in its arena
    const struct account *account;
    const struct dependency_graph *graph;
    struct costs costs;
    enum outlook outlook;
    const void *argument;
    const char *assumption; // the fix may set one that has figures in it
};

struct fix {
    const char *name;       // for `whatif --fix`; null if only a finding uses it
    const char *action;     // "load batches in worker processes"
    const char *assumption; // of the likely outlook, as a sentence
    void (*apply)(struct scenario *scenario);
};

struct change {
    const struct fix *fix;
    const void *argument; // as the fix's declaration says
};

// The account's GPU; or, if the profile does not describe that one, another that is like it.
const struct device *account_gpu(const struct account *account);

// Those with a name, up to a null, in the order in which they are applied.
extern const struct fix *const named_fixes[];

extern const struct fix cuda_graphs_fix, bf16_fix, loader_fix, no_sync_fix, pin_memory_fix,
    overlap_copies_fix, keep_on_gpu_fix, prefetch_fix, memory_pool_fix, overlap_communication_fix;

extern const struct fix fusion_fix, fused_optimizer_fix, layout_fix, product_shapes_fix,
    less_recomputation_fix, tf32_fix;

extern const struct fix host_work_fix; // takes an enum cause, whose time it removes
extern const struct fix small_copies_fix;
extern const struct fix other_gpu_fix; // takes that GPU's struct peaks

// Gives each GPU event the share of its length that is left, by outlook; 1 leaves it alone.
struct event_scaling {
    double (*factor)(const struct scenario *scenario, const struct gpu_event *event);
    const void *context;
};

extern const struct fix scale_events_fix; // takes an event_scaling

// What `--scale PATTERN=FACTOR` means in a trace.
struct scaling {
    double factor;
    bool *kernels; // by id in event_names; one of these two is null
    bool *ranges;  // by id in range_names
};

bool scaling_find(struct analysis *analysis, const char *pattern, double factor,
                  struct scaling *scaling, struct error *error);
// The share of a stretch of a lane's time that the kernels or ranges take.
double scaling_share(const struct scaling *scaling, const struct lane_host *host,
                     struct interval time);
extern const struct fix scale_fix; // takes a scaling

static inline double by_outlook(const struct scenario *scenario, double worst, double likely,
                                double best)
{
    return scenario->outlook == OUTLOOK_LIKELY ? likely
           : scenario->outlook == OUTLOOK_BEST ? best
                                               : worst;
}

// Saturates, far below where sums of times overflow.
static inline int64_t times(int64_t time, double factor)
{
    double product = (double)time * factor;
    return product < 1e17 ? (int64_t)product : (int64_t)1e17;
}

// What an asynchronous call costs the host at the least, and a kernel the GPU.
#define LAUNCH_COST (5 * MICROSECOND)
#define KERNEL_FLOOR (2 * MICROSECOND)

// Shortens all of a GPU node's length but KERNEL_FLOOR.
void scenario_speed_up(struct scenario *scenario, size_t node, double factor);

// Takes a GPU node away, with its launch if that launches nothing else.
void scenario_remove(struct scenario *scenario, size_t node);

// The host no longer waits in a copy's call, nor in the stream synchronisation that PyTorch and
// OpenMP put right after it.
void scenario_unblock_copy(struct scenario *scenario, size_t node, enum wait_mode mode);

// Whether a GPU node copies between the host and a GPU.
bool scenario_crosses_link(const struct scenario *scenario, size_t node);

// Bytes a nanosecond over the host's link: what pinned copies reach in this trace, or else what the
// GPU's generation usually does.
double scenario_link_rate(const struct scenario *scenario);

// Shortens a copy to what its bytes take at that rate, and drops the host's staging of it.
void scenario_pin_copy(struct scenario *scenario, size_t node, double rate);

// After analysis_ratings.
static inline const struct rating *scenario_rating(const struct scenario *scenario, size_t node)
{
    return rating_of(scenario->graph->timeline, graph_event(scenario->graph, node));
}

static inline enum kernel_category scenario_category(const struct scenario *scenario, size_t node)
{
    return scenario->analysis->meanings[graph_traits(scenario->graph, node)->name].category;
}
