#include "index/idle_sites.h"

#include <stdlib.h>

enum {
    RECENT_NAMES = 256,
    MAX_CLIMB = 64, // ancestors that are looked at for a range that locates something
};

bool idle_sites_init(struct idle_sites *sites, const struct lane_host *host,
                     const struct steps *steps)
{
    const struct trace *trace = host->timeline->trace;
    struct interval steady = steps->steady;
    *sites = (struct idle_sites){
        .host = host,
        .tree = analysis_call_nesting(host->timeline->analysis),
        .too_long = interval_length(steady) - interval_length(steady) / 10,
        .names_step = array_new(intern_count(&trace->range_names), sizeof *sites->names_step),
        .recent = array_new(RECENT_NAMES, sizeof *sites->recent),
        .idle_by_wait = array_new(host->timeline->waits.count, sizeof *sites->idle_by_wait),
    };
    for (size_t i = 0; sites->names_step && steps->source == STEPS_MARKED && i < steps->all.count;
         i++) {
        if (steps->all.items[i].marker != NO_ID) {
            sites->names_step[trace->ranges.items[steps->all.items[i].marker].name] = true;
        }
    }
    return sites->tree && sites->names_step && sites->recent && sites->idle_by_wait;
}

void idle_sites_free(struct idle_sites *sites)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        free(sites->frames[cause].items);
    }
    for (size_t cause = 0; cause < COUNT_OF(sites->pauses); cause++) {
        free(sites->pauses[cause].items);
    }
    free(sites->names_step);
    free(sites->recent);
    free(sites->idle_by_wait);
    free(sites->totals.items);
    intern_free(&sites->keys);
}

static void charge(struct idle_sites *sites, struct site site, int64_t idle_ns)
{
    uint32_t *recent = &sites->recent[site.name % RECENT_NAMES][site.kind];
    uint32_t id = *recent;
    if (id >= sites->totals.count ||
        memcmp(&sites->totals.items[id].site, &site, sizeof site) != 0) {
        id = sites->failed ? NO_ID : intern_add(&sites->keys, &site, sizeof site);
        if (id == NO_ID || (id == sites->totals.count &&
                            !ARRAY_PUSH(&sites->totals, (struct site_total){site, 0}))) {
            sites->failed = true;
            return;
        }
        *recent = id;
    }
    sites->totals.items[id].idle_ns += idle_ns;
}

static const struct range *range_at(const struct idle_sites *sites, uint32_t node)
{
    return &sites->tree->trace->ranges.items[node];
}

bool idle_sites_is_marker(const struct idle_sites *sites, const struct range *range)
{
    return range->kind == RANGE_STEP || sites->names_step[range->name] ||
           sites->host->timeline->analysis->marks_step[range->name];
}

static bool locates(const struct idle_sites *sites, uint32_t node)
{
    const struct range *range = range_at(sites, node);
    return interval_length(range->time) < sites->too_long && !idle_sites_is_marker(sites, range);
}

static void charge_range(struct idle_sites *sites, enum cause cause, enum site_kind kind,
                         uint32_t node, int64_t idle_ns)
{
    if (node != NO_ID) {
        charge(sites, (struct site){cause, kind, range_at(sites, node)->name}, idle_ns);
    }
}

struct open_ranges {
    uint32_t user;
    uint32_t operation;
};

static struct open_ranges ranges_at(struct idle_sites *sites, uint32_t thread, int64_t instant,
                                    int64_t *until)
{
    struct call_tree *tree = sites->tree;
    struct open_ranges open = {NO_ID, NO_ID};
    uint32_t node = call_tree_innermost(tree, LAYER_RANGES, thread, instant, until);
    for (int i = 0; node != NO_ID && open.user == NO_ID && i < MAX_CLIMB; i++) {
        open.user = locates(sites, node) ? node : NO_ID;
        node = tree->nodes[node].parent;
    }
    node = call_tree_innermost(tree, LAYER_OPERATORS, thread, instant, until);
    for (int i = 0; node != NO_ID && i < MAX_CLIMB; i++) {
        open.operation = locates(sites, node) ? node : open.operation;
        node = tree->nodes[node].parent;
    }
    return open;
}

