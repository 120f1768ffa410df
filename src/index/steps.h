// Cuts a lane's span into warm-up, steady steps and a tail, by when the GPU did the work.
#pragma once

#include "index/untraced.h"

// A step this many times the median stands out.
#define SLOW_STEP_RATIO 1.25

enum step_source {
    STEPS_NONE,
    STEPS_MARKED,
    STEPS_REPEATED, // the kernel sequence or a call repeats; a repeat may be only a layer
};

enum step_kind {
    STEP_PLAIN, // a whole training step, or one of which nothing is known
    STEP_PREFILL,
    STEP_DECODE,
    STEP_MIXED,
    STEP_ACCUMULATION, // forward and backward, without the optimizer
    STEP_EVALUATION,
    STEP_CHECKPOINT,
    STEP_KIND_COUNT,
};

// "step", "prefill" and so on.
extern const char *const step_kind_names[STEP_KIND_COUNT];

static inline bool holds_prefill(enum step_kind kind)
{
    return kind == STEP_PREFILL || kind == STEP_MIXED;
}

struct step {
    struct interval time; // each starts where the one before ends, or an untraced interval does
    struct interval host; // in which its work was launched; the same as `time` for a repeat
    int64_t number;       // from 1, as every command shows it; a recording counts untraced ones too
    uint32_t marker;      // index in the trace's ranges, or NO_ID
    enum step_kind kind;
    int64_t batch; // requests and tokens, where a server states them; else UNKNOWN
    int64_t tokens;
};

// A step of which only the time is known.
static inline struct step step_between(struct interval time)
{
    return (struct step){time, time, 1, NO_ID, STEP_PLAIN, UNKNOWN, UNKNOWN};
}

typedef ARRAY(struct step) step_list;

// A view of the analysis's index: it owns nothing, and lasts as long as the analysis.
struct steps {
    enum step_source source;
    step_list all;
    size_t first_steady;
    size_t steady_count;
    struct interval span;
    struct interval steady; // inside the span; empty if the user's selection holds none of it
    int64_t backlog_ns;     // a server's first wait, for steps from before the profile
    int64_t lull_ns;        // of the untraced intervals, those in which a server had no request
    bool is_selected;       // the user chose `steady`, so what precedes it is no warm-up
    untraced_list
        untraced_intervals; // they count in nothing; a step that touches one is part of it
};

// How much of that time is steady.
static inline int64_t steady_overlap(const struct steps *steps, struct interval time)
{
    return traced_overlap(&steps->untraced_intervals, time, steps->steady);
}

// A lane's steps under the analysis's selection. They are found on first use and then kept. Both
// are false if memory runs out; the first is for callers that have the lane's host anyway.
bool steps_find(const struct lane_host *host, struct steps *steps);
bool steps_of_lane(struct analysis *analysis, size_t lane, struct steps *steps);

// For several analyses of one trace, in turn: each takes the steps that the last one found, if it
// has the same markers. Null if memory runs out.
struct step_memo;
struct step_memo *step_memo_new(const struct trace *trace);
void step_memo_free(void *memo);
void steps_use_memo(struct analysis *analysis, struct step_memo *memo);

// For analysis_free.
void steps_forget(struct analysis *analysis);

// The step in whose time on the GPU an instant lies, or null.
const struct step *step_holding(const struct steps *steps, int64_t instant);

// A bit for each kind of steady step.
unsigned steady_kinds(const struct steps *steps);

// The name of a step's marker, or null.
const char *step_marker_name(const struct trace *trace, const struct step *step);

// The number that ends that name, as in ProfilerStep#12, or UNKNOWN.
int64_t step_marker_number(const struct trace *trace, const struct step *step);

// Leading steps, half at most, are warm-up while they are much slower than the later half, unless
// such steps recur. False if memory runs out.
bool count_warm_up_steps(const int64_t *lengths, size_t count, size_t *warm_up);

// The host runs ahead of the GPU, so its side of steady marked steps goes by the markers.
struct interval steps_on_host(const struct steps *steps);

// "step" or "repeat"; null without either.
const char *step_word(enum step_source source);
