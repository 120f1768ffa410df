// What judge_job's parts hand to each other. Each finds one kind of fault, takes it out of the
// graph, and words a finding with what that gains. So no two findings claim the same time.
#pragma once

#include "base/text.h"
#include "diagnose/ranks/collective_classes.h"
#include "diagnose/ranks/kernel_comparison.h"
#include "diagnose/ranks/outliers.h"
#include "diagnose/ranks/recurrence.h"

// Healthy GPUs vary enough from step to step to cost a large job up to 3%.
#define LEAST_JITTER_COST 0.05

struct straggler_analysis {
    struct comparison comparison;
    struct job_graph graph;
    struct collective_classes classes;
    struct history *history;                       // or null
    struct outlier *outliers[MEASURE_COUNT];       // by rank
    struct recurrence *recurrences[MEASURE_COUNT]; // by rank
    struct kernel_comparison *kernel_comparisons;  // by rank
    struct group_spread *spreads;                  // of compute time, by peer group
    bool *is_culprit;                              // by rank
    bool *has_more_work;         // by rank: it is slow in every step, but for its work
    int64_t matched_collectives; // collectives that were matched across ranks
    struct replay as_run;
    struct replay as_fixed;
    // In a mean step, how long a usual rank's host waits for its GPU. No fix can gain more: a host
    // that is busy all the time only runs ahead while its GPU waits for another rank.
    double slack_ns;
    double gained_ns;      // in a mean step, by all fixes so far
    double unexplained_ns; // in a mean step: collectives may have waited this for missing ranks
    double uncompared_ns;  // in a mean step: the slowest group's time that has no like to go by
    bool is_host_bound;    // a rank would look stalled, but all hosts are busy
    bool has_gaps;         // restore_gaps has added to the rows
    // Of the finding that ranks first.
    int64_t largest_gain_ns;
    bool blames_nobody;

    struct finding spare; // is filled in vain once memory has run out
    bool failed;          // memory ran out
};

// Replays the graph, and returns what the changes since the last replay gain in a mean step.
double stragglers_gain(struct straggler_analysis *stragglers);

// Whether the last gain is that share of a step or more. If not, it counts as none.
bool stragglers_is_worth(struct straggler_analysis *stragglers, double gain_ns, double share);

// What a gain in a mean step comes to over all judged steps.
int64_t stragglers_total(const struct straggler_analysis *stragglers, double gain_ns);

// Adds a finding that gains that much in a mean step, all of it in the steps from `onset` on. The
// caller fills in its words. Never null: if memory runs out, the straggler analysis fails.
struct finding *stragglers_add_finding(struct straggler_analysis *stragglers, enum straggling cause,
                                       double gain_ns, size_t onset);

// Likewise, for time that all steps lose with no rank at fault.
struct finding *stragglers_add_imbalance(struct straggler_analysis *stragglers,
                                         enum straggling cause, double gain_ns);
void stragglers_add_note(struct straggler_analysis *stragglers, const char *id,
                         const char *evidence, const char *advice);
void stragglers_add_culprit(struct straggler_analysis *stragglers, struct culprit culprit);

// A string of the judgement's.
const char *stragglers_describe(struct straggler_analysis *stragglers, const char *format, ...)
    PRINTF_LIKE(2, 3);

// "rank 5 on host n12", "ranks 4-7, all on host n12", of rising indices.
const char *stragglers_name_ranks(struct straggler_analysis *stragglers, const size_t *ranks,
                                  size_t count);

// "2.8 times slower", "15% slower".
const char *stragglers_describe_slower(struct straggler_analysis *stragglers, double factor);

// "31% of every step", for a gain in a mean step that all lies in the steps from `onset` on.
const char *stragglers_describe_cost(struct straggler_analysis *stragglers, double gain_ns,
                                     size_t onset);

// The healthy peer that is most like a usual one, or SIZE_MAX.
size_t usual_peer(const struct straggler_analysis *stragglers, size_t rank);

void check_slow_ranks(struct straggler_analysis *stragglers); // slow_ranks.c
void check_links(
    struct straggler_analysis *stragglers); // links.c, which also fills the table of collectives
void check_imbalance(struct straggler_analysis *stragglers); // imbalance.c

// levels.c: fills the tables of ARGUS's levels, and that of the ranks.
void describe_levels(struct straggler_analysis *stragglers);
void describe_step_events(struct comparison *comparison); // step_events.c

// verdict.c: sets the cause, the slowdown and the words that sum up.
void stragglers_conclude(struct straggler_analysis *stragglers);

// graph_fixes.c: each changes the rows of the graph.

// Brings a rank's compute or its other own time down to its peers', from a step on. `peer`
// is a healthy one, or SIZE_MAX.
void fix_rank(struct straggler_analysis *stragglers, size_t rank, size_t peer,
              enum straggling cause, size_t onset);
// The replay drops the gaps between a table's rows. This puts back those of a rank whose host
// stalls.
void restore_gaps(struct straggler_analysis *stragglers, size_t rank);
// Multiplies a rank's compute, or the rest of its own time, in one step.
void scale_own_time(struct step_graph *step, size_t rank, bool is_compute, double factor);
// A table's ideal: each compute row gets its phase's mean, over its peers or over all ranks. Over
// all ranks, each collective also gets its phase's median.
void even_out_phases(struct straggler_analysis *stragglers, bool is_over_all_ranks);
