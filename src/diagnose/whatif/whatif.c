#include "diagnose/whatif/whatif.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "diagnose/whatif/job.h"
#include "index/operators/peaks.h"

struct question {
    struct analysis *analysis; // these two are the first rank's
    struct predictor *predictor;
    struct replayed_job job;
    struct whatif *whatif;
    bool has_changes;
    bool needs_whole_run; // a pattern matches more or less in the sample than in all of it
};

static void assume(struct question *question, const char *label, const char *sentence)
{
    struct arena *arena = &question->analysis->arena;
    arena->failed |= !ARRAY_PUSH(&question->whatif->assumptions,
                                 label ? arena_format(arena, "%s: %s", label, sentence) : sentence);
}

static void tell_change(struct question *question, const char *label, const char *assumption)
{
    assume(question, label,
           assumption ? assumption
                      : "It has nothing to act on in the steady time of this profile.");
    question->has_changes |= assumption != NULL;
}

// Returns its assumption, or null if it acts on no rank.
static const char *add_to_all(struct question *question, struct change change)
{
    const char *first = NULL;
    for (size_t i = 0; i < question->job.count; i++) {
        const char *assumption = replayed_rank_add(&question->job.ranks[i], change);
        first = first ? first : assumption;
    }
    return first;
}

static bool is_typical(const struct predictor *predictor, const struct scaling *scaling)
{
    const struct account *account = predictor->account;
    if (interval_length(predictor->time) == interval_length(account->steps.steady)) {
        return true;
    }
    double whole = scaling_share(scaling, &account->host, account->steps.steady);
    return fabs(scaling_share(scaling, &account->host, predictor->time) - whole) <= 0.02 * whole;
}

// A pattern needs to match on only one rank, such as a pipeline's last stage.
static bool add_scale(struct question *question, struct whatif_scale scale, struct error *error)
{
    struct arena *arena = &question->analysis->arena;
    struct error no_match = {0};
    bool matches = false;
    const char *meaning = NULL;
    for (size_t i = 0; i < question->job.count; i++) {
        struct replayed_rank *rank = &question->job.ranks[i];
        struct scaling *scaling = arena_alloc(arena, 1, sizeof *scaling);
        if (!scaling ||
            !scaling_find(rank->analysis, scale.pattern, scale.factor, scaling, &no_match)) {
            continue;
        }
        matches = true;
        question->needs_whole_run |= !is_typical(&rank->predictor, scaling);
        if (replayed_rank_add(rank, (struct change){&scale_fix, scaling})) {
            meaning = scaling->ranges
                          ? "The host's work in these ranges, and all that they launch, take"
                          : "The kernels that match take";
        }
    }
    tell_change(question, scale.pattern,
                meaning ? arena_format(arena, "%s %g times as long.", meaning, scale.factor)
                        : NULL);
    *error = matches ? *error : no_match;
    return arena->failed ? fail_no_memory(error) : matches;
}

static bool add_gpu(struct question *question, const char *name, struct error *error)
{
    const struct device *own = question->whatif->device;
    const struct peaks *peaks = peaks_named(name);
    if (!peaks) {
        return FAIL_AS(
            error, ERROR_USAGE,
            "--gpu: the peaks of '%s' are not known. Try a name such as A100, H100, H200, "
            "B200, L40S, RTX 4090 or MI300X.",
            name);
    }
    if (!peaks_of(&question->analysis->arena, own)) {
        return FAIL_AS(error, ERROR_NO_DATA,
                       "--gpu: the peaks of this profile's own GPU (%s) are not known, so its "
                       "kernels cannot be scaled.",
                       own->name ? own->name : "it has no name");
    }
    const char *assumption = add_to_all(question, (struct change){&other_gpu_fix, peaks});
    tell_change(question, name,
                assumption ? arena_format(&question->analysis->arena,
                                          "Taken to have %d SMs and %.0f GB/s. %s", peaks->sm_count,
                                          peaks->gb_per_s, assumption)
                           : NULL);
    return true;
}

