#include "api/options.h"

#include <strings.h>

#include "base/arena.h"
#include "base/match.h"
#include "base/number.h"

const struct option_spec option_specs[OPTION_COUNT] = {
    [OPTION_IN] = {"in", 0, "RANGE", "only what is called or launched inside this range"},
    [OPTION_ANY_THREAD] = {"any-thread", 0, NULL,
                           "with --in: also what other threads do meanwhile"},
    [OPTION_BY] =
        {"by", 0, "KEY",
         "group by name (the default), category, device, stream, thread or line; ops also by "
         "shape, module or class"},
    [OPTION_NAME] = {"name", 0, "PATTERN", "only names that contain this; * and ? are wildcards"},
    [OPTION_LAUNCH] = {"launch", 0, "ID", "only this launch, as the report numbers it"},
    [OPTION_RULE] = {"rule", 0, "RULES", "only these rules or topics, with commas between"},
    [OPTION_BASELINE] = {"baseline", 0, "PATH",
                         "list how each kernel's time differs from that in this report"},
    [OPTION_BEFORE] = {"before", 0, "KERNEL", "of counter reports, compare this kernel"},
    [OPTION_AFTER] = {"after", 0, "KERNEL", "with this one, which may be in the same report"},
    [OPTION_FIX] = {"fix", 0, "FIXES", "apply these fixes, with commas between"},
    [OPTION_SCALE] = {"scale", 0, "PATTERN=FACTOR",
                      "multiply the time of the kernels, category or ranges that match"},
    [OPTION_GPU] = {"gpu", 0, "NAME", "run on this GPU instead, such as H100"},
    [OPTION_GATE] = {"gate", 0, "PCT",
                     "exit 1 if slower by more than this, inconclusive or incomparable"},
    [OPTION_NOISE] = {"noise", 0, "PCT",
                      "the standard deviation between runs of one job; 1 by default"},
    [OPTION_SAME_WORK] = {"same-work", 0, NULL,
                          "both profiles hold the same work, however their kernels differ"},
    [OPTION_METRIC] = {"metric", 0, "PATTERN", "list the raw metrics whose names contain this"},
    [OPTION_VERIFY] = {"verify", 0, NULL, "check a manifest against its folder"},
    [OPTION_RUN_ID] = {"run-id", 0, "ID", "the manifest's run id; else the folder's name"},
    [OPTION_TO] = {"to", 0, "FORMAT", "perfetto, chrome, sqlite, stats or folded"},
    [OPTION_SORT] = {"sort", 0, "COLUMN", "sort by this column, such as count, mean, max or name"},
    [OPTION_LIMIT] = {"limit", 'n', "N", "show at most N rows; 0 shows all, as JSON and CSV do"},
    [OPTION_DEVICE] = {"device", 0, "ID", "only this GPU, as `gpuwhy info` numbers it"},
    [OPTION_RANK] = {"rank", 0, "N", "of several profiles, the one of this rank"},
    [OPTION_STEPS] = {"steps", 0, "A:B",
                      "only steps A to B, counted from 1; also A, A:, :B or a kind"},
    [OPTION_STEP_RANGE] = {"step-range", 0, "RANGE", "the range that marks a step"},
    [OPTION_SINCE] = {"since", 0, "TIME", "only from this time on, such as 1.5s or 200ms"},
    [OPTION_UNTIL] = {"until", 0, "TIME", "only up to this time"},
    [OPTION_METHOD] = {"method", 0, "METHOD",
                       "default, or argus for ARGUS's kernel test as published"},
    [OPTION_HANG_AFTER] = {"hang-after", 0, "TIME",
                           "how long a recording must stand still to count as hung"},
    [OPTION_BUDGET] =
        {"budget", 0, "PCT",
         "time every step, but trace only as many as cost this share of the job's time"},
    [OPTION_STACKS] = {"stacks", 0, NULL, "sample Python stacks with py-spy"},
    [OPTION_DETAIL] = {"detail", 0, "LEVEL",
                       "steps, kernels or calls (the default); each adds to the one before"},
    [OPTION_DELAY] = {"delay", 0, "TIME", "start this long after each process first uses CUDA"},
    [OPTION_DURATION] = {"duration", 0, "TIME", "stop recording after this long; the job goes on"},
    [OPTION_MAX_SIZE] = {"max-size", 0, "SIZE",
                         "keep each process's newest data up to this size; 1GB by default"},
    [OPTION_NO_HOOKS] = {"no-hooks", 0, NULL, "mark no PyTorch phases or steps automatically"},
    [OPTION_NO_REPORT] = {"no-report", 0, NULL, "print no report at the end"},
    [OPTION_ENV] = {"env", 0, NULL, "run nothing, and print the variables that make a job record"},
    [OPTION_SHIP] = {"ship", 0, "STORE", "meanwhile send summaries there, as `gpuwhy ship` does"},
    [OPTION_JOB] = {"job", 0, "NAME", "the job's name in the store"},
    [OPTION_WINDOW] = {"window", 0, "TIME", "about how long a window is; 30s by default"},
    [OPTION_KEEP] = {"keep", 0, "DAYS",
                     "keep windows this long; by default 14 in ClickHouse, for ever in a folder"},
    [OPTION_ONCE] = {"once", 0, NULL, "take what is there now, and end"},
    [OPTION_WEBHOOK] = {"webhook", 0, "URL", "post each alarm and its end there, as JSON"},
    [OPTION_LISTEN] = {"listen", 0, "[HOST:]PORT",
                       "serve /metrics for Prometheus; on loopback without HOST"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", "text, json, csv, markdown or html"},
    [OPTION_JSON] = {"json", 0, NULL, "the same as --format json"},
    [OPTION_OUTPUT] = {"output", 'o', "FILE",
                       "write here; its ending, such as .json or .html, sets the format"},
    [OPTION_DEBUG] = {"debug", 0, NULL, "say which files are read or skipped, and why"},
    [OPTION_HELP] = {"help", 'h', NULL, "show this help"},
    [OPTION_VERSION] = {"version", 0, NULL, "show the version"},
};

static bool fail_unknown_option(const char *word, struct error *error)
{
    struct arena arena = {0};
    struct nearest nearest = {.typed = arena_copy(&arena, word, strcspn(word, "="))};
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        nearest_offer(&nearest, arena_format(&arena, "--%s", option_specs[i].name));
    }
    struct text suggestion = {0};
    nearest_suggest(&nearest, &suggestion);
    error_set(error, ERROR_USAGE, "there is no option %s.%s See --help.", nearest.typed,
              text_string(&suggestion));
    text_free(&suggestion);
    arena_free(&arena);
    return false;
}

