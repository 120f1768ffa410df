#include "index/account.h"

#include <stdlib.h>

#include "base/pipeline.h"
#include "base/units.h"
#include "index/owners.h"
#include "index/practices.h"

// Follows the union of the GPU events that outrank one part.
struct lookahead {
    size_t next;
    int64_t covered_to;
};

struct ledgers {
    struct account *account;
    struct ledger warm_up;
    struct ledger steady;
    size_t step;  // the first that has not ended
    size_t event; // the first that has not started
};

ALWAYS_INLINE void book(struct ledger *ledger, unsigned owner, int64_t length)
{
    ledger->parts[owner < OWNER_IDLE ? owner : PART_IDLE] += length;
    if (owner >= OWNER_IDLE) {
        ledger->idle[owner - OWNER_IDLE] += length;
    }
}

// Idle time belongs to the phase of the work that ends it, unless the host is long in another.
static enum step_phase phase_of_idle(struct ledgers *ledgers, struct interval time,
                                     enum cause cause)
{
    const struct lane_host *host = &ledgers->account->host;
    const struct trace *trace = host->timeline->trace;
    const struct gpu_event *events = lane_gpu_events(trace, host->lane);
    if (cause == CAUSE_DATA_LOADING) {
        return PHASE_DATA_LOADING;
    }
    while (ledgers->event + 1 < host->lane->event_count &&
           events[ledgers->event].time.start < time.end) {
        ledgers->event++;
    }
    const struct gpu_event *next = &events[ledgers->event];
    const struct host_phases *phases = &host->timeline->analysis->ratings->phases;
    const struct call *launch =
        interval_length(time) >= LONG_DELAY ? event_launch(trace, next) : NULL;
    if (launch && launch->time.start > interval_middle(time)) {
        int64_t until = INT64_MAX;
        enum step_phase phase =
            host_phase_at(phases, launch->thread, interval_middle(time), &until);
        if (phase != PHASE_OTHER ||
            (cause != CAUSE_LAUNCH && phases->stated >> PHASE_FORWARD & 1)) {
            return phase;
        }
    }
    return rating_of(host->timeline, next)->phase;
}

static void book_stretch(void *context, struct interval time, unsigned owner)
{
    struct ledgers *ledgers = context;
    struct account *account = ledgers->account;
    const struct steps *steps = &account->steps;
    if (owner == OWNER_UNTRACED) {
        return;
    }
    int64_t steady_ns = interval_overlap(time, steps->steady);
    book(&ledgers->steady, owner, steady_ns);
    if (owner >= OWNER_IDLE && steady_ns > 0 && account->host.timeline->analysis->ratings) {
        enum cause cause = owner - OWNER_IDLE;
        account->idle_by_phase[phase_of_idle(ledgers, time, cause)][cause] += steady_ns;
    }
    if (time.start < steps->steady.start) {
        book(&ledgers->warm_up, owner, min_i64(time.end, steps->steady.start) - time.start);
    }
    for (; account->by_step && ledgers->step < steps->all.count; ledgers->step++) {
        struct interval step = steps->all.items[ledgers->step].time;
        book(&account->by_step[ledgers->step], owner, interval_overlap(time, step));
        if (step.end >= time.end) {
            break;
        }
    }
}

__attribute__((flatten)) static bool fill_ledgers(struct account *account)
{
    struct ledgers ledgers = {.account = account};
    bool ok = owners_walk(&account->host, &account->steps, &account->sites, book_stretch, &ledgers);
    account->warm_up = ledgers.warm_up;
    account->steady = ledgers.steady;
    return idle_sites_finish(&account->sites) && ok;
}

