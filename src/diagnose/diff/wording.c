// A diff's sentences.
#include <math.h>

#include "base/units.h"
#include "diagnose/diff/comparison.h"

static const char *sample_word(enum diff_basis basis, bool is_plural)
{
    if (basis == BASIS_STEP || basis == BASIS_REPEAT) {
        const char *words[][2] = {{"step", "steps"}, {"repeat", "repeats"}};
        return words[basis == BASIS_REPEAT][is_plural];
    }
    return is_plural ? "launches" : "launch";
}

// With its verb.
static const char *subject_of(const struct diff_comparison *comparison)
{
    enum diff_basis basis = comparison->diff->basis;
    size_t kernels = 0;
    for (size_t i = 0; i < comparison->groups.count; i++) {
        const struct diff_group *group = &comparison->groups.items[i];
        kernels += group->is_left_out ? 0 : group->sides[AFTER].members;
    }
    if (basis == BASIS_LAUNCH) {
        return kernels == 1 ? "a launch takes" : "one launch of each kernel takes";
    }
    if (comparison->request->name) {
        return basis > BASIS_REPEAT
                   ? "the kernels of that name take"
                   : arena_format(comparison->arena, "in a %s, the kernels of that name take",
                                  sample_word(basis, false));
    }
    static const char *const subjects[] = {NULL,
                                           "a step takes",
                                           "a repeat takes",
                                           "the run takes",
                                           "the GPU's work takes",
                                           "API calls take"};
    return subjects[basis];
}

static double share_of_before(const struct diff *diff, double ns)
{
    return diff->ns[BEFORE] > 0 ? ns / (double)diff->ns[BEFORE] : NAN;
}

static double change_share(const struct diff *diff)
{
    return share_of_before(diff, (double)(diff->ns[AFTER] - diff->ns[BEFORE]));
}

// What would settle an inconclusive verdict.
static const char *describe_remedy(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    if (diff->samples_needed != UNKNOWN) {
        return arena_format(comparison->arena, "About %s %s of each run would settle it.",
                            format_count(diff->samples_needed).text,
                            sample_word(diff->basis, true));
    }
    if (isnan(diff->interval.low)) {
        return diff->basis == BASIS_LAUNCH ? "Collect 10 launches or more of each kernel."
                                           : "Profile 10 marked steps or more of each run.";
    }
    return arena_format(comparison->arena,
                        "No number of %s would settle it, as runs are taken to differ by %g%%: "
                        "measure that, and give it with --noise.",
                        sample_word(diff->basis, true), 100 * comparison->request->run_noise);
}

static const char *describe_headline(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    struct arena *arena = comparison->arena;
    if (diff->verdict == DIFF_INCOMPARABLE) {
        return arena_format(arena, "INCOMPARABLE: %s", comparison->why_incomparable);
    }
    struct figure before = format_ns(diff->ns[BEFORE]);
    struct figure after = format_ns(diff->ns[AFTER]);
    struct figure change = format_change(change_share(diff));
    const char *subject = subject_of(comparison);
    if (comparison->rests_on_excluded) {
        return arena_format(arena, "INCONCLUSIVE: %s %s, against %s before, but %s", subject,
                            after.text, before.text, comparison->excluded.words);
    }
    if (diff->verdict == DIFF_INCONCLUSIVE) {
        return arena_format(
            arena,
            "INCONCLUSIVE: %s %s, against %s before (%s), which cannot be told from noise. %s",
            subject, after.text, before.text, change.text, describe_remedy(comparison));
    }
    if (diff->ns[BEFORE] == diff->ns[AFTER]) {
        return arena_format(arena, "SAME: %s %s, as before.", subject, after.text);
    }
    if (diff->verdict == DIFF_SAME) {
        return arena_format(arena, "SAME: %s %s, against %s before. %s is within noise.", subject,
                            after.text, before.text, change.text);
    }
    if (diff->verdict == DIFF_SLOWER) {
        return arena_format(arena, "SLOWER: %s %s, up from %s (%s).", subject, after.text,
                            before.text, change.text);
    }
    double speed_up = share_of(diff->ns[BEFORE], diff->ns[AFTER]);
    return arena_format(arena, "FASTER: %s %s, down from %s (%s%s).", subject, after.text,
                        before.text, change.text,
                        isnan(speed_up) ? "" : arena_format(arena, ", %.2fx", speed_up));
}

static const char *reason_words(const struct table *rows, size_t row, struct arena *arena)
{
    const char *reason = table_get(rows, row, "reason").text;
    if (strcmp(reason, "faster calls") == 0 || strcmp(reason, "slower calls") == 0) {
        return arena_format(arena, "%s, %s -> %s each", reason,
                            format_duration(table_get(rows, row, "before_avg_ns").real).text,
                            format_duration(table_get(rows, row, "after_avg_ns").real).text);
    }
    if (strcmp(reason, "fewer calls") == 0 || strcmp(reason, "more calls") == 0) {
        return arena_format(arena, "%s, %s -> %s", reason,
                            format_rate(table_get(rows, row, "before_calls").real).text,
                            format_rate(table_get(rows, row, "after_calls").real).text);
    }
    return isnan(table_get(rows, row, "before_calls").real) ? NULL : reason;
}

