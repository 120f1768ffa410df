#include "api/command_context.h"

#include <stdlib.h>
#include <strings.h>

#include "index/steps.h"
#include "io/file.h"

static bool choose_format(const struct arguments *arguments, const char *output_path,
                          enum format *format, struct error *error)
{
    static const char *const names[FORMAT_COUNT] = {"text", "json", "csv", "markdown", "html"};
    static const char *const endings[FORMAT_COUNT] = {".txt", ".json", ".csv", ".md", ".html"};
    const char *name = arguments->values[OPTION_FORMAT];
    const char *ending = output_path ? strrchr(base_name(output_path), '.') : NULL;
    size_t chosen = FORMAT_TEXT;
    for (size_t i = 0; ending && i < FORMAT_COUNT; i++) {
        chosen = strcasecmp(ending, endings[i]) == 0 ? i : chosen;
    }
    chosen = ending && strcasecmp(ending, ".htm") == 0 ? FORMAT_HTML : chosen;
    name = name && strcmp(name, "md") == 0 ? "markdown" : name;
    if (name && !choose("a format", name, names, FORMAT_COUNT, &chosen, error)) {
        return false;
    }
    bool wants_json = arguments->values[OPTION_JSON] != NULL;
    *format = wants_json ? FORMAT_JSON : (enum format)chosen;
    return !(wants_json && name && chosen != FORMAT_JSON) ||
           FAIL_AS(error, ERROR_USAGE, "--json and --format %s contradict each other.", name);
}

bool command_begin(struct command_context *context, const struct arguments *arguments,
                   const char *const *paths, size_t path_count, struct error *error)
{
    *context = (struct command_context){
        .arguments = arguments,
        .paths = paths,
        .path_count = path_count,
        .profile = arguments->profiles[0],
        .output_path = output_file(arguments),
    };
    if (path_count == 0) {
        return FAIL_AS(error, ERROR_USAGE,
                       "name a profile to read, or - for standard input. See --help.");
    }
    enum format format;
    if (!choose_format(arguments, context->output_path, &format, error)) {
        return false;
    }
    context->page = arguments->client->new_page(format, context->output_path != NULL);
    return true;
}

bool read_selection(const struct arguments *arguments, struct selection *selection,
                    struct error *error)
{
    selection->step_range = arguments->values[OPTION_STEP_RANGE];
    const char *steps = arguments->values[OPTION_STEPS];
    bool names_kind = steps && steps[0] >= 'a' && steps[0] <= 'z';
    size_t kind = 0;
    if (names_kind &&
        !choose("a kind of step", steps, step_kind_names, STEP_KIND_COUNT, &kind, error)) {
        return false;
    }
    selection->step_kinds = (unsigned)names_kind << kind;
    return option_as_count(arguments, OPTION_DEVICE, &selection->device, error) &&
           (names_kind || option_as_span(arguments, OPTION_STEPS, &selection->first_step,
                                         &selection->last_step, error)) &&
           option_as_time(arguments, OPTION_SINCE, &selection->since, error) &&
           option_as_time(arguments, OPTION_UNTIL, &selection->until, error) &&
           (selection->until == UNKNOWN || selection->since < selection->until ||
            FAIL_AS(error, ERROR_USAGE, "--since must come before --until."));
}

static const char *title_of(struct command_context *context)
{
    const char *path = context->paths[0];
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/') {
        end--;
    }
    struct arena *arena = &context->analysis.arena;
    const char *name =
        strcmp(path, "-") == 0 ? "standard input" : base_name(arena_copy(arena, path, end));
    return context->path_count > 1
               ? arena_format(arena, "%s and %zu more", name, context->path_count - 1)
               : name;
}

void command_name_page(struct command_context *context)
{
    context->heading.title = title_of(context);
    context->heading.warnings = &context->analysis.warnings;
}

bool check_unselected(const struct arguments *arguments, option_set options, const char *content,
                      struct error *error)
{
    const char *given = first_given(arguments, options);
    return !given || FAIL_AS(error, ERROR_NO_DATA, "--%s needs a timeline; this profile has %s.",
                             given, content);
}

static void tell_debug(const void *client, const char *message)
{
    ((const struct client *)client)->tell(client, "debug: ", message);
}

struct profile_request request_for(const struct arguments *arguments, const char *const *paths,
                                   size_t path_count)
{
    return (struct profile_request){
        .paths = paths,
        .path_count = path_count,
        .progress = arguments->client->progress,
        .debug = arguments->values[OPTION_DEBUG] ? tell_debug : NULL,
        .debug_context = arguments->client,
    };
}

bool command_open(struct command_context *context, struct error *error)
{
    struct profile_request request =
        request_for(context->arguments, context->paths, context->path_count);
    if (!context->profile) {
        context->profile = &context->own_profile;
        return profile_open(context->profile, request, error);
    }
    profile_start_debug(context->profile, request);
    return true;
}

void command_warn(struct command_context *context, const string_list *warnings)
{
    const string_list *own = &context->analysis.warnings;
    size_t earlier = own->count;
    for (size_t i = 0; i < warnings->count; i++) {
        size_t same = 0;
        while (same < earlier && strcmp(own->items[same], warnings->items[i]) != 0) {
            same++;
        }
        if (same == earlier) {
            analysis_warn(&context->analysis, "%s", warnings->items[i]);
        }
    }
}

