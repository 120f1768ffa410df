#include "api/job_reading.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "diagnose/hang/hang.h"
#include "diagnose/ranks/roll.h"
#include "diagnose/ranks/stacks.h"

enum {
    MAX_COMPLAINTS = 12 // about single profiles; a large job could have thousands
};

// What is kept of one profile.
struct batch {
    struct job job;
    ARRAY(struct rank_state) rank_states;
    string_list warnings;
    struct arena strings;
};

struct reader {
    struct command_context *command_context;
    struct job_reading *reading;
    int64_t now;
    int64_t complaints;
};

static void free_batch(void *result)
{
    struct batch *batch = result;
    job_free(&batch->job);
    for (size_t i = 0; i < batch->rank_states.count; i++) {
        rank_state_free(&batch->rank_states.items[i]);
    }
    free(batch->rank_states.items);
    free(batch->warnings.items);
    arena_free(&batch->strings);
}

// A recording's untraced time is by design, and the verdict's scope gives it in steps.
static bool keep_warnings(struct batch *batch, const struct analysis *analysis, const char *name)
{
    bool ok = true;
    for (size_t i = 0; ok && i < analysis->warnings.count; i++) {
        const char *warning = analysis->warnings.items[i];
        ok = starts_with(warning, UNTRACED_WARNING) ||
             ARRAY_PUSH(&batch->warnings, arena_format(&batch->strings, "%s: %s", name, warning));
    }
    // A launcher is recorded too, and rightly does nothing.
    if (ok && batch->job.ranks.count == 0 && !analysis->trace->recorded.is_recording) {
        ok = ARRAY_PUSH(
            &batch->warnings,
            arena_format(&batch->strings,
                         "%s is left out: it has no timeline of GPU work in these steps.", name));
    }
    return ok && !batch->strings.failed;
}

static bool keep_rank_states(struct batch *batch, const struct trace *trace, int64_t now,
                             struct error *error)
{
    bool ok = ARRAY_RESERVE(&batch->rank_states, trace->recorded.processes.count) ||
              fail_no_memory(error);
    for (uint32_t i = 0; ok && i < trace->recorded.processes.count; i++) {
        ok = rank_state_of_recording(trace, i, now,
                                     &batch->rank_states.items[batch->rank_states.count++], error);
    }
    return ok;
}

static bool summarise_run(const void *context, const struct run *run, void *result,
                          struct error *error)
{
    const struct reader *reader = context;
    const struct job_reading *reading = reader->reading;
    struct batch *batch = result;
    struct analysis analysis = {0};
    bool ok = analysis_init(&analysis, run->trace, reading->selection, error) &&
              ((summarise_trace(&analysis, reading->window, &batch->job) &&
                keep_warnings(batch, &analysis, run->name)) ||
               fail_no_memory(error)) &&
              keep_rank_states(batch, run->trace, reader->now, error);
    analysis_free(&analysis);
    return ok;
}

static void complain(struct reader *reader, const char *complaint, const char *consequence)
{
    if (reader->complaints++ < MAX_COMPLAINTS) {
        analysis_warn(&reader->command_context->analysis, "%s%s", complaint, consequence);
    }
}

static void leave_out(void *reader, const char *why)
{
    complain(reader, why, " (left out)");
}

static bool keep_run(void *context, const struct run *run, size_t index, void *result,
                     struct error *error)
{
    (void)run;
    struct reader *reader = context;
    struct job_reading *reading = reader->reading;
    struct batch *batch = result;
    for (size_t i = 0; i < batch->warnings.count; i++) {
        complain(reader, batch->warnings.items[i], "");
    }
    bool ok = ARRAY_RESERVE(&reading->job.ranks, batch->job.ranks.count) &&
              ARRAY_RESERVE(&reading->rank_states, batch->rank_states.count);
    for (size_t i = 0; ok && i < batch->job.ranks.count; i++) {
        struct rank_summary *summary = &batch->job.ranks.items[i];
        ok = summary_move_names(summary, &batch->job.names, &reading->job.names);
        summary->origin.profile = index;
        reading->job.ranks.items[reading->job.ranks.count++] = *summary;
        *summary = (struct rank_summary){0};
    }
    for (; ok && batch->rank_states.count > 0; batch->rank_states.count--) {
        reading->rank_states.items[reading->rank_states.count++] =
            batch->rank_states.items[batch->rank_states.count - 1];
    }
    return ok || fail_no_memory(error);
}

