// The one sentence: the costliest fault, or that there is none, or why that cannot be told.
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "diagnose/ranks/straggler_analysis.h"

// The share of a step that may hide a fault before "healthy" needs a remark, or cannot be said.
#define NOTE_SHARE 0.1
#define UNCLEAR_SHARE 0.05
// No healthy GPU is this much slower than its peers.
#define MAX_HEALTHY_EXCESS 0.2

static const char *describe_scope(struct straggler_analysis *stragglers)
{
    const struct comparison *comparison = &stragglers->comparison;
    bool is_unmarked =
        comparison->ranks > 0 && (summary_at(comparison, 0)->flags & SUMMARY_UNMARKED);
    int64_t ranks = (int64_t)comparison->ranks;
    struct text text = {0};
    if (comparison->missing_ranks > 0) {
        text_add_format(&text, "%s of ", format_count(ranks).text);
        ranks += comparison->missing_ranks;
    }
    text_add_format(&text, "%s rank%s", format_count(ranks).text, plural(ranks));
    if (comparison->groups.count > 1) {
        text_add_format(&text, " in %s peer groups",
                        format_count((int64_t)comparison->groups.count).text);
    }
    int64_t steps = (int64_t)comparison->steps;
    if (steps == 1 && is_unmarked) {
        text_add_format(&text, ", %s without steps",
                        format_duration(comparison->judgement->step_ns).text);
    } else if (steps > 0) {
        text_add_format(&text, ", %s %s%s of %s", format_count(steps).text,
                        is_unmarked ? "repeat" : "step", plural(steps),
                        format_duration(comparison->judgement->step_ns).text);
    }
    if (comparison->timed_steps > comparison->steps) {
        int64_t timed = (int64_t)comparison->timed_steps - steps;
        text_add_format(&text, ", %s step%s timed without kernels", format_count(timed).text,
                        plural(timed));
    }
    if (comparison->warm_up_steps > 0) {
        text_add_format(&text, ", after %s of warm-up",
                        format_count((int64_t)comparison->warm_up_steps).text);
    }
    return text_keep(&text, comparison->arena);
}

static bool is_unjudged(const struct straggler_analysis *stragglers, size_t rank)
{
    const struct comparison *comparison = &stragglers->comparison;
    return isnan(comparison->judgement->figures[rank].excess) ||
           (comparison->steps >= FEWEST_STEPS &&
            stragglers->outliers[MEASURE_COMPUTE][rank].steps < FEWEST_STEPS);
}

// Returns how many ranks could not be compared with any other.
static size_t warn_of_unjudged(struct straggler_analysis *stragglers)
{
    struct comparison *comparison = &stragglers->comparison;
    size_t *ranks = arena_alloc(&comparison->work, comparison->ranks, sizeof *ranks);
    size_t count = 0;
    for (size_t rank = 0; ranks && rank < comparison->ranks; rank++) {
        ranks[count] = rank;
        count += is_unjudged(stragglers, rank);
    }
    if (count > 0 && count < comparison->ranks) {
        const char *warning = stragglers_describe(
            stragglers,
            "Not judged, for lack of a peer that runs the same work in the same steps: %s.",
            stragglers_name_ranks(stragglers, ranks, count));
        stragglers->failed |= !ARRAY_PUSH(&comparison->judgement->warnings, warning);
    }
    return count;
}

static const char *describe_last_arrival(struct straggler_analysis *stragglers)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct rank_figures *figures = comparison->judgement->figures;
    size_t last = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        last = figures[rank].last_count > figures[last].last_count ? rank : last;
    }
    return stragglers->matched_collectives == 0
               ? ""
               : stragglers_describe(stragglers,
                                     " Rank %" PRId64
                                     " arrives last most often, at %s of %s collectives.",
                                     summary_at(comparison, last)->rank,
                                     format_count(figures[last].last_count).text,
                                     format_count(stragglers->matched_collectives).text);
}

static size_t slowest_rank(const struct comparison *comparison)
{
    const struct judgement *judgement = comparison->judgement;
    size_t slowest = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        bool is_slower = !(judgement->figures[rank].excess <= judgement->figures[slowest].excess);
        slowest = is_slower && !isnan(judgement->figures[rank].excess) ? rank : slowest;
    }
    return slowest;
}

