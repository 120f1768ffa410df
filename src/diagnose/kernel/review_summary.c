// A review in a sentence, and in tables.
#include <math.h>

#include "base/stats.h"
#include "base/units.h"
#include "diagnose/kernel/amd_counters.h"

// Below this share of all kernel time, a finding does not make the verdict.
static const double worth_a_verdict = 0.05;

const char *launch_device_words(const struct launch *launch, struct arena *arena)
{
    struct architecture architecture = architecture_of(launch);
    if (launch->amd_family && launch->device) {
        return arena_format(arena, "%s (%s)", launch->device, launch->amd_family->name);
    }
    if (architecture.capability == 0) {
        return launch->device;
    }
    const char *kind = arena_format(arena, "%s%s%d.%d", architecture.name ? architecture.name : "",
                                    architecture.name ? ", CC " : "CC ",
                                    architecture.capability / 10, architecture.capability % 10);
    return launch->device ? arena_format(arena, "%s (%s)", launch->device, kind) : kind;
}

unsigned review_unchecked(const struct review *review)
{
    unsigned rules = 0;
    for (size_t index = 0; index < review->launch_count; index++) {
        rules |= review->diagnoses[index].unchecked;
    }
    return rules;
}

const char *review_scope(const struct review *review)
{
    const char *time = review->total_ns == UNKNOWN
                           ? ""
                           : arena_format(review->arena, ", %s", format_ns(review->total_ns).text);
    return arena_format(review->arena, "%s launch%s of %s kernel%s%s",
                        format_count((int64_t)review->launch_count).text,
                        review->launch_count == 1 ? "" : "es",
                        format_count((int64_t)review->kernel_count).text,
                        plural((int64_t)review->kernel_count), time);
}

const struct reviewed_kernel *review_worst_kernel(const struct review *review)
{
    const struct reviewed_kernel *worst = NULL;
    for (size_t index = 0; index < review->kernel_count; index++) {
        const struct reviewed_kernel *kernel = &review->kernels[index];
        if (kernel->claim_count > 0 &&
            (!worst || kernel->claims[0].finding.saves_ns > worst->claims[0].finding.saves_ns)) {
            worst = kernel;
        }
    }
    bool is_small =
        worst && share_of(worst->claims[0].finding.saves_ns, review->total_ns) < worth_a_verdict;
    return is_small ? NULL : worst;
}

bool review_is_conclusive(const struct review *review)
{
    double open_ns = 0;
    for (size_t index = 0; index < review->launch_count; index++) {
        const struct diagnosis *launch = &review->diagnoses[index];
        open_ns += is_shown_efficient(launch) ? 0 : launch->launch->metrics[METRIC_DURATION];
    }
    return review->ran_all_rules && !review->counters->is_incomplete &&
           open_ns < worth_a_verdict * (double)review->total_ns;
}

const char *review_verdict(const struct review *review)
{
    struct arena *arena = review->arena;
    const struct reviewed_kernel *worst = review_worst_kernel(review);
    if (review->kernel_count == 1) {
        return typical_launch(&review->kernels[0])->verdict;
    }
    if (worst) {
        const struct finding *finding = &worst->claims[0].finding;
        const char *gain =
            finding->saves_ns == UNKNOWN
                ? ""
                : arena_format(arena,
                               " Fixing that wins up to %s, %s of the time of all kernels here.",
                               format_ns(finding->saves_ns).text,
                               format_percent(share_of(finding->saves_ns, review->total_ns)).text);
        return arena_format(arena, "SLOW: the largest gain is %s in %s.%s", finding->id,
                            worst->short_name, gain);
    }
    if (review_is_conclusive(review)) {
        return "HEALTHY: no fix that these counters can show would win 5% of the kernels' time.";
    }
    bool knows_any = false;
    for (size_t index = 0; index < review->launch_count; index++) {
        knows_any |= review->diagnoses[index].bound != BOUND_UNKNOWN;
    }
    if (!knows_any && review_is_of_amd(review)) {
        return typical_launch(&review->kernels[0])->verdict;
    }
    return knows_any ? "UNCLEAR: no fix that would win 5% shows, but not every kernel could be "
                       "judged."
                     : "CANNOT TELL what bounds these kernels: the file has no SM and memory "
                       "throughput. Collect that with ncu --set full.";
}

