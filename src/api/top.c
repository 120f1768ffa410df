#include "api/command_context.h"
#include "diagnose/ranks/top_job.h"

enum {
    USUAL_ROWS = 20
};

static bool read_request(const struct arguments *arguments, const char *subject_word,
                         struct top_request *request, struct error *error)
{
    const char *by = arguments->values[OPTION_BY];
    size_t subject = 0;
    size_t grouping = BY_NAME;
    bool ok =
        choose("something that `top` lists", subject_word, top_subject_names, TOP_SUBJECT_COUNT,
               &subject, error) &&
        (!by || choose("a way to group", by, grouping_names, GROUPING_COUNT, &grouping, error));
    *request = (struct top_request){
        .subject = (enum top_subject)subject,
        .grouping = (enum grouping)grouping,
        .name = arguments->values[OPTION_NAME],
        .in_range = arguments->values[OPTION_IN],
        .any_thread = arguments->values[OPTION_ANY_THREAD] != NULL,
    };
    return ok;
}

static struct next_command next_after(const struct trace *trace, const struct top_request *request,
                                      const struct top *top)
{
    const struct table *table = &top->table;
    if (top->rank_count > 0) {
        return (struct next_command){"see whether a rank holds the job back", "stragglers", NULL,
                                     NULL};
    }
    if (request->subject == TOP_RANGES && request->grouping == BY_NAME && table->row_count > 0 &&
        trace->detail[TOP_KERNELS] != DETAIL_SUMMARY &&
        trace->detail[TOP_RANGES] == DETAIL_EVENTS) {
        return (struct next_command){"see what the first range launches", "top kernels", "--in",
                                     table_cell(table, 0, 0)->text};
    }
    size_t rate = table_find_column(table, "gb_per_s");
    for (size_t row = 0; request->subject == TOP_OPERATORS && request->grouping == BY_NAME &&
                         intern_count(&trace->extras.signatures) > 0 && row < table->row_count;
         row++) {
        if (cell_is_known(CELL_RATE, *table_cell(table, row, rate))) {
            return (struct next_command){"split them by input shape", "top ops", "--by", "shape"};
        }
    }
    return (struct next_command){"see what is worth fixing", "report", NULL, NULL};
}

struct ranks_top {
    struct command_context *context;
    struct job_top job;
    struct error reason; // why the last rank that does not count is left out
};

static void leave_out(void *context, const char *why)
{
    analysis_warn(&((struct ranks_top *)context)->context->analysis, "Left out: %s", why);
}

static bool add_rank(void *context, const struct run *run, size_t index, void *result,
                     struct error *error)
{
    (void)index, (void)result;
    struct ranks_top *ranks = context;
    if (!job_top_add(&ranks->job, run->trace, ranks->context->selection, run->name,
                     &ranks->reason)) {
        *error = ranks->reason;
        return false;
    }
    return true;
}

static bool top_of_ranks(struct command_context *context, const struct top_request *request,
                         struct top *top, struct error *error)
{
    struct ranks_top ranks = {context, .job = {.home = &context->analysis, .request = request}};
    struct rank_visitor visitor = {.context = &ranks,
                                   .extras = top_extras(request),
                                   .collect = add_rank,
                                   .leave_out = leave_out};
    profile_list_problems(context->profile, leave_out, &ranks);
    bool ok = profile_visit_ranks(context->profile, &visitor, error);
    if (ok && ranks.job.counted.count == 0) {
        *error = ranks.reason;
        ok = false;
    }
    ok = ok && job_top_finish(&ranks.job, top, error);
    job_top_free(&ranks.job);
    return ok;
}

static int run(const struct arguments *arguments, const char *const *words, size_t word_count,
               struct error *error)
{
    if (word_count == 0) {
        error_set(error, ERROR_USAGE, "say what to list: gpuwhy top %s", top_command.usage);
        return EXIT_BAD_INPUT;
    }
    struct top_request request;
    if (!read_request(arguments, words[0], &request, error)) {
        return EXIT_BAD_INPUT;
    }
    struct command_context context;
    struct top top = {0};
    size_t limit;
    bool ok = command_begin(&context, arguments, words + 1, word_count - 1, error);
    context.takes_ranks = true;
    bool needs_host = top_needs_host(&request) || first_given(arguments, SELECTION_OPTIONS);
    context.extras = needs_host ? top_extras(&request) : ONLY_GPU_WORK;
    ok = ok && command_limit(&context, USUAL_ROWS, &limit, error) &&
         command_load(&context, error) &&
         (context.trace->format ? top_compute(&context.analysis, &request, &top, error)
                                : top_of_ranks(&context, &request, &top, error)) &&
         command_sort(&context, &top.table, error);
    if (ok) {
        table_limit(&top.table, limit);
        // A program gets no headline, and must still learn why there are no rows.
        if (top.table.row_count == 0 &&
            (context.page.format == FORMAT_JSON || context.page.format == FORMAT_CSV)) {
            analysis_warn(&context.analysis, "%s", top.headline);
        }
        // `stragglers` takes no device and no window of time.
        const struct selection *selection = &context.selection;
        if (top.rank_count == 0 || (selection->device == UNKNOWN && selection->since == UNKNOWN &&
                                    selection->until == UNKNOWN)) {
            command_suggest(&context, next_after(context.trace, &request, &top));
        }
        if (arguments->client->take_table) {
            ok = arguments->client->take_table(arguments->client, &top.table, error);
        } else {
            write_top(&context.page, &context.heading, &request, &top);
        }
    }
    top_free(&top);
    return command_end(&context, ok, error);
}

const struct command top_command = {
    .name = "top",
    .usage = TOP_USAGE,
    .summary = "where does the time go, overall or inside a range?",
    .description =
        "Lists count, total, mean, median, minimum, maximum, standard deviation and share, "
        "largest total first. With --in, a kernel or copy belongs to the range that "
        "launched it, however much later it ran. For the profiles of several ranks, each row has "
        "the least, median and largest total of a rank. `ops` gives GPU time by PyTorch operator, "
        "with "
        "TFLOP/s, GB/s and MFU, and `memory` the peak and the largest allocations.",
    .examples = (const char *const[]){"gpuwhy top kernels run.sqlite",
                                      "gpuwhy top kernels trace.json --by category --steps 2:5",
                                      "gpuwhy top apis run.sqlite --in decode --format csv",
                                      "gpuwhy top ops trace.json --by shape",
                                      "gpuwhy top steps trace.json --sort step", NULL},
    .options = OPTION_BIT(OPTION_DEBUG) | SELECTION_OPTIONS | OUTPUT_OPTIONS |
               OPTION_BIT(OPTION_IN) | OPTION_BIT(OPTION_ANY_THREAD) | OPTION_BIT(OPTION_BY) |
               OPTION_BIT(OPTION_NAME) | OPTION_BIT(OPTION_SORT) | OPTION_BIT(OPTION_LIMIT),
    .words_before_paths = 1,
    .run = run,
};
