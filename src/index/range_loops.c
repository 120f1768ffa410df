// Steps from ranges that nobody has declared as markers: a server's, a named step or phase, or any
// that repeats. A step's work is what is launched from one such range to the next.
#include <stdlib.h>

#include "index/range_roles.h"
#include "index/step_search.h"

enum {
    MAX_SIDE_EVENTS = 32,
    FAMILIES_TRIED = 16,
    FEWEST_UNEVEN = 5, // of ranges whose name does not say that they are steps
};

// Ranges whose names differ only in their numbers, on one thread.
struct family {
    uint32_t id;
    enum range_role role;
    uint32_t thread;
    index_list members; // its ranges on that thread
    size_t count;       // of those that begin at another place in the launches
    size_t first_place;
    size_t last_place;
    int64_t first_start;
};

struct finder {
    const struct lane_host *host;
    const struct trace *trace;
    const struct range_roles *roles;
    uint32_t *family_of; // by range name: the index plus 1, NO_ID for none, or 0 until looked at
    ARRAY(struct family) families;
    ARRAY(int64_t) launches; // the instants at which the lane's kernels were launched
    index_list members;      // the ranges of all families
};

struct instances {
    index_list ranges;
    place_list places; // how many kernels were launched before each; for an optimizer, by its end
    size_t inside;     // the kernels that are launched within the ranges
};

static bool is_engine(enum range_role role)
{
    return role <= ROLE_ENGINE_FRAME;
}

static uint32_t add_family(struct finder *finder, struct intern_table *stems,
                           const struct range *range, enum range_role role)
{
    char stem[256] = {(char)role};
    size_t length = 1;
    const char *name = intern_key(&finder->trace->range_names, range->name);
    for (; role > ROLE_SGLANG_STEP && *name && length < sizeof stem; name++) {
        stem[length] = *name;
        length += range->kind == RANGE_PYTHON || !is_digit(*name);
    }
    uint32_t id = intern_add(stems, stem, length);
    bool ok = id != NO_ID &&
              (id < finder->families.count ||
               ARRAY_PUSH(&finder->families,
                          (struct family){.id = id + 1, .role = role, .thread = range->thread}));
    return ok ? id + 1 : 0;
}

// A family follows the first of its threads that feeds the lane.
static bool list_families(struct finder *finder, enum range_role first, enum range_role last)
{
    const struct trace *trace = finder->trace;
    const bool *launches = finder->host->launches;
    struct intern_table stems = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        uint32_t *id = &finder->family_of[range->name];
        if (*id == NO_ID || thread_process(trace, range->thread) != finder->host->lane->process) {
            continue;
        }
        if (*id == 0) {
            enum range_role role = finder->roles->by_name[range->name].role;
            *id = role >= first && role <= last ? add_family(finder, &stems, range, role) : NO_ID;
        }
        ok = *id != 0;
        if (ok && *id != NO_ID) {
            struct family *family = &finder->families.items[*id - 1];
            family->thread = launches[family->thread] ? family->thread : range->thread;
            ok = ARRAY_PUSH(&finder->members, i);
        }
    }
    intern_free(&stems);
    return ok;
}

static bool list_launches(struct finder *finder)
{
    const struct lane_host *host = finder->host;
    const struct gpu_event *gpu_events = lane_gpu_events(finder->trace, host->lane);
    if (!ARRAY_EXPECT(&finder->launches, host->lane->event_count)) {
        return false;
    }
    bool has_launches = finder->trace->calls.count + finder->trace->launch_ranges.count > 0;
    for (size_t i = 0; i < host->lane->event_count; i++) {
        const struct call *launch = event_launch(finder->trace, &gpu_events[i]);
        int64_t at = launch ? launch->time.start : gpu_events[i].time.start;
        if ((launch || !has_launches) &&
            (host->timeline->traits[gpu_events[i].work].part != PART_MEMORY ||
             host->kernel_count == 0)) {
            finder->launches.items[finder->launches.count++] = at;
        }
    }
    return integers_sort(finder->launches.items, finder->launches.count);
}

static size_t launched_before(const struct finder *finder, size_t near, int64_t instant)
{
    return integers_below(finder->launches.items, finder->launches.count, near, instant);
}

static bool survey_families(struct finder *finder)
{
    size_t place = 0;
    for (size_t i = 0; i < finder->members.count; i++) {
        const struct range *range = &finder->trace->ranges.items[finder->members.items[i]];
        struct family *family = &finder->families.items[finder->family_of[range->name] - 1];
        place = launched_before(finder, place, range->time.start);
        if (range->thread != family->thread) {
            continue;
        }
        if (!ARRAY_PUSH(&family->members, finder->members.items[i])) {
            return false;
        }
        if (family->count == 0 || place > family->last_place) {
            family->first_place = family->count == 0 ? place : family->first_place;
            family->first_start = family->count == 0 ? range->time.start : family->first_start;
            family->last_place = place;
            family->count++;
        }
    }
    return true;
}

