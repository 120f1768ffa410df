// The command line's options. One table serves parsing and --help.
#pragma once

#include "base/array.h"
#include "base/error.h"

enum option {
    OPTION_IN,
    OPTION_ANY_THREAD,
    OPTION_BY,
    OPTION_NAME,
    OPTION_LAUNCH,
    OPTION_RULE,
    OPTION_METRIC,
    OPTION_BASELINE,
    OPTION_FIX,
    OPTION_SCALE,
    OPTION_GPU,
    OPTION_GATE,
    OPTION_NOISE,
    OPTION_SAME_WORK,
    OPTION_BEFORE,
    OPTION_AFTER,
    OPTION_VERIFY,
    OPTION_RUN_ID,
    OPTION_TO,
    OPTION_SORT,
    OPTION_LIMIT,
    OPTION_DEVICE,
    OPTION_RANK,
    OPTION_STEPS,
    OPTION_STEP_RANGE,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_METHOD,
    OPTION_HANG_AFTER,
    OPTION_BUDGET,
    OPTION_STACKS,
    OPTION_DETAIL,
    OPTION_DELAY,
    OPTION_DURATION,
    OPTION_MAX_SIZE,
    OPTION_NO_HOOKS,
    OPTION_NO_REPORT,
    OPTION_ENV,
    OPTION_SHIP,
    OPTION_JOB,
    OPTION_WINDOW,
    OPTION_KEEP,
    OPTION_ONCE,
    OPTION_WEBHOOK,
    OPTION_LISTEN,
    OPTION_FORMAT,
    OPTION_JSON,
    OPTION_OUTPUT,
    OPTION_DEBUG,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
};

typedef uint64_t option_set;
#define OPTION_BIT(option) ((option_set)1 << (option))

#define OUTPUT_OPTIONS \
    (OPTION_BIT(OPTION_FORMAT) | OPTION_BIT(OPTION_JSON) | OPTION_BIT(OPTION_OUTPUT))
#define SELECTION_OPTIONS                                                             \
    (OPTION_BIT(OPTION_DEVICE) | OPTION_BIT(OPTION_RANK) | OPTION_BIT(OPTION_STEPS) | \
     OPTION_BIT(OPTION_STEP_RANGE) | OPTION_BIT(OPTION_SINCE) | OPTION_BIT(OPTION_UNTIL))

struct option_spec {
    const char *name;
    char letter;       // or 0
    const char *value; // what --help calls its value; null for a flag
    const char *help;
};

extern const struct option_spec option_specs[OPTION_COUNT];

// Strings are borrowed from argv.
struct arguments {
    const struct client *client;      // set it after parsing
    struct profile *profiles[2];      // already open at the paths, or null; `diff` has two
    const char *values[OPTION_COUNT]; // null if not given; "" for a flag that is
    struct {
        enum option option;
        const char *value;
    } earlier[64];                 // values of options that were given again, up to a null value
    string_list words;             // all that is not an option, in order
    size_t words_before_separator; // those after "--" are never commands
};

// `argv` lacks the program's name. Options may stand anywhere before "--". The caller frees
// words.items, also after a failure.
bool arguments_parse(const char *const *argv, size_t count, struct arguments *arguments,
                     struct error *error);

// The name of the first of these options that was given, or null.
const char *first_given(const struct arguments *arguments, option_set options);

// What -o names; null for standard output.
const char *output_file(const struct arguments *arguments);

// For an option that may be repeated: its values in order, and then null.
const char *option_nth(const struct arguments *arguments, enum option option, size_t index);

// Each leaves *result as it is if the option was not given.
bool option_as_count(const struct arguments *arguments, enum option option, int64_t *result,
                     struct error *error);
bool option_as_time(const struct arguments *arguments, enum option option, int64_t *result,
                    struct error *error);
// "A:B", "A:", ":B" or "A".
bool option_as_span(const struct arguments *arguments, enum option option, int64_t *first,
                    int64_t *last, struct error *error);

// The index of `word` among the choices. `what` names it in the message, which lists them.
bool choose(const char *what, const char *word, const char *const *choices, size_t count,
            size_t *result, struct error *error);