// Null unless the others wait, or may wait, for a rank that is not judged. Waiting for one whose
// collectives could not be matched passes for moving data.
static const char *describe_wait_for_unjudged(struct straggler_analysis *stragglers)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct judgement *judgement = comparison->judgement;
    size_t worst = 0;
    double most = 0;
    double seen = 0;
    double unseen = 0;
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        double blamed = judgement->figures[rank].blamed_ns;
        if (!is_unjudged(stragglers, rank)) {
            continue;
        }
        double hidden =
            fmax(stragglers->unexplained_ns, isnan(blamed) ? stragglers->uncompared_ns : 0);
        seen += fmax(0, blamed);
        unseen = fmax(unseen, hidden);
        worst = fmax(blamed, hidden) > most ? rank : worst;
        most = fmax(most, fmax(blamed, hidden));
    }
    bool is_seen = seen > LEAST_EXCESS * judgement->step_ns;
    if (!is_seen && unseen <= UNCLEAR_SHARE * judgement->step_ns) {
        return NULL;
    }
    return stragglers_describe(
        stragglers,
        "%s %s of a step %s spent waiting for ranks that have no peer to be judged by, such as "
        "rank %" PRId64 ". Run `gpuwhy report` on its profile.",
        is_seen ? "about" : "up to",
        format_percent(fmin(1, (is_seen ? seen : unseen) / judgement->step_ns)).text,
        is_seen ? "is" : "may be", summary_at(comparison, worst)->rank);
}

// Why the absence of a finding proves nothing; null if it does.
static const char *reason_unclear(struct straggler_analysis *stragglers, size_t unjudged)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct judgement *judgement = comparison->judgement;
    if (comparison->ranks < 2) {
        return comparison->ranks == 0
                   ? "no rank here has steps or kernels to compare."
                   : "one rank cannot be compared. Give the profiles of all ranks.";
    }
    if (comparison->steps == 0) {
        return comparison->timed_steps > 0
                   ? "no step has the kernels of most ranks, and step times alone do not show who "
                     "waits for whom. Record kernels in some steps, as --budget does."
                   : "the ranks' profiles have no step in common. Profile the same steps on all.";
    }
    bool is_unmarked = summary_at(comparison, 0)->flags & SUMMARY_UNMARKED;
    const char *mark = is_unmarked ? " Name the range that marks a step with --step-range." : "";
    if (2 * unjudged > comparison->ranks) {
        return stragglers_describe(stragglers, "most ranks have no peer that runs the same work.%s",
                                   mark);
    }
    if (comparison->steps < FEWEST_STEPS) {
        return stragglers_describe(
            stragglers,
            "no rank's kernels are clearly slower, and %s cannot show that a delay "
            "persists.%s%s",
            comparison->steps == 1 ? "one step" : "two steps", describe_last_arrival(stragglers),
            is_unmarked ? mark : " Profile 20 steps or so.");
    }
    if (comparison->missing_ranks > 0 &&
        stragglers->unexplained_ns > UNCLEAR_SHARE * judgement->step_ns) {
        return stragglers_describe(
            stragglers,
            "no rank that is seen holds the job back, but up to %s of a step may be spent "
            "waiting for the missing ones.",
            format_percent(fmin(1, stragglers->unexplained_ns / judgement->step_ns)).text);
    }
    size_t slowest = slowest_rank(comparison);
    if (judgement->figures[slowest].excess > MAX_HEALTHY_EXCESS) {
        return stragglers_describe(stragglers,
                                   "rank %" PRId64
                                   " computes %s longer than its peers, but these steps vary "
                                   "too much to show that it lasts.",
                                   summary_at(comparison, slowest)->rank,
                                   format_percent(judgement->figures[slowest].excess).text);
    }
    return describe_wait_for_unjudged(stragglers);
}

static void set_verdict(struct straggler_analysis *stragglers, const char *status,
                        const char *claim)
{
    struct judgement *judgement = stragglers->comparison.judgement;
    judgement->claim = claim;
    judgement->verdict = stragglers_describe(stragglers, "%s: %s", status, claim);
}

