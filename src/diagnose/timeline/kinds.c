#include "diagnose/timeline/kinds.h"

#include <stdlib.h>

#include "base/units.h"
#include "diagnose/timeline/rules.h"
#include "diagnose/timeline/verdict.h"

struct judged_kinds {
    struct report alone[STEP_KIND_COUNT]; // by place in the report's kinds
    const char *fault[STEP_KIND_COUNT];   // the finding that each verdict rests on, or null
};

static void add_kind(const struct finding_context *context, struct report *report)
{
    struct kind_report kind = measure_kind(context);
    bool ok = true;
    for (size_t i = 0; ok && i < context->findings.count; i++) {
        ok = context->findings.items[i].is_once ||
             ARRAY_PUSH(&kind.findings, context->findings.items[i]);
    }
    if (!ok || !ARRAY_PUSH(&report->kinds, kind)) {
        context->analysis->arena.failed = true;
        free(kind.findings.items);
    }
}

static void judge_kind(const struct finding_context *whole, enum step_kind kind, size_t limit,
                       struct report *report, struct judged_kinds *judged)
{
    struct analysis *analysis = whole->analysis;
    const struct lane_host *host = &whole->account->host;
    struct account account;
    analysis->selection.step_kinds = 1U << kind;
    bool ok = account_lane(&account, host->timeline,
                           (size_t)(host->lane - analysis->trace->lanes.items), false);
    analysis->arena.failed |= !ok;
    if (ok && account.steps.steady_count > 0 && ledger_total(&account.steady) > 0) {
        struct finding_context context;
        finding_context_init(&context, &account);
        judge_lane(&context, true);
        const struct finding *top = top_finding(&context);
        judged->fault[report->kinds.count] = top ? top->id : NULL;
        conclude(&context, limit, &judged->alone[report->kinds.count]);
        add_kind(&context, report);
        finding_context_free(&context);
    }
    account_free(&account);
}

static const struct finding *find_in(const finding_list *findings, const char *id)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].saves_ns > 0 && strcmp(findings->items[i].id, id) == 0) {
            return &findings->items[i];
        }
    }
    return NULL;
}

static int64_t trusted_gain(const struct finding *finding)
{
    return finding->rank_ns == RANK_OF_DOUBTFUL ? RANK_OF_DOUBTFUL : finding_gain(finding);
}

// A fault of several kinds is told once, for the kind where it costs most, and wins their sum.
static void add_kinds_finding(const struct finding_context *whole, struct report *report,
                              size_t kind, const struct finding *own)
{
    struct finding merged = *own;
    struct text others = {0};
    bool is_largest = true;
    for (size_t i = 0; i < report->kinds.count; i++) {
        const struct finding *other = find_in(&report->kinds.items[i].findings, own->id);
        if (!other || i == kind) {
            continue;
        }
        int64_t lead = trusted_gain(own) - trusted_gain(other);
        is_largest &= lead > 0 || (lead == 0 && kind < i);
        merged.saves_ns += other->saves_ns;
        merged.likely_saves_ns += own->is_predicted ? finding_gain(other) : 0;
        text_add_format(&others, " The fix also wins %s.", other->gain);
    }
    merged.evidence =
        finding_text(whole, "%s%s", own->evidence, analysis_keep(whole->analysis, &others));
    merged.step_kind = step_kind_names[report->kinds.items[kind].kind];
    merged.place = report->lanes.count > 1 ? report->lanes.items[report->focus].label : NULL;
    merged.lane_count = 1;
    if (is_largest && share_of(merged.saves_ns, whole->steady_ns) >= WORTH_REPORTING &&
        share_of(finding_gain(&merged), whole->steady_ns) >= LIKELY_WORTH_REPORTING) {
        whole->analysis->arena.failed |= !ARRAY_PUSH(&report->findings, merged);
    }
}

