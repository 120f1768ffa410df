#include "diagnose/whatif/predictor.h"

#include "base/units.h"
#include "diagnose/whatif/sample.h"
#include "index/graph/scope.h"

const char *steady_in_words(const struct account *account)
{
    struct arena *arena = &account->host.timeline->analysis->arena;
    int64_t total = ledger_total(&account->steady);
    int64_t count = (int64_t)account->steps.steady_count;
    return count == 0 ? arena_format(arena, "%s", format_ns(total).text)
                      : arena_format(arena, "%s %s%s of %s", format_count(count).text,
                                     step_word(account->steps.source), plural(count),
                                     format_duration(share_of(total, count)).text);
}

static int64_t traced_length(const struct account *account, struct interval time)
{
    return traced_overlap(&account->steps.untraced_intervals, time, time);
}

// The stalls, as far as the GPU idles in them.
static int64_t unexplained_time(const struct predictor *predictor)
{
    const struct dependency_graph *graph = &predictor->graph;
    const struct account *account = predictor->account;
    const struct gpu_event *events = graph->timeline->trace->gpu_events.items;
    const struct lane *lane = account->host.lane;
    int64_t total = 0;
    int64_t covered_to = graph->begin;
    for (size_t at = max_size(lane->first_event, graph->first_event);
         at <
         min_size(lane->first_event + lane->event_count, graph->first_event + graph->event_count);
         at++) {
        uint32_t node = graph_node_of(graph, at);
        int64_t start = events[at].time.start;
        if (node != NO_ID && graph->observed.gpu[node].stall > 0 &&
            !(graph_traits(graph, node)->work->flags & WORK_MIGRATION)) {
            struct interval stall = {max_i64(covered_to, start - graph->observed.gpu[node].stall),
                                     start};
            total += traced_overlap(&account->steps.untraced_intervals, stall, predictor->time);
        }
        covered_to = max_i64(covered_to, events[at].time.end);
    }
    return total;
}

bool predictor_init(struct predictor *predictor, const struct account *account, bool may_sample)
{
    const struct timeline *timeline = account->host.timeline;
    *predictor = (struct predictor){
        .account = account,
        .lane = (uint32_t)(account->host.lane - timeline->trace->lanes.items),
        .steady_ns = ledger_total(&account->steady),
    };
    struct sample sample = {0};
    bool is_sampled = may_sample && sample_find(account, &sample);
    predictor->time = is_sampled ? sample.time : account->steps.steady;
    struct graph_scope scope = {account->steps.span.start, ALL_TIME};
    if (is_sampled) {
        scope = (struct graph_scope){sample.launched.start, sample.launched};
    } else if (may_sample) {
        scope = graph_scope_of(timeline->trace, account->host.lane, &account->steps);
    }
    if (!dependency_graph_build(&predictor->graph, timeline, account->host.lane->process,
                                scope.begin, scope.launched) ||
        !replay_init(&predictor->replay, &predictor->graph)) {
        return false;
    }
    predictor->unexplained =
        share_of(unexplained_time(predictor), traced_length(account, predictor->time));
    return true;
}

void predictor_free(struct predictor *predictor)
{
    replay_free(&predictor->replay);
    dependency_graph_free(&predictor->graph);
}

static const char *apply(struct predictor *predictor, struct change change, enum outlook outlook)
{
    struct scenario scenario = {
        .analysis = predictor->account->host.timeline->analysis,
        .account = predictor->account,
        .graph = &predictor->graph,
        .costs = predictor->replay.costs,
        .outlook = outlook,
        .argument = change.argument,
        .assumption = change.fix->assumption,
    };
    change.fix->apply(&scenario);
    return scenario.assumption;
}

static bool has_changed(const struct predictor *predictor)
{
    const struct dependency_graph *graph = &predictor->graph;
    const struct costs *now = &predictor->replay.costs;
    const struct costs *was = &graph->observed;
    struct interval on_host = predictor->time;
    for (size_t i = 0; i < graph->gpu.count; i++) {
        if (!interval_holds(predictor->time, graph_event(graph, i)->time.start)) {
            continue;
        }
        if (now->gpu[i].length != was->gpu[i].length || now->gpu[i].engine != ENGINE_NONE ||
            now->gpu[i].stream_lag != was->gpu[i].stream_lag || now->gpu[i].is_removed ||
            now->gpu[i].ignores_other) {
            return true;
        }
        uint32_t launch = graph->gpu.items[i].launch;
        on_host.start = min_i64(on_host.start,
                                launch == NO_ID ? INT64_MAX : graph->host.items[launch].time.start);
    }
    for (size_t i = 0; i < graph->host.count; i++) {
        if (interval_holds(on_host, graph->host.items[i].time.start) &&
            (now->host[i].gap != was->host[i].gap || now->host[i].tail != was->host[i].tail ||
             now->host[i].waits != WAIT_ON_HOST)) {
            return true;
        }
    }
    for (size_t i = 0; i < graph->stretches.count; i++) {
        if (interval_holds(on_host, graph->host.items[graph->stretches.items[i].node].time.start) &&
            now->stretches[i].length != was->stretches[i].length) {
            return true;
        }
    }
    return false;
}

bool predictor_acts(struct predictor *predictor, struct change change, const char **assumption)
{
    replay_reset(&predictor->replay);
    const char *assumed = apply(predictor, change, OUTLOOK_LIKELY);
    if (assumption) {
        *assumption = assumed;
    }
    if (has_changed(predictor)) {
        return true;
    }
    apply(predictor, change, OUTLOOK_BEST);
    return has_changed(predictor);
}

void predictor_prepare(struct predictor *predictor, const struct change *changes, size_t count,
                       enum outlook outlook)
{
    replay_reset(&predictor->replay);
    for (const struct fix *const *fix = named_fixes; fix == named_fixes || fix[-1]; fix++) {
        for (size_t i = 0; i < count; i++) {
            if (*fix ? changes[i].fix == *fix : !changes[i].fix->name) {
                apply(predictor, changes[i], outlook);
            }
        }
    }
}

int64_t predictor_result(const struct predictor *predictor)
{
    const struct account *account = predictor->account;
    int64_t after = replay_length(&predictor->replay, predictor->lane, predictor->time,
                                  &account->steps.untraced_intervals)
                        .total_ns;
    int64_t before = traced_length(account, predictor->time);
    return max_i64(1, before == predictor->steady_ns
                          ? after
                          : times(predictor->steady_ns, share_of(after, before)));
}

int64_t predictor_run(struct predictor *predictor, const struct change *changes, size_t count,
                      enum outlook outlook)
{
    predictor_prepare(predictor, changes, count, outlook);
    replay_run(&predictor->replay);
    return predictor_result(predictor);
}
