// Counters say what share of a launch a fix could win; the timeline says how much time that is.
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "diagnose/kernel/match.h"
#include "diagnose/timeline/counters.h"
#include "diagnose/timeline/kernel_times.h"
#include "diagnose/timeline/rules.h"
#include "diagnose/timeline/sections.h"

// What one measured kernel does in the real run.
struct joined_kernel {
    const struct reviewed_kernel *kernel;
    int64_t total_ns;
    int64_t measured_ns;          // in launch shapes that the counters have
    int64_t efficient_ns;         // in those among them that the counters show to be efficient
    const struct diagnosis *main; // of the shape that takes most of that
    struct claim claims[KERNEL_RULE_COUNT]; // by rule; gains are nanoseconds here, not shares
};

struct join {
    struct analysis *analysis;
    const struct review *review;
    struct report *report;
    struct kernel_times times;
    struct joined_kernel *kernels; // as the review orders them
};

// Times come longest first, so the first shape with a claim gives it its words.
static void add_time(struct joined_kernel *joined, const struct kernel_time *time)
{
    const struct diagnosis *launch = launch_of_shape(joined->kernel, time->grid, time->block);
    joined->total_ns += time->total_ns;
    if (!launch) {
        return;
    }
    joined->measured_ns += time->total_ns;
    joined->efficient_ns += is_shown_efficient(launch) ? time->total_ns : 0;
    joined->main = joined->main ? joined->main : launch;
    for (size_t rule = 0; rule < KERNEL_RULE_COUNT; rule++) {
        const struct claim *claim = diagnosis_claim(launch, kernel_rules[rule].id);
        struct claim *sum = &joined->claims[rule];
        if (claim) {
            sum->finding = sum->finding.id ? sum->finding : claim->finding;
            sum->bound += claim->bound * (double)time->total_ns;
            sum->estimate += claim->estimate * (double)time->total_ns;
        }
    }
}

static bool match_kernels(struct join *join)
{
    struct arena *arena = &join->analysis->arena;
    const struct reviewed_kernel **by_name = match_kernel_names(join->review, join->analysis);
    join->kernels = arena_alloc(arena, join->review->kernel_count, sizeof *join->kernels);
    if (!by_name || !join->kernels) {
        return false;
    }
    for (size_t index = 0; index < join->times.count; index++) {
        const struct kernel_time *time = &join->times.items[index];
        if (by_name[time->name] && time->total_ns > 0) {
            struct joined_kernel *joined =
                &join->kernels[by_name[time->name] - join->review->kernels];
            joined->kernel = by_name[time->name];
            add_time(joined, time);
        }
    }
    return true;
}

// A kernel's gains overlap, so only its largest claim is counted. Null if it has none.
static const struct claim *largest_claim(const struct joined_kernel *joined)
{
    const struct claim *largest = NULL;
    for (size_t rule = 0; rule < KERNEL_RULE_COUNT; rule++) {
        const struct claim *claim = &joined->claims[rule];
        if (claim->finding.id && (!largest || claim_ranks_before(claim, largest))) {
            largest = claim;
        }
    }
    return largest;
}

static const char *time_words(const struct join *join, double time)
{
    const struct lane_report *lane = join->times.lane;
    if (!lane || lane->step_count <= 0) {
        return arena_format(&join->analysis->arena, "%s", format_duration(time).text);
    }
    return arena_format(&join->analysis->arena, "%s a %s",
                        format_duration(time / (double)lane->step_count).text,
                        step_word(lane->step_source));
}

static struct finding weighed_finding(const struct join *join, const struct joined_kernel *joined,
                                      const struct claim *claim)
{
    struct arena *arena = &join->analysis->arena;
    const struct lane_report *lane = join->times.lane;
    double whole = (double)join->times.whole_ns;
    // Kernels on several streams can add up to more than the GPU was busy.
    double scale =
        lane ? fmin(1, (double)lane->steady.parts[PART_COMPUTE] / (double)joined->total_ns) : 1;
    struct claim weighed = {claim->finding, scale * claim->bound / whole,
                            scale * claim->estimate / whole};
    claim_set_saving(&weighed, whole, arena);
    struct finding finding = claim_as_finding(&weighed, arena);
    const char *likely =
        weighed.estimate < weighed.bound - 0.005
            ? arena_format(arena, ", likely %s", format_percent(weighed.estimate).text)
            : "";
    finding.gain =
        arena_format(arena, "up to %s (%s%s)", time_words(join, (double)finding.saves_ns),
                     format_percent(weighed.bound).text, likely);
    finding.where = arena_format(arena, "%s, %s%s%s", joined->kernel->short_name,
                                 time_words(join, (double)joined->total_ns),
                                 finding.where ? ": " : "", finding.where ? finding.where : "");
    finding.location.kernel = joined->kernel->short_name;
    finding.device = lane ? lane->device->id : UNKNOWN;
    finding.pid = lane ? lane->pid : UNKNOWN;
    finding_add_figure(&finding, "kernel_total_ns", (double)joined->total_ns);
    return finding;
}