// Sets *attached to a value that is part of the word, as in --limit=5 or -n5, or else to null.
static enum option find_option(const char *word, const char **attached)
{
    bool is_long = word[1] == '-';
    struct slice name = {word + 2, strcspn(word + 2, "=")};
    const char *rest = is_long ? name.bytes + name.length : word + 2;
    *attached = *rest ? rest + is_long : NULL;
    enum option option = 0;
    while (option < OPTION_COUNT && !(is_long ? slice_is(name, option_specs[option].name)
                                              : word[1] == option_specs[option].letter)) {
        option++;
    }
    return option;
}

static bool keep_earlier(struct arguments *arguments, enum option option)
{
    for (size_t i = 0; i + 1 < COUNT_OF(arguments->earlier); i++) {
        if (!arguments->earlier[i].value) {
            arguments->earlier[i].option = option;
            arguments->earlier[i].value = arguments->values[option];
            return true;
        }
    }
    return false;
}

const char *first_given(const struct arguments *arguments, option_set options)
{
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if ((options & OPTION_BIT(option)) && arguments->values[option]) {
            return option_specs[option].name;
        }
    }
    return NULL;
}

const char *output_file(const struct arguments *arguments)
{
    const char *path = arguments->values[OPTION_OUTPUT];
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

const char *option_nth(const struct arguments *arguments, enum option option, size_t index)
{
    for (size_t i = 0; arguments->earlier[i].value; i++) {
        if (arguments->earlier[i].option == option && index-- == 0) {
            return arguments->earlier[i].value;
        }
    }
    return index == 0 ? arguments->values[option] : NULL;
}

bool arguments_parse(const char *const *argv, size_t count, struct arguments *arguments,
                     struct error *error)
{
    *arguments = (struct arguments){.words_before_separator = SIZE_MAX};
    for (size_t at = 0; at < count; at++) {
        const char *word = argv[at];
        if (arguments->words_before_separator != SIZE_MAX || word[0] != '-' || !word[1]) {
            if (!ARRAY_PUSH(&arguments->words, word)) {
                return fail_no_memory(error);
            }
            continue;
        }
        if (strcmp(word, "--") == 0) {
            arguments->words_before_separator = arguments->words.count;
            continue;
        }
        const char *value;
        enum option option = find_option(word, &value);
        if (option == OPTION_COUNT) {
            return fail_unknown_option(word, error);
        }
        const struct option_spec *spec = &option_specs[option];
        if (!spec->value && value) {
            return FAIL_AS(error, ERROR_USAGE, "--%s takes no value.", spec->name);
        }
        if (spec->value && !value && at + 1 == count) {
            return FAIL_AS(error, ERROR_USAGE, "--%s needs a value: --%s %s", spec->name,
                           spec->name, spec->value);
        }
        value = spec->value && !value ? argv[++at] : value;
        if (arguments->values[option] && !keep_earlier(arguments, option)) {
            return FAIL_AS(error, ERROR_USAGE, "--%s is given too often.", spec->name);
        }
        arguments->values[option] = value ? value : "";
    }
    return true;
}

bool option_as_count(const struct arguments *arguments, enum option option, int64_t *result,
                     struct error *error)
{
    const char *value = arguments->values[option];
    return !value || (parse_integer(slice_of(value), result) && *result >= 0) ||
           FAIL_AS(error, ERROR_USAGE, "--%s needs a whole number from 0 up, not '%s'.",
                   option_specs[option].name, value);
}

bool option_as_time(const struct arguments *arguments, enum option option, int64_t *result,
                    struct error *error)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const char *value = arguments->values[option];
    if (!value) {
        return true;
    }
    struct slice number = {value, strspn(value, "-+.0123456789eE")};
    const char *unit = value + number.length + (value[number.length] == ' ');
    for (int i = 0; i < (int)COUNT_OF(units); i++) {
        if ((strcmp(unit, units[i]) == 0 || strcmp(value, "0") == 0) &&
            parse_scaled(number, 3 * i, result)) {
            return true;
        }
    }
    return FAIL_AS(error, ERROR_USAGE,
                   "--%s needs a time with a unit (ns, us, ms or s), such as 1.5s, not '%s'.",
                   option_specs[option].name, value);
}

