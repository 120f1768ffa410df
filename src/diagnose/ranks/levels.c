// ARGUS's levels as tables: phases (L2), kernels (L3) and ledgers (L4).
#include <stdlib.h>

#include "diagnose/ranks/clusters.h"
#include "diagnose/ranks/moments.h"
#include "diagnose/ranks/straggler_analysis.h"

enum {
    MAX_KERNELS = 10
};

static double phase_mean(const struct phase_total *phase)
{
    return (double)phase->total_ns / (double)max_i64(phase->count, 1);
}

// z cannot reach 2 among five ranks or fewer, so once there are culprits it is their phases that
// count.
static void describe_rank_phases(struct straggler_analysis *stragglers, size_t rank,
                                 const struct moments *moments)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct rank_summary *summary = summary_at(comparison, rank);
    for (size_t i = 0; i < summary->phases.count; i++) {
        const struct phase_total *phase = &summary->phases.items[i];
        struct moments of = moments[phase->name];
        double z = (phase_mean(phase) - mean_in(of)) / deviation_in(of);
        bool is_picked =
            comparison->judgement->culprits.count > 0 ? stragglers->is_culprit[rank] : z >= 2;
        if (is_picked && isfinite(z) && phase_mean(phase) > (1 + LEAST_EXCESS) * mean_in(of)) {
            table_add_row(&comparison->judgement->phases,
                          (union cell[]){{.text = name_of(comparison, phase->name)},
                                         {.integer = summary->rank},
                                         {.real = phase_mean(phase)},
                                         {.real = mean_in(of)},
                                         {.real = 100 * deviation_in(of) / mean_in(of)},
                                         {.real = z}});
        }
    }
}

// `moments` is by name, and zeroed before and after.
static void describe_group_phases(struct straggler_analysis *stragglers,
                                  const struct peer_group *group, struct moments *moments)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct rank_summary *summary = summary_at(&stragglers->comparison, group->members[i]);
        for (size_t j = 0; j < summary->phases.count; j++) {
            add_value(&moments[summary->phases.items[j].name],
                      phase_mean(&summary->phases.items[j]));
        }
    }
    for (size_t i = 0; i < group->count; i++) {
        describe_rank_phases(stragglers, group->members[i], moments);
    }
    for (size_t i = 0; i < group->count; i++) {
        const struct rank_summary *summary = summary_at(&stragglers->comparison, group->members[i]);
        for (size_t j = 0; j < summary->phases.count; j++) {
            moments[summary->phases.items[j].name] = (struct moments){0};
        }
    }
}

static void describe_phases(struct straggler_analysis *stragglers)
{
    struct comparison *comparison = &stragglers->comparison;
    static const struct column columns[] = {
        {"name", "Phase", CELL_NAME, 0},
        {"rank", "rank", CELL_ID, 0},
        {"mean_ns", "its mean", CELL_REAL_NS, 0},
        {"group_mean_ns", "all ranks'", CELL_REAL_NS, 0},
        {"variation_pct", "variation", CELL_PERCENT, 1},
        {"z", "z", CELL_RATE, 0},
    };
    struct table *table = &comparison->judgement->phases;
    table_add_columns(table, columns, COUNT_OF(columns));
    struct moments *moments =
        arena_alloc(&comparison->work, intern_count(&comparison->job->names), sizeof *moments);
    for (size_t i = 0; moments && i < comparison->groups.count; i++) {
        describe_group_phases(stragglers, &comparison->groups.items[i], moments);
    }
    table_sort(table, table_find_column(table, "z"));
    table_sort(table, table_find_column(table, "variation_pct"));
}

static double mean_run(const struct kernel_total *kernel)
{
    return (double)kernel->total_ns / (double)max_i64(kernel->count, 1);
}

// The mean of its clusters' medians: a tail leaves this as it is.
static double typical_run(const struct rank_summary *summary, const struct kernel_total *kernel)
{
    double sum = 0;
    for (size_t i = 0; i < kernel->cluster_count; i++) {
        const struct cluster *cluster = &summary->clusters.items[kernel->first_cluster + i];
        sum += (double)cluster->count * (double)cluster->p50_ns;
    }
    return sum / (double)max_i64(kernel->count, 1);
}