struct finding claim_as_finding(const struct claim *claim, struct arena *arena)
{
    struct finding finding = claim->finding;
    finding.evidence = arena_format(arena, "%s. %s", finding.title, finding.evidence);
    return finding;
}

static int64_t first_saving(const struct claim *claims, size_t count)
{
    return count > 0 ? claims[0].finding.saves_ns : UNKNOWN;
}

void tabulate_kernels(const struct review *review, struct table *table)
{
    const struct column columns[] = {
        {"short_name", "kernel", CELL_NAME, 0},
        {"name", NULL, CELL_TEXT, 0},
        {"count", "launches", CELL_COUNT, 2},
        {"total_ns", "time", CELL_NS, 0},
        {"percent", "share", CELL_PERCENT, 1},
        {"bound", "bound", CELL_TEXT, 0},
        {"sm_throughput_pct", review_is_of_amd(review) ? "CU" : "SM", CELL_PERCENT, 3},
        {"mem_throughput_pct", "memory", CELL_PERCENT, 3},
        {"finding", "finding", CELL_TEXT, 0},
        {"saves_ns", "wins up to", CELL_NS, 1},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t index = 0; index < review->kernel_count; index++) {
        const struct reviewed_kernel *kernel = &review->kernels[index];
        const struct diagnosis *typical = typical_launch(kernel);
        union cell cells[COUNT_OF(columns)] = {
            {.text = kernel->short_name},
            {.text = typical->launch->signature},
            {.integer = (int64_t)kernel->launch_count},
            {.integer = kernel->total_ns},
            {.real = 100 * share_of(kernel->total_ns, review->total_ns)},
            {.text = bound_name(typical->bound)},
            {.real = typical->launch->metrics[METRIC_SM_THROUGHPUT]},
            {.real = typical->launch->metrics[METRIC_MEMORY_THROUGHPUT]},
            {.text = kernel->claim_count > 0 ? kernel->claims[0].finding.id : NULL},
            {.integer = first_saving(kernel->claims, kernel->claim_count)},
        };
        table_add_row(table, cells);
    }
}

const char *sides_words(const struct launch *launch, const uint32_t sides[3], struct arena *arena)
{
    return launch->has_shape && sides[0] > 0
               ? arena_format(arena, "%ux%ux%u", sides[0], sides[1], sides[2])
               : NULL;
}

void tabulate_launches(const struct review *review, const struct reviewed_kernel *kernel,
                       struct table *table)
{
    const struct column columns[] = {
        {NULL, "file", CELL_NAME, 0},
        {NULL, "launch", CELL_ID, 0},
        {NULL, "grid", CELL_TEXT, 1},
        {NULL, review_is_of_amd(review) ? "workgroup" : "block", CELL_TEXT, 2},
        {NULL, "time", CELL_NS, 0},
        {NULL, "bound", CELL_TEXT, 0},
        {NULL, review_is_of_amd(review) ? "CU" : "SM", CELL_PERCENT, 3},
        {NULL, "memory", CELL_PERCENT, 3},
        {NULL, "finding", CELL_TEXT, 0},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t index = 0; index < kernel->launch_count; index++) {
        const struct diagnosis *diagnosis = kernel->launches[index];
        const struct launch *launch = diagnosis->launch;
        union cell cells[COUNT_OF(columns)] = {
            {.text = review->counters->file_count > 1 ? launch->file : NULL},
            {.integer = launch->id},
            {.text = sides_words(launch, launch->grid, review->arena)},
            {.text = sides_words(launch, launch->block, review->arena)},
            {.integer = launch_integer(launch, METRIC_DURATION)},
            {.text = bound_name(diagnosis->bound)},
            {.real = launch->metrics[METRIC_SM_THROUGHPUT]},
            {.real = launch->metrics[METRIC_MEMORY_THROUGHPUT]},
            {.text = diagnosis->claim_count > 0 ? diagnosis->claims[0].finding.id : NULL},
        };
        table_add_row(table, cells);
    }
}
