#include "diagnose/ranks/alignment.h"

#include <math.h>
#include <stdlib.h>

#include "diagnose/ranks/clock_match.h"
#include "index/collectives.h"
#include "index/interval_cursor.h"
#include "model/trace_build.h"

#define LONGEST_REACH (LARGEST_TIME / 2)
#define WIDEST_DRIFT (0.4 * MAX_DRIFT_PPB / BILLION)

enum {
    MAX_ANCHORS = 8 // that the members of one group are tried against
};

// The processes of one profile on one host.
struct host_clock {
    struct interval reach;
    int64_t stated;     // the reach's start as Unix time, or else on its own clock
    int64_t position;   // the reach's start on the common clock
    double drift;       // how much the common clock gains on it, as a share
    double least_drift; // of a root: in its family
    int64_t spread;
    bool is_dated;
    bool is_placed;
    uint32_t root; // the clock that it was placed from, directly or not
    size_t family; // of a root: how many clocks were
    index_list series;
};

struct series {
    uint64_t key[2]; // the group, and the operation
    uint32_t clock;
    uint32_t first; // of the series with this key, which counts their anchors
    uint32_t anchors;
    struct endings endings;
};

struct interval trace_reach(const struct trace *trace)
{
    bool has_events = trace->gpu_events.count + trace->calls.count + trace->ranges.count > 0;
    bool has_steps = trace->recorded.steps.count > 0;
    struct interval reach = has_steps && !has_events
                                ? trace->recorded.steps.items->time
                                : (struct interval){trace->origin, trace->origin};
    reach = has_events ? interval_hull(reach, trace->extent) : reach;
    for (size_t i = 0; i < trace->recorded.steps.count; i++) {
        reach = interval_hull(reach, trace->recorded.steps.items[i].time);
    }
    return reach;
}

static bool share_a_host(const struct trace *trace, uint32_t a, uint32_t b)
{
    const struct recorded_process *recorded = trace->recorded.processes.items;
    return trace->recorded.is_recording
               ? strcmp(recorded[a].host, recorded[b].host) == 0
               : trace_process(trace, a)->host == trace_process(trace, b)->host;
}

static bool add_processes(struct alignment *alignment, const struct trace *trace,
                          struct interval reach)
{
    struct host_clock clock = {.reach = reach, .stated = reach.start, .spread = UNKNOWN};
    int64_t dated;
    if (trace->epoch_ns != UNKNOWN &&
        !__builtin_add_overflow(trace->epoch_ns, reach.start, &dated) && dated >= 0 &&
        dated <= LARGEST_TIME) {
        clock.stated = dated;
        clock.is_dated = true;
    }
    size_t first = alignment->placements.count;
    bool ok = ARRAY_PUSH(&alignment->starts, first);
    for (uint32_t process = 0; ok && process < intern_count(&trace->processes); process++) {
        uint32_t other = 0;
        while (other < process && !share_a_host(trace, other, process)) {
            other++;
        }
        struct clock_setting placement = {
            .clock = other < process ? alignment->placements.items[first + other].clock
                                     : (uint32_t)alignment->clocks.count};
        ok = (other < process || ARRAY_PUSH(&alignment->clocks, clock)) &&
             ARRAY_PUSH(&alignment->placements, placement);
    }
    return ok;
}

// A broadcast's root may finish early, and a send is known to pair with the other's receive only
// in a group of two. Without groups, that kernel mostly serves all-to-all.
static bool ends_together(const struct collective_run *run)
{
    if (run->operation == OPERATION_BROADCAST || run->operation == OPERATION_REDUCE) {
        return false;
    }
    return run->members != 1 && (!is_point_to_point(run->operation) || run->members == 2 ||
                                 (run->group == 0 && run->operation == OPERATION_SEND_RECEIVE));
}

static bool add_lane(struct alignment *alignment, struct analysis *analysis,
                     const struct lane *lane, uint32_t clock)
{
    struct collective_runs runs = {0};
    struct intern_table keys = {0};
    size_t first = alignment->series.count;
    bool ok = collectives_of_lane(analysis, lane, &runs);
    for (size_t i = 0; ok && i < runs.count; i++) {
        const struct collective_run *run = &runs.items[i];
        if (!ends_together(run)) {
            continue;
        }
        bool is_pair = is_point_to_point(run->operation);
        struct series series = {{run->group, is_pair ? OPERATION_SEND : run->operation},
                                .clock = clock};
        uint32_t id = intern_add(&keys, series.key, sizeof series.key);
        bool is_even = !is_pair && run->operation != OPERATION_ALL_TO_ALL;
        struct ending ending = {run->event->time.end - alignment->clocks.items[clock].reach.start,
                                is_even ? run->bytes : UNKNOWN};
        ok = id != NO_ID &&
             (first + id < alignment->series.count || ARRAY_PUSH(&alignment->series, series)) &&
             endings_add(&alignment->series.items[first + id].endings, ending);
    }
    intern_free(&keys);
    return ok;
}