static void drop_finding(finding_list *findings, const char *id)
{
    size_t kept = 0;
    for (size_t index = 0; index < findings->count; index++) {
        if (strcmp(findings->items[index].id, id) != 0) {
            findings->items[kept++] = findings->items[index];
        }
    }
    findings->count = kept;
}

static int64_t saving_of(const finding_list *findings, const char *id)
{
    int64_t total = 0;
    for (size_t index = 0; index < findings->count; index++) {
        total += strcmp(findings->items[index].id, id) == 0 ? findings->items[index].saves_ns : 0;
    }
    return total;
}

// The timeline guesses at two things that counters measure. The same time is not claimed twice.
static void replace_guesses(const struct join *join, finding_list *measured)
{
    struct report *report = join->report;
    for (size_t index = 0; index < join->review->kernel_count; index++) {
        const struct joined_kernel *joined = &join->kernels[index];
        if (joined->main && joined->main->bound != BOUND_UNKNOWN &&
            joined->measured_ns * 2 >= join->times.whole_ns) {
            drop_finding(&report->findings, "dominant-kernel");
            drop_finding(&report->next_in_line, "dominant-kernel");
        }
    }
    bool measures_more =
        saving_of(measured, "small-grid") >= saving_of(&report->findings, "small-grid");
    drop_finding(measures_more ? &report->findings : measured, "small-grid");
}

static void add_finding(const struct join *join, struct finding finding)
{
    struct arena *arena = &join->analysis->arena;
    const struct lane_report *lane = join->times.lane;
    finding_list *list = &join->report->findings;
    if (lane && lane->slack_ns < finding.saves_ns &&
        share_of(lane->steady.parts[PART_IDLE], join->times.whole_ns) >= MOSTLY_BUSY_IDLE &&
        lane->slack_ns != UNKNOWN) {
        finding.saves_ns = lane->slack_ns;
        finding.likely_saves_ns = min_i64(finding.likely_saves_ns, lane->slack_ns);
        finding.gain = arena_format(arena, "%s, but only %s until the host keeps up", finding.gain,
                                    time_words(join, (double)lane->slack_ns));
        if (share_of(lane->slack_ns, join->times.whole_ns) < WORTH_LISTING) {
            list = &join->report->next_in_line;
        }
    }
    arena->failed |= !ARRAY_PUSH(list, finding);
}

static void add_findings(const struct join *join)
{
    finding_list measured = {0};
    for (size_t index = 0; index < join->review->kernel_count; index++) {
        const struct claim *claim = largest_claim(&join->kernels[index]);
        if (claim && claim->bound >= WORTH_LISTING * (double)join->times.whole_ns) {
            struct finding finding = weighed_finding(join, &join->kernels[index], claim);
            join->analysis->arena.failed |= !ARRAY_PUSH(&measured, finding);
        }
    }
    replace_guesses(join, &measured);
    for (size_t index = 0; index < measured.count; index++) {
        add_finding(join, measured.items[index]);
    }
    free(measured.items);
    findings_rank(&join->report->findings);
}

