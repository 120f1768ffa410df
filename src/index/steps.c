#include "index/steps.h"

#include <stdlib.h>

#include "base/number.h"
#include "index/step_search.h"

const char *const step_kind_names[STEP_KIND_COUNT] = {
    "step", "prefill", "decode", "mixed", "accumulation", "evaluation", "checkpoint"};

const char *step_word(enum step_source source)
{
    static const char *const words[] = {NULL, "step", "repeat"};
    return words[source];
}

const struct step *step_holding(const struct steps *steps, int64_t instant)
{
    const step_list *all = &steps->all;
    size_t started = intervals_started_by(all->items, all->count, sizeof *all->items, instant);
    return started > 0 && instant < all->items[started - 1].time.end ? &all->items[started - 1]
                                                                     : NULL;
}

unsigned steady_kinds(const struct steps *steps)
{
    unsigned kinds = 0;
    for (size_t i = 0; i < steps->steady_count; i++) {
        kinds |= 1U << steps->all.items[steps->first_steady + i].kind;
    }
    return kinds;
}

const char *step_marker_name(const struct trace *trace, const struct step *step)
{
    return step->marker == NO_ID
               ? NULL
               : intern_key(&trace->range_names, trace->ranges.items[step->marker].name);
}

int64_t step_marker_number(const struct trace *trace, const struct step *step)
{
    const char *name = step_marker_name(trace, step);
    if (!name) {
        return UNKNOWN;
    }
    const char *end = name + strlen(name);
    const char *digits = end;
    while (digits > name && is_digit(digits[-1])) {
        digits--;
    }
    int64_t number;
    return parse_integer(slice_between(digits, end), &number) ? number : UNKNOWN;
}

void steps_keep(struct steps *steps, size_t first, size_t end)
{
    steps->first_steady = first;
    steps->steady_count = end > first ? end - first : 0;
    steps->steady = (struct interval){steps->span.start, steps->span.start};
    if (end > first) {
        steps->steady.start = steps->all.items[first].time.start;
        steps->steady.end = steps->all.items[end - 1].time.end;
    }
}

static size_t count_numbered_to(const step_list *steps, int64_t number)
{
    size_t count = 0;
    while (count < steps->count && steps->items[count].number <= number) {
        count++;
    }
    return count;
}

// A window of time is taken as it is, so it has no figures per step.
static void apply_selection(const struct analysis *analysis, struct steps *steps)
{
    const struct selection *selection = &analysis->selection;
    steps->is_selected = true;
    steps->steady = steps->span;
    steps->first_steady = 0;
    if (analysis_picks_steps(analysis)) {
        int64_t last = selection->last_step == UNKNOWN ? INT64_MAX : selection->last_step;
        steps_keep(steps, count_numbered_to(&steps->all, max_i64(selection->first_step, 1) - 1),
                   count_numbered_to(&steps->all, last));
    }
    if (analysis_picks_window(analysis)) {
        struct interval *steady = &steps->steady;
        steady->start = clamp_i64(analysis->window.start, steady->start, steady->end);
        steady->end = clamp_i64(analysis->window.end, steady->start, steady->end);
        steps->steady_count = 0;
    }
}

struct indexed_steps {
    struct steps whole; // before any selection
    bool is_found;
    struct steps of_kinds; // made when some are selected
    unsigned kinds;
    struct step_memo *memo; // may be null
};

static void steps_free(struct steps *steps)
{
    free(steps->all.items);
    free(steps->untraced_intervals.items);
}

// Keeps the steady steps of some kinds. The time between them counts in nothing, as if untraced.
static bool pick_kinds(struct indexed_steps *lane, unsigned kinds)
{
    const struct steps *whole = &lane->whole;
    struct steps *picked = &lane->of_kinds;
    steps_free(picked);
    *picked = (struct steps){.source = whole->source, .span = whole->span};
    bool ok = true;
    for (size_t i = 0; ok && i < whole->untraced_intervals.count; i++) {
        ok = ARRAY_PUSH(&picked->untraced_intervals, whole->untraced_intervals.items[i]);
    }
    const struct step *last = NULL;
    for (size_t i = whole->first_steady; ok && i < whole->all.count; i++) {
        const struct step *step = &whole->all.items[i];
        if (kinds & 1U << step->kind) {
            ok = ARRAY_PUSH(&picked->all, *step) &&
                 (!last || last + 1 == step ||
                  ARRAY_PUSH(
                      &picked->untraced_intervals,
                      (struct untraced_interval){{last->time.end, step->time.start},
                                                 max_i64(last->time.end - last->host.end, 0)}));
            last = step;
        }
    }
    ok = ok && untraced_tidy(&picked->untraced_intervals);
    lane->kinds = ok ? kinds : 0;
    return ok;
}

static void forget_lane(struct indexed_steps *lane)
{
    steps_free(&lane->whole);
    steps_free(&lane->of_kinds);
    *lane = (struct indexed_steps){.memo = lane->memo};
}

static bool is_indexed(const struct analysis *analysis, size_t lane)
{
    return analysis->steps && analysis->steps[lane].is_found;
}

// Null if memory runs out.
static struct indexed_steps *entry_of(struct analysis *analysis, size_t lane)
{
    if (!analysis->steps) {
        analysis->steps_count = analysis->trace->lanes.count;
        analysis->steps = array_new(analysis->steps_count, sizeof *analysis->steps);
    }
    return analysis->steps ? &analysis->steps[lane] : NULL;
}

struct step_memo {
    bool *marks_step; // these two are all that the search takes from the selection
    bool has_step_range;
    size_t lane_count;
    struct indexed_steps lanes[];
};