bool alignment_add(struct alignment *alignment, struct analysis *analysis, bool is_only,
                   struct error *error)
{
    const struct trace *trace = analysis->trace;
    struct interval reach = trace->format ? trace_reach(trace) : (struct interval){0, 0};
    if (interval_length(reach) > LONGEST_REACH) {
        return FAIL(error, "its times are impossible: they span over 70 years");
    }
    size_t first = alignment->placements.count;
    bool ok = add_processes(alignment, trace, reach);
    for (size_t i = 0; ok && i < trace->lanes.count && !(is_only && alignment->clocks.count == 1);
         i++) {
        const struct lane *lane = &trace->lanes.items[i];
        ok = add_lane(alignment, analysis, lane,
                      alignment->placements.items[first + lane->process].clock);
    }
    return ok || fail_no_memory(error);
}

static int compare_series(const void *first, const void *second)
{
    const struct series *a = first;
    const struct series *b = second;
    int order = memcmp(a->key, b->key, sizeof a->key);
    return order ? order : compare_i64(a->clock, b->clock);
}

// Series wait in one of two queues: sends and receives end less evenly, and are used last.
struct queues {
    index_list waiting[2];
    size_t next[2];
};

static bool place(struct alignment *alignment, struct host_clock *clock, uint32_t root,
                  struct queues *queues)
{
    clock->is_placed = true;
    clock->root = root;
    alignment->clocks.items[root].family++;
    bool ok = true;
    for (size_t i = 0; ok && i < clock->series.count; i++) {
        uint32_t series = clock->series.items[i];
        ok = ARRAY_PUSH(&queues->waiting[alignment->series.items[series].key[1] == OPERATION_SEND],
                        series);
    }
    return ok;
}

// Clocks without a date are taken for one, as on one host, if they show the same time.
static bool are_comparable(const struct host_clock *a, const struct host_clock *b)
{
    return a->is_dated == b->is_dated && llabs(a->stated / 2 - b->stated / 2) < LONGEST_REACH / 2 &&
           (a->is_dated || interval_overlap(a->reach, b->reach) > 0);
}

static bool place_peers(struct alignment *alignment, const struct series *anchor,
                        struct queues *queues)
{
    const struct host_clock *known = &alignment->clocks.items[anchor->clock];
    if (alignment->series.items[anchor->first].anchors++ >= MAX_ANCHORS) {
        return true;
    }
    bool ok = true;
    for (size_t i = anchor->first;
         ok && i < alignment->series.count && alignment->series.items[i].first == anchor->first;
         i++) {
        const struct series *peer = &alignment->series.items[i];
        struct host_clock *clock = &alignment->clocks.items[peer->clock];
        int64_t expected = known->is_dated && are_comparable(known, clock)
                               ? clock->stated - known->stated
                               : UNKNOWN;
        struct clock_match match;
        if (!clock->is_placed && clocks_match(&anchor->endings, &peer->endings, expected, &match)) {
            int64_t difference = clamp_i64(match.difference, -LONGEST_REACH, LONGEST_REACH);
            clock->position =
                clamp_i64(known->position + difference + llround((double)difference * known->drift),
                          -LONGEST_REACH, LONGEST_REACH);
            clock->drift =
                fmin(fmax((1 + match.drift) * (1 + known->drift) - 1, -WIDEST_DRIFT), WIDEST_DRIFT);
            struct host_clock *root = &alignment->clocks.items[known->root];
            root->least_drift = fmin(root->least_drift, clock->drift);
            clock->spread = match.spread;
            ok = place(alignment, clock, known->root, queues);
        }
    }
    return ok;
}

static bool place_family(struct alignment *alignment, uint32_t root)
{
    struct host_clock *clocks = alignment->clocks.items;
    struct queues queues = {0};
    clocks[root].position =
        are_comparable(clocks, &clocks[root]) ? clocks[root].stated - clocks->stated : 0;
    bool ok = place(alignment, &clocks[root], root, &queues);
    while (ok) {
        size_t queue = queues.next[0] == queues.waiting[0].count;
        if (queues.next[queue] == queues.waiting[queue].count) {
            break;
        }
        uint32_t series = queues.waiting[queue].items[queues.next[queue]++];
        ok = place_peers(alignment, &alignment->series.items[series], &queues);
    }
    free(queues.waiting[0].items);
    free(queues.waiting[1].items);
    return ok;
}

