// Compares two timelines by their mean steady step or repeat.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "diagnose/diff/timeline_pair.h"
#include "diagnose/diff/warm_up.h"

enum {
    // A repeat of so few kernels is no evidence of a unit of work.
    MAX_TRIVIAL_KERNELS = 2
};

static void sample_steps(const struct steps *steps, struct tally *tally)
{
    int64_t *lengths = array_new(steps->steady_count, sizeof *lengths);
    tally->owners.failed |= !lengths;
    for (size_t i = 0; lengths && i < steps->steady_count; i++) {
        lengths[i] = steady_overlap(steps, steps->all.items[steps->first_steady + i].time);
    }
    tally->sampling = sampling_of(lengths, lengths ? steps->steady_count : 0);
    tally->sample_count = (int64_t)steps->steady_count;
    free(lengths);
}

// Accounts again, from the first step that is not warm-up in both, if the runs differ in the rest.
// True if it has.
static bool align_warm_ups(struct timeline_pair *pair)
{
    struct arena *arena = pair->comparison->arena;
    struct step_series series[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct steps *steps = &pair->accounts[side].steps;
        size_t count = steps->first_steady + steps->steady_count;
        int64_t *lengths = arena_alloc(arena, count, sizeof *lengths);
        if (!lengths || steps->is_selected) {
            return false;
        }
        for (size_t i = 0; i < count; i++) {
            lengths[i] = interval_length(steps->all.items[i].time);
        }
        series[side] = (struct step_series){lengths, count, steps->first_steady};
    }
    size_t shared;
    if (!compare_warm_ups(pair->comparison, series, &shared)) {
        return false;
    }
    struct selection narrowed[SIDES] = {SELECT_ALL, SELECT_ALL};
    for (enum side side = 0; side < SIDES; side++) {
        narrowed[side].first_step = pair->accounts[side].steps.all.items[shared].number;
        pair->lanes[side].warm_up_ns = 0;
    }
    return open_accounts(pair, narrowed);
}

static bool has_untraced_steps(struct timeline_pair *pair, struct sampling untraced[SIDES])
{
    uint32_t processes[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        const struct analysis *analysis = pair->timelines[side].analysis;
        processes[side] = pair->accounts[side].host.lane->process;
        if (analysis_picks_steps(analysis) || analysis->selection.step_range ||
            pair->comparison->request->name) {
            return false;
        }
    }
    return sample_untraced_steps(pair->comparison, processes, untraced);
}

// A budgeted recording traces few steps, and slows those. The others say what a step takes.
static void prefer_untraced_steps(struct timeline_pair *pair, const struct sampling untraced[SIDES])
{
    for (enum side side = 0; side < SIDES; side++) {
        struct tally *tally = &pair->comparison->tallies[side];
        struct entry rest =
            entry_of_time(PART_NOT_TRACED, "untraced-steps", "untraced steps less traced ones",
                          llround(untraced[side].mean.value) - tally->owners.total_ns);
        entries_add(&tally->owners, rest);
        if (tally->ranges.list.count > 0) {
            entries_add(&tally->ranges, rest);
        }
        tally->sampling = untraced[side];
        tally->sample_count = untraced[side].count;
    }
    add_remark(pair->comparison,
               "The times are those of untraced steps. The split is of the %s and %s traced ones.",
               format_count(pair->lanes[BEFORE].steady_steps).text,
               format_count(pair->lanes[AFTER].steady_steps).text);
}

// Whether most kernels that both have are launched at one size. Unknown sizes agree.
static bool launch_sizes_agree(const struct diff_groups *groups, size_t *shared)
{
    size_t agreeing = 0;
    *shared = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct diff_group *group = &groups->items[i];
        if (is_paired(group) && group->lead->kind == ENTRY_KERNEL &&
            group->match <= MATCH_FUNCTION) {
            double before = group->sides[BEFORE].largest->launch_threads;
            double after = group->sides[AFTER].largest->launch_threads;
            ++*shared;
            agreeing += before == after || before * after == 0;
        }
    }
    return 2 * agreeing > *shared;
}

// The profile with more repeats may cut the same work finer, if its repeats are shorter.
static bool may_be_split(const struct timeline_pair *pair)
{
    const struct diff_comparison *comparison = pair->comparison;
    enum diff_verdict by_count =
        judge_single((double)pair->lanes[BEFORE].all_steps, (double)pair->lanes[AFTER].all_steps);
    enum diff_verdict by_length = judge_single((double)comparison->tallies[BEFORE].owners.total_ns,
                                               (double)comparison->tallies[AFTER].owners.total_ns);
    size_t kernels;
    bool sizes_agree = launch_sizes_agree(&comparison->groups, &kernels);
    return by_count != DIFF_SAME && by_length != DIFF_SAME && by_count != by_length &&
           (!sizes_agree || kernels <= MAX_TRIVIAL_KERNELS);
}

static double steady_share_of_work(const struct lane_outline *lane)
{
    return share_of(lane->steady_busy_ns, lane->busy_ns);
}

// Repeats that did not change say nothing about the GPU work around them.
static bool misses_other_work(const struct timeline_pair *pair)
{
    const struct lane_outline *lanes = pair->lanes;
    const struct tally *tallies = pair->comparison->tallies;
    return fmin(steady_share_of_work(&lanes[BEFORE]), steady_share_of_work(&lanes[AFTER])) <
               LEAST_REPRESENTED &&
           judge_single((double)tallies[BEFORE].owners.total_ns,
                        (double)tallies[AFTER].owners.total_ns) == DIFF_SAME;
}

