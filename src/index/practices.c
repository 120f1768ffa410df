#include "index/practices.h"

#include <stdlib.h>

#include "index/timeline.h"
#include "model/names/words.h"

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MAX_SAMPLES = 1 << 16,
    FEWEST_FREE_BURSTS = 20,
    KERNELS_PER_ALLOCATION = 5, // at most, where no cache serves tensors
};

// Sums over an even sample of the GPU events.
struct survey {
    int64_t graphed;
    int64_t generated;
    int64_t eager; // kernels of PyTorch's that a compiler would replace

    double uploaded;
    double pinned;
    int64_t launches[VENDOR_OTHER + 1];
};

static bool any_name_contains(const struct intern_table *names, const char *const *parts)
{
    for (uint32_t id = 0; id < intern_count(names); id++) {
        if (contains_any(intern_key(names, id), parts)) {
            return true;
        }
    }
    return false;
}

bool trace_names_range(const struct trace *trace, const char *part)
{
    return any_name_contains(&trace->range_names, ANY(part));
}

static enum vendor vendor_of_call(const char *name)
{
    if (starts_with(name, "hip") || starts_with(name, "hsa")) {
        return VENDOR_AMD;
    }
    return starts_with(name, "cu") ? VENDOR_NVIDIA : VENDOR_OTHER;
}

static enum vendor find_vendor(const struct trace *trace, const struct survey *survey)
{
    enum vendor vendor = starts_with(trace->format, "roc") ? VENDOR_AMD : VENDOR_UNKNOWN;
    for (size_t i = 0; i < trace->devices.count; i++) {
        const char *name = trace->devices.items[i].name ? trace->devices.items[i].name : "";
        if (contains_any(name, ANY("AMD", "Instinct", "Radeon", "gfx"))) {
            return VENDOR_AMD;
        }
        if (contains_any(name, ANY("Intel", "MTIA", "TPU", "Ascend", "Gaudi"))) {
            return VENDOR_OTHER;
        }
        vendor = strstr(name, "NVIDIA") ? VENDOR_NVIDIA : vendor;
    }
    for (uint32_t id = 0; id < intern_count(&trace->functions); id++) {
        if (vendor_of_call(intern_key(&trace->functions, id)) == VENDOR_AMD) {
            return VENDOR_AMD;
        }
    }
    if (vendor != VENDOR_UNKNOWN || survey->launches[VENDOR_NVIDIA] > 0) {
        return vendor != VENDOR_UNKNOWN ? vendor : VENDOR_NVIDIA;
    }
    return survey->launches[VENDOR_OTHER] > 0 ? VENDOR_OTHER : VENDOR_UNKNOWN;
}

static void sample_events(const struct trace *trace, int64_t *counts, struct survey *survey)
{
    size_t count = min_size(trace->gpu_events.count, MAX_SAMPLES);
    for (size_t i = 0; i < count; i++) {
        const struct gpu_event *event =
            &trace->gpu_events.items[i * trace->gpu_events.count / count];
        const struct work *work = event_work(trace, event);
        const char *call =
            event->call == NO_ID
                ? NULL
                : intern_key(&trace->functions, trace->calls.items[event->call].function);
        survey->launches[call ? vendor_of_call(call) : VENDOR_UNKNOWN]++;
        if (work->kind == GPU_COPY && work->direction == COPY_HOST_TO_DEVICE && work->bytes > 0) {
            survey->uploaded += (double)work->bytes;
            survey->pinned += work->flags & WORK_PINNED ? (double)work->bytes : 0;
        } else if (work->kind == GPU_KERNEL || work->kind == GPU_GRAPH) {

            survey->graphed += work->kind == GPU_GRAPH || (work->flags & WORK_GRAPH_NODE) ||
                               (call && strstr(call, "Graph"));
            counts[work->name]++;
        }
    }
}

static bool is_generated(const char *name)
{
    return contains_any(name, ANY("triton_poi", "triton_red", "triton_per", "triton_tem",
                                  "triton_for", "triton__")) ||
           strcmp(name, "triton_") == 0;
}

static void read_kernel(const struct event_meaning *meaning, int64_t count, struct survey *survey,
                        struct practices *practices)
{
    const char *name = meaning->name;
    enum kernel_category category = meaning->category;

    survey->generated += is_generated(name) ? count : 0;
    if (strstr(name, "multi_tensor_apply")) {
        practices->has_fused_optimizer |=
            category == CATEGORY_OPTIMIZER &&
            contains_any(name, ANY("Fused", "Adam", "SGD", "LAMB", "Adagrad"));
    } else if (strstr(name, "at::native")) {
        survey->eager += count;
    }
    practices->trains |= category == CATEGORY_OPTIMIZER ||
                         contains_any(name, ANY("wgrad", "backward", "Backward", "_bwd"));
}

