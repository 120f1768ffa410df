// One lane's account, and the phrases in which rules speak of it.
#pragma once

#include "diagnose/timeline/report.h"
#include "diagnose/whatif/predictor.h"
#include "index/practices.h"

// The change whose replay gave a finding's gain.
struct remedy {
    const char *id;
    struct change change;
};

struct finding_context {
    struct analysis *analysis;
    const struct account *account;
    int64_t steady_ns;
    int64_t step_count;  // 0 if figures are totals
    const char *a_step;  // " a step", " a repeat" or ""
    const char *of_each; // "each step", "each repeat" or "the time"
    const struct practices *practices;
    const struct passes *passes; // null unless the steps are a server's
    enum step_kind kind;         // of all steady steps; STEP_PLAIN if they differ
    bool uses_pytorch;
    bool uses_rocm;
    bool is_judged; // the job makes real use of this GPU

    bool may_replay;
    struct predictor
        *predictor; // null until a rule needs it, and if gains come from the ledger alone
    ARRAY(struct remedy) remedies;

    finding_list findings;
    finding_list next_in_line;
    string_list remarks;
};

void finding_context_init(struct finding_context *context, const struct account *account);
void finding_context_free(struct finding_context *context);

// If the lane may be replayed, sets `predictor`, unless too much of its waiting is unexplained.
void finding_context_predict(struct finding_context *context);
void finding_context_drop_predictor(struct finding_context *context);

// What a change wins over the steady time, or 0. There must be a predictor.
int64_t replayed_gain(const struct finding_context *context, struct change change,
                      enum outlook outlook);

// A string that lives as long as the analysis.
const char *finding_text(const struct finding_context *context, const char *format, ...)
    PRINTF_LIKE(2, 3);

// A total, divided among the steps if there are any.
double finding_per_step(const struct finding_context *context, int64_t total);

// "58.7 ms a step", "1,516 kernels a step".
const char *finding_time_per_step(const struct finding_context *context, int64_t total_ns);
const char *finding_count_per_step(const struct finding_context *context, int64_t count,
                                   const char *singular, const char *plural_form);

// "in step 3" or "at 1.20 s".
const char *finding_when(const struct finding_context *context, int64_t instant);

// A kernel's short name, or a copy's name.
const char *gpu_event_short_name(const struct finding_context *context, uint32_t name);

// The site of this kind at which a cause cost most, or null.
const struct site_total *finding_top_site(const struct finding_context *context, enum cause cause,
                                          enum site_kind kind);
const char *finding_site_name(const struct finding_context *context, const struct site *site);

// The id with the largest total, by name among equals. There must be a name.
uint32_t name_with_most(const struct intern_table *names, const int64_t *totals);

// Whether the name of one of a cause's main sites contains `part`.
bool finding_has_site(const struct finding_context *context, enum cause cause, const char *part);

// These set `where` and `location`: the main places in the host's code, or the main GPU events.
void finding_locate_on_host(const struct finding_context *context, enum cause cause,
                            struct finding *finding);
void finding_locate_on_gpu(const struct finding_context *context, enum waste waste,
                           struct finding *finding);

// How much of a GPU event's time a finding is about; 0 for none.
typedef int64_t event_weight(const void *argument, const struct gpu_event *event);

// Adds to `where` and `location` the operator, range and user's code that launch most of that time.
void finding_locate_launches(const struct finding_context *context, event_weight *weight_of,
                             const void *argument, struct finding *finding);

// Likewise for the kernels whose short name is the finding's `location.kernel`.
void finding_locate_kernel(const struct finding_context *context, struct finding *finding);

// A finding on this lane with nothing filled in but its id.
struct finding finding_begin(const struct finding_context *context, const char *id);

// Failure shows in the analysis's arena.
void finding_commit(struct finding_context *context, finding_list *list,
                    const struct finding *finding);
void finding_add_remark(struct finding_context *context, const char *remark);
