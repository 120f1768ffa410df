// The answer to "why is it slow?": a verdict, the ledger, and ranked findings.
#pragma once

#include "diagnose/timeline/efficiency.h"
#include "index/passes.h"
#include "model/finding.h"
#include "model/table.h"

enum status {
    STATUS_SLOW,
    STATUS_GPU_BOUND,
    STATUS_HEALTHY,
    STATUS_START_UP,
    STATUS_UNCLEAR,
    STATUS_SUMMARY,
    STATUS_NO_GPU_WORK,
    STATUS_MEMORY, // these two are of a memory snapshot
    STATUS_OUT_OF_MEMORY,
};

// "slow", "gpu-bound" and so on.
const char *status_id(enum status status);

struct lane_report {
    const char *label;
    const struct device *device;
    int64_t pid; // or UNKNOWN
    enum step_source step_source;
    int64_t step_count; // of the steady part; 0 if it is not measured in steps
    struct interval span;
    struct interval
        steady_time; // a recording may have untraced intervals in it, which no ledger counts
    struct interval host_time;        // when the host launched that work, as far as markers tell
    untraced_list untraced_intervals; // in the analysis's arena
    uint32_t process;
    bool is_selected; // the user chose the steady part
    struct ledger warm_up;
    struct ledger steady;
    int64_t slack_ns; // or UNKNOWN
};

// The steady steps of one kind, on the verdict's lane. Figures are for a step, and NaN if unknown.
struct kind_report {
    enum step_kind kind;
    int64_t step_count;
    struct ledger ledger;         // of all of them
    struct efficiency efficiency; // likewise
    finding_list findings;
    double median_ns;
    double batch;
    double tokens;
    double graphs;
    const struct passes *passes; // or null

    // Of decode steps: a line through their busy time, and the time to read weights and cache.
    double fixed_ns;
    double per_request_ns;
    int64_t least_batch;
    int64_t most_batch;
    double floor_ns;
};

// A table under a heading.
struct section {
    const char *key;
    const char *title;
    struct table table;
};

// A command worth running next: `gpuwhy COMMAND PATHS [OPTION VALUE]`.
struct next_command {
    const char *purpose;
    const char *command;
    const char *option; // this and the value may be null
    const char *value;
};

struct plan_step {
    const char *fix; // its name for `whatif`
    const char *finding;
    const char *action;
    double after_ns; // of a step if there are steps; this and the next count all fixes so far
    double speedup;
};

struct report {
    enum status status;
    const char *verdict; // one sentence, starting with the status in capitals and a colon
    const char *outlook; // what to expect or do; may be empty
    const char *scope;   // "6 steps of 177.6 ms, no warm-up"; may be empty

    ARRAY(struct lane_report) lanes;
    size_t focus;                 // the lane that the verdict is about
    struct efficiency efficiency; // of that lane

    ARRAY(struct kind_report) kinds;
    size_t leading_kind; // of a server: the one that the verdict and the kernels are about

    finding_list findings;     // ranked; each id once, for the lane where it wins most
    finding_list next_in_line; // would matter if the host kept up
    ARRAY(struct plan_step) plan;
    string_list remarks;
    size_t no_counters_remark; // its index plus one, for counters to replace; or 0
    ARRAY(struct section) sections;
    struct next_command next;
    const char *counters_command; // the profiling command that would add most; may be null
};

// Null unless the steps are a server's.
static inline const struct kind_report *report_leading_kind(const struct report *report)
{
    const struct kind_report *kind =
        report->kinds.count > 0 ? &report->kinds.items[report->leading_kind] : NULL;
    return kind && is_server_step(kind->kind) ? kind : NULL;
}

// Whether the GPU is busy, and nothing was found to fix.
static inline bool report_is_clear(const struct report *report)
{
    return report->status == STATUS_HEALTHY ||
           (report->status == STATUS_GPU_BOUND &&
            (report->findings.count == 0 || report->findings.items->saves_ns == 0 ||
             report->findings.items->ranks_last));
}

// `limit` bounds each section's rows; 0 keeps all. The caller frees the report, also after a
// failure.
bool report_compute(struct analysis *analysis, size_t limit, struct report *report,
                    struct error *error);
void report_free(struct report *report);
