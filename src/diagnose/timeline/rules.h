// The rules that turn a lane's account into findings. A new rule is a file in findings/ and a
// row in rules.c.
#pragma once

#include "diagnose/timeline/finding_context.h"

// A finding must be able to win this share of the steady time, and be likely to win the next.
#define WORTH_REPORTING 0.05
#define LIKELY_WORTH_REPORTING 0.035
// A GPU that idles for less than this share counts as busy.
#define MOSTLY_BUSY_IDLE 0.2

// A busy GPU is healthy if this share of its compute time is known to be well spent.
#define MOSTLY_EFFICIENT 0.6

// Fewer GPU events than this say little about a job.
#define FEW_GPU_EVENTS 10
// The `rank_ns` of a finding that may not recur, which puts it behind all that do.
#define RANK_OF_DOUBTFUL 1

enum rule_kind {
    RULE_IDLE,    // the GPU waits
    RULE_WASTE,   // it is busy with something that a fix could hide or avoid
    RULE_KERNELS, // it computes, but could do so faster
};

#define NO_CAUSE CAUSE_COUNT
#define NO_WASTE WASTE_COUNT

struct rule {
    const char *id;
    enum rule_kind kind;
    const char *title;
    const char *activity; // ends "the GPU is idle, mostly ..." or "... of each step goes to ..."

    // What the gain is replayed with. A rule with neither has its time in the ledger for a gain.
    struct change change;
    struct change (*choose_change)(const struct finding_context *context);

    enum cause causes[2]; // idle time that it claims
    enum waste waste;     // busy time that it claims
    bool is_guess;        // nothing bounds the gain, which assumes that this time halves
    // In place of `waste`, for busy time that the rule finds for itself.
    struct cost (*find_cost)(const struct finding_context *context);

    // Fills in the evidence, the advice for the finding's fix, and any figures.
    void (*describe)(const struct finding_context *context, struct finding *finding);
};

// Null for a finding that no row makes: warm-up and the notes.
const struct rule *rule_with_id(const char *id);

// Latency comes with every GPU event, so fusing removes it only where most events are tiny.
int64_t fusable_latency(const struct account *account);

// All the time that the rule's causes and GPU events take.
int64_t rule_time(const struct rule *rule, const struct finding_context *context);

void apply_rules(struct finding_context *context);

// notes.c: warm-up, findings that win nothing, and remarks. After apply_rules.
void add_notes(struct finding_context *context);