static int compare_pairs(const void *first, const void *second)
{
    const struct kernel_pair *a = first;
    const struct kernel_pair *b = second;
    int order = (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns);
    return order ? order : compare_i64(a->own - b->own, 0);
}

// Each of the rank's kernels with the peer's of that name, on the same stream if it has one.
static void pair_kernels(struct comparison *comparison, const struct rank_summary *own,
                         const struct rank_summary *peer)
{
    struct judgement *judgement = comparison->judgement;
    struct kernel_pair *pairs = arena_alloc(comparison->arena, own->kernels.count, sizeof *pairs);
    struct intern_table keys = {0};
    const struct kernel_total **found =
        arena_alloc(&comparison->work, 2 * peer->kernels.count, sizeof(struct kernel_total *));
    for (size_t i = 0; found && i < 2 * peer->kernels.count; i++) {
        const struct kernel_total *kernel = &peer->kernels.items[i / 2];
        uint32_t id = intern_add(&keys, (int64_t[]){kernel->name, kernel->stream},
                                 (1 + i % 2) * sizeof(int64_t));
        comparison->work.failed |= id == NO_ID;
        if (id != NO_ID && (!found[id] || found[id]->total_ns < kernel->total_ns)) {
            found[id] = kernel;
        }
    }
    size_t count = 0;
    double steps = (double)max_i64(summary_counted_steps(own), 1);
    for (size_t i = 0; pairs && found && i < own->kernels.count; i++) {
        const struct kernel_total *kernel = &own->kernels.items[i];
        int64_t key[] = {kernel->name, kernel->stream};
        uint32_t id = intern_find(&keys, key, sizeof key);
        id = id != NO_ID ? id : intern_find(&keys, key, sizeof *key);
        if (id != NO_ID && kernel->category != CATEGORY_COMMUNICATION) {
            double lost = (mean_run(kernel) - mean_run(found[id])) * (double)kernel->count / steps;
            pairs[count] = (struct kernel_pair){kernel, found[id], lost};
            count += lost > 0.002 * judgement->step_ns &&
                     mean_run(kernel) > (1 + LEAST_EXCESS) * mean_run(found[id]);
        }
    }
    intern_free(&keys);
    array_sort(pairs, count, sizeof *pairs, compare_pairs);
    judgement->kernel_pairs = pairs;
    judgement->kernel_pair_count = min_size(count, MAX_KERNELS);
}

static void describe_kernels(struct comparison *comparison, const struct culprit *culprit)
{
    static const struct column columns[] = {
        {"name", NULL, CELL_TEXT, 0},
        {NULL, "Its kernels", CELL_NAME, 0},
        {"stream", NULL, CELL_ID, 0},
        {"mean_ns", "mean", CELL_REAL_NS, 0},
        {"peer_mean_ns", "peer's", CELL_REAL_NS, 0},
        {"distance_ns", "distance", CELL_REAL_NS, 2},
        {"shape", "shape", CELL_TEXT, 1},
        {"lost_per_step_ns", "lost a step", CELL_REAL_NS, 0},
    };
    struct judgement *judgement = comparison->judgement;
    table_add_columns(&judgement->kernels, columns, COUNT_OF(columns));
    if (!culprit) {
        return;
    }
    const struct rank_summary *own = summary_at(comparison, culprit->index);
    const struct rank_summary *peer = summary_at(comparison, culprit->peer);
    pair_kernels(comparison, own, peer);
    const char *names[MAX_KERNELS];
    for (size_t i = 0; i < judgement->kernel_pair_count; i++) {
        names[i] = name_of(comparison, judgement->kernel_pairs[i].own->name);
    }
    const char **shown =
        kernel_distinct_names(comparison->arena, names, judgement->kernel_pair_count);
    for (size_t i = 0; shown && i < judgement->kernel_pair_count; i++) {
        const struct kernel_pair *pair = &judgement->kernel_pairs[i];
        double shift = typical_run(own, pair->own) - typical_run(peer, pair->peer);
        bool is_shift = 2 * shift > mean_run(pair->own) - mean_run(pair->peer);
        table_add_row(&judgement->kernels,
                      (union cell[]){{.text = names[i]},
                                     {.text = shown[i]},
                                     {.integer = pair->own->stream},
                                     {.real = mean_run(pair->own)},
                                     {.real = mean_run(pair->peer)},
                                     {.real = kernel_distance(own, pair->own, peer, pair->peer)},
                                     {.text = is_shift ? "shift" : "tail"},
                                     {.real = pair->lost_ns}});
    }
}