bool option_as_span(const struct arguments *arguments, enum option option, int64_t *first,
                    int64_t *last, struct error *error)
{
    const char *value = arguments->values[option];
    if (!value) {
        return true;
    }
    struct slice left = {value, strcspn(value, ":")};
    struct slice right = value[left.length] ? slice_of(value + left.length + 1) : left;
    bool ok = left.length + right.length > 0 &&
              (left.length == 0 || (parse_integer(left, first) && *first >= 1)) &&
              (right.length == 0 || (parse_integer(right, last) && *last >= max_i64(*first, 1)));
    return ok ||
           FAIL_AS(error, ERROR_USAGE, "--%s needs A:B, A:, :B or A, with 1 <= A <= B, not '%s'.",
                   option_specs[option].name, value);
}

bool choose(const char *what, const char *word, const char *const *choices, size_t count,
            size_t *result, struct error *error)
{
    struct nearest nearest = {.typed = word};
    for (*result = 0; *result < count; ++*result) {
        if (strcasecmp(word, choices[*result]) == 0) {
            return true;
        }
        nearest_offer(&nearest, choices[*result]);
    }
    struct text text = {0};
    nearest_suggest(&nearest, &text);
    for (size_t i = 0; i < count; i++) {
        text_add_format(&text, "%s%s", i == 0 ? " The choices are " : ", ", choices[i]);
    }
    error_set(error, ERROR_USAGE, "'%s' is not %s.%s.", word, what, text_string(&text));
    text_free(&text);
    return false;
}
