// The steady time by phase: each phase's GPU work, and the idle time before it.
#include "index/account.h"
#include "tables/definition.h"

static void add_lane(struct analysis *analysis, const struct top_request *request,
                     struct groups *groups, const struct account *account)
{
    const char *device =
        request->grouping == BY_DEVICE ? analysis_lane_label(analysis, account->host.lane) : NULL;
    for (enum step_phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct ledger ledger = account_phase(account, phase);
        struct group *group =
            ledger_total(&ledger) == 0
                ? NULL
                : groups_add(analysis, request, groups,
                             (struct group_key){phase_names[phase], NULL, NULL, device},
                             ledger_total(&ledger));
        for (enum part part = 0; group && part < PART_COUNT; part++) {
            group->sums[part] += (double)ledger.parts[part];
        }
    }
}

static bool find(struct analysis *analysis, const struct top_request *request,
                 struct groups *groups, struct top *top, struct error *error)
{
    (void)top;
    size_t lane_count;
    if (analysis_busiest_lane(analysis, &lane_count) == SIZE_MAX) {
        return true;
    }
    struct timeline timeline;
    bool ok = timeline_init(&timeline, analysis) || fail_no_memory(error);
    timeline.wants_ratings = true;
    for (size_t i = 0; ok && i < analysis->trace->lanes.count; i++) {
        if (analysis_includes(analysis, &analysis->trace->lanes.items[i])) {
            struct account account;
            ok = account_lane_briefly(&account, &timeline, i, false) || fail_no_memory(error);
            if (ok) {
                add_lane(analysis, request, groups, &account);
            }
            account_free(&account);
        }
    }
    timeline_free(&timeline);
    return ok;
}

static void put_columns(struct line *line, const struct top_row *row)
{

    for (enum part part = 0; part < PART_COUNT; part++) {
        bool is_main = part == PART_COMPUTE || part == PART_IDLE;
        put_integer(line,
                    (struct column){part_key(part), part_label(part), CELL_NS, is_main ? 0 : 1},
                    (int64_t)row->group->sums[part]);
    }
}

static const char *why_none(struct analysis *analysis)
{
    size_t lane_count;
    return analysis_busiest_lane(analysis, &lane_count) == SIZE_MAX
               ? "This profile has no timeline of GPU work to divide into phases."
               : NULL;
}

const struct top_table phases_table = {
    .title = "phase",
    .one = "phase",
    .many = "phases",
    .remark = "This is steady time. GPU work belongs to the phase that launched it, and idle time "
              "to the work that ends it.",
    .groupings = GROUPING_BIT(BY_DEVICE),
    .is_by_event = true,
    .shown = SHOW_MEAN,
    .find = find,
    .put_columns = put_columns,
    .why_none = why_none,
};