static bool read_timelines(struct reader *reader, struct error *error)
{
    struct rank_visitor visitor = {.context = reader,
                                   .result_size = sizeof(struct batch),
                                   .analyse = summarise_run,
                                   .collect = keep_run,
                                   .release = free_batch,
                                   .leave_out = leave_out};
    return profile_visit_ranks(reader->reading->profile, &visitor, error);
}

// Several tables are the parts of one.
static bool read_tables(struct reader *reader, struct error *error)
{
    struct job_reading *reading = reader->reading;
    struct phase_table table = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < reading->profile->ranks.count; i++) {
        const struct run *run = reading->profile->ranks.items[i];
        ok = run_load_phases(run, &table, error);
        if (ok && table.is_cut) {
            complain(reader, run->name,
                     " is cut off, so its last ranks and steps may be incomplete.");
            table.is_cut = false;
        }
    }
    int64_t duplicates = 0;
    ok = ok && (summarise_table(&table, reading->window, &reading->job, &duplicates) ||
                fail_no_memory(error));
    if (ok && duplicates > 0) {
        analysis_warn(&reader->command_context->analysis,
                      "Rows that repeat another in every column were left out: %s.",
                      format_count(duplicates).text);
    }
    phase_table_free(&table);
    return ok;
}

static bool call_roll(struct command_context *command_context, struct job_reading *reading)
{
    struct job *job = &reading->job;
    struct roll_entry *entries = array_new(job->ranks.count, sizeof *entries);
    if (!entries) {
        return false;
    }
    for (size_t i = 0; i < job->ranks.count; i++) {
        const struct rank_summary *summary = &job->ranks.items[i];
        const char *name = reading->profile
                               ? reading->profile->ranks.items[summary->origin.profile]->name
                               : command_context->paths[0];
        entries[i] = (struct roll_entry){summary->rank, summary->world_size, name, false};
    }
    int64_t size = roll_call(entries, job->ranks.count, &command_context->analysis.arena,
                             &command_context->analysis.warnings);
    size_t kept = 0;
    for (size_t i = 0; i < job->ranks.count; i++) {
        struct rank_summary summary = job->ranks.items[i];
        reading->stated_ranks += summary.rank != UNKNOWN && !entries[i].is_duplicate;
        summary.rank = entries[i].rank;
        summary.world_size = size;
        if (entries[i].is_duplicate) {
            summary_free(&summary);
        } else {
            job->ranks.items[kept++] = summary;
        }
    }
    job->ranks.count = kept;
    job_sort(job);
    free(entries);
    return true;
}

bool job_find(struct command_context *command_context, struct job_reading *reading,
              struct error *error)
{
    *reading = (struct job_reading){.selection = SELECT_ALL, .window = ALL_STEPS};
    reading->selection.step_range = command_context->arguments->values[OPTION_STEP_RANGE];
    if (!command_open(command_context, error) ||
        !profile_find_runs(command_context->profile, error)) {
        return false;
    }
    reading->profile = command_context->profile;
    return reading->profile->ranks.count > 0 ||
           profile_fail_empty(reading->profile, "there is no timeline or phase table here", error);
}

