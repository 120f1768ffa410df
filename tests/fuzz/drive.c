// Takes files through the loader, the analyses and the commands, and checks what comes out.
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/command_context.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "fuzz.h"
#include "import/flight/json_value.h"
#include "io/json.h"
#include "render/documents.h"

enum {
    MAX_WORDS = 16
};

static const struct command *const commands[] = {
    &whatif_command,     &report_command, &info_command,     &top_command,
    &kernel_command,     &diff_command,   &export_command,   &sql_command,
    &stragglers_command, &watch_command,  &evidence_command,
};

// @ stands for the path.
static const char *const timeline_lines[] = {
    "report @",
    "report @ --format html",
    "report @ --json --steps 2:3",
    "report @ --format markdown --since 1ms --until 9ms",
    "report @ --step-range forward",
    "info @",
    "info @ --json",
    "top kernels @",
    "top kernels @ --by stream --in forward --format csv",
    "top copies @ --json",
    "top path @",
    "top gaps @",
    "top phases @",
    "whatif @ --fix no-sync,pin-memory,memory-pool,fusion,cuda-graphs,loader --json",
    "whatif @ --fix keep-on-gpu,prefetch,overlap-copies,bf16 --scale *=3",
    "whatif @ --fix tf32,layout,product-shapes,fused-optimizer,less-recomputation --gpu H100",
    "top apis @ --by thread",
    "top kernels @ --by line",
    "top ranges @",
    "top steps @",
    "top ops @ --by shape",
    "top ops @ --by module --json",
    "top memory @",
    "top collectives @",
    "kernel @",
    "diff @ @",
    "diff @ @ --format html",
    "export @ --to perfetto",
    "export @ --to chrome",
    "export @ --to stats",
    "export @ --to folded",
    "sql @ select*from`steps`",
    "stragglers @",
    "evidence files",
};

static const char *const counter_lines[] = {
    "report @",
    "info @",
    "kernel @",
    "kernel @ --format html",
    "kernel @ --launch 0",
    "kernel @ --metric *",
    "kernel @ --json",
    "kernel @ --baseline @",
    "kernel @ --format csv",
    "diff @ @",
    "evidence files",
    "sql @ select*from`launches`",
};

static const char *const rank_lines[] = {
    "stragglers @",
    "stragglers @ --json",
    "stragglers @ --format html",
    "stragglers @ --method argus",
    "report @",
    "top kernels @",
    "top steps @ --json",
    "whatif @ --scale *=0.5 --fix overlap-communication",
    "diff @ @",
    "export @ --to chrome",
};

void capture_output(void)
{
    int file = memfd_create("output", 0);
    REQUIRE(file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && close(file) == 0);
}

static void take_output(struct text *output)
{
    size_t length = (size_t)lseek(STDOUT_FILENO, 0, SEEK_CUR);
    text_add_repeated(output, ' ', length + JSON_PADDING);
    REQUIRE(!output->failed && pread(STDOUT_FILENO, output->bytes, length, 0) == (ssize_t)length);
    REQUIRE(ftruncate(STDOUT_FILENO, 0) == 0 && lseek(STDOUT_FILENO, 0, SEEK_SET) == 0);
}

// Text from a profile must not steer a terminal, nor break a reader of UTF-8 or JSON.
static void check_output(const struct text *output, const char *line)
{
    if (strstr(line, "perfetto")) {
        return;
    }
    struct text valid = {0};
    text_add_utf8(&valid, output->bytes);
    REQUIRE(valid.length == output->length);
    REQUIRE(valid.length == 0 || strcmp(valid.bytes, output->bytes) == 0);
    text_free(&valid);
    REQUIRE(strstr(line, "--to") || strstr(line, "csv") || !strchr(output->bytes, '\x1b'));
    if (strstr(line, "--json") || strstr(line, "chrome")) {
        struct arena arena = {0};
        struct value value;
        struct error error;
        struct slice json = {output->bytes, output->length - JSON_PADDING};
        REQUIRE(json_read_value(json, &arena, &value, &error));
        arena_free(&arena);
    }
}

