// Gathers the rows of each rank.
#include "diagnose/ranks/top_job.h"

#include <stdlib.h>

// Strings of a rank's analysis end with it.
static const char *keep(struct job_top *job, const char *string)
{
    return string ? arena_copy(&job->home->arena, string, strlen(string)) : NULL;
}

static bool add_warning(struct rank_warnings *warnings, const char *text, uint32_t profile)
{
    uint32_t id = intern_add(&warnings->texts, text, strlen(text));
    return id != NO_ID &&
           (id < warnings->profiles.count || ARRAY_PUSH(&warnings->profiles, (index_list){0})) &&
           ARRAY_PUSH(&warnings->profiles.items[id], profile);
}

static bool add_warnings(struct rank_warnings *warnings, const string_list *texts, uint32_t profile)
{
    bool ok = true;
    for (size_t i = 0; ok && i < texts->count; i++) {
        ok = add_warning(warnings, texts->items[i], profile);
    }
    return ok;
}

static void merge_group(struct group *into, const struct group *more)
{
    stats_merge(&into->stats, &more->stats);
    effort_merge(&into->effort, &more->effort);
    into->bytes = sum_if_known(into->bytes, more->bytes);
    for (enum part part = 0; part < PART_COUNT; part++) {
        into->ledger.parts[part] = sum_if_known(into->ledger.parts[part], more->ledger.parts[part]);
    }
    for (size_t i = 0; i < MAX_SUMS; i++) {
        into->sums[i] += more->sums[i];
    }
    for (size_t i = 0; i < MAX_IDS; i++) {
        into->ids[i] = into->ids[i] == more->ids[i] ? into->ids[i] : UNKNOWN;
    }
    into->step = into->step == more->step ? into->step : UNKNOWN;
    if (!into->category || !more->category || strcmp(into->category, more->category) != 0) {
        into->category = NULL;
    }
}

static bool add_group(struct job_top *job, struct group group, uint32_t profile, struct text *key)
{
    text_cut(key, 0);
    text_add_bytes(key, group.name, strlen(group.name) + 1);
    text_add(key, group.detail ? group.detail : "");
    uint32_t id = key->failed ? NO_ID : intern_add(&job->keys, key->bytes, key->length);
    if (id == NO_ID) {
        return false;
    }
    if (id < job->groups.list.count) {
        merge_group(&job->groups.list.items[id], &group);
    } else {
        group.name = keep(job, group.name);
        group.source_name = keep(job, group.source_name);
        group.detail = keep(job, group.detail);
        group.start_ns = UNKNOWN; // each rank has its own origin
        if (!ARRAY_PUSH(&job->parts, (rank_part_list){0}) ||
            !ARRAY_PUSH(&job->groups.list, group)) {
            return false;
        }
    }
    // Two rows of one rank can share a name, as steps do.
    rank_part_list *parts = &job->parts.items[id];
    if (parts->count > 0 && parts->items[parts->count - 1].rank == profile) {
        struct rank_part *last = &parts->items[parts->count - 1];
        last->total_ns = sum_if_known(last->total_ns, group.stats.total);
        last->count += group.stats.count;
        return true;
    }
    return ARRAY_PUSH(parts, (struct rank_part){group.stats.total, group.stats.count, profile});
}

static bool add_groups(struct job_top *job, const struct groups *groups, uint32_t profile,
                       struct error *error)
{
    // A trace bounds each of its own sums by this.
    const uint64_t largest = INT64_MAX / 2;
    job->magnitude += (uint64_t)max_i64(0, max_i64(groups->whole_ns, groups->instances_ns));
    for (size_t i = 0; job->magnitude <= largest && i < groups->list.count; i++) {
        const struct group *group = &groups->list.items[i];
        job->magnitude +=
            (uint64_t)max_i64(group->stats.count, max_i64(group->stats.total, group->bytes));
    }
    if (job->magnitude > largest) {
        return FAIL(error, "the ranks' times or sizes are impossible: their sum passes 2^62");
    }
    job->groups.whole_ns = sum_if_known(job->groups.whole_ns, groups->whole_ns);
    job->groups.instances += groups->instances;
    job->groups.instances_ns += groups->instances_ns;
    job->groups.noun = job->groups.noun ? job->groups.noun : groups->noun;
    struct text key = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < groups->list.count; i++) {
        ok = add_group(job, groups->list.items[i], profile, &key);
    }
    text_free(&key);
    return ok || fail_no_memory(error);
}

