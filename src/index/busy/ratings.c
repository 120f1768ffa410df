#include "index/busy/ratings.h"

#include <stdlib.h>

#include "base/pipeline.h"

static bool classify_names(struct ratings *ratings, const struct timeline *timeline)
{
    const struct trace *trace = timeline->trace;
    bool *is_done = array_new(intern_count(&trace->event_names), sizeof *is_done);
    for (size_t id = 0; is_done && id < intern_count(&trace->works); id++) {
        const struct work_traits *traits = &timeline->traits[id];
        if (traits->part == PART_COMPUTE && !is_done[traits->name]) {
            const struct event_meaning *meaning = &timeline->analysis->meanings[traits->name];
            ratings->classes[traits->name] = kernel_classify(meaning->name, meaning->category);
            is_done[traits->name] = true;
        }
    }
    bool ok = is_done != NULL;
    free(is_done);
    return ok;
}

// The first kernel from `at` on that no chain can hold, or `end`.
static size_t chain_break(const struct rated_lane *lane, size_t at, size_t end)
{
    while (at < end && (!computes_at(lane, at) || class_at(lane, at)->is_eager)) {
        at++;
    }
    return at;
}

// A stretch without a break belongs to the one before.
static bool rate_stretch(void *context, size_t first, size_t end)
{
    const struct rated_lane *lane = context;
    first = first > 0 ? chain_break(lane, first, end) : 0;
    end = first < end ? chain_break(lane, end, lane->count) : end;
    struct rated_lane stretch = *lane;
    stretch.events += first;
    stretch.ratings += first;
    stretch.count = end - first;
    stretch.precedes_product = end < lane->count && class_at(lane, end)->is_product;
    rate_products(&stretch);
    rate_precision(&stretch);
    rate_optimizer(&stretch);
    rate_chains(&stretch);
    return true;
}

static bool build(const struct timeline *timeline)
{
    const struct trace *trace = timeline->trace;
    struct ratings *ratings = timeline->analysis->ratings = array_new(1, sizeof *ratings);
    if (!ratings) {
        return false;
    }
    ratings->by_event = array_new_dense(trace->gpu_events.count, sizeof *ratings->by_event);
    ratings->classes = array_new(intern_count(&trace->event_names), sizeof *ratings->classes);
    struct launcher *launchers = array_new(intern_count(&trace->threads), sizeof *launchers);
    bool ok = launchers && ratings->by_event && ratings->classes &&
              classify_names(ratings, timeline) && host_phases_find(&ratings->phases, trace) &&
              (intern_count(&trace->extras.signatures) == 0 ||
               operator_calls_find(&ratings->calls, timeline->analysis));
    for (size_t i = 0; ok && i < trace->lanes.count; i++) {
        const struct lane *lane = &trace->lanes.items[i];
        struct rated_lane rated = {
            .timeline = timeline,
            .device = model_of(trace, &trace->devices.items[lane->device]),
            .events = lane_gpu_events(trace, lane),
            .ratings = ratings->by_event + lane->first_event,
            .count = lane->event_count,
            .classes = ratings->classes,
        };
        if (analysis_includes(timeline->analysis, lane)) {
            rate_phases(&rated, launchers);
            find_narrowed_shares(&rated);
            find_fused_optimizer_share(&rated);
            parallel_stretches(rated.count, rate_stretch, &rated);
        }
    }
    free(launchers);
    return ok;
}

const struct ratings *analysis_ratings(const struct timeline *timeline)
{
    struct analysis *analysis = timeline->analysis;
    if (!analysis->ratings && !build(timeline)) {
        ratings_free(analysis->ratings);
        analysis->ratings = NULL;
        analysis->arena.failed = true;
    }
    return analysis->ratings;
}

void ratings_free(struct ratings *ratings)
{
    if (ratings) {
        free(ratings->by_event);
        free(ratings->classes);
        host_phases_free(&ratings->phases);
        operator_calls_free(&ratings->calls);
        free(ratings);
    }
}