static bool run_on(const char *line, const char *path)
{
    char *copy = strdup(line);
    char *words[MAX_WORDS] = {"gpuwhy"};
    int count = 1;
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        words[count++] = strcmp(word, "@") == 0 ? (char *)path : word;
    }
    struct arguments arguments;
    struct error error = {0};
    if (!arguments_parse((const char *const *)words + 1, (size_t)count - 1, &arguments, &error)) {
        REQUIRE(error.message[0] && !is_out_of_memory(&error));
        free(arguments.words.items);
        free(copy);
        return false;
    }
    arguments.client = terminal_client();
    size_t index = 0;
    while (strcmp(commands[index]->name, arguments.words.items[0]) != 0) {
        index++;
    }
    int status = commands[index]->run(&arguments, arguments.words.items + 1,
                                      arguments.words.count - 1, &error);
    struct text output = {0};
    take_output(&output);
    if (status == EXIT_BAD_INPUT) {
        REQUIRE(error.message[0] && !is_out_of_memory(&error));
    } else {
        check_output(&output, line);
    }
    text_free(&output);
    free(arguments.words.items);
    free(copy);
    return status != EXIT_BAD_INPUT;
}

bool run_command(const char *line)
{
    return run_on(line, FILES);
}

static void check_ledger(const struct ledger *ledger, const untraced_list *untraced_intervals,
                         struct interval time)
{
    int64_t idle = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        REQUIRE(ledger->idle[cause] >= 0);
        idle += ledger->idle[cause];
    }
    for (enum part part = 0; part < PART_COUNT; part++) {
        REQUIRE(ledger->parts[part] >= 0);
    }
    REQUIRE(idle == ledger->parts[PART_IDLE]);
    REQUIRE(ledger_total(ledger) == traced_overlap(untraced_intervals, time, time));
}

static void check_report(const struct report *report)
{
    for (size_t i = 0; i < report->lanes.count; i++) {
        const struct lane_report *lane = &report->lanes.items[i];
        struct interval steady = lane->steady_time;
        REQUIRE(lane->span.start <= steady.start && steady.start <= steady.end);
        REQUIRE(steady.end <= lane->span.end);
        check_ledger(&lane->warm_up, &lane->untraced_intervals,
                     (struct interval){lane->span.start, steady.start});
        check_ledger(&lane->steady, &lane->untraced_intervals, steady);
    }
    for (size_t i = 0; i < report->findings.count; i++) {
        int64_t saved = report->findings.items[i].saves_ns;
        REQUIRE(saved >= 0 || saved == UNKNOWN);
    }
}

void drive_trace(const struct trace *trace)
{
    struct analysis analysis = {0};
    struct report report = {0};
    struct error error;
    if (analysis_init(&analysis, trace, SELECT_ALL, &error) &&
        report_compute(&analysis, 0, &report, &error)) {
        check_report(&report);
    }
    report_free(&report);
    analysis_free(&analysis);
}

bool drive_profiles(const char *path, uint64_t choice)
{
    struct command_context context = {.arguments = &(struct arguments){.client = terminal_client()},
                                      .paths = &path,
                                      .path_count = 1,
                                      .takes = TAKES_EITHER,
                                      .takes_ranks = true};
    struct error error = {0};
    bool is_loaded = command_read(&context, &error);
    REQUIRE(is_loaded || (error.message[0] && !is_out_of_memory(&error)));
    bool has_timeline = is_loaded && context.trace->format;
    bool has_counters = is_loaded && context.counters->launches.count > 0;
    bool has_ranks =
        is_loaded && (has_timeline ? intern_count(&context.trace->processes) > 1 : !has_counters);
    if (has_timeline) {
        drive_trace(context.trace);
    }
    command_free(&context);
    if (has_timeline) {
        run_on(timeline_lines[choice % COUNT_OF(timeline_lines)], path);
    }
    if (has_counters) {
        run_on(counter_lines[choice % COUNT_OF(counter_lines)], path);
    }
    if (has_ranks) {
        run_on(rank_lines[choice % COUNT_OF(rank_lines)], path);
    }
    return is_loaded;
}
