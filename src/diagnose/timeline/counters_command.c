// The ncu command that would collect counters for the kernels that matter.
#include <inttypes.h>

#include "diagnose/kernel/match.h"
#include "diagnose/timeline/counters.h"
#include "diagnose/timeline/kernel_times.h"
#include "index/practices.h"
#include "model/names/parts.h"
#include "model/names/words.h"

enum {
    MAX_FUNCTIONS_NAMED = 3,
    MAX_CANDIDATES = 6,
    MAX_LAUNCHES_ASKED = 100, // each is replayed some forty times
};

static const double worth_profiling = 0.03;

// ncu picks kernels by function, so all instances of a template count together.
struct function_time {
    int64_t wanted_ns; // that has no counters yet
    int64_t count;
    int64_t count_before;
};

struct functions {
    struct intern_table names;
    struct function_time *totals; // by id in `names`
    uint32_t *of_kernel;          // by id in event_names: the id in `names` plus 1, or 0
};

struct choice {
    uint32_t ids[MAX_CANDIDATES];
    size_t count;
    int64_t wanted_ns;
};

// ncu cannot profile other vendors' GPUs.
static bool runs_on_nvidia(struct analysis *analysis)
{
    return analysis_practices(analysis)->vendor <= VENDOR_NVIDIA;
}

// `matches` is from match_kernel_names, or null.
static bool is_measured(const struct reviewed_kernel *const *matches,
                        const struct kernel_time *time)
{
    const struct reviewed_kernel *kernel = matches ? matches[time->name] : NULL;
    const struct diagnosis *launch =
        kernel ? launch_of_shape(kernel, time->grid, time->block) : NULL;
    return launch && launch->bound != BOUND_UNKNOWN;
}

static bool sum_by_function(const struct analysis *analysis, const struct kernel_times *times,
                            const struct reviewed_kernel *const *matches,
                            struct functions *functions)
{
    struct function_time *totals = functions->totals;
    for (size_t index = 0; index < times->count; index++) {
        const struct kernel_time *time = &times->items[index];
        const struct event_meaning *meaning = &analysis->meanings[time->name];
        // Replay would hang a kernel that waits for other GPUs.
        if (meaning->category == CATEGORY_COMMUNICATION) {
            continue;
        }
        struct slice function = name_parts_of(meaning->name).function;
        function = function.length > 0 ? function : slice_of(meaning->name);
        uint32_t id = intern_add(&functions->names, function.bytes, function.length);
        if (id == NO_ID) {
            return false;
        }
        functions->of_kernel[time->name] = id + 1;
        totals[id].wanted_ns += is_measured(matches, time) ? 0 : time->total_ns;
        totals[id].count += time->count;
        totals[id].count_before += time->count_before;
    }
    return true;
}

// Names come from a profile, and must mean nothing to the shell or the pattern.
static void add_to_pattern(struct text *pattern, const char *function)
{
    text_add(pattern, pattern->length > 0 ? "|" : "");
    for (; *function; function++) {
        text_add_bytes(pattern, is_alphanumeric(*function) || *function == '_' ? function : ".", 1);
    }
}

static bool has_chosen(const struct choice *choice, uint32_t id)
{
    for (size_t index = 0; index < choice->count; index++) {
        if (choice->ids[index] == id) {
            return true;
        }
    }
    return false;
}

static void choose(struct choice *choice, const struct functions *functions, uint32_t id)
{
    choice->ids[choice->count++] = id;
    choice->wanted_ns += functions->totals[id].wanted_ns;
}

// The functions worth profiling, largest first.
static struct choice candidates_among(const struct functions *functions, int64_t whole_ns,
                                      bool needs_one)
{
    const struct function_time *totals = functions->totals;
    const struct intern_table *names = &functions->names;
    struct choice found = {0};
    while (found.count < min_size(MAX_CANDIDATES, intern_count(names))) {
        uint32_t largest = NO_ID;
        for (uint32_t id = 0; id < intern_count(names); id++) {
            int order = largest == NO_ID
                            ? -1
                            : compare_i64(totals[largest].wanted_ns, totals[id].wanted_ns);
            order = order ? order : strcmp(intern_key(names, id), intern_key(names, largest));
            largest = order < 0 && !has_chosen(&found, id) ? id : largest;
        }
        double share = share_of(totals[largest].wanted_ns, whole_ns);
        if (!(share >= worth_profiling || (share > 0 && needs_one && found.count == 0))) {
            break;
        }
        choose(&found, functions, largest);
    }
    return found;
}

