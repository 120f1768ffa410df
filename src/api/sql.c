#include <sys/stat.h>
#include <unistd.h>

#include "api/export_inputs.h"
#include "api/output_guard.h"
#include "io/sqlite/database.h"
#include "render/export/sqlite/export_db.h"
#include "render/export/sqlite/facts.h"
#include "render/export/sqlite/query.h"
#include "render/html/pages.h"
#include "render/table_output.h"

enum {
    USUAL_ROWS = 50,
    STEPS_BETWEEN_CHECKS = 10000, // of SQLite's virtual machine
};

struct asking {
    struct export_inputs inputs;
    const char *query;
    struct export_db db;
    struct input *input; // these two if the path is an export
    struct database *export;
};

// Leaves `export` null if the path is anything else; the loader then says what is wrong with it.
static bool open_export(struct asking *asking, struct error *error)
{
    const char *path = asking->inputs.context.paths[0];
    struct stat status;
    struct error ignored;
    if (asking->inputs.context.path_count > 1 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) || !(asking->input = input_open(path, NULL, &ignored))) {
        return true;
    }
    int64_t version = sqlite_export_version(input_head(asking->input));
    if (version == UNKNOWN) {
        return true;
    }
    const char *const *values = asking->inputs.context.arguments->values;
    bool ok =
        (version <= EXPORT_DB_VERSION ||
         FAIL_AS(error, ERROR_BAD_INPUT, "a later gpuwhy wrote this export")) &&
        (!(values[OPTION_RANK] || values[OPTION_STEP_RANGE]) ||
         FAIL_AS(error, ERROR_USAGE,
                 "--rank and --step-range apply when a profile is read, and this is an export")) &&
        (asking->export = database_open(asking->input, error)) &&
        (!database_is_cut(asking->export) ||
         FAIL_AS(error, ERROR_BAD_INPUT, "the file is cut off. Export it again"));
    if (!ok) {
        error_add_place(error, "%s", path);
    }
    return ok;
}

// On empty tables, so that a slip shows before a large profile is read.
static bool check_query(const char *query, struct error *error)
{
    struct export_db db = {.is_live = true};
    sqlite3_stmt *statement =
        export_db_open(&db, error) ? query_prepare(db.library, query, error) : NULL;
    sqlite3_finalize(statement);
    export_db_close(&db);
    return statement != NULL;
}

// Nothing recorded is not the same as nothing happened.
static void warn_of_empty_tables(struct analysis *analysis, const char *query)
{
    static const char *const tables[SUBJECT_COUNT] = {"kernels", "copies", "api_calls", "ranges"};
    for (enum subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        enum detail detail = analysis->trace->detail[subject];
        bool is_asked = query_names(query, tables[subject]) ||
                        (subject == SUBJECT_KERNELS && query_names(query, "gpu_ops"));
        if (!is_asked || detail == DETAIL_EVENTS || query_names(query, "totals")) {
            continue;
        }
        const char *instead =
            detail == DETAIL_SUMMARY ? "has only `totals` by name" : "did not record them";
        analysis_warn(analysis, "`%s` is empty: this profile %s.", tables[subject],
                      analysis->trace->format
                          ? instead
                          : "has counters, in `launches` and `metrics`, and no timeline");
    }
}

// One profile stays in memory. Several go into a temporary database, one at a time.
static bool load_tables(struct asking *asking, struct error *error)
{
    struct export_inputs *inputs = &asking->inputs;
    bool ok = check_query(asking->query, error) && export_inputs_open(inputs, error);
    const struct client *client = inputs->context.arguments->client;
    asking->db = (struct export_db){.query = asking->query,
                                    .is_live = inputs->count == 1 || client->take_events};
    ok = ok && export_db_open(&asking->db, error);
    for (size_t number = 0; ok && number < inputs->count; number++) {
        struct export_profile *profile = export_inputs_take(inputs, number, error);
        ok = profile && export_db_add(&asking->db, profile, error) &&
             (!client->take_events || client->take_events(client, &asking->db.events, error));
        if (ok && (profile->analysis->trace->format || inputs->count == 1)) {
            warn_of_empty_tables(profile->analysis, asking->query);
        }
        export_inputs_gather_warnings(inputs);
    }
    return ok && export_db_commit(&asking->db, error);
}

static bool answer_programs(struct asking *asking, struct query_rows *rows, struct error *error)
{
    struct atomic_file atomic_file;
    if (!client_open_output(asking->inputs.context.arguments->client, &atomic_file,
                            asking->inputs.context.output_path, error)) {
        return false;
    }
    bool is_json = asking->inputs.context.page.format == FORMAT_JSON;
    struct json_writer json =
        is_json ? json_begin_document(&atomic_file.pending, "sql") : (struct json_writer){0};
    bool ok = write_query_data(rows, is_json ? &json : NULL, &atomic_file, error);
    export_inputs_gather_warnings(&asking->inputs);
    if (is_json) {
        json_end_document(&json, &asking->inputs.warnings);
    }
    return atomic_file_close(&atomic_file, ok, error);
}

