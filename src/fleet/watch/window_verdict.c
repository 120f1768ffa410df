#include <math.h>
#include <stdlib.h>

#include "base/stats.h"
#include "diagnose/ranks/judgement.h"
#include "fleet/watch/gather.h"
#include "fleet/watch/verdict.h"

#define LEAST_EXCESS 0.02

enum {
    PACE_SETTERS = 16, // ranks whose steps give the job's pace
    LASTING_PERCENT = 75,
};

static bool pace_of(const struct job *job, double *step_ns)
{
    ARRAY(int64_t) lengths = {0};
    bool ok = true;
    for (size_t i = 0; i < job->ranks.count; i += job->ranks.count / PACE_SETTERS + 1) {
        const struct rank_summary *summary = &job->ranks.items[i];
        for (size_t k = 0; ok && k < summary->steps.count; k++) {
            ok = summary->steps.items[k].is_warm_up ||
                 ARRAY_PUSH(&lengths, summary->steps.items[k].length_ns);
        }
    }
    *step_ns = stats_median(lengths.items, lengths.count);
    free(lengths.items);
    return ok;
}

static bool note_missing(struct verdict *verdict, const struct job *job, size_t size)
{
    ARRAY(int64_t) missing = {0};
    bool ok = true;
    for (size_t rank = 0, next = 0; ok && rank < size; rank++) {
        bool is_there = next < job->ranks.count && job->ranks.items[next].rank == (int64_t)rank;
        next += is_there;
        ok = is_there || ARRAY_PUSH(&missing, (int64_t)rank);
    }
    verdict_note_missing(verdict, missing.items, missing.count);
    free(missing.items);
    return ok;
}

// One long pause, as for a checkpoint, is not worth an alarm at first sight.
static bool is_lasting(const struct judgement *judgement, size_t index)
{
    size_t first = judgement->step_count / 2;
    size_t slow = 0;
    for (size_t step = first; step < judgement->step_count; step++) {
        slow += judgement->excess[index * judgement->step_count + step] > LEAST_EXCESS;
    }
    return slow >= 2 && slow * 100 >= (judgement->step_count - first) * LASTING_PERCENT;
}

// Of the judged steps, which a rank's own traced ones may outnumber. `step` may be UNKNOWN.
static int64_t time_since(const struct judgement *judgement, const struct rank_summary *summary,
                          int64_t step)
{
    int64_t total = 0;
    for (size_t i = 0, judged = 0; i < summary->steps.count && judged < judgement->step_count;) {
        const struct step_total *own = &summary->steps.items[i];
        int order = compare_i64(own->number, judgement->step_numbers[judged]);
        total += order == 0 && own->number >= step ? own->length_ns : 0;
        i += order <= 0;
        judged += order >= 0;
    }
    return total;
}

// The median of a rank's peers, or UNKNOWN. One peer may share its host, and so its trouble.
static int64_t usual_clock(const struct gathering *gathering, const struct judgement *judgement,
                           size_t index)
{
    ARRAY(int64_t) clocks = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < gathering->healths.count; i++) {
        int64_t clock = gathering->healths.items[i].figures[HEALTH_CLOCK_MHZ];
        ok = i == index || clock == UNKNOWN ||
             judgement->figures[i].peer_group != judgement->figures[index].peer_group ||
             ARRAY_PUSH(&clocks, clock);
    }
    int64_t median =
        ok && clocks.count > 0 ? (int64_t)stats_median(clocks.items, clocks.count) : UNKNOWN;
    free(clocks.items);
    return median;
}

static bool blame(struct verdict *verdict, const struct gathering *gathering,
                  const struct membership *membership, const struct judgement *judgement,
                  const struct culprit *culprit)
{
    const struct rank_summary *ranks = gathering->job.ranks.items;
    struct blamed_rank blamed =
        blamed_at(verdict, membership, ranks[culprit->index].rank, straggling_id(culprit->cause));
    bool has_peer = culprit->peer != SIZE_MAX;
    blamed.peer = has_peer ? ranks[culprit->peer].rank : UNKNOWN;
    blamed.reason = verdict_keep(verdict, culprit->reason);
    blamed.factor = culprit->factor;
    blamed.lost_ns = culprit->lost_ns;
    blamed.lost_share = share_of(
        culprit->lost_ns, time_since(judgement, &ranks[culprit->index], culprit->since_step));
    blamed.since_step = culprit->since_step;
    blamed.is_lasting =
        culprit->cause == STRAGGLING_SLOW_LINK || is_lasting(judgement, culprit->index);
    if (culprit->cause != STRAGGLING_HOST_STALL && culprit->cause != STRAGGLING_SLOW_LINK) {
        blamed.gpu =
            health_reason(&gathering->healths.items[culprit->index],
                          usual_clock(gathering, judgement, culprit->index), &verdict->arena);
    }
    return ARRAY_PUSH(&verdict->culprits, blamed);
}

bool verdict_of_window(const struct gathering *gathering, const struct membership *membership,
                       struct bounds steps, struct history *history, struct verdict *verdict)
{
    const struct job *job = &gathering->job;
    struct judgement judgement;
    struct error error;
    *verdict = (struct verdict){.steps = steps, .ranks = (int64_t)job->ranks.count};
    bool ok = judge_job(job, history, &judgement, &error) && pace_of(job, &verdict->step_ns) &&
              note_missing(verdict, job, membership->slots.count);
    if (ok) {
        verdict->cause = straggling_id(judgement.cause);
        verdict->text = verdict_keep(verdict, judgement.verdict);
        verdict->is_conclusive =
            judgement.cause != STRAGGLING_UNKNOWN || judgement.culprits.count > 0;
        verdict->slowdown = judgement.slowdown;
        verdict->culprit_count = (int64_t)judgement.culprits.count;
        bool has_fault = judgement.findings.count > 0 && judgement.findings.items->saves_ns > 0;
        verdict->advice =
            has_fault ? verdict_keep(verdict, judgement.findings.items->advice) : NULL;
    }
    for (size_t i = 0; ok && i < min_size(judgement.culprits.count, MAX_BLAMED); i++) {
        ok = blame(verdict, gathering, membership, &judgement, &judgement.culprits.items[i]);
    }
    judgement_free(&judgement);
    return ok && !verdict->arena.failed;
}
