// Gives each step its kind: by what a server's range states, or else by what the step runs.
#include <math.h>
#include <stdlib.h>

#include "index/range_roles.h"
#include "index/step_search.h"

// A prefill's kernels are this many times as wide as those of the steps around it.
#define PREFILL_WIDTH 2.5

enum {
    NEIGHBOURS = 4 // on each side
};

struct contents {
    unsigned signs;
    int64_t model_ns; // of kernels other than the optimizer's
    double log_width; // the sum over kernels whose grids grow with the tokens
    size_t wide_count;
};

static bool survey_kernels(const struct step_search *search, const step_list *steps,
                           struct contents *contents)
{
    const struct timeline *timeline = search->host->timeline;
    size_t work_count = intern_count(&timeline->trace->works);
    double *log_widths = array_new(work_count, sizeof *log_widths);
    if (!log_widths) {
        return false;
    }
    for (size_t i = 0; i < work_count; i++) {
        const struct work *work = timeline->traits[i].work;
        enum kernel_category category = timeline->analysis->meanings[work->name].category;
        bool grows = category == CATEGORY_NORMALIZATION || category == CATEGORY_ELEMENTWISE;
        log_widths[i] = grows && work_blocks(work) > 0 ? log2(work_blocks(work)) : -1;
    }
    const struct gpu_event *gpu_events = lane_gpu_events(timeline->trace, search->host->lane);
    for (size_t i = 0, step = 0; i < search->host->lane->event_count; i++) {
        const struct gpu_event *event = &gpu_events[i];
        while (step + 1 < steps->count && event->time.start >= steps->items[step].time.end) {
            step++;
        }
        const struct work_traits *traits = &timeline->traits[event->work];
        if (traits->part == PART_COMPUTE &&
            interval_holds(steps->items[step].time, event->time.start)) {
            unsigned signs = search->signs[traits->name];
            contents[step].signs |= signs;
            contents[step].model_ns += signs & SIGN_OPTIMIZER ? 0 : interval_length(event->time);
            contents[step].log_width += log_widths[event->work] < 0 ? 0 : log_widths[event->work];
            contents[step].wide_count += log_widths[event->work] >= 0;
        }
    }
    free(log_widths);
    return true;
}

// An evaluation or a checkpoint counts where it takes a good part of a step.
static void add_range_signs(const step_list *steps, struct contents *contents, size_t first,
                            struct interval time, unsigned signs)
{
    int64_t least_share = signs == SIGN_EVALUATION ? 2 : 10;
    if (!(signs & (SIGN_EVALUATION | SIGN_CHECKPOINT))) {
        contents[first].signs |= interval_holds(steps->items[first].host, time.start) ? signs : 0;
        return;
    }
    for (size_t i = first; i < steps->count && steps->items[i].host.start < time.end; i++) {
        struct interval host = steps->items[i].host;
        contents[i].signs |=
            interval_overlap(host, time) > interval_length(host) / least_share ? signs : 0;
    }
}

static bool survey_ranges(const struct lane_host *host, const step_list *steps,
                          struct contents *contents)
{
    const struct trace *trace = host->timeline->trace;
    const struct range_roles *roles = analysis_range_roles(host->timeline->analysis);
    for (size_t i = 0, step = 0; roles && i < roles->with_signs.count; i++) {
        const struct range *range = &trace->ranges.items[roles->with_signs.items[i]];
        if (thread_process(trace, range->thread) == host->lane->process) {
            while (step + 1 < steps->count && range->time.start >= steps->items[step].host.end) {
                step++;
            }
            add_range_signs(steps, contents, step, range->time, roles->by_name[range->name].signs);
        }
    }
    return roles != NULL;
}

static size_t count_with(const struct contents *contents, size_t count, unsigned signs)
{
    size_t with = 0;
    for (size_t i = 0; i < count; i++) {
        with += (contents[i].signs & signs) != 0;
    }
    return with;
}

// A sign that all steps have tells none apart. One step that lacks a sign may just be cut short.
static void label_training(step_list *steps, const struct contents *contents)
{
    size_t count = steps->count;
    size_t updates = count_with(contents, count, SIGN_OPTIMIZER);
    size_t backwards = count_with(contents, count, SIGN_BACKWARD);
    bool some_evaluate = count_with(contents, count, SIGN_EVALUATION) < count;
    bool some_save = count_with(contents, count, SIGN_CHECKPOINT) < count;
    int64_t least_model_ns = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        least_model_ns = contents[i].signs & SIGN_OPTIMIZER
                             ? min_i64(least_model_ns, contents[i].model_ns)
                             : least_model_ns;
    }
    for (size_t i = 0; i < count; i++) {
        unsigned signs = contents[i].signs;
        // Where no name tells, a forward pass alone is about a third of a training step.
        bool trains = backwards > 0 ? (signs & SIGN_BACKWARD) != 0
                                    : contents[i].model_ns >= least_model_ns / 5 * 3;
        bool lacks_update = updates > 0 && updates + 2 <= count && !(signs & SIGN_OPTIMIZER);
        bool lacks_backward = backwards > 0 && backwards + 2 <= count && !(signs & SIGN_OPTIMIZER);
        if ((signs & SIGN_CHECKPOINT) && some_save) {
            steps->items[i].kind = STEP_CHECKPOINT;
        } else if (((signs & SIGN_EVALUATION) && some_evaluate) ||
                   (!trains && (lacks_update || lacks_backward))) {
            steps->items[i].kind = STEP_EVALUATION;
        } else if (lacks_update) {
            steps->items[i].kind = STEP_ACCUMULATION;
        }
    }
}

