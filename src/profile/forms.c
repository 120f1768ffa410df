// Profilers leave one run in several forms, side by side, and so does `gpuwhy export`. Only one of
// them is read.
#include "io/atomic_file.h"
#include "io/file.h"
#include "profile/loader.h"

// Where `rocpd convert` writes, under a prefix of its own.
#define CONVERTED_FOLDER "/rocpd-output-data/"

enum {
    COPYING_SECONDS = 5 // files that were copied together differ in age by less
};

// The next file of a format that is still to be read, or of any format if that is null. Start with
// a null file.
static struct profile_file *next_of(const struct profile *profile, const struct importer *importer,
                                    const struct profile_file *file)
{
    for (size_t i = file ? (size_t)(file - profile->files.items) + 1 : 0; i < profile->files.count;
         i++) {
        struct profile_file *next = &profile->files.items[i];
        if ((next->role == FILE_TIMELINE || next->role == FILE_COUNTERS) &&
            (!importer || next->source.importer == importer)) {
            return next;
        }
    }
    return NULL;
}

#define FOR_EACH(file, profile, importer)                                         \
    for (struct profile_file * (file) = next_of(profile, importer, NULL); (file); \
         (file) = next_of(profile, importer, file))

static bool is_own_export(const struct profile_file *file)
{
    return file->source.importer == &chrome_export_importer ||
           (file->source.identity.is_summary && is_stamped_output(file->source.path));
}

static int64_t session_start(const struct profile *profile, const struct profile_file *file)
{
    struct input *input = peek_into(profile, file);
    int64_t start = input ? file->source.importer->session_start(input) : UNKNOWN;
    input_close(input);
    return start;
}

// Profiling again replaces a report, and leaves the export of the run before.
static void drop_nsys_forms(struct profile *profile)
{
    struct file_index reports = {0};
    if (!next_of(profile, &nsys_sqlite_importer, NULL)) {
        return;
    }
    FOR_EACH(report, profile, &nsys_native_importer)
    {
        int64_t *start = &report->source.identity.started_ns;
        *start = session_start(profile, report);
        file_index_add(profile, &reports, stem_of(report->source.path), report);
        file_index_add(profile, &reports, KEY_OF(*start), report);
    }
    FOR_EACH(export, profile, &nsys_sqlite_importer)
    {
        int64_t start = reports.files.count > 0 ? session_start(profile, export) : UNKNOWN;
        struct profile_file *report = file_index_find(&reports, stem_of(export->source.path));
        report = report || start == UNKNOWN ? report : file_index_find(&reports, KEY_OF(start));
        int64_t reported = report ? report->source.identity.started_ns : UNKNOWN;
        if (start != UNKNOWN && reported != UNKNOWN && start != reported) {
            give_way(profile, export, "an export of another run than", report);
            profile_warn(profile, "%s is left out: it is %s.", export->source.path, export->why);
        } else if (report && (report->role != FILE_TIMELINE ||
                              report->modified > export->modified + COPYING_SECONDS)) {
            give_way(profile, export, "an export of", report);
        } else if (report) {
            give_way(profile, report, "the same run as", export);
        }
    }
    file_index_free(&reports);
}

// Adds each start of the path that a "." or "_" follows.
static void add_prefixes(struct profile *profile, struct file_index *index,
                         struct profile_file *file)
{
    const char *path = file->source.path;
    for (const char *at = base_name(path); (at = strpbrk(at, "._")); at++) {
        file_index_add(profile, index, slice_between(path, at), file);
    }
}

// As "7_results.db" does to "7_kernel_trace.csv", or "results.json" to "results.db".
static void give_way_by_prefix(struct profile *profile, const struct importer *lesser,
                               const struct file_index *greater,
                               const struct profile_file *converted)
{
    FOR_EACH(file, profile, lesser)
    {
        struct slice stem = slice_without_suffix(stem_of(file->source.path), "_results");
        const struct profile_file *other = file_index_find(greater, stem);
        other = other || file->source.was_named ? other : converted;
        if (other) {
            give_way(profile, file, "the same run as", other);
        }
    }
}

// CSV files count before databases, and those before JSON.
static void drop_rocprof_forms(struct profile *profile)
{
    static const struct importer *const forms[][2] = {
        {&rocprof_csv_importer},
        {&rocpd_importer, &rocprof_database_importer},
        {&rocprof_json_importer, &rocprofv3_json_importer},
    };
    struct file_index greater = {0};
    const struct profile_file *converted = NULL;
    for (size_t form = 0; form < COUNT_OF(forms); form++) {
        for (size_t i = 0; i < 2 && forms[form][i]; i++) {
            give_way_by_prefix(profile, forms[form][i], &greater, converted);
        }
        for (size_t i = 0; i < 2 && forms[form][i]; i++) {
            FOR_EACH(file, profile, forms[form][i])
            {
                if (!is_own_export(file)) {
                    add_prefixes(profile, &greater, file);
                }
                converted = strstr(file->source.path, CONVERTED_FOLDER) ? file : converted;
            }
        }
    }
    file_index_free(&greater);
}

