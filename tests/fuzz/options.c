// The values of options: a digit that picks the option, its value, and then a profile.
#include "fuzz.h"

bool fuzz_options(struct slice input, uint64_t choice)
{
    (void)choice;
    static const char *const lines[] = {
        "report @ --steps=",     "report @ --since=",     "report @ --step-range=",
        "top kernels @ --name=", "top kernels @ --sort=", "whatif @ --scale=",
        "whatif @ --fix=",       "whatif @ --gpu=",       "diff @ @ --gate=",
        "kernel @ --rule=",
    };
    if (input.length == 0) {
        return false;
    }
    struct text line = {0};
    text_add(&line, lines[(uint8_t)(input.bytes[0] - '0') % COUNT_OF(lines)]);
    size_t start = line.length;
    for (size_t at = 1; at < input.length && !strchr("\n ", input.bytes[at]); at++) {
        text_add_char(&line, input.bytes[at]);
    }
    scratch_write_bundle(".value", input);

    // run_command tells the format of the output from these words.
    bool names_format =
        contains_any(line.bytes + start, (const char *const[]){"--json", "chrome", NULL});
    bool is_taken = !names_format && run_command(line.bytes);
    text_free(&line);
    return is_taken;
}