uint32_t idle_sites_range_at(struct idle_sites *sites, uint32_t thread, int64_t instant)
{
    struct open_ranges open = ranges_at(sites, thread, instant, NULL);
    return open.operation != NO_ID ? open.operation : open.user;
}

static void charge_open(struct idle_sites *sites, enum cause cause, struct open_ranges open,
                        int64_t idle_ns)
{
    charge_range(sites, cause, SITE_RANGE, open.user, idle_ns);
    charge_range(sites, cause, SITE_OPERATOR, open.operation, idle_ns);
}

static bool has_frames(const struct idle_sites *sites)
{
    return sites->tree->counts[LAYER_FRAMES] + sites->tree->counts[LAYER_SAMPLES] > 0;
}

static void charge_frame(struct idle_sites *sites, enum cause cause, uint32_t frame,
                         int64_t idle_ns)
{
    sites->failed |= !frame_times_add(&sites->frames[cause], frame, idle_ns);
}

static void charge_frames(struct idle_sites *sites, enum cause cause, uint32_t thread,
                          struct interval stretch, int64_t idle_ns)
{
    sites->failed |=
        !frame_times_spread(&sites->frames[cause], sites->tree, thread, stretch, idle_ns);
}

static void charge_host_code(struct idle_sites *sites, enum cause cause, struct interval time,
                             const struct gpu_event *next)
{
    if (sites->skips_host_code) {
        return;
    }
    const struct call *call = &sites->tree->trace->calls.items[next->call];
    if (has_frames(sites) && cause == CAUSE_LAUNCH) {
        // There may be millions of these, each a few calls long.
        charge_frame(sites, cause, call_tree_launch_frame(sites->tree, call),
                     interval_length(time));
    } else if (has_frames(sites)) {
        charge_frames(sites, cause, call->thread, time, interval_length(time));
    }
    if (call->thread == sites->unnamed_thread && interval_holds(sites->unnamed, time.start) &&
        time.end <= sites->unnamed.end) {
        return;
    }
    while (time.start < time.end) {
        int64_t until = INT64_MAX;
        struct open_ranges open = ranges_at(sites, call->thread, time.start, &until);
        charge_open(sites, cause, open, min_i64(until, time.end) - time.start);
        if (open.user == NO_ID && open.operation == NO_ID) {
            sites->unnamed_thread = call->thread;
            sites->unnamed = (struct interval){time.start, until};
        }
        time.start = until;
    }
}

static void charge_piece(struct idle_sites *sites, const struct gap_piece *piece,
                         struct interval time, const struct gpu_event *next)
{
    const struct call *call =
        next->call == NO_ID ? NULL : &sites->tree->trace->calls.items[next->call];
    int64_t length = interval_length(time);
    if (sites->divert) {
        sites->divert(sites->divert_context,
                      &(struct gap_piece){time, piece->cause, piece->range, piece->wait}, next);
        return;
    }
    if (!call) {
        return;
    }
    if ((piece->cause == CAUSE_HOST_CODE || piece->cause == CAUSE_DATA_LOADING) &&
        sites->tree->trace->host_states.count > 0) {
        sites->failed |=
            !ARRAY_PUSH(&sites->pauses[piece->cause], (struct thread_stretch){time, call->thread});
    }
    if (piece->range != NO_ID) {
        charge_range(sites, piece->cause, SITE_CULPRIT, piece->range, length);
        charge_frames(sites, piece->cause, call->thread, time, length);
    } else if (piece->wait != NO_ID) {
        sites->idle_by_wait[piece->wait] += length;
    } else if (piece->cause <= CAUSE_HOST_CODE) {
        charge_host_code(sites, piece->cause, time, next);
    } else if (piece->cause == CAUSE_STALLED) {
        charge_frame(sites, piece->cause, call_tree_launch_frame(sites->tree, call), length);
    }
}

