#include "api/command.h"

#include "api/output_guard.h"

const struct command *const analysis_commands[] = {
    &report_command, &info_command, &top_command,        &whatif_command,
    &kernel_command, &diff_command, &stragglers_command, &evidence_command,
    &export_command, &sql_command,  &rules_command,      NULL,
};

const struct option_spec *option_of(const struct command *command, enum option option)
{
    if (option != OPTION_HELP && !(command->options & OPTION_BIT(option))) {
        return NULL;
    }
    const struct option_spec *own = option == OPTION_OUTPUT ? command->output_option
                                    : option == OPTION_TO   ? command->to_option
                                                            : NULL;
    return own ? own : &option_specs[option];
}

int command_run(const struct command *command, const struct arguments *arguments,
                const char *const *words, size_t word_count, struct error *error)
{
    const char *stray = first_given(arguments, ~command->options);
    if (stray) {
        error_set(error, ERROR_USAGE, "--%s does not apply to `%s`. See `gpuwhy %s --help`.", stray,
                  command->name, command->name);
        return EXIT_BAD_INPUT;
    }
    return check_output_path(output_file(arguments), words, word_count, error)
               ? command->run(arguments, words, word_count, error)
               : EXIT_BAD_INPUT;
}
