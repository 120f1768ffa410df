#include "index/timeline.h"

#include <stdlib.h>
#include <strings.h>

#include "model/names/words.h"

enum part part_of_work(const struct analysis *analysis, const struct work *work)
{
    const struct event_meaning *meaning = &analysis->meanings[work->name];
    // ROCm runs most copies and all fills as kernels of its own.
    if (work->kind == GPU_COPY || work->kind == GPU_MEMSET ||
        starts_with(meaning->name, "__amd_rocclr_")) {
        return PART_MEMORY;
    }
    bool communicates = work->kind == GPU_KERNEL && meaning->category == CATEGORY_COMMUNICATION;
    return communicates ? PART_COMMUNICATION : PART_COMPUTE;
}

static bool is_any_of(const char *name, const char *const *names)
{
    while (*names && strcasecmp(name, *names) != 0) {
        names++;
    }
    return *names != NULL;
}

// All of a name's words must be about getting data, so that "data_parallel", "load weights" and a
// scheduler's "get_next_batch_to_run" are none.
static bool names_loading(const char *name, bool is_function)
{
    enum {
        LONGEST_LOADER_NAME = 40
    };
    size_t length = strnlen(name, LONGEST_LOADER_NAME + 1);
    if (length > LONGEST_LOADER_NAME ||
        !(strcasestr(name, "data") || strcasestr(name, "batch") || strcasestr(name, "loader"))) {
        return false;
    }
    struct words words = words_of((struct slice){name, length});
    if (!words_all_in(&words,
                      "data batch batches minibatch load loading loader dataload dataloading "
                      "dataloader get next fetch fetching read reading wait for generator "
                      "train time iter")) {
        return false;
    }
    bool gets = words_match(&words, "load* get next fetch* read* wait generator");
    return is_function ? gets && words_match(&words, "*batch")
                       : gets || words_match(&words, "data dataload*");
}

// A frame's file alone proves nothing: compiled models run through functions of compile_fx.py.
static enum cause cause_of_frame(const char *name, const char *function)
{
    static const char *const loaders[] = {"utils/data/dataloader.py",
                                          "nvidia/dali/",
                                          "ffcv/loader/",
                                          "stateful_dataloader",
                                          "tensorflow/python/data/",
                                          "grain/",
                                          NULL};
    if ((strcmp(function, "__next__") == 0 && contains_any(name, loaders)) ||
        (names_loading(function, true) && !strstr(name, "schedul"))) {
        return CAUSE_DATA_LOADING;
    }
    return strcmp(function, "compile_fx") == 0 ? CAUSE_COMPILATION : CAUSE_COUNT;
}

enum cause cause_of_range(const char *name)
{
    static const char *const loading_parts[] = {"DataLoader",
                                                "IteratorGetNext",
                                                "dataloader_next",
                                                "DALIGenericIterator",
                                                "DALIClassificationIterator",
                                                NULL};
    static const char *const gc_names[] = {
        "gc", "gc.collect", "Python GC", "garbage collection", "<built-in function collect>", NULL};
    static const char *const compiling_parts[] = {"XlaCompile", "XlaAutotuner", "compile_fx", NULL};
    const char *after_line_number = strstr(name, "): ");
    if (after_line_number && strstr(name, ".py(")) {
        return cause_of_frame(name, after_line_number + strlen("): "));
    }
    if (contains_any(name, loading_parts) || names_loading(name, false)) {
        return CAUSE_DATA_LOADING;
    }
    if (is_any_of(name, gc_names)) {
        return CAUSE_GC;
    }
    return contains_any(name, compiling_parts) ? CAUSE_COMPILATION : CAUSE_COUNT;
}

static bool file_range(struct timeline *timeline, uint32_t index)
{
    const struct range *range = &timeline->trace->ranges.items[index];
    const struct thread *owner = trace_thread(timeline->trace, range->thread);
    struct thread_lists *thread = &timeline->threads[range->thread];
    struct process_lists *process = &timeline->processes[owner->process];
    if (range->kind == RANGE_PROFILER || range->kind == RANGE_LOADING) {
        index_list *list = owner->id == NO_THREAD ? &process->overheads : &thread->overheads;
        return ARRAY_PUSH(list, index);
    }
    if (range->kind == RANGE_SAMPLED || range->kind == RANGE_SAMPLED_LIBRARY) {
        thread->has_samples = true;
        return true;
    }
    if (timeline->analysis->marks_step[range->name]) {
        return ARRAY_PUSH(&process->markers, index);
    }
    if (range->kind == RANGE_STEP) {
        return true; // the user has named other markers
    }
    enum cause cause = timeline->range_causes[range->name];
    bool holds_all_threads = cause == CAUSE_GC || cause == CAUSE_COMPILATION;
    if ((cause != CAUSE_COUNT && !ARRAY_PUSH(&thread->known, index)) ||
        (holds_all_threads && !ARRAY_PUSH(&process->known, index))) {
        return false;
    }
    timeline->has_python_frames |= range->kind == RANGE_PYTHON;
    return true;
}

bool timeline_init(struct timeline *timeline, struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    *timeline = (struct timeline){
        .analysis = analysis,
        .trace = trace,
        .traits = array_new(intern_count(&trace->works), sizeof *timeline->traits),
        .call_classes = array_new_dense(trace->calls.count, 1),
        .range_causes = array_new(intern_count(&trace->range_names), 1),
        .threads = array_new(intern_count(&trace->threads), sizeof *timeline->threads),
        .processes = array_new(intern_count(&trace->processes), sizeof *timeline->processes),
    };
    if (!timeline->traits || !timeline->call_classes || !timeline->range_causes ||
        !timeline->threads || !timeline->processes) {
        return false;
    }
    for (uint32_t id = 0; id < intern_count(&trace->works); id++) {
        const struct work *work = intern_key(&trace->works, id);
        timeline->traits[id] = (struct work_traits){work, work->name, part_of_work(analysis, work)};
    }
    for (uint32_t id = 0; id < intern_count(&trace->range_names); id++) {
        timeline->range_causes[id] = (uint8_t)cause_of_range(intern_key(&trace->range_names, id));
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < trace->ranges.count; i++) {
        ok = file_range(timeline, i);
    }
    return ok && timeline_classify_calls(timeline) && timeline_read_host_states(timeline);
}

void timeline_free(struct timeline *timeline)
{
    for (size_t i = 0; timeline->threads && i < intern_count(&timeline->trace->threads); i++) {
        struct thread_lists *lists = &timeline->threads[i];
        free(lists->overheads.items);
        free(lists->known.items);
        free(lists->loads.items);
        for (enum host_state_kind kind = 0; kind < HOST_STATE_KIND_COUNT; kind++) {
            free(lists->states[kind].items);
        }
        free(lists->waits.items);
    }
    for (size_t i = 0; timeline->processes && i < intern_count(&timeline->trace->processes); i++) {
        struct process_lists *lists = &timeline->processes[i];
        free(lists->overheads.items);
        free(lists->known.items);
        free(lists->markers.items);
        free(lists->unseen_graphs.items);
        free(lists->waits.items);
    }
    free(timeline->threads);
    free(timeline->processes);
    free(timeline->traits);
    free(timeline->call_classes);
    free(timeline->range_causes);
    free(timeline->waits.items);
    free(timeline->loads.items);
}
