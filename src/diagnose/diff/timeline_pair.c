#include "diagnose/diff/timeline_pair.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"

static void close_accounts(struct timeline_pair *pair)
{
    for (enum side side = 0; pair->are_open && side < SIDES; side++) {
        account_free(&pair->accounts[side]);
    }
    pair->are_open = false;
}

bool open_accounts(struct timeline_pair *pair, const struct selection narrowed[SIDES])
{
    close_accounts(pair);
    bool ok = true;
    for (enum side side = 0; side < SIDES; side++) {
        struct selection *selection = &pair->timelines[side].analysis->selection;
        struct selection given = *selection;
        if (narrowed) {
            selection->since = narrowed[side].since;
            selection->first_step = max_i64(given.first_step, narrowed[side].first_step);
        }
        ok &= account_lane(&pair->accounts[side], &pair->timelines[side], pair->lanes[side].lane,
                           false);
        *selection = given;
    }
    pair->are_open = true;
    pair->comparison->arena->failed |= !ok;
    return ok;
}

static void add_gpu_events(const struct account *account, struct entries *owners)
{
    const struct timeline *timeline = account->host.timeline;
    bool *is_added = array_new(intern_count(&timeline->trace->event_names), sizeof *is_added);
    owners->failed |= !is_added;
    for (size_t id = 0; is_added && id < intern_count(&timeline->trace->works); id++) {
        const struct work *work = timeline->traits[id].work;
        const struct name_cost *cost = &account->costs.by_name[work->name];
        if (cost->count > 0) {
            struct entry entry = entry_of_gpu_event(timeline->analysis, work);
            if (!is_added[work->name]) {
                entry.calls = (double)cost->count;
                entry.ns = name_cost_owned(cost);
                entry.hidden_ns = cost->run_ns - entry.ns;
            }
            entries_add(owners, entry);
            is_added[work->name] = true;
        }
    }
    free(is_added);
}

static void add_idle(const struct ledger *ledger, bool by_cause, struct entries *owners)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (ledger->idle[cause] > 0) {
            entries_add(owners,
                        entry_of_time(part_id(PART_IDLE), by_cause ? cause_id(cause) : "idle",
                                      by_cause ? cause_label(cause) : "any cause",
                                      ledger->idle[cause]));
        }
    }
}

static bool knows_causes(const struct timeline_pair *pair, enum side side)
{
    return pair->timelines[side].trace->calls.count > 0;
}

void tally_accounts(struct timeline_pair *pair)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct account *account = &pair->accounts[side];
        struct tally *tally = &pair->comparison->tallies[side];
        tally_free(tally);
        tally->device = pair->timelines[side].trace->devices.items[account->host.lane->device].name;
        add_gpu_events(account, &tally->owners);
        add_idle(&account->steady, knows_causes(pair, BEFORE) == knows_causes(pair, AFTER),
                 &tally->owners);
        tally_ranges(account, tally);
    }
}

bool calls_agree(const struct diff_groups *groups)
{
    size_t shared = 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct diff_group *group = &groups->items[i];
        if (is_paired(group) && group->lead->kind <= ENTRY_GRAPH &&
            group->match <= MATCH_FUNCTION) {
            double before = group->sides[BEFORE].calls;
            double after = group->sides[AFTER].calls;
            shared++;
            agreeing += fabs(after - before) <= 0.05 * fmax(before, after);
        }
    }
    return agreeing > 0 && 2 * agreeing >= shared;
}

void remark_on_warm_up(struct timeline_pair *pair)
{
    int64_t before = pair->lanes[BEFORE].warm_up_ns;
    int64_t after = pair->lanes[AFTER].warm_up_ns;
    int64_t steady = min_i64(pair->lanes[BEFORE].steady_ns, pair->lanes[AFTER].steady_ns);
    if (llabs(after - before) > steady / 2 &&
        !analysis_picks_steps(pair->timelines[BEFORE].analysis)) {
        add_remark(pair->comparison, "Warm-up is left out: %s in BEFORE and %s in AFTER.",
                   before ? format_ns(before).text : "none",
                   after ? format_ns(after).text : "none");
    }
}

static void remark_on_records(struct timeline_pair *pair)
{
    for (enum side side = 0; side < SIDES; side++) {
        if (!knows_causes(pair, side) && knows_causes(pair, other_side(side))) {
            add_remark(pair->comparison,
                       "%s records no API calls, so idle time is not split by cause.",
                       side_name(side));
        }
        if (pair->timelines[side].trace->detail[SUBJECT_COPIES] != DETAIL_EVENTS &&
            pair->accounts[!side].steady.parts[PART_MEMORY] > 0 &&
            pair->timelines[!side].trace->detail[SUBJECT_COPIES] == DETAIL_EVENTS) {
            add_remark(pair->comparison, "%s records no copies: their time reads as idle there.",
                       side_name(side));
        }
    }
}

static void tally_lanes(struct timeline_pair *pair)
{
    if (!tally_by_step(pair)) {
        tally_by_run(pair);
    }
    if (pair->comparison->diff->basis != BASIS_NONE) {
        remark_on_records(pair);
    }
    close_accounts(pair);
}

bool tally_timelines(struct diff_comparison *comparison, struct error *error)
{
    struct timeline_pair pair = {.comparison = comparison};
    bool ok = true;
    for (enum side side = 0; side < SIDES; side++) {
        ok &= timeline_init(&pair.timelines[side], comparison->request->analyses[side]);
    }
    ok = (ok || fail_no_memory(error)) &&
         select_lanes(comparison, pair.timelines, pair.lanes, error);
    if (ok && pair.lanes[BEFORE].lane != SIZE_MAX && pair.lanes[AFTER].lane != SIZE_MAX) {
        tally_lanes(&pair);
    }
    timeline_free(&pair.timelines[BEFORE]);
    timeline_free(&pair.timelines[AFTER]);
    return ok;
}