static bool add_rows(struct job_top *job, struct table *into, const struct table *rows,
                     uint32_t profile)
{
    if (into->columns.count == 0 && rows->columns.count > 0) {
        table_add_columns(into, &(struct column){"rank", "rank", CELL_ID, 0}, 1);
        table_add_columns(into, rows->columns.items, rows->columns.count);
    }
    union cell *cells = array_new(rows->columns.count + 1, sizeof *cells);
    for (size_t row = 0; cells && row < rows->row_count; row++) {
        cells[0].integer = profile;
        for (size_t i = 0; i < rows->columns.count; i++) {
            cells[i + 1] = *table_cell(rows, row, i);
            if (cell_is_text(rows->columns.items[i].type)) {
                cells[i + 1].text = keep(job, cells[i + 1].text);
            }
        }
        table_add_row(into, cells);
    }
    bool ok = cells && !into->failed && !rows->failed;
    free(cells);
    return ok;
}

static void note_steps(struct job_top *job, const struct analysis *analysis)
{
    int64_t count = 0;
    for (size_t i = 0; i < analysis->trace->ranges.count; i++) {
        count += analysis->marks_step[analysis->trace->ranges.items[i].name];
    }
    job->fewest_steps = job->counted.count > 0 ? min_i64(job->fewest_steps, count) : count;
    job->picks_steps = analysis_picks_steps(analysis);
    job->most_steps = max_i64(job->most_steps, count);
}

static bool add_analysis(struct job_top *job, struct analysis *analysis,
                         const struct groups *groups, const struct top *top, struct error *error)
{
    uint32_t profile = (uint32_t)job->roll.count - 1;
    if (groups->list.count + top->table.row_count == 0) {
        analysis_warn(analysis, "%s",
                      top->headline ? top->headline : top_headline(analysis, job->request, groups));
    }
    note_steps(job, analysis);
    return add_groups(job, groups, profile, error) &&
           ((ARRAY_PUSH(&job->counted, profile) &&
             add_rows(job, &job->top.table, &top->table, profile) &&
             add_rows(job, &job->top.devices, &top->devices, profile) &&
             add_rows(job, &job->top.memory, &top->memory, profile) &&
             add_warnings(&job->warnings, &analysis->warnings, profile) &&
             !analysis->arena.failed) ||
            fail_no_memory(error));
}

bool job_top_add(struct job_top *job, const struct trace *trace, struct selection selection,
                 const char *profile, struct error *error)
{
    size_t known = intern_count(&job->stated_ranks);
    uint32_t id = trace->rank == UNKNOWN
                      ? (uint32_t)known
                      : intern_add(&job->stated_ranks, &trace->rank, sizeof trace->rank);
    struct roll_entry entry = {trace->rank, trace->world_size, keep(job, profile), false};
    if (id == NO_ID || !ARRAY_PUSH(&job->roll, entry)) {
        return fail_no_memory(error);
    }
    if (id < known) {
        return true; // the roll call warns of it
    }
    struct analysis analysis;
    struct groups groups = {0};
    struct top top = {0};
    bool ok;
    if (analysis_init(&analysis, trace, selection, error) &&
        top_find_groups(&analysis, job->request, &groups, &top, error)) {
        ok = add_analysis(job, &analysis, &groups, &top, error);
    } else {
        ok = add_warning(&job->warnings,
                         arena_format(&analysis.arena, "Left out: %s", error->message),
                         (uint32_t)job->roll.count - 1) ||
             fail_no_memory(error);
    }
    free(groups.list.items);
    top_free(&top);
    analysis_free(&analysis);
    return ok;
}

static void warnings_free(struct rank_warnings *warnings)
{
    for (size_t i = 0; i < warnings->profiles.count; i++) {
        free(warnings->profiles.items[i].items);
    }
    free(warnings->profiles.items);
    intern_free(&warnings->texts);
}

void job_top_free(struct job_top *job)
{
    for (size_t i = 0; i < job->parts.count; i++) {
        free(job->parts.items[i].items);
    }
    free(job->parts.items);
    free(job->roll.items);
    free(job->counted.items);
    free(job->groups.list.items);
    intern_free(&job->stated_ranks);
    intern_free(&job->keys);
    warnings_free(&job->warnings);
    top_free(&job->top);
}