// A loop holds half the kernels at least. A loader on a thread of its own runs out of step.
static bool may_be_loop(const struct finder *finder, const struct family *family)
{
    if (is_engine(family->role)) {
        return family->count > 0;
    }
    return family->count >= (family->role == ROLE_STEP ? 2 : FEWEST_REPEATS) &&
           (family->role != ROLE_PHASE || finder->trace->calls.count == 0 ||
            finder->host->launches[family->thread]) &&
           2 * (family->last_place - family->first_place) * family->count >=
               finder->launches.count * (family->count - 1);
}

// Of the ranges of a cycle, the one that opens it comes first.
static int compare_families(const void *first, const void *second)
{
    const struct family *a = first;
    const struct family *b = second;
    int order = compare_i64(a->role, b->role);
    order =
        order || a->role < ROLE_OTHER ? order : compare_i64((int64_t)a->count, (int64_t)b->count);
    order = order ? order : compare_i64(a->first_start, b->first_start);
    return order ? order : compare_i64(a->id, b->id);
}

// Of ranges with no launch between them, the one next to the work counts.
static bool list_instances(const struct finder *finder, const struct family *family,
                           struct instances *found)
{
    bool closes = family->role == ROLE_OPTIMIZER;
    int64_t taken_to = INT64_MIN;
    size_t after = 0;
    found->ranges.count = found->places.count = found->inside = 0;
    for (size_t i = 0; i < family->members.count; i++) {
        uint32_t index = family->members.items[i];
        const struct range *range = &finder->trace->ranges.items[index];
        if (range->time.end <= taken_to) {
            continue;
        }
        taken_to = range->time.end;
        size_t before = launched_before(finder, after, range->time.start);
        after = launched_before(finder, before, range->time.end);
        uint32_t place = (uint32_t)(closes ? after : before);
        size_t count = found->places.count;
        found->inside += after - before;
        if (count > 0 && found->places.items[count - 1] == place) {
            found->ranges.items[count - 1] = closes ? found->ranges.items[count - 1] : index;
        } else if (!ARRAY_PUSH(&found->places, place) || !ARRAY_PUSH(&found->ranges, index)) {
            return false;
        }
    }
    return true;
}

// The end of the innermost range around the last two instances, which is that of their loop.
static int64_t end_of_loop(const struct trace *trace, const index_list *instances)
{
    const struct range *last = &trace->ranges.items[instances->items[instances->count - 1]];
    for (size_t i = instances->items[instances->count - 2]; i-- > 0;) {
        const struct range *range = &trace->ranges.items[i];
        if (range->thread == last->thread && range->kind <= RANGE_PYTHON &&
            range->time.end >= last->time.end) {
            return range->time.end;
        }
    }
    return INT64_MAX;
}

// The last step launches as much as the others, unless its loop ends first. A phase may open one
// that the profile cuts short, which is left out.
static int64_t end_of_last_step(const struct finder *finder, const struct instances *found,
                                const struct loop *loop, struct interval range)
{
    if (is_engine(loop->role)) {
        return finder->trace->extent.end + 1;
    }
    size_t from = found->places.items[found->places.count - 1];
    size_t usual = from - found->places.items[found->places.count - 2];
    size_t to = min_size(from + usual,
                         launched_before(finder, from, end_of_loop(finder->trace, &found->ranges)));
    if (loop->role == ROLE_PHASE && 4 * (to - from) < 3 * min_size(usual, loop->cadence.median)) {
        return range.start;
    }
    return to > from ? max_i64(range.end, finder->launches.items[to - 1] + 1) : range.end;
}

// A scheduler that runs ahead may get a kernel in on a side stream, while the model's stream still
// works off steps that were launched before the profile began.
static int64_t start_of_own_work(const struct finder *finder, const struct step *step)
{
    const struct gpu_event *events = lane_gpu_events(finder->trace, finder->host->lane);
    for (size_t i = 1; i < min_size(finder->host->lane->event_count, MAX_SIDE_EVENTS) &&
                       events[i].time.start < step->time.end;
         i++) {
        const struct call *launch = event_launch(finder->trace, &events[i]);
        if (events[i].stream != events->stream) {
            bool was_queued = launch && events[i].time.start -
                                                max_i64(launch->time.end, events[i - 1].time.end) >=
                                            MILLISECOND;
            return was_queued ? events[i].time.start : events->time.start;
        }
    }
    return events->time.start;
}

