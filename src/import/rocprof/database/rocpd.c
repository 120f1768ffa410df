// rocpd, the database of rocprofv3. Each process writes one, and they are read together as one run.
#include "import/rocprof/database/rocpd.h"

#include "import/rocprof/conventions.h"
#include "import/rocprof/process_files.h"

#define DISPATCH_TABLE "rocpd_kernel_dispatch"
#define WAY_OUT \
    "Convert it with `rocpd convert -i FILE --output-format csv`, and give gpuwhy the CSV files"

static bool on_metadata(void *context, const struct row *row, struct error *error)
{
    (void)context;
    struct slice version = row_text(row, 1);
    const char *point = memchr(version.bytes, '.', version.length);
    struct slice major = point ? slice_between(version.bytes, point) : version;
    return !slice_is(row_text(row, 0), "schema_version") || slice_is(major, "3") ||
           slice_is(major, "4") ||
           FAIL(error, "this rocpd database has schema %.*s, and gpuwhy reads 3 and 4. " WAY_OUT,
                (int)min_size(version.length, 20), version.bytes);
}

static bool check_schema(struct rocpd *rocpd, struct error *error)
{
    static const struct wanted_column columns[] = {{"tag", COLUMN_TEXT}, {"value", COLUMN_TEXT}};
    rocpd->has_tracks = database_has_table(
        rocpd->database, arena_format(&rocpd->storage, "rocpd_timestamp%s", rocpd->suffix));
    return rocpd_scan(rocpd, "metadata", columns, COUNT_OF(columns), on_metadata, NULL, error);
}

static bool read_process(struct process_files *run, struct database *database, const char *suffix,
                         struct error *error)
{
    size_t seen = intern_count(&run->processes);
    if (*suffix && intern_add(&run->processes, suffix, strlen(suffix)) < seen) {
        trace_warn(run->trace, "A process of %s was left out: another file holds it too.",
                   run->file);
        return true;
    }
    struct rocpd rocpd = {
        .database = database,
        .suffix = suffix,
        .is_cut = database_is_cut(database),
        .trace = run->trace,
        .launches = run->launches,
        .extent = NO_TIME,
        .first_kernel = NO_ID,
        .last_device = NO_ID,
    };
    bool ok = check_schema(&rocpd, error) && rocpd_read_ids(&rocpd, error) &&
              (run->launches ? rocpd_read_counters : rocpd_read_events)(&rocpd, error) &&
              process_files_add(run, &rocpd, error);
    rocpd_free(&rocpd);
    return ok;
}

static bool read_processes(struct process_files *run, struct database *database,
                           struct error *error)
{
    size_t processes = 0;
    const char *table;
    for (size_t index = 0; (table = database_stored_table(database, &index));) {
        if (starts_with(table, DISPATCH_TABLE)) {
            processes++;
            if (!read_process(run, database, table + strlen(DISPATCH_TABLE), error)) {
                return false;
            }
        }
    }
    if (processes == 0 && database_is_cut(database)) {
        return FAIL(error, "the file is cut off before its table of kernels; copy it again");
    }
    return processes > 0 ||
           FAIL(error, "this database has no table " DISPATCH_TABLE ", so it is not from "
                       "rocprofv3. gpuwhy does not read the .rpd files of rocmProfileData");
}

static bool read_file(struct process_files *run, struct input *input, struct error *error)
{
    struct database *database = database_open(input, error);
    bool ok = database && read_processes(run, database, error);
    if (ok && run->launches) {
        warn_if_counters_are_cut(run->launches->counters, database_is_cut(database));
    } else if (ok && database_is_cut(database)) {
        run->trace->is_cut = true;
        trace_warn(run->trace, "%s " DATABASE_IS_CUT, run->file);
    }
    database_close(database);
    input_close(input);
    return ok;
}

static bool read_run(struct source *sources, size_t count, struct trace *trace, struct error *error)
{
    return process_files_read_run(sources, count, read_file, trace, error);
}

static bool read_launches(struct launches *launches, struct input *input, struct error *error)
{
    return process_file_read_launches(launches, input, read_file, error);
}

static bool read_counters(struct source *sources, size_t count, struct counters *counters,
                          struct error *error)
{
    return launches_read(sources, count, counters, read_launches, error);
}

static bool claims(const struct source *source, struct slice head)
{
    return file_has_any_table(source, head, (const char *const[]){DISPATCH_TABLE "%", NULL});
}

static bool recognises(struct slice head)
{
    return is_sqlite(head) && slice_contains(head, "rocpd_") && !slice_contains(head, "StringIds");
}

const struct importer rocpd_importer = {
    .format = "rocpd",
    .hints = &rocprof_hints,
    .recognises = recognises,
    .claims = claims,
    .read_run = read_run,
    .read_own_counters = read_counters,
};
