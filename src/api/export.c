#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/export_inputs.h"
#include "base/units.h"
#include "render/export/exporter.h"

#define CUTTING_OPTIONS \
    (SELECTION_OPTIONS & ~(OPTION_BIT(OPTION_RANK) | OPTION_BIT(OPTION_STEP_RANGE)))

static const struct exporter *const exporters[] = {
    &perfetto_exporter, &chrome_exporter, &sqlite_exporter, &stats_exporter, &folded_exporter,
};

static bool has_ending(const char *path, const char *const *endings)
{
    const char *ending = path ? strrchr(path, '.') : NULL;
    while (ending && *endings && strcasecmp(ending, *endings) != 0) {
        endings++;
    }
    return ending && *endings;
}

static const struct exporter *choose_exporter(const char *name, const char *path,
                                              struct error *error)
{
    const char *names[COUNT_OF(exporters)];
    size_t chosen = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(exporters); i++) {
        names[i] = exporters[i]->name;
        chosen = has_ending(path, exporters[i]->endings) ? i : chosen;
    }
    bool ok =
        name ? choose("an export format", name, names, COUNT_OF(names), &chosen, error)
             : chosen != SIZE_MAX ||
                   FAIL_AS(error, ERROR_USAGE,
                           "say what to make: --to perfetto, chrome, sqlite, stats or folded.");
    return ok ? exporters[chosen] : NULL;
}

static bool check_request(const struct exporter *exporter, const struct export_inputs *inputs,
                          struct error *error)
{
    const struct arguments *arguments = inputs->context.arguments;
    const char *cutting = first_given(arguments, CUTTING_OPTIONS);
    if (cutting && !exporter->takes_selection) {
        return FAIL_AS(error, ERROR_USAGE,
                       "--%s does not apply to --to %s, which holds the whole profile. It does to "
                       "perfetto, stats and folded.",
                       cutting, exporter->name);
    }
    if (has_ending(inputs->context.output_path, (const char *const[]){".gz", ".zst", NULL})) {
        return FAIL_AS(error, ERROR_USAGE,
                       "%s: exports are not compressed. Pipe one through gzip or zstd, with -o -",
                       inputs->context.output_path);
    }
    struct stat status;
    bool is_file =
        inputs->context.output_path && (stat(inputs->context.output_path, &status) != 0 ||
                                        S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
    if (!is_file && exporter->needs_file) {
        return FAIL_AS(error, ERROR_USAGE, "--to %s needs a regular file: -o FILE", exporter->name);
    }
    return inputs->context.output_path || arguments->client->output || !exporter->is_binary ||
           !isatty(STDOUT_FILENO) ||
           FAIL_AS(error, ERROR_USAGE, "this format is not for a terminal. Name a file: -o FILE%s",
                   exporter->endings[0]);
}

static bool write_export(const struct exporter *exporter, struct export_inputs *inputs,
                         struct error *error)
{
    struct atomic_file atomic_file;
    if (!client_open_output(inputs->context.arguments->client, &atomic_file,
                            inputs->context.output_path, error)) {
        return false;
    }
    void *state = array_new(1, exporter->state_size);
    bool ok = state || fail_no_memory(error);
    for (size_t number = 0; ok && number < inputs->count; number++) {
        struct export_profile *profile = export_inputs_take(inputs, number, error);
        ok = profile && exporter->add(state, &atomic_file, profile, error);
        export_inputs_gather_warnings(inputs);
    }
    ok = ok && (!exporter->finish || exporter->finish(state, &atomic_file, error));
    if (state && exporter->release) {
        exporter->release(state);
    }
    free(state);
    return atomic_file_close(&atomic_file, ok, error);
}

static void announce(const struct exporter *exporter, struct export_inputs *inputs)
{
    const struct client *client = inputs->context.arguments->client;
    struct stat status;
    if (inputs->how_aligned) {
        client->tell(client, "", inputs->how_aligned);
    }
    if (inputs->context.output_path && stat(inputs->context.output_path, &status) == 0 &&
        S_ISREG(status.st_mode)) {
        struct error note; // the file is there, so this must need no memory
        error_format(&note, "Wrote %s, %s. %s", inputs->context.output_path,
                     format_bytes(status.st_size).text, exporter->next);
        client->tell(client, "", note.message);
    }
}

static int run(const struct arguments *arguments, const char *const *words, size_t word_count,
               struct error *error)
{
    const char *output = output_file(arguments);
    if (word_count == 0) {
        error_set(error, ERROR_USAGE, "name a profile to export: gpuwhy export %s",
                  export_command.usage);
        return EXIT_BAD_INPUT;
    }
    const struct exporter *exporter = choose_exporter(arguments->values[OPTION_TO], output, error);
    if (!exporter) {
        return EXIT_BAD_INPUT;
    }
    struct export_inputs inputs = {
        .context = {.arguments = arguments,
                    .paths = words,
                    .path_count = word_count,
                    .output_path = output,
                    .profile = arguments->profiles[0]},
        .takes_counters = exporter->takes_counters,
        .wants_raw_metrics = exporter == &sqlite_exporter,
        .wants_own_counters = exporter == &sqlite_exporter,
        .places_times = exporter->places_times,
        .extras = exporter->extras,
    };
    bool ok = check_request(exporter, &inputs, error) && export_inputs_open(&inputs, error) &&
              write_export(exporter, &inputs, error);
    if (ok) {
        announce(exporter, &inputs);
    }
    return export_inputs_close(&inputs, ok);
}

const struct command export_command = {
    .name = "export",
    .usage = "PATH... --to perfetto|chrome|sqlite|stats|folded -o FILE [OPTIONS]",
    .summary = "hands a profile to other tools",
    .description =
        "Writes a timeline for Perfetto or Chrome, with launch arrows and a track of findings; a "
        "SQLite database; kernel statistics in rocprof's columns; or folded stacks of GPU time for "
        "a flame graph. Several ranks are merged, and aligned on their collectives.",
    .examples =
        (const char *const[]){"gpuwhy export traces/ --to perfetto -o job.pftrace",
                              "gpuwhy export run.nsys-rep --to perfetto --steps 5:6 -o two.pftrace",
                              "gpuwhy export trace.json.gz --to stats -o kernel_stats.csv",
                              "gpuwhy export trace.json.gz --to folded | flamegraph.pl > gpu.svg",
                              NULL},
    .options = OPTION_BIT(OPTION_DEBUG) | SELECTION_OPTIONS | OPTION_BIT(OPTION_TO) |
               OPTION_BIT(OPTION_OUTPUT),
    .output_option =
        &(const struct option_spec){
            "output", 'o', "FILE",
            "write here; .pftrace, .json, .sqlite, .csv and .folded imply --to"},
    .run = run,
};