static bool cut_steps(const struct finder *finder, const struct instances *found, struct loop *loop)
{
    const struct range *ranges = finder->trace->ranges.items;
    const uint32_t *indices = found->ranges.items;
    size_t count = found->ranges.count;
    marker_list markers = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct interval time = ranges[indices[i]].time;
        if (loop->role != ROLE_OPTIMIZER) {
            time.end = i + 1 < count ? ranges[indices[i + 1]].time.start
                                     : end_of_last_step(finder, found, loop, time);
            // A server stops its profiler between two steps.
            time.end = is_engine(loop->role) ? end_before_pause(finder->host, time) : time.end;
        } else if (i > 0) {
            time.start = ranges[indices[i - 1]].time.end;
        } else {
            size_t place = found->places.items[0];
            size_t first = place - min_size(place, loop->cadence.median);
            time.start = 4 * place < 3 * loop->cadence.median
                             ? time.end
                             : min_i64(time.start, finder->launches.items[first]);
        }
        ok = time.start >= time.end ||
             ARRAY_PUSH(&markers, (struct marker){time, indices[i], INT64_MIN});
    }
    ok = ok && steps_from_marker_list(finder->host, &markers, &loop->steps);
    // A server is profiled in full flow: before its first work, the GPU ran steps that are missing.
    if (is_engine(loop->role) && loop->steps.count > 0) {
        int64_t first = start_of_own_work(finder, loop->steps.items);
        loop->steps.items->time.start = max_i64(loop->steps.items->time.start, first);
    }
    free(markers.items);
    return ok;
}

// The outermost loop wins, but an optimizer that accumulates does not outrank the user's own step.
static bool beats(const struct family *family, const struct cadence *cadence,
                  const struct loop *best)
{
    if (cadence->count == 0 ||
        (family->role >= ROLE_STEP_FRAME && !cadence->is_even && cadence->count < FEWEST_UNEVEN) ||
        (family->role == ROLE_OTHER_FRAME && !cadence->is_even) ||
        (!is_engine(family->role) && cadence->count < 2)) {
        return false;
    }
    return best->role == ROLE_NONE ||
           (!is_engine(best->role) && family->role != ROLE_EPOCH &&
            is_outer(cadence, &best->cadence) &&
            !(best->role == ROLE_STEP && family->role == ROLE_OPTIMIZER));
}

static bool choose_family(struct finder *finder, struct loop *loop)
{
    struct instances found = {0};
    struct instances best = {0};
    const struct family *last_tried = NULL;
    bool ok = true;
    array_sort(finder->families.items, finder->families.count, sizeof(struct family),
               compare_families);
    for (size_t i = 0, tried = 0; ok && i < finder->families.count && tried < FAMILIES_TRIED; i++) {
        const struct family *family = &finder->families.items[i];
        if (!may_be_loop(finder, family) || (last_tried && family->role == ROLE_OTHER_FRAME &&
                                             family->count == last_tried->count)) {
            continue;
        }
        tried++;
        last_tried = family;
        struct cadence cadence;
        ok = list_instances(finder, family, &found) && cadence_of(&found.places, &cadence);
        if (ok && beats(family, &cadence, loop)) {
            struct instances spare = best;
            best = found;
            found = spare;
            loop->cadence = cadence;
            loop->role = family->role;
        }
    }
    // A range of the user's that wraps each turn of the loop marks a step, whatever its name.
    if ((loop->role == ROLE_OTHER || loop->role == ROLE_EPOCH) &&
        10 * best.inside < 9 * loop->cadence.count * loop->cadence.median) {
        loop->role = ROLE_OTHER_FRAME;
    }
    ok = ok && (loop->role == ROLE_NONE || cut_steps(finder, &best, loop));
    free(found.ranges.items);
    free(found.places.items);
    free(best.ranges.items);
    free(best.places.items);
    return ok;
}

bool loop_from_ranges(const struct lane_host *host, enum range_role first, enum range_role last,
                      struct loop *loop)
{
    const struct trace *trace = host->timeline->trace;
    const struct range_roles *roles = analysis_range_roles(host->timeline->analysis);
    *loop = (struct loop){.role = ROLE_NONE};
    if (!roles || !(roles->roles & ((2U << last) - (1U << first)))) {
        return roles != NULL;
    }
    struct finder finder = {
        .host = host,
        .trace = trace,
        .roles = roles,
        .family_of = array_new(intern_count(&trace->range_names), sizeof *finder.family_of),
    };
    bool ok = finder.family_of && list_families(&finder, first, last) &&
              (finder.members.count == 0 || list_launches(&finder));
    if (ok && finder.launches.count > 0) {
        ok = survey_families(&finder) && choose_family(&finder, loop);
    }
    for (size_t i = 0; i < finder.families.count; i++) {
        free(finder.families.items[i].members.items);
    }
    free(finder.family_of);
    free(finder.families.items);
    free(finder.launches.items);
    free(finder.members.items);
    return ok;
}