// Emptying the cache frees many blocks in one burst. Without a cache, frees follow most launches.
static bool allocates_each_tensor(const struct trace *trace, struct arena *arena)
{
    enum role {
        OTHER,
        ALLOCATES,
        FREES,
        LAUNCHES
    };
    uint8_t *roles = arena_alloc(arena, intern_count(&trace->functions), sizeof *roles);
    bool frees = false;
    for (uint32_t id = 0; roles && id < intern_count(&trace->functions); id++) {
        const char *name = intern_key(&trace->functions, id);
        struct slice bare = {name, strcspn(name, "_")};
        roles[id] = is_listed(bare, "cudaMalloc hipMalloc") ? ALLOCATES
                    : is_listed(bare, "cudaFree hipFree")   ? FREES
                    : strstr(name, "Launch")                ? LAUNCHES
                                                            : OTHER;
        frees |= roles[id] == FREES;
    }
    int64_t counts[LAUNCHES + 1] = {0};
    int64_t bursts = 0;
    bool has_launched = false;
    for (size_t i = 0; frees && i < trace->calls.count; i++) {
        enum role role = roles[trace->calls.items[i].function];
        counts[role]++;
        bursts += role == FREES && has_launched;
        has_launched = role == LAUNCHES || (has_launched && role != FREES);
    }
    return bursts >= FEWEST_FREE_BURSTS && bursts * 4 >= counts[FREES] &&
           counts[ALLOCATES] * KERNELS_PER_ALLOCATION >= counts[LAUNCHES];
}

static enum framework find_framework(const struct trace *trace)
{
    const struct intern_table *kernels = &trace->event_names;
    const struct intern_table *ranges = &trace->range_names;
    if (any_name_contains(kernels, ANY("at::native", "2at6native", "triton_poi")) ||
        trace_names_range(trace, "aten::")) {
        return FRAMEWORK_PYTORCH;
    }
    if (any_name_contains(kernels, ANY("tensorflow::", "10tensorflow"))) {
        return FRAMEWORK_TENSORFLOW;
    }
    return any_name_contains(ranges, ANY("XlaModule", "PjitFunction", "PjRt")) ||
                   any_name_contains(kernels, ANY("loop_add_fusion", "input_reduce_fusion"))
               ? FRAMEWORK_JAX
               : FRAMEWORK_NONE;
}

static void find_practices(struct analysis *analysis, int64_t *counts, struct practices *practices)
{
    const struct trace *trace = analysis->trace;
    struct survey survey = {0};
    sample_events(trace, counts, &survey);
    for (uint32_t id = 0; id < intern_count(&trace->event_names); id++) {
        read_kernel(&analysis->meanings[id], counts[id], &survey, practices);
    }
    practices->vendor = find_vendor(trace, &survey);
    practices->framework = find_framework(trace);
    // SGLang borrows vLLM's kernels, but not the other way round.
    if (trace_names_range(trace, "sglang/")) {
        practices->server = SERVER_SGLANG;
    } else if (any_name_contains(&trace->range_names, ANY("vllm/v1/", "vllm/worker/", "vllm::"))) {
        practices->server = SERVER_VLLM;
    }
    practices->trains |= any_name_contains(&trace->range_names, ANY("Backward", "Optimizer.step"));
    bool is_xla = practices->framework == FRAMEWORK_JAX;
    practices->compiles_some =
        is_xla || survey.generated > 0 ||
        any_name_contains(&trace->range_names, ANY("CompiledFunction", "Torch-Compiled Region"));
    // One generated kernel stands for several eager ones.
    practices->is_compiled =
        is_xla || (survey.generated > 0 && survey.generated * 3 >= survey.eager);
    practices->graphs_some = survey.graphed > 0;

    practices->pins_uploads = survey.pinned * 2 > survey.uploaded;
    practices->has_loader_workers = trace_names_range(trace, "_MultiProcessingDataLoaderIter");
    practices->is_allocator_off =
        practices->framework == FRAMEWORK_PYTORCH && allocates_each_tensor(trace, &analysis->arena);
}

const struct practices *analysis_practices(struct analysis *analysis)
{
    static const struct practices none = {0};
    if (!analysis->practices) {
        struct practices *practices = arena_alloc(&analysis->arena, 1, sizeof *practices);
        int64_t *counts = array_new(intern_count(&analysis->trace->event_names), sizeof *counts);
        if (practices && counts) {
            find_practices(analysis, counts, practices);
            analysis->practices = practices;
        }
        analysis->arena.failed |= !counts;
        free(counts);
    }
    return analysis->practices ? analysis->practices : &none;
}