// Each fix once, however often it was typed.
static bool add_changes(struct question *question, const struct whatif_request *request,
                        struct error *error)
{
    for (const struct fix *const *fix = named_fixes; *fix; fix++) {
        bool is_wanted = false;
        for (size_t i = 0; i < request->fixes.count; i++) {
            is_wanted |= request->fixes.items[i] == *fix;
        }
        if (is_wanted) {
            tell_change(question, (*fix)->name, add_to_all(question, (struct change){*fix, NULL}));
        }
    }
    bool ok = !request->gpu || add_gpu(question, request->gpu, error);
    for (size_t i = 0; ok && i < request->scales.count; i++) {
        ok = add_scale(question, request->scales.items[i], error);
    }
    return ok;
}

static const char *per_step(struct question *question, int64_t total_ns)
{
    double count = (double)max_i64(1, question->whatif->step_count);
    return arena_format(&question->analysis->arena, "%s",
                        format_duration((double)total_ns / count).text);
}

static const char *next_limit(struct question *question)
{
    const struct ledger *ledger = &question->whatif->ledger;
    struct arena *arena = &question->analysis->arena;
    int64_t total = ledger_total(ledger);
    enum cause order[CAUSE_COUNT];
    ledger_rank_causes(ledger, order);
    if (share_of(ledger->parts[PART_IDLE], total) >= 0.1) {
        return arena_format(
            arena, "The GPU then idles for %s of the time. The largest cause is %s.",
            format_percent(share_of(ledger->parts[PART_IDLE], total)).text, cause_label(order[0]));
    }
    enum part part = (enum part)index_of_largest(ledger->parts, PART_IDLE);
    return arena_format(arena, "The GPU is then the limit: %s of the time is %s.",
                        format_percent(share_of(ledger->parts[part], total)).text,
                        part_label(part));
}

static void give_verdict(struct question *question)
{
    struct whatif *whatif = question->whatif;
    struct arena *arena = &question->analysis->arena;
    const int64_t *after = whatif->after_ns;
    double speedup = share_of(whatif->before_ns, after[OUTLOOK_LIKELY]);
    const char *range = after[OUTLOOK_WORST] == after[OUTLOOK_BEST]
                            ? ""
                            : arena_format(arena, "; between %.2fx and %.2fx",
                                           share_of(whatif->before_ns, after[OUTLOOK_WORST]),
                                           share_of(whatif->before_ns, after[OUTLOOK_BEST]));
    whatif->verdict = arena_format(arena, "%s: %s%s would take %s in place of %s (%.2fx%s).",
                                   speedup >= 1.01   ? "FASTER"
                                   : speedup <= 0.99 ? "SLOWER"
                                                     : "SAME",
                                   whatif->step_count > 0 ? "a " : "the run",
                                   whatif->step_count > 0 ? step_word(whatif->step_source) : "",
                                   per_step(question, after[OUTLOOK_LIKELY]),
                                   per_step(question, whatif->before_ns), speedup, range);
    whatif->outlook = next_limit(question);
}

static bool predict(struct question *question)
{
    struct whatif *whatif = question->whatif;
    struct predictor *predictor = question->predictor;
    int64_t *after = whatif->after_ns;
    static const enum outlook order[] = {OUTLOOK_WORST, OUTLOOK_BEST, OUTLOOK_LIKELY};
    bool has_changes = question->has_changes;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        after[order[i]] =
            has_changes ? replayed_job_run(&question->job, order[i]) : whatif->before_ns;
    }
    after[OUTLOOK_WORST] = max_i64(after[OUTLOOK_WORST], after[OUTLOOK_LIKELY]);
    after[OUTLOOK_BEST] = min_i64(after[OUTLOOK_BEST], after[OUTLOOK_LIKELY]);
    whatif->ledger = predictor->account->steady;
    if (has_changes && !predictor_ledger(predictor, after[OUTLOOK_LIKELY], &whatif->ledger)) {
        return false;
    }
    if (predictor->graph.host.count == 0) {
        assume(question, NULL, "The profile has no API calls, so the host is taken to keep up.");
    }
    if (question->job.count > 1) {
        assume(question, NULL,
               arena_format(&question->analysis->arena,
                            "All %zu ranks get the change, and are replayed together.",
                            question->job.count));
    }
    if (question->job.joint.unmatched_ns * 100 > whatif->before_ns) {
        assume(question, NULL,
               question->job.count > 1 ? "Collectives that could not be matched across the ranks "
                                         "wait for the others as long as now."
                                       : "Collectives wait for the other ranks as long as now. "
                                         "Name all ranks' profiles to replay them together.");
    }
    if (predictor->unexplained >= 0.01) {
        assume(question, NULL,
               arena_format(&question->analysis->arena,
                            "Waiting that nothing in the profile explains (%s) stays as it is.",
                            format_percent(predictor->unexplained).text));
    }
    give_verdict(question);
    return true;
}