static void count_gap(struct worst_gap *worst, bool is_new, int64_t idle_ns, int64_t start,
                      const struct gpu_event *next)
{
    worst->gap_count += is_new;
    if (idle_ns > worst->idle_ns) {
        *worst = (struct worst_gap){idle_ns, start, next, worst->gap_count};
    }
}

void idle_sites_add_plain(struct idle_sites *sites, enum cause cause, struct interval gap,
                          const struct gpu_event *next, struct interval steady)
{
    struct interval time = {max_i64(gap.start, steady.start), min_i64(gap.end, steady.end)};
    if (time.start < time.end) {
        count_gap(&sites->worst[cause], true, interval_length(time), time.start, next);
        if (sites->divert) {
            sites->divert(sites->divert_context, &(struct gap_piece){time, cause, NO_ID, NO_ID},
                          next);
        } else if (cause == CAUSE_LAUNCH) {
            charge_host_code(sites, cause, time, next);
        }
    }
}

void idle_sites_add(struct idle_sites *sites, const struct gap_explainer *explainer,
                    const struct gpu_event *next, struct interval steady)
{
    int64_t in_gap[CAUSE_COUNT];
    unsigned causes_met = 0;
    for (size_t i = 0; i < explainer->pieces.count; i++) {
        const struct gap_piece *piece = &explainer->pieces.items[i];
        struct interval time = {max_i64(piece->time.start, steady.start),
                                min_i64(piece->time.end, steady.end)};
        if (time.start >= time.end) {
            continue;
        }
        enum cause cause = piece->cause;
        charge_piece(sites, piece, time, next);

        bool is_new = !(causes_met & 1U << cause);
        causes_met |= 1U << cause;
        in_gap[cause] = (is_new ? 0 : in_gap[cause]) + interval_length(time);
        count_gap(&sites->worst[cause], is_new, in_gap[cause],
                  max_i64(explainer->pieces.items[0].time.start, steady.start), next);
    }
}

static int compare_totals(const void *first, const void *second, void *context)
{
    const struct trace *trace = context;
    const struct site_total *a = first;
    const struct site_total *b = second;
    int order = compare_i64(b->idle_ns, a->idle_ns);
    order = order ? order : compare_i64(a->site.kind, b->site.kind);
    const struct intern_table *names =
        a->site.kind == SITE_CALL ? &trace->functions : &trace->range_names;
    return order ? order : strcmp(intern_key(names, a->site.name), intern_key(names, b->site.name));
}

bool idle_sites_finish(struct idle_sites *sites)
{
    const struct timeline *timeline = sites->host->timeline;
    for (size_t i = 0; i < sites->host->process->waits.count; i++) {
        uint32_t index = sites->host->process->waits.items[i];
        const struct wait *wait = &timeline->waits.items[index];
        int64_t idle_ns = sites->idle_by_wait[index];
        if (idle_ns > 0) {
            int64_t until = INT64_MAX;
            // Rounded timestamps can put a call's very start in the range before.
            int64_t inside =
                wait->time.start + min_i64(interval_length(wait->time) / 2, MICROSECOND);
            charge(sites, (struct site){wait->cause, SITE_CALL, wait->function}, idle_ns);
            charge_open(sites, wait->cause, ranges_at(sites, wait->thread, inside, &until),
                        idle_ns);
            if (sites->tree->counts[LAYER_FRAMES] > 0) {
                charge_frame(
                    sites, wait->cause,
                    call_tree_launch_frame(sites->tree, &timeline->trace->calls.items[wait->call]),
                    idle_ns);
            } else {
                charge_frames(sites, wait->cause, wait->thread, wait->time, idle_ns);
            }
        }
    }
    if (sites->totals.count > 1) {
        qsort_r(sites->totals.items, sites->totals.count, sizeof *sites->totals.items,
                compare_totals, (void *)timeline->trace);
    }
    return !sites->failed;
}