bool job_read(struct command_context *command_context, struct job_reading *reading,
              struct error *error)
{
    // The time is taken first: a running job goes on while it is read.
    struct reader reader = {
        .command_context = command_context, .reading = reading, .now = unix_now()};
    const run_list *ranks = &reading->profile->ranks;
    const struct run *first = ranks->items[0];
    for (size_t i = 0; i < ranks->count; i++) {
        if (is_phase_table(ranks->items[i]) != is_phase_table(first)) {
            return FAIL_AS(error, ERROR_USAGE,
                           "%s and %s cannot be compared: only one is a phase table. Name the "
                           "files of one kind",
                           first->name, ranks->items[i]->name);
        }
    }
    if (is_phase_table(first) &&
        !check_unselected(command_context->arguments,
                          OPTION_BIT(OPTION_DEVICE) | OPTION_BIT(OPTION_SINCE) |
                              OPTION_BIT(OPTION_UNTIL),
                          "only a phase table", error)) {
        return false;
    }
    command_warn(command_context, &reading->profile->warnings);
    profile_list_problems(reading->profile, leave_out, &reader);
    if (!(is_phase_table(first) ? read_tables : read_timelines)(&reader, error)) {
        return false;
    }
    if (reader.complaints > MAX_COMPLAINTS) {
        analysis_warn(&command_context->analysis,
                      "More warnings about single profiles are not shown: %s.",
                      format_count(reader.complaints - MAX_COMPLAINTS).text);
    }
    if (reading->job.ranks.count > MAX_RANKS) {
        return FAIL_AS(error, ERROR_BAD_INPUT,
                       "%s: this job has more than %s ranks, which is the limit",
                       command_context->paths[0], format_count(MAX_RANKS).text);
    }
    return (renumber_steps(&reading->job, reading->window) &&
            call_roll(command_context, reading)) ||
           fail_no_memory(error);
}

bool job_take_loaded(struct command_context *command_context, struct job_reading *reading,
                     struct error *error)
{
    return (summarise_trace(&command_context->analysis, ALL_STEPS, &reading->job) &&
            renumber_steps(&reading->job, ALL_STEPS) && call_roll(command_context, reading)) ||
           fail_no_memory(error);
}

// A profile that cannot be read a second time only leaves L5 empty.
static bool add_stacks(const struct job_reading *reading, size_t rank, enum party party,
                       struct step_window window, struct stack_tree *tree)
{
    const struct rank_summary *summary = &reading->job.ranks.items[rank];
    struct run *run = reading->profile->ranks.items[summary->origin.profile];
    struct analysis analysis = {0};
    struct error error;
    const struct trace *trace = run_load(reading->profile, run, 0, &error);
    bool is_read = trace && analysis_init(&analysis, trace, reading->selection, &error);
    bool ok = is_read ? summary->origin.lane >= trace->lanes.count ||
                            stack_tree_add(tree, party, &analysis, summary->origin.lane, window)
                      : !is_out_of_memory(&error);
    analysis_free(&analysis);
    run_release(reading->profile, run);
    return ok;
}

static bool compare_stacks(struct job_reading *reading)
{
    struct judgement *judgement = &reading->judgement;
    const struct culprit *culprit = judgement->culprits.items;
    struct stack_tree tree = {0};
    bool ok = true;
    // Where the GPU is slow, the host only waits longer for it.
    if (culprit && culprit->peer != SIZE_MAX &&
        (culprit->cause == STRAGGLING_HOST_STALL || culprit->cause == STRAGGLING_UNKNOWN) &&
        reading->job.ranks.items[culprit->index].origin.has_stacks) {
        struct step_window window = reading->window;
        window.first = max_i64(window.first, culprit->since_step);
        window.has_warm_up &= culprit->since_step == UNKNOWN;
        ok = add_stacks(reading, culprit->index, PARTY_CULPRIT, window, &tree) &&
             add_stacks(reading, culprit->peer, PARTY_PEER, window, &tree);
    }
    stack_tree_differences(&tree, judgement->step_ns, &judgement->arena, &judgement->stacks);
    stack_tree_free(&tree);
    return ok && !judgement->arena.failed && !judgement->stacks.failed;
}

bool job_judge(struct command_context *command_context, struct job_reading *reading,
               struct error *error)
{
    if (!judge_job(&reading->job, NULL, &reading->judgement, error)) {
        return false;
    }
    for (size_t i = 0; i < reading->judgement.warnings.count; i++) {
        analysis_warn(&command_context->analysis, "%s", reading->judgement.warnings.items[i]);
    }
    return compare_stacks(reading) || fail_no_memory(error);
}

void job_reading_free(struct job_reading *reading)
{
    judgement_free(&reading->judgement);
    for (size_t i = 0; i < reading->rank_states.count; i++) {
        rank_state_free(&reading->rank_states.items[i]);
    }
    free(reading->rank_states.items);
    job_free(&reading->job);
}