// The steady instants of `time` at which no GPU event of an earlier part runs.
static int64_t exposed_time(const struct account *account, struct lookahead *ahead, enum part part,
                            struct interval time)
{
    const struct lane_host *host = &account->host;
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    int64_t exposed = 0;
    while (time.start < time.end) {
        int64_t free_until = time.end;
        for (; part != PART_COMPUTE && ahead->next < host->lane->event_count; ahead->next++) {
            const struct gpu_event *event = &gpu_events[ahead->next];
            if (host->timeline->traits[event->work].part >= part) {
                continue;
            }
            if (event->time.start > time.start) {
                free_until = min_i64(time.end, event->time.start);
                break;
            }
            ahead->covered_to = max_i64(ahead->covered_to, event->time.end);
        }
        if (ahead->covered_to <= time.start) {
            exposed += steady_overlap(&account->steps, (struct interval){time.start, free_until});
            time.start = free_until;
        } else {
            time.start = ahead->covered_to;
        }
    }
    return exposed;
}

// Shares each busy part among its GPU events: the one that started first owns an instant.
__attribute__((flatten)) static bool fill_costs(struct account *account)
{
    const struct lane_host *host = &account->host;
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    const untraced_list *untraced = &account->steps.untraced_intervals;
    struct interval steady = account->steps.steady;
    int64_t owned_to[PART_IDLE] = {INT64_MIN, INT64_MIN, INT64_MIN};
    struct lookahead outranking[PART_IDLE] = {{0, INT64_MIN}, {0, INT64_MIN}, {0, INT64_MIN}};
    for (size_t i = 0; i < host->lane->event_count; i++) {
        struct interval time = gpu_events[i].time;
        enum part part = host->timeline->traits[gpu_events[i].work].part;
        int64_t owned =
            exposed_time(account, &outranking[part], part,
                         (struct interval){max_i64(time.start, owned_to[part]), time.end});
        owned_to[part] = max_i64(owned_to[part], time.end);
        int64_t run = steady_overlap(&account->steps, time);
        // A GPU event of no length counts at either edge of an untraced interval.
        if (run > 0 ||
            (time.start >= steady.start && time.end <= steady.end &&
             !(is_untraced(untraced, time.start) && is_untraced(untraced, time.end - 1)))) {
            event_costs_add(&account->costs, &gpu_events[i], run, owned);
        }
    }
    return true;
}

// The two touch different parts of an account, so they run side by side.
static bool fill_half(void *account, size_t which)
{
    return which == 0 ? fill_ledgers(account) : fill_costs(account);
}

// How much of that time the GPU was busy with traced work.
static int64_t traced_busy_in(const struct account *account, struct interval time)
{
    const untraced_list *untraced = &account->steps.untraced_intervals;
    int64_t busy = lane_host_busy_in(&account->host, time);
    size_t i =
        intervals_started_by(untraced->items, untraced->count, sizeof *untraced->items, time.start);
    for (i -= i > 0; i < untraced->count && untraced->items[i].time.start < time.end; i++) {
        struct interval both = interval_within(untraced->items[i].time, time);
        busy -= both.start < both.end ? lane_host_busy_in(&account->host, both) : 0;
    }
    return busy;
}

// The host's waits for the GPU count for their steady part, wherever they end. So does its lead
// where the steady time ends or is interrupted.
static int64_t find_slack(const struct account *account)
{
    const struct lane_host *host = &account->host;
    const untraced_list *untraced = &account->steps.untraced_intervals;
    struct interval steady = account->steps.steady;
    if (account->costs.last_call == UNKNOWN) {
        return UNKNOWN;
    }
    int64_t last_call_end = host->timeline->trace->calls.items[account->costs.last_call].time.end;
    struct interval launching = {steady.start, clamp_i64(last_call_end, steady.start, steady.end)};
    int64_t slack = steady.end - launching.end;
    for (size_t i = 0; i < host->process->waits.count; i++) {
        uint32_t index = host->process->waits.items[i];
        const struct wait *wait = &host->timeline->waits.items[index];
        int64_t traced =
            host->blocked[index] > 0 ? traced_overlap(untraced, wait->time, launching) : 0;
        if (traced > 0 && wait->cause != CAUSE_COMPILATION && wait->cause != CAUSE_DRIVER) {
            slack += traced == interval_length(wait->time)
                         ? host->blocked[index]
                         : traced_busy_in(account, interval_within(wait->time, launching));
        }
    }
    int64_t most = steady_overlap(&account->steps, steady);
    for (size_t i = 0; i < untraced->count && slack < most; i++) {
        slack +=
            interval_holds(steady, untraced->items[i].time.start) ? untraced->items[i].lead : 0;
    }
    return min_i64(slack, most);
}