static void decline(struct question *question)
{
    const struct trace *trace = question->analysis->trace;
    struct arena *arena = &question->analysis->arena;
    question->whatif->verdict =
        arena_format(arena,
                     "UNCLEAR: for %s of the time the GPU waits for something that this profile "
                     "does not show, so nothing is predicted.",
                     format_percent(question->whatif->unexplained).text);
    question->whatif->outlook =
        trace->calls.count == 0
            ? arena_format(arena, "To see it, %s.", trace->hints->api_calls)
            : "It may be another process, another GPU, or work that the profiler missed.";
}

static bool answer(struct question *question, const struct whatif_request *request,
                   struct error *error)
{
    struct whatif *whatif = question->whatif;
    const struct account *account = question->predictor->account;
    whatif->before_ns = ledger_total(&account->steady);
    whatif->device = account_gpu(account);
    whatif->step_source = account->steps.source;
    whatif->kinds = steady_kinds(&account->steps);
    whatif->step_count = (int64_t)account->steps.steady_count;
    whatif->scope = steady_in_words(account);
    if (!add_changes(question, request, error)) {
        return false;
    }
    if (question->needs_whole_run) {
        return true;
    }
    for (size_t i = 0; i < question->job.count; i++) {
        double unexplained = question->job.ranks[i].predictor.unexplained;
        whatif->unexplained = unexplained > whatif->unexplained ? unexplained : whatif->unexplained;
    }
    whatif->is_predicted = whatif->unexplained <= MAX_UNEXPLAINED;
    if (!whatif->is_predicted) {
        whatif->assumptions.count = 0;
        decline(question);
    }
    return !whatif->is_predicted || predict(question) || fail_no_memory(error);
}

static bool compute(struct analysis *const *analyses, size_t count,
                    const struct whatif_request *request, struct whatif *whatif, bool may_sample,
                    struct error *error)
{
    struct question question = {.analysis = analyses[0], .whatif = whatif};
    bool ok = replayed_job_init(&question.job, analyses, count, may_sample, error);
    if (ok) {
        size_t lane_count;
        analysis_busiest_lane(analyses[0], &lane_count);
        question.predictor = &question.job.ranks->predictor;
        whatif->rank_count = question.job.count;
        whatif->lane = lane_count > 1 ? analysis_lane_label(analyses[0],
                                                            question.predictor->account->host.lane)
                                      : NULL;
        ok = answer(&question, request, error);
    }
    replayed_job_free(&question.job);
    return ok;
}

bool whatif_compute(struct analysis *const *analyses, size_t count,
                    const struct whatif_request *request, struct whatif *whatif,
                    struct error *error)
{
    *whatif = (struct whatif){0};
    bool ok = compute(analyses, count, request, whatif, true, error);
    if (ok && !whatif->verdict) {
        whatif->assumptions.count = 0;
        ok = compute(analyses, count, request, whatif, false, error);
    }
    if (ok && whatif->is_predicted && __builtin_popcount(whatif->kinds) > 1) {
        ok = whatif_add_kinds(analyses, count, request, whatif, error);
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = !analyses[i]->arena.failed || fail_no_memory(error);
    }
    return ok;
}

void whatif_free(struct whatif *whatif)
{
    free(whatif->assumptions.items);
}
