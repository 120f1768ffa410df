#include "diagnose/ranks/straggler_analysis.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "model/rank_words.h"

double stragglers_gain(struct straggler_analysis *stragglers)
{
    struct replay before = stragglers->as_fixed;
    stragglers->failed |= !graph_replay(&stragglers->graph, &stragglers->as_fixed);
    double gain = before.step_ns - stragglers->as_fixed.step_ns;
    // Waiting that passes for moving data stays in the replay, so go by the longest own time too.
    if (stragglers->graph.is_partial) {
        gain = fmax(gain, before.longest_own_ns - stragglers->as_fixed.longest_own_ns);
    }
    double most = fmin(0.99 * stragglers->as_run.step_ns, stragglers->slack_ns);
    gain = fmax(0, fmin(gain, most - stragglers->gained_ns));
    stragglers->gained_ns += gain;
    return gain;
}

bool stragglers_is_worth(struct straggler_analysis *stragglers, double gain_ns, double share)
{
    bool is_worth = gain_ns >= share * stragglers->comparison.judgement->step_ns;
    stragglers->gained_ns -= is_worth ? 0 : gain_ns;
    return is_worth;
}

int64_t stragglers_total(const struct straggler_analysis *stragglers, double gain_ns)
{
    return (int64_t)fmin(gain_ns * (double)stragglers->comparison.steps, 0x1p62);
}

const char *stragglers_describe(struct straggler_analysis *stragglers, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *said = arena_vformat(stragglers->comparison.arena, format, arguments);
    va_end(arguments);
    return said;
}

// The gain in each step from the onset on, and its share of such a step.
static double gain_since(const struct straggler_analysis *stragglers, double gain_ns, size_t onset,
                         double *share)
{
    const struct comparison *comparison = &stragglers->comparison;
    const struct judgement *judgement = comparison->judgement;
    double later = (double)(comparison->steps - onset);
    double gain = gain_ns * (double)comparison->steps / later;
    *share = fmin(0.99, gain / (judgement->step_ns - gain_ns + gain));
    return gain;
}

const char *stragglers_describe_cost(struct straggler_analysis *stragglers, double gain_ns,
                                     size_t onset)
{
    double share;
    gain_since(stragglers, gain_ns, onset, &share);
    if (share < 0.005) {
        return "under 1% of a step so far";
    }
    return stragglers_describe(stragglers, "%s%s of every step",
                               stragglers->graph.is_partial ? "about " : "",
                               format_percent(share).text);
}

static struct finding *add_blank(struct straggler_analysis *stragglers, const char *id)
{
    finding_list *findings = &stragglers->comparison.judgement->findings;
    struct finding finding = {.id = id, .device = UNKNOWN, .pid = UNKNOWN, .at_ns = UNKNOWN};
    if (ARRAY_PUSH(findings, finding)) {
        return &findings->items[findings->count - 1];
    }
    stragglers->failed = true;
    return &stragglers->spare;
}

static struct finding *add_loss(struct straggler_analysis *stragglers, enum straggling cause,
                                double gain_ns, size_t onset, bool blames_nobody)
{
    struct finding *finding = add_blank(stragglers, straggling_id(cause));
    double share;
    double gain = gain_since(stragglers, gain_ns, onset, &share);
    finding->saves_ns = stragglers_total(stragglers, gain_ns);
    finding->is_estimate = true;
    finding->gain = stragglers_describe(stragglers, "about %s a step (%s)",
                                        format_duration(gain).text, format_percent(share).text);

    struct judgement *judgement = stragglers->comparison.judgement;
    int order = compare_i64(stragglers->largest_gain_ns, finding->saves_ns);
    order = order ? order : strcmp(straggling_id(cause), straggling_id(judgement->cause));
    if (judgement->cause == STRAGGLING_NONE || order < 0) {
        judgement->cause = cause;
        stragglers->largest_gain_ns = finding->saves_ns;
        stragglers->blames_nobody = blames_nobody;
    }
    return finding;
}

struct finding *stragglers_add_finding(struct straggler_analysis *stragglers, enum straggling cause,
                                       double gain_ns, size_t onset)
{
    return add_loss(stragglers, cause, gain_ns, onset, false);
}

struct finding *stragglers_add_imbalance(struct straggler_analysis *stragglers,
                                         enum straggling cause, double gain_ns)
{
    return add_loss(stragglers, cause, gain_ns, 0, true);
}

void stragglers_add_note(struct straggler_analysis *stragglers, const char *id,
                         const char *evidence, const char *advice)
{
    struct finding *note = add_blank(stragglers, id);
    note->title = note->evidence = evidence;
    note->advice = advice;
}

void stragglers_add_culprit(struct straggler_analysis *stragglers, struct culprit culprit)
{
    stragglers->is_culprit[culprit.index] = true;
    stragglers->failed |= !ARRAY_PUSH(&stragglers->comparison.judgement->culprits, culprit);
}

const char *stragglers_name_ranks(struct straggler_analysis *stragglers, const size_t *ranks,
                                  size_t count)
{
    struct comparison *comparison = &stragglers->comparison;
    int64_t *numbers = arena_alloc(&comparison->work, count, sizeof *numbers);
    if (!numbers || count == 0) {
        return "";
    }
    uint32_t host = summary_at(comparison, ranks[0])->host;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = summary_at(comparison, ranks[i])->rank;
        host = summary_at(comparison, ranks[i])->host == host ? host : NO_ID;
    }
    const char *list = list_ranks(comparison->arena, numbers, count);
    if (host == NO_ID) {
        return stragglers_describe(stragglers, "rank%s %s", plural((int64_t)count), list);
    }
    return stragglers_describe(stragglers,
                               count > 1 ? "ranks %s (all on host %s)" : "rank %s on host %s", list,
                               name_of(comparison, host));
}

const char *stragglers_describe_slower(struct straggler_analysis *stragglers, double factor)
{
    return factor >= 1.95 ? stragglers_describe(stragglers, "%.1f times slower", factor)
                          : stragglers_describe(stragglers, "%.0f%% slower", 100 * (factor - 1));
}

size_t usual_peer(const struct straggler_analysis *stragglers, size_t rank)
{
    const struct peer_group *group = group_of(&stragglers->comparison, rank);
    size_t best = SIZE_MAX;
    double least = INFINITY;
    for (size_t i = 0; i < group->count; i++) {
        size_t peer = group->members[i];
        double oddness = fabs(stragglers->outliers[MEASURE_COMPUTE][peer].excess) +
                         fabs(stragglers->outliers[MEASURE_OWN][peer].excess);
        if (peer != rank && !stragglers->is_culprit[peer] && oddness < least) {
            best = peer;
            least = oddness;
        }
    }
    return best;
}