// As "run_cuda_gpu_kern_sum.csv" does to "run.nsys-rep". Notes and logs quote such tables, so those
// that are merely found also yield to any other profile.
static void drop_nsys_stats(struct profile *profile)
{
    struct file_index sources = {0};
    const struct profile_file *other = NULL;
    FOR_EACH(file, profile, NULL)
    {
        const struct importer *importer = file->source.importer;
        if (importer == &nsys_native_importer || importer == &nsys_sqlite_importer) {
            file_index_add(profile, &sources, stem_of(file->source.path), file);
        }
        other = importer != &nsys_stats_importer && !is_own_export(file) ? file : other;
    }
    FOR_EACH(file, profile, &nsys_stats_importer)
    {
        const char *path = file->source.path;
        const struct profile_file *source = file->source.was_named ? NULL : other;
        for (const char *at = base_name(path); !source && (at = strpbrk(at, "._")); at++) {
            source = file_index_find(&sources, slice_between(path, at));
        }
        if (source) {
            give_way(profile, file, "a summary beside", source);
        }
    }
    file_index_free(&sources);
}

// JAX writes one on request.
static bool is_perfetto_copy(const struct profile_file *file)
{
    return starts_with(base_name(file->source.path), "perfetto_trace.json");
}

// JAX writes HOST.trace.json.gz from HOST.xplane.pb, without the GPUs' facts and only up to a
// limit.
static void drop_jax_exports(struct profile *profile)
{
    struct file_index spaces = {0};
    FOR_EACH(space, profile, &xplane_importer)
    {
        struct slice stem = stem_of(space->source.path);
        const char *dot = memrchr(stem.bytes, '.', stem.length);
        file_index_add(profile, &spaces, dot ? slice_between(stem.bytes, dot) : stem, space);
        file_index_add(profile, &spaces, folder_of(space->source.path), space);
    }
    FOR_EACH(file, profile, &jax_importer)
    {
        const char *path = file->source.path;
        const char *ending = strstr(base_name(path), ".trace.json");
        const struct profile_file *space =
            is_perfetto_copy(file) ? file_index_find(&spaces, folder_of(path))
            : ending               ? file_index_find(&spaces, slice_between(path, ending))
                                   : NULL;
        if (space) {
            give_way(profile, file, "the same run as", space);
        }
    }
    file_index_free(&spaces);
}

static void drop_perfetto_copies(struct profile *profile)
{
    struct file_index traces = {0};
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH(file, profile, &jax_importer)
        {
            struct slice folder = folder_of(file->source.path);
            bool is_copy = is_perfetto_copy(file);
            if (pass == 0 && !is_copy) {
                file_index_add(profile, &traces, folder, file);
            } else if (is_copy && file_index_find(&traces, folder)) {
                give_way(profile, file, "the same run as", file_index_find(&traces, folder));
            }
        }
    }
    file_index_free(&traces);
}

// How much a file says at first hand. Those that say less than another are not read.
enum standing {
    STANDING_OWN_TOTALS,
    STANDING_TOTALS,
    STANDING_OWN_TIMELINE,
    STANDING_MERGED, // SGLang leaves it beside the traces of its ranks
    STANDING_TIMELINE,
};

// rocprof's totals belong with its events, where it wrote both.
static enum standing standing_of(const struct profile_file *file, bool has_rocprof_events)
{
    if (file->source.identity.joins_ranks) {
        return STANDING_MERGED;
    }
    if (!file->source.identity.is_summary) {
        return is_own_export(file) && !file->source.was_named ? STANDING_OWN_TIMELINE
                                                              : STANDING_TIMELINE;
    }
    if (is_own_export(file)) {
        return STANDING_OWN_TOTALS;
    }
    return has_rocprof_events ? STANDING_TIMELINE : STANDING_TOTALS;
}

static void drop_derived(struct profile *profile)
{
    bool has_rocprof_events = false;
    FOR_EACH(file, profile, &rocprof_csv_importer)
    {
        has_rocprof_events |= !file->source.identity.is_summary;
    }
    size_t stated_ranks = 0;
    FOR_EACH(file, profile, &kineto_importer)
    {
        stated_ranks += file->source.identity.rank != UNKNOWN;
    }
    const struct profile_file *best = NULL;
    enum standing highest = STANDING_OWN_TOTALS;
    FOR_EACH(file, profile, NULL)
    {
        enum standing standing = standing_of(file, has_rocprof_events);
        if (file->role == FILE_TIMELINE && !file->source.importer->read_phases &&
            standing > highest) {
            best = file;
            highest = standing;
        }
    }
    FOR_EACH(file, profile, NULL)
    {
        enum standing standing = standing_of(file, has_rocprof_events);
        if (best && standing < highest && (standing != STANDING_MERGED || stated_ranks > 1)) {
            give_way(profile, file, "a summary, export or merge beside", best);
            // Totals of unknown origin may be those of a process that has no timeline here.
            if (file->source.was_named || standing == STANDING_TOTALS) {
                profile_warn(profile, "%s is left out: it is %s.", source_name(&file->source),
                             file->why);
            }
        }
    }
}

void drop_other_forms(struct profile *profile)
{
    drop_nsys_forms(profile);
    drop_nsys_stats(profile);
    drop_rocprof_forms(profile);
    drop_jax_exports(profile);
    drop_perfetto_copies(profile);
    drop_derived(profile);
}
