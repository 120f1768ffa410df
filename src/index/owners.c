#include "index/owners.h"

#include "index/gaps.h"

enum {
    PREFETCH_GPU_EVENTS = 32 // how far ahead the sweep asks for a GPU event's call
};

struct walk {
    struct idle_sites *sites;
    struct interval steady;
    const untraced_list *untraced_intervals;
    size_t next_untraced_interval;
    int64_t traced_until; // from where the walk stands
    struct interval open; // the stretch so far; its end is where the walk stands
    unsigned owner;
    int64_t covered_to[PART_IDLE];
    owner_visitor *visit;
    void *context;
};

ALWAYS_INLINE void close_stretch(struct walk *walk)
{
    if (walk->open.start < walk->open.end) {
        walk->visit(walk->context, walk->open, walk->owner);
    }
    walk->open.start = walk->open.end;
}

ALWAYS_INLINE void hand_over(struct walk *walk, int64_t end, unsigned owner)
{
    if (owner != walk->owner) {
        close_stretch(walk);
        walk->owner = owner;
    }
    walk->open.end = end;
}

static void advance_past_untraced(struct walk *walk, int64_t end, unsigned owner)
{
    const untraced_list *untraced = walk->untraced_intervals;
    while (walk->open.end < end) {
        int64_t at = walk->open.end;
        while (walk->next_untraced_interval < untraced->count &&
               untraced->items[walk->next_untraced_interval].time.end <= at) {
            walk->next_untraced_interval++;
        }
        struct interval next = walk->next_untraced_interval < untraced->count
                                   ? untraced->items[walk->next_untraced_interval].time
                                   : NO_TIME;
        bool is_inside = next.start <= at;
        hand_over(walk, min_i64(end, is_inside ? next.end : next.start),
                  is_inside ? OWNER_UNTRACED : owner);
        walk->traced_until = next.start;
    }
}

// Gives the time up to `end` to an owner, but for what lies in untraced intervals.
ALWAYS_INLINE void advance(struct walk *walk, int64_t end, unsigned owner)
{
    if (end > walk->traced_until) {
        advance_past_untraced(walk, end, owner);
    } else if (walk->open.end < end) {
        hand_over(walk, end, owner);
    }
}

ALWAYS_INLINE void advance_while_busy(struct walk *walk, int64_t end)
{
    for (unsigned part = 0; part < PART_IDLE; part++) {
        if (walk->covered_to[part] > walk->open.end) {
            advance(walk, min_i64(end, walk->covered_to[part]), part);
        }
    }
}

static void advance_over_gap(struct walk *walk, struct gap_explainer *explainer,
                             const struct gpu_event *next)
{
    struct interval gap = {walk->open.end, next->time.start};
    if (is_untraced(walk->untraced_intervals, gap.end - 1)) {
        // A loss can begin within a gap. What would have ended that gap is then not known.
        advance(walk, gap.end, OWNER_IDLE + CAUSE_UNKNOWN);
        return;
    }
    enum cause cause = gap_plain_cause(explainer, gap, next);
    if (cause != CAUSE_COUNT) {
        advance(walk, gap.end, OWNER_IDLE + cause);
        if (walk->sites) {
            idle_sites_add_plain(walk->sites, cause, gap, next, walk->steady);
        }
        return;
    }
    gap_explain(explainer, gap, next);
    for (size_t i = 0; i < explainer->pieces.count; i++) {
        const struct gap_piece *piece = &explainer->pieces.items[i];
        advance(walk, piece->time.end, OWNER_IDLE + piece->cause);
    }
    if (walk->sites) {
        idle_sites_add(walk->sites, explainer, next, walk->steady);
    }
}

bool owners_walk(const struct lane_host *host, const struct steps *steps, struct idle_sites *sites,
                 owner_visitor *visit, void *context)
{
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    struct walk walk = {
        .sites = sites,
        .steady = steps->steady,
        .untraced_intervals = &steps->untraced_intervals,
        .traced_until = INT64_MIN,
        .open = {steps->span.start, steps->span.start},
        .covered_to = {INT64_MIN, INT64_MIN, INT64_MIN},
        .visit = visit,
        .context = context,
    };
    struct gap_explainer explainer;
    bool ok = gap_explainer_init(&explainer, host);
    for (size_t i = 0; ok && i < host->lane->event_count; i++) {
        size_t ahead = i + PREFETCH_GPU_EVENTS;
        if (ahead < host->lane->event_count && gpu_events[ahead].call != NO_ID) {
            __builtin_prefetch(&host->timeline->trace->calls.items[gpu_events[ahead].call]);
        }
        advance_while_busy(&walk, gpu_events[i].time.start);
        if (walk.open.end < gpu_events[i].time.start) {
            advance_over_gap(&walk, &explainer, &gpu_events[i]);
        }
        int64_t *covered_to = &walk.covered_to[host->timeline->traits[gpu_events[i].work].part];
        *covered_to = max_i64(*covered_to, gpu_events[i].time.end);
    }
    advance_while_busy(&walk, INT64_MAX);
    close_stretch(&walk);
    return gap_explainer_free(&explainer) && ok;
}

int64_t ledger_owned(const struct ledger *ledger, unsigned owner)
{
    if (owner < OWNER_IDLE) {
        return ledger->parts[owner];
    }
    return owner < OWNER_UNTRACED ? ledger->idle[owner - OWNER_IDLE] : 0;
}
