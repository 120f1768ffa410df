#include "fleet/ship/profiles.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "diagnose/ranks/roll.h"
#include "diagnose/ranks/summarise.h"
#include "profile/profile.h"

struct haul {
    struct shipper_context *context;
    struct job job;
    string_list origins; // by summary
    int64_t *failures;
};

static bool note_origin(struct haul *haul, const char *name)
{
    bool ok = true;
    while (ok && haul->origins.count < haul->job.ranks.count) {
        ok = ARRAY_PUSH(&haul->origins, name);
    }
    return ok;
}

static void tell_of_failure(void *context, const char *problem)
{
    struct haul *haul = context;
    notice(haul->context->tell, "not shipped: %s", problem);
    ++*haul->failures;
}

static bool summarise_run(struct haul *haul, struct profile *profile, struct run *run)
{
    struct analysis analysis = {0};
    struct error error;
    size_t count_before = haul->job.ranks.count;
    const struct trace *trace = run_load(profile, run, 0, &error);
    bool is_read = trace && analysis_init(&analysis, trace, SELECT_ALL, &error);
    bool ok = !is_read || summarise_trace(&analysis, ALL_STEPS, &haul->job);
    if (is_read && haul->job.ranks.count == count_before) {
        notice(haul->context->tell, "%s has no timeline of GPU work to ship.", run->name);
    } else if (!is_read) {
        tell_of_failure(haul, error.message);
    }
    analysis_free(&analysis);
    run_release(profile, run);
    return ok && note_origin(haul, run->name);
}

static bool summarise_all(struct haul *haul, struct profile *profile)
{
    struct phase_table table = {0};
    struct error error;
    const char *table_name = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < profile->ranks.count; i++) {
        struct run *run = profile->ranks.items[i];
        size_t rows_before = table.rows.count;
        if (!is_phase_table(run)) {
            ok = summarise_run(haul, profile, run);
        } else if (run_load_phases(run, &table, &error)) {
            table_name = run->name;
        } else {
            table.rows.count = rows_before;
            tell_of_failure(haul, error.message);
        }
    }
    ok = ok && (!table_name || (summarise_table(&table, ALL_STEPS, &haul->job, &(int64_t){0}) &&
                                note_origin(haul, table_name)));
    phase_table_free(&table);
    return ok;
}

// A rank may rightly come twice here, with other steps, so only the numbering is taken over.
static bool number_ranks(struct haul *haul)
{
    size_t count = haul->job.ranks.count;
    struct roll_entry *entries = array_new(count, sizeof *entries);
    struct arena arena = {0};
    string_list warnings = {0};
    size_t unstated = 0;
    for (size_t i = 0; entries && i < count; i++) {
        entries[i] = (struct roll_entry){haul->job.ranks.items[i].rank, UNKNOWN,
                                         haul->origins.items[i], false};
        unstated += entries[i].rank == UNKNOWN;
    }
    if (entries && unstated > 0) {
        roll_call(entries, count, &arena, &warnings);
        for (size_t i = 0; i < count; i++) {
            haul->job.ranks.items[i].rank = entries[i].rank;
        }
        notice(haul->context->tell,
               "ranks that no profile states are numbered from 0 on this host alone. To compare "
               "hosts, put rankN in each file's name.");
    }
    bool ok = entries && !arena.failed;
    free(entries);
    free(warnings.items);
    arena_free(&arena);
    return ok;
}

// By its figures, so that a copy of a profile is known for the same.
static uint64_t identity_of(const struct rank_summary *summary)
{
    uint64_t key = group_key(slice_of(""), (uint64_t)summary->rank);
    for (size_t i = 0; i < summary->steps.count; i++) {
        const struct step_total *step = &summary->steps.items[i];
        const int64_t figures[] = {step->number, step->length_ns, step->compute_ns};
        key = group_key((struct slice){(const char *)figures, sizeof figures}, key);
    }
    return key;
}

static bool queue_summary(struct haul *haul, struct rank_summary *summary, const char *origin)
{
    const struct intern_table *names = &haul->job.names;
    struct bounds steps = {summary->steps.items->number,
                           summary->steps.items[summary->steps.count - 1].number};
    if (steps.first < 0 || steps.last > LARGEST_FIGURE || summary->rank < 0 ||
        summary->rank >= MAX_RANKS) {
        notice(haul->context->tell,
               "not shipped: %s: its rank or its steps' numbers are out of range.", origin);
        ++*haul->failures;
        return true;
    }
    char path[PATH_MAX];
    struct stat status = {0};
    stat(origin, &status);
    struct member member = {
        .process = identity_of(summary),
        .born = clamp_i64(status.st_mtim.tv_sec, 0, INT32_MAX * INT64_C(2)) * SECOND +
                status.st_mtim.tv_nsec,
        .rank = summary->rank,
        .world_size = summary->world_size >= 0 && summary->world_size <= MAX_RANKS
                          ? summary->world_size
                          : UNKNOWN,
        .state = MEMBER_PROFILE,
        .first_step = UNKNOWN,
        .host = summary->host != NO_ID ? intern_key(names, summary->host) : NULL,
        .path = realpath(origin, path) ? path : origin,
    };
    struct outbox *outbox = &haul->context->outbox;
    struct sender *sender = outbox_enrol(outbox, &member, member.born);
    struct gpu_health health = health_unknown();
    return sender &&
           outbox_add(outbox, sender, (struct piece){.steps = steps}, summary, names, &health);
}

static bool ship_paths(struct haul *haul, const string_list *paths)
{
    struct profile profile;
    struct error error;
    // Each capture is a window of its own, whether it comes with the others or later.
    struct profile_request request = {paths->items, paths->count, .takes_captures_alone = true};
    bool ok = true;
    if (!profile_open(&profile, request, &error) || !profile_find_runs(&profile, &error) ||
        !(profile.ranks.count > 0 ||
          profile_fail_empty(&profile, "there is no timeline or phase table here", &error))) {
        tell_of_failure(haul, error.message);
    } else {
        for (size_t i = 0; i < profile.warnings.count; i++) {
            notice(haul->context->tell, "%s", profile.warnings.items[i]);
        }
        profile_list_problems(&profile, tell_of_failure, haul);
        ok = summarise_all(haul, &profile) && number_ranks(haul);
    }
    for (size_t i = 0; ok && i < haul->job.ranks.count; i++) {
        ok = queue_summary(haul, &haul->job.ranks.items[i], haul->origins.items[i]);
    }
    profile_close(&profile);
    return ok;
}

static bool may_be_profile(const char *path)
{
    enum file_role role;
    struct error ignored;
    identify_file(path, &role, NULL, &ignored);
    // A file that may not be opened is somebody else's.
    return role == FILE_UNREADABLE ? access(path, R_OK) == 0
                                   : role != FILE_OTHER && role != FILE_DUMP;
}

bool ship_profiles(struct shipper_context *context, int64_t settling_ns, int64_t *failures)
{
    struct haul haul = {.context = context, .failures = failures};
    string_list paths = {0};
    int64_t now = steady_now();
    bool ok = true;
    for (size_t i = context->survey.segment_count; ok && i < context->survey.files.count; i++) {
        struct found_file *file = &context->survey.files.items[i];
        if (!file->is_taken && now - file->unchanged_since >= settling_ns) {
            file->is_taken = true;
            ok = !may_be_profile(file->path) || ARRAY_PUSH(&paths, file->path);
        }
    }
    ok = ok && (paths.count == 0 || ship_paths(&haul, &paths));
    free(paths.items);
    free(haul.origins.items);
    job_free(&haul.job);
    return ok;
}