// The geometric mean of the grids; without grids, the kernels' time.
static int64_t width_of(const struct contents *contents)
{
    return contents->wide_count > 0
               ? llround(100 * exp2(fmin(contents->log_width / (double)contents->wide_count, 40)))
               : contents->model_ns;
}

// Against its neighbours, as a server's batch drifts.
static double relative_width(const struct contents *contents, size_t count, size_t step)
{
    int64_t widths[2 * NEIGHBOURS];
    size_t used = 0;
    for (size_t i = step - min_size(step, NEIGHBOURS); i < min_size(step + NEIGHBOURS + 1, count);
         i++) {
        if (i != step) {
            widths[used++] = width_of(&contents[i]);
        }
    }
    return (double)width_of(&contents[step]) / stats_median(widths, used);
}

// A classifier also attends and takes an argmax. So without a sign of a KV cache, generation shows
// in a few wide steps among many equal narrow ones.
static void label_generation(step_list *steps, const struct contents *contents, bool is_certain)
{
    size_t count = steps->count;
    size_t decodes = count_with(contents, count, SIGN_DECODE_ATTENTION);
    size_t wide = 0;
    size_t equal = 0;
    for (size_t i = 0; i < count; i++) {
        double width = relative_width(contents, count, i);
        wide += width >= PREFILL_WIDTH;
        equal += fabs(width - 1) < 0.1;
    }
    bool attention_tells = decodes > 0 && decodes < count;
    bool width_tells = wide > 0 && (is_certain || 4 * equal >= 3 * count);
    for (size_t i = 0; (decodes > 0 || width_tells) && i < count; i++) {
        double width = relative_width(contents, count, i);
        // Attention over a short context may use the general kernel in a decode too.
        bool is_prefill = attention_tells ? !(contents[i].signs & SIGN_DECODE_ATTENTION) &&
                                                !(wide > 0 && fabs(width - 1) < 0.02)
                                          : width >= PREFILL_WIDTH;
        steps->items[i].kind = is_prefill ? STEP_PREFILL : STEP_DECODE;
    }
}

// In a recording the server's range lies within the recorder's step, which it began.
static bool read_inner_ranges(const struct lane_host *host, step_list *steps)
{
    const struct trace *trace = host->timeline->trace;
    bool are_stated = false;
    for (size_t i = 0, step = 0; i < trace->ranges.count && step < steps->count; i++) {
        const struct range *range = &trace->ranges.items[i];
        while (step + 1 < steps->count && range->time.start >= steps->items[step].host.end) {
            step++;
        }
        if (range->kind == RANGE_USER &&
            interval_holds(steps->items[step].host, range->time.start) &&
            thread_process(trace, range->thread) == host->lane->process &&
            steps->items[step].batch == UNKNOWN) {
            are_stated |=
                read_engine_step(intern_key(&trace->range_names, range->name), &steps->items[step]);
        }
    }
    return are_stated;
}

bool label_steps(const struct step_search *search, enum range_role role, step_list *steps)
{
    const struct trace *trace = search->host->timeline->trace;
    bool are_stated = false;
    for (size_t i = 0; i < steps->count; i++) {
        const char *name = step_marker_name(trace, &steps->items[i]);
        are_stated |= name && read_engine_step(name, &steps->items[i]);
    }
    are_stated |= trace->recorded.steps.count > 0 && read_inner_ranges(search->host, steps);
    bool has_ranges = steps->count > 0 && steps->items->marker != NO_ID;
    unsigned signs = search->all_signs;
    if (are_stated || steps->count < 2 || (!has_ranges && signs == 0)) {
        return true;
    }
    struct contents *contents = array_new(steps->count, sizeof *contents);
    bool ok = contents && survey_kernels(search, steps, contents) &&
              (!has_ranges || survey_ranges(search->host, steps, contents));
    bool is_certain =
        role == ROLE_ENGINE_FRAME ||
        ((signs & (SIGN_KV_CACHE | SIGN_DECODE_ATTENTION)) && (signs & SIGN_SAMPLING));
    bool may_generate = is_certain || ((signs & SIGN_SAMPLING) && (signs & SIGN_ATTENTION));
    if (ok && may_generate && count_with(contents, steps->count, SIGN_BACKWARD) == 0 &&
        2 * count_with(contents, steps->count, SIGN_SAMPLING) + is_certain * steps->count >=
            steps->count) {
        label_generation(steps, contents, is_certain);
    } else if (ok) {
        label_training(steps, contents);
    }
    free(contents);
    return ok;
}