// Where the timeline had nothing against the host, the counters decide the verdict.
static void revise_verdict(const struct join *join)
{
    struct report *report = join->report;
    struct arena *arena = &join->analysis->arena;
    if (report->status != STATUS_HEALTHY && report->status != STATUS_GPU_BOUND) {
        return;
    }
    const struct finding *top = report->findings.count > 0 ? report->findings.items : NULL;
    bool has_lead =
        top && !top->ranks_last && share_of(top->saves_ns, join->times.whole_ns) >= WORTH_REPORTING;
    int64_t efficient_ns = 0;
    for (size_t i = 0; i < join->review->kernel_count; i++) {
        efficient_ns += join->kernels[i].efficient_ns;
    }
    int64_t compute_ns = join->times.lane->steady.parts[PART_COMPUTE];
    if (!has_lead && !(share_of(efficient_ns, compute_ns) >= MOSTLY_EFFICIENT)) {
        return;
    }
    int64_t busy_ns = join->times.whole_ns - join->times.lane->steady.parts[PART_IDLE];
    struct figure busy = format_percent(share_of(busy_ns, join->times.whole_ns));
    report->status = has_lead ? STATUS_GPU_BOUND : STATUS_HEALTHY;
    report->verdict =
        has_lead ? arena_format(arena, "GPU-BOUND: the GPU is busy for %s of the time.", busy.text)
                 : arena_format(arena,
                                "HEALTHY: the GPU is busy for %s of the time, and no fix that "
                                "the timeline or the counters show would win 5%%.",
                                busy.text);
    report->outlook = has_lead ? arena_format(arena,
                                              "Faster kernels would help most. The best lead "
                                              "is %s: %s.",
                                              top->id, top->gain)
                               : "";
    report->next = (struct next_command){"see every figure", "kernel", NULL, NULL};
}

static void add_section(const struct join *join, size_t limit)
{
    static const struct column columns[] = {
        {"name", "kernel", CELL_NAME, 0},      {"total_ns", "time", CELL_NS, 1},
        {"percent", "share", CELL_PERCENT, 0}, {"measured_pct", "measured", CELL_PERCENT, 2},
        {"bound", "bound", CELL_TEXT, 0},      {"finding", "finding", CELL_TEXT, 0},
    };
    struct table table = {0};
    table_add_columns(&table, columns, COUNT_OF(columns));
    for (size_t index = 0; index < join->review->kernel_count; index++) {
        const struct joined_kernel *joined = &join->kernels[index];
        const struct claim *claim = largest_claim(joined);
        if (!joined->kernel) {
            continue;
        }
        union cell cells[COUNT_OF(columns)] = {
            {.text = joined->kernel->short_name},
            {.integer = joined->total_ns},
            {.real = 100 * share_of(joined->total_ns, join->times.whole_ns)},
            {.real = 100 * share_of(joined->measured_ns, joined->total_ns)},
            {.text = joined->main ? bound_name(joined->main->bound) : NULL},
            {.text = claim ? claim->finding.id : NULL},
        };
        table_add_row(&table, cells);
    }
    table_sort(&table, 1);
    report_add_section(join->analysis, join->report, "measured_kernels", "Kernels with counters",
                       &table, limit);
}

// Returns whether any time was measured.
static bool say_what_is_covered(const struct join *join)
{
    struct analysis *analysis = join->analysis;
    const struct lane_report *lane = join->times.lane;
    int64_t all_ns = 0;
    int64_t named_ns = 0;
    int64_t measured_ns = 0;
    for (size_t index = 0; index < join->times.count; index++) {
        all_ns += join->times.items[index].total_ns;
    }
    for (size_t index = 0; index < join->review->kernel_count; index++) {
        named_ns += join->kernels[index].total_ns;
        measured_ns += join->kernels[index].measured_ns;
    }
    if (measured_ns == 0) {
        analysis_warn(analysis, "The counters are not used: %s.",
                      named_ns > 0
                          ? "they are for other launch shapes than the timeline's"
                          : "none of their kernels can be told among the timeline's by name");
        return false;
    }
    int capability = launch_capability(join->review->diagnoses[0].launch);
    if (lane && lane->device->capability && capability && lane->device->capability != capability) {
        analysis_warn(analysis, "The counters come from another kind of GPU than the timeline.");
    }
    struct report *report = join->report;
    const char *remark =
        arena_format(&analysis->arena, "The counters cover %s of the time in kernels.",
                     format_percent(share_of(measured_ns, all_ns)).text);
    if (report->no_counters_remark > 0) {
        report->remarks.items[report->no_counters_remark - 1] = remark;
    } else {
        report_add_remark(analysis, report, remark);
    }
    return true;
}

void report_join_counters(struct analysis *analysis, const struct review *review, size_t limit,
                          struct report *report)
{
    struct join join = {analysis, review, report, kernel_times_of(analysis, report), NULL};
    if (match_kernels(&join) && say_what_is_covered(&join)) {
        add_findings(&join);
        revise_verdict(&join);
        add_section(&join, limit);
    }
}