struct survey {
    struct account *account;
    const struct timeline *timeline;
    size_t lane;
};

// The search for steps leaves the analysis's arena alone, so the rest may be built meanwhile.
static bool survey_half(void *context, size_t which)
{
    const struct survey *survey = context;
    struct account *account = survey->account;
    if (which == 0) {
        return lane_host_init(&account->host, survey->timeline, survey->lane) &&
               steps_find(&account->host, &account->steps);
    }
    analysis_practices(survey->timeline->analysis);
    return analysis_ratings(survey->timeline) && analysis_call_nesting(survey->timeline->analysis);
}

static bool fill_account(struct account *account, const struct timeline *timeline, size_t lane,
                         bool wants_repeats, bool is_brief)
{
    *account = (struct account){0};
    struct steps *steps = &account->steps;
    bool needs_ratings = timeline->wants_ratings && !timeline->analysis->ratings;
    if (!parallel_for(needs_ratings ? 2 : 1, survey_half,
                      &(struct survey){account, timeline, lane}) ||
        !event_costs_init(&account->costs, &account->host) ||
        !idle_sites_init(&account->sites, &account->host, steps)) {
        return false;
    }
    account->sites.skips_host_code = is_brief;
    if (steps->source == STEPS_MARKED || wants_repeats) {
        account->by_step = array_new(steps->all.count, sizeof *account->by_step);
        if (!account->by_step) {
            return false;
        }
    }
    bool ok = parallel_for(2, fill_half, account);
    account->slack_ns = find_slack(account);
    return ok;
}

bool account_lane(struct account *account, const struct timeline *timeline, size_t lane,
                  bool wants_repeats)
{
    return fill_account(account, timeline, lane, wants_repeats, false);
}

bool account_lane_briefly(struct account *account, const struct timeline *timeline, size_t lane,
                          bool wants_repeats)
{
    return fill_account(account, timeline, lane, wants_repeats, true);
}

void account_free(struct account *account)
{
    if (account->sites.host) {
        idle_sites_free(&account->sites);
    }
    event_costs_free(&account->costs);
    free(account->by_step);
    lane_host_free(&account->host);
}

struct ledger account_phase(const struct account *account, enum step_phase phase)
{
    struct ledger ledger = {0};
    memcpy(ledger.parts, account->costs.by_phase[phase], sizeof account->costs.by_phase[phase]);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        book(&ledger, OWNER_IDLE + cause, account->idle_by_phase[phase][cause]);
    }
    return ledger;
}

bool explain_empty_selection(struct analysis *analysis, const struct steps *steps,
                             struct error *error)
{
    int64_t count = (int64_t)steps->all.count;
    if (analysis->selection.step_kinds != 0 && count == 0) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "--steps: this profile has no steady step of that kind. `gpuwhy top "
                       "steps` shows each step's kind.");
    }
    if (analysis_picks_steps(analysis) && count == 0) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "--steps: this profile has no step markers and does not repeat. Name "
                       "the range that marks a step with --step-range.");
    }
    if (analysis_picks_steps(analysis) && !analysis_picks_window(analysis) &&
        steps->all.items[count - 1].number > count) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "--steps: none of these steps was traced. `gpuwhy top steps` lists "
                       "those that were.");
    }
    if (analysis_picks_steps(analysis) && analysis->selection.first_step > count) {
        return FAIL_AS(error, ERROR_NO_DATA, "--steps: this profile has %s %s%s, counted from 1.",
                       format_count(count).text, step_word(steps->source), plural(count));
    }
    int64_t origin = analysis->trace->origin;
    return FAIL_AS(error, ERROR_NO_DATA, "no GPU work is in that window: it runs from %s to %s.",
                   format_ns(steps->span.start - origin).text,
                   format_ns(steps->span.end - origin).text);
}