static void describe_ledgers(struct straggler_analysis *stragglers, const struct culprit *culprit)
{
    static const char *const parts[LEDGER_LINES][2] = {
        {"data-loading", "idle: data loading"},
        {"gc", "idle: garbage collection"},
        {"sync", "idle: synchronisation"},
        {"host", "idle: other host work"},
        {"other", "idle: other causes"},
        {"memory", "copies"},
        {"compute", "compute"},
        {"communication", "communication and waiting"},
    };
    struct comparison *comparison = &stragglers->comparison;
    struct table *table = &comparison->judgement->ledgers;
    size_t ranks[] = {culprit ? culprit->index : 0, culprit ? culprit->peer : 0};
    const char *titles[2] = {"", ""};
    for (size_t i = 0; culprit && i < 2; i++) {
        titles[i] = stragglers_describe(stragglers, "rank %lld",
                                        (long long)summary_at(comparison, ranks[i])->rank);
    }
    const struct column columns[] = {
        {"part", NULL, CELL_TEXT, 0},
        {NULL, "Its step", CELL_TEXT, 0},
        {"culprit_ns", titles[0], CELL_REAL_NS, 0},
        {"peer_ns", titles[1], CELL_REAL_NS, 0},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    size_t onset = 0;
    while (culprit && onset + 1 < comparison->steps &&
           comparison->judgement->step_numbers[onset] < culprit->since_step) {
        onset++;
    }
    static const int order[LEDGER_LINES] = {
        LINE_COMPUTE, LINE_COMMUNICATION, LINE_MEMORY, 0, 1, 2, 3, 4};
    for (size_t i = 0; culprit && i < LEDGER_LINES; i++) {
        double own = mean_ledger_line(comparison, ranks[0], onset, order[i]);
        double peer = mean_ledger_line(comparison, ranks[1], onset, order[i]);
        if (own > 0 || peer > 0) {
            table_add_row(table, (union cell[]){{.text = parts[order[i]][0]},
                                                {.text = parts[order[i]][1]},
                                                {.real = own},
                                                {.real = peer}});
        }
    }
}

static void describe_ranks(struct comparison *comparison)
{
    const struct column columns[] = {
        {"rank", "Rank", CELL_ID, 0},
        {"host", "host", CELL_NAME, 2},
        {"peer_group", comparison->groups.count > 1 ? "group" : NULL, CELL_ID, 4},
        {"compute_ns", "compute", CELL_REAL_NS, 0},
        {"of_peers_pct", "of peers'", CELL_PERCENT, 0},
        {"host_ns", "idle", CELL_REAL_NS, 1},
        {"waited_ns", "waits", CELL_REAL_NS, 3},
        {"blamed_ns", "makes wait", CELL_REAL_NS, 0},
        {"last_count", "last", CELL_COUNT, 5},
    };
    struct table *table = &comparison->judgement->ranks;
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t rank = 0; rank < comparison->ranks; rank++) {
        const struct rank_summary *summary = summary_at(comparison, rank);
        const struct rank_figures *figures = &comparison->judgement->figures[rank];
        table_add_row(table, (union cell[]){{.integer = summary->rank},
                                            {.text = name_of(comparison, summary->host)},
                                            {.integer = group_of(comparison, rank)->stage},
                                            {.real = figures->compute_ns},
                                            {.real = 100 * (1 + figures->excess)},
                                            {.real = figures->host_ns},
                                            {.real = figures->waited_ns},
                                            {.real = figures->blamed_ns},
                                            {.integer = figures->last_count}});
    }
    table_sort(table, table_find_column(table, "of_peers_pct"));
    table_sort(table, table_find_column(table, "blamed_ns"));
}

void describe_levels(struct straggler_analysis *stragglers)
{
    struct comparison *comparison = &stragglers->comparison;
    const struct judgement *judgement = comparison->judgement;
    const struct culprit *first = judgement->culprits.items;
    first = first && first->peer != SIZE_MAX ? first : NULL;
    describe_step_events(comparison);
    describe_phases(stragglers);
    describe_kernels(comparison, first);
    describe_ledgers(stragglers, first);
    describe_ranks(comparison);
}
