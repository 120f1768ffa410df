#include "api/hangs.h"

#include <stdlib.h>

#include "base/pipeline.h"
#include "import/flight/flight.h"
#include "io/file.h"
#include "render/documents.h"

enum {
    ROWS_FOR_PEOPLE = 12,
};

bool path_is_dump(const struct command_context *command_context)
{
    const struct profile *profile = command_context->profile;
    return command_context->path_count == 1 && profile->dumps.count > 0 &&
           profile->dumps.items[0]->was_named;
}

bool judge_hang(struct command_context *command_context, struct rank_state *rank_states,
                size_t count, struct hang *hang, struct error *error)
{
    *hang = (struct hang){0};
    int64_t patience = UNKNOWN;
    if (!option_as_time(command_context->arguments, OPTION_HANG_AFTER, &patience, error)) {
        return false;
    }
    return find_hang(rank_states, count, patience, &command_context->analysis.arena, hang) ||
           fail_no_memory(error);
}

bool show_hang(struct command_context *command_context, struct hang *hang, struct error *error)
{
    size_t limit;
    if (!command_limit(command_context, ROWS_FOR_PEOPLE, &limit, error)) {
        return false;
    }
    for (size_t i = 0; i < hang->warnings.count; i++) {
        analysis_warn(&command_context->analysis, "%s", hang->warnings.items[i]);
    }
    table_limit(&hang->table, limit);
    table_limit(&hang->digest, limit);
    command_name_page(command_context);
    write_hang(&command_context->page, &command_context->heading, hang);
    return true;
}

struct dump_work {
    const struct source *const *sources;
    struct rank_state *rank_states;
};

static bool read_dump(void *context, size_t index)
{
    const struct dump_work *work = context;
    struct rank_state *rank_state = &work->rank_states[index];
    struct error error;
    if (!flight_read(work->sources[index], rank_state, NULL, &error)) {
        rank_state->group_count = 0;
        rank_state->world_size = UNKNOWN;
        rank_state->damage = arena_copy(&rank_state->arena, error.message, strlen(error.message));
    }
    return !rank_state->arena.failed;
}

// A named file that cannot be read is the user's mistake; a folder may hold anything.
static bool check_others(struct command_context *command_context, struct error *error)
{
    const struct profile *profile = command_context->profile;
    const char *unused =
        first_given(command_context->arguments, SELECTION_OPTIONS | OPTION_BIT(OPTION_METHOD));
    if (unused) {
        analysis_warn(&command_context->analysis,
                      "--%s does not apply to dumps. This is about all that they hold.", unused);
    }
    bool has_warned = false;
    for (size_t i = 0; i < profile->files.count; i++) {
        const struct profile_file *file = &profile->files.items[i];
        const struct source *source = &file->source;
        if (strcmp(source->path, "-") == 0) {
            return FAIL_AS(error, ERROR_USAGE,
                           "-: a dump must be a file, since its name gives its rank");
        }
        if (source->was_named && file->role == FILE_UNREADABLE) {
            return FAIL_AS(error, file->code, "%s: %s", source->path, file->why);
        }
        if (source->importer && !has_warned) {
            analysis_warn(
                &command_context->analysis,
                "This is about the dumps. For other profiles, such as %s, name them alone.",
                source->path);
            has_warned = true;
        } else if (!source->importer && source->was_named && file->role != FILE_DUMP) {
            analysis_warn(&command_context->analysis,
                          "%s is no flight-recorder dump, and is left out.", source->path);
        }
    }
    return true;
}

static bool check_any_is_usable(const struct rank_state *rank_states, size_t count,
                                struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!rank_states[i].damage && rank_states[i].rank != UNKNOWN) {
            return true;
        }
    }
    return FAIL_AS(error, ERROR_BAD_INPUT, "%s: %s", rank_states->origin,
                   rank_states->damage
                       ? rank_states->damage
                       : "a dump's rank is only in its name, and this has none. Rename "
                         "each dump to end in its rank, as in trace_rank_3");
}

bool answer_for_dumps(struct command_context *command_context, struct error *error)
{
    struct hang hang = {0};
    size_t count = command_context->profile->dumps.count;
    struct dump_work work = {command_context->profile->dumps.items,
                             array_new(count, sizeof(struct rank_state))};
    bool ok =
        check_others(command_context, error) &&
        ((work.rank_states && parallel_for(count, read_dump, &work)) || fail_no_memory(error)) &&
        check_any_is_usable(work.rank_states, count, error) &&
        judge_hang(command_context, work.rank_states, count, &hang, error) &&
        show_hang(command_context, &hang, error);
    hang_free(&hang);
    for (size_t i = 0; work.rank_states && i < count; i++) {
        rank_state_free(&work.rank_states[i]);
    }
    free(work.rank_states);
    return ok;
}

static void describe_dump(struct arena *arena, const struct rank_state *rank_state,
                          const struct dump_facts *facts, struct info *info)
{
    const char *version = facts->version;
    const char *library = facts->library_version;
    const struct {
        struct column column;
        union cell cell;
    } rows[] = {
        {{"format", "format", CELL_TEXT, 0}, {.text = "flight-recorder"}},
        {{"version", "version", CELL_TEXT, 0},
         {.text = version ? arena_format(arena, "%s", version) : NULL}},
        {{"library_version", library ? "NCCL" : NULL, CELL_TEXT, 0},
         {.text = library ? arena_format(arena, "%s", library) : NULL}},
        {{"rank", "rank", CELL_ID, 0}, {.integer = rank_state->rank}},
        {{"groups", "groups", CELL_COUNT, 0}, {.integer = (int64_t)rank_state->group_count}},
        {{"entries", "calls", CELL_COUNT, 0}, {.integer = facts->entries}},
        {{"pending", "pending", CELL_COUNT, 0}, {.integer = facts->pending}},
    };
    static const char *const unknown[] = {
        "kernels",   "kernel_total_ns", "graph_node_intervals", "graph_launches", "copies",
        "api_calls", "ranges",
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        table_add_fact(&info->facts, rows[i].column, rows[i].cell);
    }
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        table_add_fact(&info->facts, (struct column){unknown[i], NULL, CELL_COUNT, 0},
                       (union cell){.integer = UNKNOWN});
    }
    arena->failed |= info->facts.failed ||
                     !ARRAY_PUSH(&info->missing,
                                 "A timeline. This is one rank's last collectives, from PyTorch's "
                                 "flight recorder; `gpuwhy stragglers` finds who hung from all "
                                 "ranks' dumps.");
}

bool info_of_dump(struct command_context *command_context, struct info *info, struct error *error)
{
    const char *path = command_context->paths[0];
    struct arena *arena = &command_context->analysis.arena;
    struct rank_state rank_state;
    struct dump_facts facts;
    bool ok = flight_read(command_context->profile->dumps.items[0], &rank_state, &facts, error);
    if (ok) {
        describe_dump(arena, &rank_state, &facts, info);
        command_name_page(command_context);
        const char *const *paths = command_context->paths;
        size_t length = (size_t)(base_name(path) - path);
        const char *folder = length > 0 ? arena_copy(arena, path, length) : ".";
        command_context->paths = &folder;
        command_suggest(command_context,
                        (struct next_command){"see who hung", "stragglers", NULL, NULL});
        command_context->paths = paths;
    } else {
        error_add_place(error, "%s", path);
    }
    rank_state_free(&rank_state);
    return ok;
}