static const char *describe_cause(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    const struct table *rows = &diff->rows;
    bool has_changed = diff->verdict == DIFF_FASTER || diff->verdict == DIFF_SLOWER;
    bool repeats_headline = rows->row_count == 1 && isnan(table_get(rows, 0, "before_calls").real);
    for (size_t row = 0; has_changed && !repeats_headline && row < rows->row_count; row++) {
        int64_t change = table_get(rows, row, "change_ns").integer;
        if (change == UNKNOWN || change == 0 || (change > 0) != (diff->verdict == DIFF_SLOWER)) {
            continue;
        }
        const char *reason = reason_words(rows, row, comparison->arena);
        return arena_format(
            comparison->arena, "The largest %s is %s, in %s%s%s.", change > 0 ? "loss" : "gain",
            format_ns(change > 0 ? change : -change).text, table_get(rows, row, "label").text,
            reason ? ": " : "", reason ? reason : "");
    }
    return NULL;
}

static const char *describe_certainty(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    const struct significance *significance = &comparison->significance;
    struct arena *arena = comparison->arena;
    double least =
        share_of(llround(significance->least_change), min_i64(diff->ns[BEFORE], diff->ns[AFTER]));
    if (isnan(diff->interval.low)) {
        return arena_format(arena,
                            "There is no interval: with a single sample, a change above %s counts.",
                            format_percent(fmax(least, LEAST_SINGLE_CHANGE)).text);
    }
    const char *more = "";
    bool is_vague = significance->verdict == DIFF_SAME && least > MAX_SAME_CHANGE;
    if (significance->rests_on_stalls) {
        enum side side = significance->verdict == DIFF_SLOWER ? AFTER : BEFORE;
        more = arena_format(arena, " That holds at this rate of stalls: %s has %s, and %s none.",
                            side_name(side),
                            format_count(comparison->tallies[side].sampling.stalls).text,
                            side_name(other_side(side)));
    } else if (significance->rests_on_trimmed ||
               (significance->verdict == DIFF_SAME && significance->is_trimmed_significant) ||
               (is_vague && significance->has_outliers)) {
        more = arena_format(
            arena, " A few %s stand out; the others change by %s.", sample_word(diff->basis, true),
            format_change(share_of_before(diff, round(significance->trimmed_change))).text);
    } else if (is_vague && diff->verdict == DIFF_SAME) {
        more =
            arena_format(arena, " The %s vary too much to show less than %s: profile more of them.",
                         sample_word(diff->basis, true),
                         format_percent(share_of_before(diff, significance->least_change)).text);
    }
    return arena_format(arena, "With 95%% confidence, the change lies between %s and %s.%s",
                        format_change(fmax(-1, share_of_before(diff, diff->interval.low))).text,
                        format_change(share_of_before(diff, diff->interval.high)).text, more);
}

static const char *describe_gate(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    const char *why = "";
    if (diff->verdict == DIFF_INCOMPARABLE) {
        why = ": the profiles cannot be compared";
    } else if (!diff->fails_gate && diff->verdict == DIFF_SLOWER) {
        why = ": the loss is smaller than that";
    } else if (diff->verdict == DIFF_INCONCLUSIVE) {
        why = ": a loss above it cannot be ruled out";
    }
    return arena_format(comparison->arena, "The %g%% gate %s%s.", 100 * diff->gate,
                        diff->fails_gate ? "FAILS" : "passes", why);
}

static const char *describe_scope(const struct diff_comparison *comparison)
{
    const struct diff *diff = comparison->diff;
    const int64_t *samples = diff->samples;
    if (samples[BEFORE] == UNKNOWN || samples[AFTER] == UNKNOWN) {
        return "";
    }
    if (samples[BEFORE] == samples[AFTER]) {
        return arena_format(comparison->arena, "%s %s each", format_count(samples[AFTER]).text,
                            sample_word(diff->basis, samples[AFTER] != 1));
    }
    return arena_format(comparison->arena, "%s and %s %s", format_count(samples[BEFORE]).text,
                        format_count(samples[AFTER]).text, sample_word(diff->basis, true));
}

void describe_diff(struct diff_comparison *comparison)
{
    struct diff *diff = comparison->diff;
    diff->headline = describe_headline(comparison);
    diff->scope = describe_scope(comparison);
    diff->cause = diff->rows.failed ? NULL : describe_cause(comparison);
    diff->certainty = diff->verdict == DIFF_INCOMPARABLE ? NULL : describe_certainty(comparison);
    diff->gate_words = isnan(diff->gate) ? NULL : describe_gate(comparison);
}