static bool load_timeline(struct command_context *context, int64_t rank, struct error *error)
{
    struct profile *profile = context->profile;
    if (context->run) {
        return (context->trace = run_load(profile, context->run, context->extras, error)) != NULL;
    }
    if (context->takes_ranks && rank == UNKNOWN && profile->runs.count > 1) {
        return true;
    }
    context->run = profile_load_one(profile, rank, context->extras, error);
    context->trace = context->run ? context->run->trace : context->trace;
    return context->run != NULL;
}

bool command_read(struct command_context *context, struct error *error)
{
    static const struct counters no_counters;
    enum takes takes = context->takes;
    int64_t rank = UNKNOWN;
    trace_init(&context->no_trace);
    context->trace = &context->no_trace;
    context->counters = &no_counters;
    context->selection = SELECT_ALL;
    if (!read_selection(context->arguments, &context->selection, error) ||
        !option_as_count(context->arguments, OPTION_RANK, &rank, error) ||
        !command_open(context, error) ||
        !profile_check_named(context->profile, takes == TAKES_COUNTERS, error)) {
        return false;
    }
    struct profile *profile = context->profile;
    const struct counters *counters =
        takes == TAKES_TIMELINE
            ? &no_counters
            : profile_counters(profile, context->metrics, takes == TAKES_COUNTERS, error);
    if (!counters || !(takes == TAKES_COUNTERS || profile_find_runs(profile, error))) {
        return false;
    }
    context->counters = counters;
    if (takes != TAKES_COUNTERS && profile->runs.count > 0) {
        return load_timeline(context, rank, error);
    }
    return (counters->launches.count > 0 ||
            profile_fail_lacking(profile, takes != TAKES_TIMELINE, error)) &&
           check_unselected(context->arguments, SELECTION_OPTIONS, "only counters", error);
}

void command_share_steps(const struct command_context *context, struct run *run,
                         struct analysis *analysis)
{
    // The two sides of a diff may be one profile.
    if (!run || !context->arguments->profiles[0] || context->arguments->profiles[1]) {
        return;
    }
    run->memo = run->memo ? run->memo : step_memo_new(run->trace);
    run->free_memo = step_memo_free;
    steps_use_memo(analysis, run->memo);
}

bool command_load(struct command_context *context, struct error *error)
{
    if (!command_read(context, error) ||
        !analysis_init(&context->analysis, context->trace,
                       context->trace->format ? context->selection : SELECT_ALL, error)) {
        return false;
    }
    command_share_steps(context, context->run, &context->analysis);
    command_warn(context, &context->profile->warnings);
    command_warn(context, &context->counters->warnings);
    command_name_page(context);
    return true;
}

bool command_review(struct command_context *context, struct review *review, struct error *error)
{
    struct review_request everything = {NULL, UNKNOWN, ALL_KERNEL_RULES};
    return review_counters(context->counters, &everything, &context->analysis.arena, review, error);
}

bool command_limit(const struct command_context *context, size_t for_people, size_t *limit,
                   struct error *error)
{
    enum format format = context->page.format;
    int64_t value = format == FORMAT_JSON || format == FORMAT_CSV ? 0 : (int64_t)for_people;
    value = format == FORMAT_HTML ? HTML_USUAL_ROWS : value;
    bool ok = option_as_count(context->arguments, OPTION_LIMIT, &value, error);
    *limit = (size_t)value;
    return ok;
}

bool command_sort(const struct command_context *context, struct table *table, struct error *error)
{
    const char *name = context->arguments->values[OPTION_SORT];
    if (!name) {
        return true;
    }
    size_t column = table_find_column(table, name);
    if (column != SIZE_MAX) {
        table_sort(table, column);
        return !table->failed || fail_no_memory(error);
    }
    string_list keys = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < table->columns.count; i++) {
        const char *key = table->columns.items[i].key;
        ok = !key || ARRAY_PUSH(&keys, key) || fail_no_memory(error);
    }
    ok = ok && choose("a column", name, keys.items, keys.count, &column, error);
    free(keys.items);
    return ok;
}

void command_suggest(struct command_context *context, struct next_command next)
{
    struct text text = {0};
    text_add_format(&text, "gpuwhy %s", next.command);
    for (size_t i = 0; i < context->path_count; i++) {
        text_add_shell_word(&text, context->paths[i]);
    }
    option_set carried =
        strcmp(next.command, "info") == 0 ? OPTION_BIT(OPTION_RANK) : SELECTION_OPTIONS;
    if (strcmp(next.command, "kernel") == 0) {
        carried = OPTION_BIT(OPTION_NAME) | OPTION_BIT(OPTION_LAUNCH);
    }
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if ((carried & OPTION_BIT(option)) && context->arguments->values[option]) {
            text_add_format(&text, " --%s", option_specs[option].name);
            text_add_shell_word(&text, context->arguments->values[option]);
        }
    }
    if (next.option) {
        text_add_shell_word(&text, next.option);
        text_add_shell_word(&text, next.value);
    }
    context->heading.next_purpose = next.purpose;
    context->heading.next_command = analysis_keep(&context->analysis, &text);
}

void command_free(struct command_context *context)
{
    text_free(&context->page.text);
    analysis_free(&context->analysis);
    profile_close(&context->own_profile);
}

int command_end(struct command_context *context, bool ok, struct error *error)
{
    const struct client *client = ok ? context->arguments->client : NULL;
    if (ok) {
        client_warn(client, &context->analysis.warnings);
    }
    context->page.text.failed |= context->analysis.arena.failed;
    ok = ok && client->deliver(client, &context->page, context->output_path, error);
    command_free(context);
    return ok ? EXIT_DONE : EXIT_BAD_INPUT;
}