static bool answer_people(struct asking *asking, struct query_rows *rows, struct error *error)
{
    struct page *page = &asking->inputs.context.page;
    struct table table = {0};
    struct arena arena = {0};
    page->width *= page->is_width_given ? 1 : 2;
    bool ok = tabulate_query(rows, page->format == FORMAT_TEXT ? page->width : SIZE_MAX, &table,
                             &arena, error);
    export_inputs_gather_warnings(&asking->inputs);
    struct heading *heading = &asking->inputs.context.heading;
    const char *remark = rows->has_more ? "... and more; --limit 0 shows all." : NULL;
    remark = rows->count == 0 ? "No rows." : remark;
    command_name_page(&asking->inputs.context);
    heading->warnings = &asking->inputs.warnings;
    if (ok) {
        write_query_rows(page, heading, asking->query, remark, &table);
    }
    const struct client *client = asking->inputs.context.arguments->client;
    ok = ok && client->deliver(client, page, asking->inputs.context.output_path, error);
    table_free(&table);
    arena_free(&arena);
    return ok;
}

static int is_cancelled(void *asking)
{
    return *((struct asking *)asking)->inputs.context.arguments->client->progress->is_cancelled;
}

static bool answer(struct asking *asking, struct error *error)
{
    struct query_rows rows = {0};
    if (!command_limit(&asking->inputs.context, USUAL_ROWS, &rows.limit, error) ||
        !open_export(asking, error) || !(asking->export || load_tables(asking, error))) {
        return false;
    }
    const struct client *client = asking->inputs.context.arguments->client;
    if (client->take_events && !asking->export) {
        return true;
    }
    sqlite3 *library = asking->export ? database_library(asking->export) : asking->db.library;
    enum format format = asking->inputs.context.page.format;
    rows.statement = query_prepare(library, asking->query, error);
    if (client->progress && client->progress->is_cancelled) {
        sqlite3_progress_handler(library, STEPS_BETWEEN_CHECKS, is_cancelled, asking);
    }
    bool ok = rows.statement != NULL;
    if (ok && client->take_rows) {
        ok = client->take_rows(client, &rows, error);
        export_inputs_gather_warnings(&asking->inputs);
    } else if (ok) {
        ok = format == FORMAT_JSON || format == FORMAT_CSV ? answer_programs(asking, &rows, error)
                                                           : answer_people(asking, &rows, error);
    }
    sqlite3_finalize(rows.statement);
    return ok;
}

static bool names_counters(const char *query)
{
    const struct fact_table *table = counter_facts;
    while (table->name && !query_names(query, table->name)) {
        table++;
    }
    return table->name != NULL;
}

static int ask_for_query(struct error *error)
{
    struct export_db db = {.is_live = true};
    struct text tables = {0};
    if (export_db_open(&db, error)) {
        add_table_names(db.library, &tables);
        error_set(error, ERROR_USAGE,
                  "give a profile and then a query: gpuwhy sql %s. The tables are %s.",
                  sql_command.usage, text_string(&tables));
    }
    text_free(&tables);
    export_db_close(&db);
    return EXIT_BAD_INPUT;
}

static int run(const struct arguments *arguments, const char *const *words, size_t word_count,
               struct error *error)
{
    if (word_count < 2 || access(words[word_count - 1], F_OK) == 0) {
        return ask_for_query(error);
    }
    const char *query = words[word_count - 1];
    struct asking asking = {.query = query,
                            .inputs = {
                                .takes_counters = true,
                                .wants_own_counters = names_counters(query),
                                .wants_raw_metrics = query_names(query, "raw_metrics"),
                                .places_times = true,
                                .extras = query_extras(query),
                            }};
    bool ok = command_begin(&asking.inputs.context, arguments, words, word_count - 1, error) &&
              answer(&asking, error);
    export_db_close(&asking.db);
    database_close(asking.export);
    input_close(asking.input);
    return export_inputs_close(&asking.inputs, ok);
}

const struct command sql_command = {
    .name = "sql",
    .usage = "PATH... QUERY [OPTIONS]",
    .summary = "asks any profile a question in SQL",
    .description =
        "Runs one SQLite query, which may only read, on the tables of `export --to sqlite`. Events "
        "are in kernels, copies, graphs, gpu_ops, api_calls and ranges; results in totals, steps, "
        "ledger and findings; counters in launches and metrics. Times are nanoseconds. "
        "`gpuwhy sql` alone lists all tables, and 'pragma table_info(kernels)' a table's columns.",
    .examples =
        (const char *const[]){
            "gpuwhy sql trace.json.gz 'select range, sum(duration_ns) from kernels group by 1'",
            "gpuwhy sql traces/ 'select rank, avg(idle_ns) from steps group by 1' --format csv",
            "gpuwhy sql counters.ncu-rep 'select name, duration_ns, bound from launches'", NULL},
    .options = OPTION_BIT(OPTION_DEBUG) | OUTPUT_OPTIONS | OPTION_BIT(OPTION_LIMIT) |
               OPTION_BIT(OPTION_RANK) | OPTION_BIT(OPTION_STEP_RANGE),
    .words_after_paths = 1,
    .run = run,
};