// What no kind shows by itself stays: notes, warm-up, other GPUs' faults, and those between kinds.
static void replace_findings(const struct finding_context *whole, struct report *report)
{
    size_t of_whole = report->findings.count;
    for (size_t kind = 0; kind < report->kinds.count; kind++) {
        const finding_list *findings = &report->kinds.items[kind].findings;
        for (size_t i = 0; i < findings->count; i++) {
            if (findings->items[i].saves_ns > 0) {
                add_kinds_finding(whole, report, kind, &findings->items[i]);
            }
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        finding_list of_kinds = {report->findings.items + of_whole,
                                 report->findings.count - of_whole, 0};
        bool stays = i >= of_whole || finding->saves_ns == 0 || finding->is_once ||
                     !find_in(&of_kinds, finding->id);
        report->findings.items[kept] = *finding;
        kept += stays;
    }
    report->findings.count = kept;
    findings_rank(&report->findings);
}

// The kind of the first finding; without one, the kind that takes longest.
static size_t leading_kind(const struct report *report)
{
    const char *first = report->findings.count > 0 ? report->findings.items->step_kind : NULL;
    size_t longest = 0;
    for (size_t i = 0; i < report->kinds.count; i++) {
        const struct kind_report *kind = &report->kinds.items[i];
        if (first == step_kind_names[kind->kind]) {
            return i;
        }
        bool is_longer =
            ledger_total(&kind->ledger) > ledger_total(&report->kinds.items[longest].ledger);
        longest = is_longer ? i : longest;
    }
    return longest;
}

#define SWAP(a, b)              \
    do {                        \
        __typeof__(a) kept = a; \
        (a) = b;                \
        (b) = kept;             \
    } while (0)

static void speak_of_kinds(const struct finding_context *whole, struct judged_kinds *judged,
                           struct report *report)
{
    replace_findings(whole, report);
    report->leading_kind = leading_kind(report);
    const struct kind_report *kind = &report->kinds.items[report->leading_kind];
    struct report *alone = &judged->alone[report->leading_kind];
    const struct finding *first = report->findings.count > 0 ? report->findings.items : NULL;
    const char *fault = judged->fault[report->leading_kind];
    if (first && first->step_kind && fault) {
        report->status = alone->status;
        report->verdict = alone->verdict;
        report->next = alone->next;
        report->outlook = finding_text(
            whole, "%s%sThese steps are %s of the time.", alone->outlook,
            *alone->outlook ? " " : "",
            format_percent(share_of(ledger_total(&kind->ledger), whole->steady_ns)).text);
        SWAP(report->plan, alone->plan);
    } else if (!first || first->saves_ns == 0 || first->ranks_last) {
        struct finding_context faultless = *whole;
        faultless.findings.count = 0;
        faultless.of_each = "the time";
        give_verdict(&faultless, report);
        report->plan.count = 0;
    }
    report->scope = scope_with_warm_up(
        whole, finding_text(whole, "%s %ss of %zu kinds", format_count(whole->step_count).text,
                            step_word(whole->account->steps.source), report->kinds.count));
    SWAP(report->next_in_line, alone->next_in_line);
    SWAP(report->sections, alone->sections);
    const char *name = step_kind_names[kind->kind];
    if (report->sections.count > 0) {
        struct section *kernels = report->sections.items;
        kernels->title = finding_text(whole, "%s, in %s steps", kernels->title, name);
    }
    if (!report->next.option && !whole->account->steps.is_selected &&
        strcmp(report->next.command, "top steps") != 0) {
        report->next.option = "--steps";
        report->next.value = name;
    }
}

void report_add_kinds(const struct finding_context *whole, size_t limit, struct report *report)
{
    struct analysis *analysis = whole->analysis;
    unsigned kinds = steady_kinds(&whole->account->steps);
    if (__builtin_popcount(kinds) == 1) {
        add_kind(whole, report);
    } else if (kinds != 0) {
        struct judged_kinds judged = {0};
        struct selection selection = analysis->selection;
        size_t warnings = analysis->warnings.count;
        for (enum step_kind kind = 0; kind < STEP_KIND_COUNT; kind++) {
            if (kinds & 1U << kind) {
                judge_kind(whole, kind, limit, report, &judged);
            }
        }
        analysis->selection = selection;
        analysis->warnings.count = warnings;
        if (whole->passes && report->kinds.count > 1) {
            speak_of_kinds(whole, &judged, report);
        }
        for (size_t i = 0; i < STEP_KIND_COUNT; i++) {
            report_free(&judged.alone[i]);
        }
    }
}