static int compare_lengths(const void *first, const void *second, void *context)
{
    const struct series *series = context;
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    int order = compare_i64((int64_t)series[b].endings.count, (int64_t)series[a].endings.count);
    return order ? order : compare_i64(a, b);
}

// A clock's longest series is tried first.
static bool index_series(struct alignment *alignment)
{
    struct series *series = alignment->series.items;
    array_sort(series, alignment->series.count, sizeof *series, compare_series);
    for (uint32_t i = 0; i < alignment->series.count; i++) {
        bool goes_on = i > 0 && memcmp(series[i].key, series[i - 1].key, sizeof series->key) == 0;
        series[i].first = goes_on ? series[i - 1].first : i;
        if (!ARRAY_PUSH(&alignment->clocks.items[series[i].clock].series, i)) {
            return false;
        }
    }
    for (size_t i = 0; i < alignment->clocks.count; i++) {
        index_list *own = &alignment->clocks.items[i].series;
        if (own->count > 1) {
            qsort_r(own->items, own->count, sizeof *own->items, compare_lengths, series);
        }
    }
    return true;
}

// Only the largest family counts as aligned: nothing ties the others to it.
static enum placing placing_of(const struct alignment *alignment, const struct host_clock *clock,
                               uint32_t largest)
{
    const struct host_clock *clocks = alignment->clocks.items;
    if (alignment->clocks.count == 1) {
        return PLACED_ALONE;
    }
    if (clock->root == largest && clocks[largest].family > 1) {
        return PLACED_BY_COLLECTIVES;
    }
    return clocks[clock->root].is_dated && clocks->is_dated && clocks[largest].is_dated
               ? PLACED_BY_WALL_CLOCK
               : PLACED_BY_NOTHING;
}

// The length on a clock that the common one gains so much on.
static int64_t without_drift(int64_t length, double drift)
{
    return length - llround((double)length * drift / (1 + drift));
}

// A family goes by its fastest clock, so that the others are only stretched.
static void follow_fastest(struct alignment *alignment)
{
    for (size_t i = 0; i < alignment->clocks.count; i++) {
        struct host_clock *clock = &alignment->clocks.items[i];
        const struct host_clock *root = &alignment->clocks.items[clock->root];
        clock->position = clamp_i64(
            root->position + without_drift(clock->position - root->position, root->least_drift),
            -LONGEST_REACH, LONGEST_REACH);
        clock->drift = (1 + clock->drift) / (1 + root->least_drift) - 1;
    }
}

bool alignment_solve(struct alignment *alignment)
{
    const struct host_clock *clocks = alignment->clocks.items;
    bool ok = index_series(alignment);
    int64_t zero = 0;
    uint32_t largest = 0;
    for (uint32_t i = 0; ok && i < alignment->clocks.count; i++) {
        ok = clocks[i].is_placed || place_family(alignment, i);
        largest = clocks[i].family > clocks[largest].family ? i : largest;
    }
    follow_fastest(alignment);
    for (size_t i = 0; i < alignment->clocks.count; i++) {
        zero = min_i64(zero, clocks[i].position);
    }
    for (size_t i = 0; ok && i < alignment->placements.count; i++) {
        struct clock_setting *placement = &alignment->placements.items[i];
        const struct host_clock *clock = &clocks[placement->clock];
        int64_t drift_ppb = llround(clock->drift * BILLION);
        int64_t position = min_i64(clock->position - zero, LONGEST_REACH);
        placement->map = (struct clock_map){
            without_drift(position, (double)drift_ppb / BILLION) - clock->reach.start, drift_ppb};
        placement->spread_ns = clock->spread;
        placement->placing = placing_of(alignment, clock, largest);
    }
    return ok;
}

const struct clock_setting *alignment_of(const struct alignment *alignment, size_t profile,
                                         const struct trace *trace)
{
    static const struct clock_setting none;
    size_t first = alignment->starts.items[profile];
    size_t end = profile + 1 < alignment->starts.count ? alignment->starts.items[profile + 1]
                                                       : alignment->placements.count;
    if (end - first != intern_count(&trace->processes)) {
        return NULL;
    }
    return end > first ? alignment->placements.items + first : &none;
}

void alignment_free(struct alignment *alignment)
{
    for (size_t i = 0; i < alignment->clocks.count; i++) {
        free(alignment->clocks.items[i].series.items);
    }
    for (size_t i = 0; i < alignment->series.count; i++) {
        free(alignment->series.items[i].endings.items);
    }
    free(alignment->placements.items);
    free(alignment->starts.items);
    free(alignment->clocks.items);
    free(alignment->series.items);
}