// "step 1" and "step 40" are one marker.
static bool have_one_marker(const struct lane_outline lanes[SIDES])
{
    const char *before = lanes[BEFORE].marker;
    const char *after = lanes[AFTER].marker;
    if (!before || !after) {
        return false;
    }
    size_t length = strcspn(before, "0123456789");
    return length == strcspn(after, "0123456789") && strncmp(before, after, length) == 0;
}

// A repeat, or a range that was taken for a step, may be a pass in one profile and a layer in the
// other.
static bool are_like_units(const struct timeline_pair *pair)
{
    bool is_one_marker = have_one_marker(pair->lanes);
    if (pair->lanes[BEFORE].all_steps == pair->lanes[AFTER].all_steps) {
        return is_one_marker || !misses_other_work(pair);
    }
    bool has_calls_alike = calls_agree(&pair->comparison->groups);
    return has_calls_alike ? !may_be_split(pair) : is_one_marker;
}

static bool may_compare_steps(const struct timeline_pair *pair)
{
    const struct diff_request *request = pair->comparison->request;
    for (enum side side = 0; side < SIDES; side++) {
        const struct lane_outline *lane = &pair->lanes[side];
        bool is_minor = 2 * lane->steady_ns < lane->span_ns && steady_share_of_work(lane) < 0.5;
        bool are_weak =
            lane->source == STEPS_REPEATED && !analysis_picks_steps(request->analyses[side]) &&
            (!(lane->represented >= LEAST_REPRESENTED) || is_minor ||
             (request->is_same_work && lane->all_steps != pair->lanes[!side].all_steps));
        if (lane->steady_steps == 0 || are_weak) {
            return false;
        }
    }
    return true;
}

static void tally_mean_steps(struct timeline_pair *pair)
{
    tally_accounts(pair);
    for (enum side side = 0; side < SIDES; side++) {
        const struct steps *steps = &pair->accounts[side].steps;
        sample_steps(steps, &pair->comparison->tallies[side]);
        tally_divide(&pair->comparison->tallies[side], (int64_t)steps->steady_count);
    }
}

// GPU work before the first repeat and after the last is not compared. A part of a repeat may lie
// there by chance.
static void exclude_other_work(struct timeline_pair *pair)
{
    struct diff_comparison *comparison = pair->comparison;
    const struct lane_outline *before = &pair->lanes[BEFORE];
    int64_t repeat = comparison->tallies[BEFORE].owners.total_ns;
    int64_t growth = pair->lanes[AFTER].outside_busy_ns - before->outside_busy_ns;
    double share = share_of(comparison->tallies[AFTER].owners.total_ns - repeat, repeat) +
                   share_of(growth, before->span_ns);
    if (growth > repeat && share > comparison->excluded.share &&
        !comparison->excluded.contradicts &&
        (double)pair->lanes[AFTER].outside_busy_ns >
            START_UP_RATIO * (double)before->outside_busy_ns) {
        comparison->excluded =
            (struct excluded_loss){share,
                                   arena_format(comparison->arena,
                                                "GPU work outside the repeats takes %s longer. "
                                                "Mark steps with a range: --step-range.",
                                                format_ns(growth).text),
                                   false};
    }
}

static bool tally_steps(struct timeline_pair *pair)
{
    struct diff_comparison *comparison = pair->comparison;
    const struct lane_outline *lanes = pair->lanes;
    bool are_marked = lanes[BEFORE].source == STEPS_MARKED && lanes[AFTER].source == STEPS_MARKED;
    bool are_declared = lanes[BEFORE].is_declared && lanes[AFTER].is_declared;
    bool are_as_many = lanes[BEFORE].all_steps == lanes[AFTER].all_steps;
    tally_mean_steps(pair);
    if (!are_declared && !analysis_picks_steps(pair->timelines[BEFORE].analysis)) {
        group_owners(comparison);
        if (!are_like_units(pair)) {
            return false;
        }
    }
    struct sampling untraced[SIDES];
    if (are_declared && has_untraced_steps(pair, untraced)) {
        prefer_untraced_steps(pair, untraced);
    } else if (align_warm_ups(pair)) {
        tally_mean_steps(pair);
    }
    if (comparison->request->name) {
        comparison->excluded = (struct excluded_loss){0}; // it is of whole steps
    }
    group_owners(comparison);
    bool are_repeats = lanes[BEFORE].source == lanes[AFTER].source && !are_marked;
    comparison->diff->basis = are_repeats ? BASIS_REPEAT : BASIS_STEP;
    size_t kernels;
    if (!launch_sizes_agree(&comparison->groups, &kernels) && kernels > MAX_TRIVIAL_KERNELS &&
        !comparison->request->is_same_work) {
        add_remark(comparison,
                   "Most kernels are launched at other sizes in AFTER, as with another batch size. "
                   "If a step now does more or less work, compare the time per sample.");
    }
    if (!are_marked && !are_as_many) {
        add_remark(
            comparison,
            "The kernels repeat %s times in BEFORE and %s in AFTER, which is taken for a run "
            "of another length. If both do the same work, add --same-work.",
            format_count(lanes[BEFORE].all_steps).text, format_count(lanes[AFTER].all_steps).text);
    }
    return true;
}

bool tally_by_step(struct timeline_pair *pair)
{
    if (!may_compare_steps(pair) || !open_accounts(pair, NULL) || !tally_steps(pair)) {
        return false;
    }
    if (pair->comparison->diff->basis == BASIS_REPEAT && !pair->comparison->request->name &&
        !analysis_picks_steps(pair->timelines[BEFORE].analysis)) {
        exclude_other_work(pair);
    }
    if (!pair->comparison->arena->failed) {
        check_step_mix(pair);
    }
    remark_on_warm_up(pair);
    return true;
}