static void conclude_healthy(struct straggler_analysis *stragglers, size_t unjudged)
{
    const struct comparison *comparison = &stragglers->comparison;
    struct judgement *judgement = comparison->judgement;
    size_t slowest = slowest_rank(comparison);
    judgement->slowdown = 1;
    const char *claim = stragglers_describe(
        stragglers,
        "no rank%s holds the job back. The slowest, rank %" PRId64 ", computes %.1f%% "
        "longer than its peers, which chance and the natural spread of GPUs explain.",
        comparison->missing_ranks > 0 || unjudged > 0 ? " that is judged" : "",
        summary_at(comparison, slowest)->rank, 100 * fmax(0, judgement->figures[slowest].excess));
    set_verdict(stragglers, "HEALTHY", claim);
    double share = stragglers->uncompared_ns / judgement->step_ns;
    if (share > NOTE_SHARE) {
        stragglers_add_note(
            stragglers, "links-not-compared",
            stragglers_describe(
                stragglers,
                "Collectives with no like group to compare with move data for %s a step.",
                format_duration(stragglers->uncompared_ns).text),
            "A slow link there would slow all ranks alike: check their bus bandwidth against "
            "the hardware's.");
    }
    if (stragglers->is_host_bound) {
        stragglers_add_note(
            stragglers, "host-bound",
            stragglers_describe(
                stragglers,
                "The slowest host's GPU runs dry while the others wait for it, but their "
                "hosts are nearly as busy: they have %s a step to spare.",
                format_duration(stragglers->slack_ns).text),
            "Speed up the host's work on all ranks; `gpuwhy report` on the idlest says which.");
    }
    const struct table *events = &judgement->step_events;
    if (events->row_count > 0) {
        stragglers_add_note(
            stragglers, "step-time",
            stragglers_describe(stragglers,
                                "Steps take up to %.1f times as long from step %" PRId64
                                " to %" PRId64 ", on all ranks alike.",
                                table_get(events, 0, "ratio").real,
                                table_get(events, 0, "first_step").integer,
                                table_get(events, 0, "last_step").integer),
            "Look for what they share: the input, storage, the network or the job's own schedule.");
    }
}

// A table's slowdown is the published one, against a job in which every phase takes its mean.
static void estimate_slowdown(struct straggler_analysis *stragglers)
{
    struct judgement *judgement = stragglers->comparison.judgement;
    bool is_ideal =
        stragglers->comparison.is_table && !stragglers->has_gaps && !stragglers->graph.is_partial;
    double fixed_ns = stragglers->as_run.step_ns - stragglers->gained_ns;
    if (is_ideal) {
        for (size_t step = 0; step < stragglers->comparison.steps; step++) {
            graph_reset_step(&stragglers->comparison, &stragglers->graph.steps[step]);
        }
        even_out_phases(stragglers, true);
        stragglers->failed |= !graph_replay(&stragglers->graph, &stragglers->as_fixed);
        fixed_ns = stragglers->as_fixed.step_ns;
    }
    judgement->slowdown = fixed_ns > 0 ? fmax(1, stragglers->as_run.step_ns / fixed_ns) : NAN;
    if (judgement->slowdown >= 1.005) {
        bool set_in_late = judgement->culprits.count > 0 &&
                           judgement->culprits.items->since_step > judgement->step_numbers[0];
        const char *faults =
            judgement->findings.count > 1 ? "without the faults below" : "without that";
        judgement->outlook = stragglers_describe(
            stragglers, "Replayed %s, the job runs %.2f times as fast%s.",
            is_ideal ? "with every phase at its mean" : faults, judgement->slowdown,
            set_in_late ? ", counting the earlier steps too" : "");
    }
}

void stragglers_conclude(struct straggler_analysis *stragglers)
{
    struct judgement *judgement = stragglers->comparison.judgement;
    size_t unjudged = warn_of_unjudged(stragglers);
    judgement->scope = describe_scope(stragglers);
    findings_rank(&judgement->findings);
    if (judgement->findings.count > 0) {

        estimate_slowdown(stragglers);
        set_verdict(stragglers, stragglers->blames_nobody ? "UNEVEN" : "STRAGGLER",
                    stragglers_describe(stragglers, "%s.", judgement->findings.items->title));
        return;
    }
    const char *reason = reason_unclear(stragglers, unjudged);
    if (reason) {
        judgement->cause = STRAGGLING_UNKNOWN;
        set_verdict(stragglers, "UNCLEAR", reason);
    } else {
        conclude_healthy(stragglers, unjudged);
    }
}