struct step_memo *step_memo_new(const struct trace *trace)
{
    struct step_memo *memo = array_new(1, sizeof *memo + trace->lanes.count * sizeof *memo->lanes);
    if (!memo || !(memo->marks_step = array_new(intern_count(&trace->range_names), sizeof(bool)))) {
        free(memo);
        return NULL;
    }
    memo->lane_count = trace->lanes.count;
    return memo;
}

static void forget_lanes(struct indexed_steps *lanes, size_t count)
{
    for (size_t i = 0; lanes && i < count; i++) {
        forget_lane(&lanes[i]);
    }
}

void step_memo_free(void *address)
{
    struct step_memo *memo = address;
    forget_lanes(memo->lanes, memo->lane_count);
    free(memo->marks_step);
    free(memo);
}

void steps_use_memo(struct analysis *analysis, struct step_memo *memo)
{
    for (size_t lane = 0; lane < analysis->trace->lanes.count && entry_of(analysis, lane); lane++) {
        analysis->steps[lane].memo = memo;
    }
}

// Null without a memo. One of other markers is emptied first.
static struct indexed_steps *memo_of(const struct analysis *analysis, size_t lane)
{
    struct step_memo *memo = analysis->steps ? analysis->steps[lane].memo : NULL;
    size_t size = intern_count(&analysis->trace->range_names) * sizeof(bool);
    bool has_step_range = analysis->selection.step_range != NULL;
    if (memo && (memo->has_step_range != has_step_range ||
                 memcmp(memo->marks_step, analysis->marks_step, size) != 0)) {
        forget_lanes(memo->lanes, memo->lane_count);
        memcpy(memo->marks_step, analysis->marks_step, size);
        memo->has_step_range = has_step_range;
    }
    return memo ? &memo->lanes[lane] : NULL;
}

// False if `from` is null or empty, or if memory runs out.
static bool copy_lane(struct indexed_steps *to, const struct indexed_steps *from)
{
    if (!from || !from->is_found) {
        return false;
    }
    const struct steps *whole = &from->whole;
    *to = (struct indexed_steps){.whole = *whole, .is_found = true, .memo = to->memo};
    to->whole.all = (step_list){0};
    to->whole.untraced_intervals = (untraced_list){0};
    for (size_t i = 0; to->is_found && i < whole->all.count; i++) {
        to->is_found = ARRAY_PUSH(&to->whole.all, whole->all.items[i]);
    }
    for (size_t i = 0; to->is_found && i < whole->untraced_intervals.count; i++) {
        to->is_found =
            ARRAY_PUSH(&to->whole.untraced_intervals, whole->untraced_intervals.items[i]);
    }
    if (!to->is_found) {
        forget_lane(to);
    }
    return to->is_found;
}

static bool is_known(struct analysis *analysis, size_t lane)
{
    return is_indexed(analysis, lane) ||
           (analysis->steps && copy_lane(&analysis->steps[lane], memo_of(analysis, lane)));
}

static bool add_to_index(const struct lane_host *host)
{
    struct analysis *analysis = host->timeline->analysis;
    size_t lane = (size_t)(host->lane - analysis->trace->lanes.items);
    if (is_known(analysis, lane)) {
        return true;
    }
    struct indexed_steps *entry = entry_of(analysis, lane);
    if (!entry) {
        return false;
    }
    entry->is_found = search_steps(host, &entry->whole);
    if (!entry->is_found) {
        forget_lane(entry);
    }
    struct indexed_steps *memo = memo_of(analysis, lane);
    return entry->is_found && (!memo || memo->is_found || copy_lane(memo, entry));
}

// One timeline serves all lanes, so all are done at once.
static bool index_all_lanes(struct analysis *analysis, size_t wanted)
{
    struct timeline timeline;
    bool ok = timeline_init(&timeline, analysis);
    for (size_t i = 0; ok && i < analysis->trace->lanes.count; i++) {
        if (i == wanted || analysis_includes(analysis, &analysis->trace->lanes.items[i])) {
            struct lane_host host;
            ok = lane_host_init(&host, &timeline, i) && add_to_index(&host);
            lane_host_free(&host);
        }
    }
    timeline_free(&timeline);
    return ok;
}

bool steps_of_lane(struct analysis *analysis, size_t lane, struct steps *steps)
{
    if (!is_known(analysis, lane) && !index_all_lanes(analysis, lane)) {
        return false;
    }
    struct indexed_steps *entry = &analysis->steps[lane];
    unsigned kinds = analysis->selection.step_kinds;
    if (kinds != 0 && kinds != entry->kinds && !pick_kinds(entry, kinds)) {
        return false;
    }
    *steps = kinds != 0 ? entry->of_kinds : entry->whole;
    if (analysis_picks_time(analysis)) {
        apply_selection(analysis, steps);
    }
    return true;
}

bool steps_find(const struct lane_host *host, struct steps *steps)
{
    struct analysis *analysis = host->timeline->analysis;
    return add_to_index(host) &&
           steps_of_lane(analysis, (size_t)(host->lane - analysis->trace->lanes.items), steps);
}

void steps_forget(struct analysis *analysis)
{
    forget_lanes(analysis->steps, analysis->steps_count);
    free(analysis->steps);
    analysis->steps = NULL;
}

struct interval steps_on_host(const struct steps *steps)
{
    if (steps->steady_count == 0) {
        return steps->steady;
    }
    const struct step *first = &steps->all.items[steps->first_steady];
    return (struct interval){first->host.start, first[steps->steady_count - 1].host.end};
}