// ncu counts the launches of all named functions together, so a frequent one can use them up.
static bool is_crowded(const struct trace *trace, const struct kernel_times *times,
                       const struct functions *functions, const struct choice *choice)
{
    struct choice seen = {0};
    size_t launches = 0;
    for (size_t index = 0; index < times->event_count && seen.count < choice->count; index++) {
        const struct work *work = intern_key(&trace->works, times->gpu_events[index].work);
        uint32_t function = work->kind == GPU_KERNEL ? functions->of_kernel[work->name] : 0;
        if (function == 0 || !has_chosen(choice, function - 1)) {
            continue;
        }
        if (++launches > MAX_LAUNCHES_ASKED) {
            return true;
        }
        if (!has_chosen(&seen, function - 1)) {
            choose(&seen, functions, function - 1);
        }
    }
    return false;
}

// The candidates that one command reaches. The one that crowds out the others is often not worth
// them, so each is left out in turn, and the choice that holds the most time wins.
static struct choice reachable_among(const struct trace *trace, const struct kernel_times *times,
                                     const struct functions *functions,
                                     const struct choice *candidates)
{
    struct choice best = {0};
    for (size_t left_out = candidates->count + 1; left_out-- > 0;) {
        struct choice choice = {0};
        for (size_t index = 0; index < candidates->count && choice.count < MAX_FUNCTIONS_NAMED;
             index++) {
            struct choice wider = choice;
            choose(&wider, functions, candidates->ids[index]);
            if (index != left_out && !is_crowded(trace, times, functions, &wider)) {
                choice = wider;
            }
        }
        best = choice.wanted_ns > best.wanted_ns ? choice : best;
    }
    return best;
}

static const char *command_for(struct analysis *analysis, const struct kernel_times *times,
                               const struct functions *functions, bool needs_one)
{
    if (intern_count(&functions->names) == 0) {
        return NULL;
    }
    struct choice candidates = candidates_among(functions, times->whole_ns, needs_one);
    struct choice choice = reachable_among(analysis->trace, times, functions, &candidates);
    struct text pattern = {0};
    struct function_time chosen = {0};
    for (size_t index = 0; index < choice.count; index++) {
        add_to_pattern(&pattern, intern_key(&functions->names, choice.ids[index]));
        chosen.count += functions->totals[choice.ids[index]].count;
        chosen.count_before += functions->totals[choice.ids[index]].count_before;
    }
    const char *names = analysis_keep(analysis, &pattern);
    int64_t steps = times->lane ? max_i64(times->lane->step_count, 1) : 1;
    const char *skip = chosen.count_before > 0
                           ? arena_format(&analysis->arena, " -s %" PRId64, chosen.count_before)
                           : "";
    return *names
               ? arena_format(&analysis->arena,
                              "ncu --set full -k 'regex:^(%s)$'%s -c %" PRId64
                              " -o counters YOUR_COMMAND",
                              names, skip,
                              clamp_i64((chosen.count + steps - 1) / steps, 1, MAX_LAUNCHES_ASKED))
               : NULL;
}

void report_suggest_counters(struct analysis *analysis, const struct review *review,
                             struct report *report)
{
    if (!runs_on_nvidia(analysis)) {
        return;
    }
    const struct reviewed_kernel **matches = review ? match_kernel_names(review, analysis) : NULL;
    struct kernel_times times = kernel_times_of(analysis, report);
    struct functions functions = {
        .totals = arena_alloc(&analysis->arena, times.count, sizeof *functions.totals),
        .of_kernel = arena_alloc(&analysis->arena, intern_count(&analysis->trace->event_names),
                                 sizeof *functions.of_kernel),
    };
    if (functions.totals && functions.of_kernel &&
        sum_by_function(analysis, &times, matches, &functions)) {
        bool may_be_kernels = report->status != STATUS_SLOW && report->status != STATUS_START_UP;
        report->counters_command =
            command_for(analysis, &times, &functions, !review && may_be_kernels);
    } else {
        analysis->arena.failed = true;
    }
    intern_free(&functions.names);
}
