#include "diagnose/timeline/server_advice.h"

#include "diagnose/timeline/rules.h"
#include "model/names/words.h"

// A full graph is one launch a step, and a draft model adds a few; pieces are one for each layer.
#define PIECEWISE_LAUNCHES 8
#define ALL_IN_GRAPHS 0.9

// A recording or an Nsight Systems profile has no frames, but has the engine's ranges.
static enum server server_of(const struct finding_context *context)
{
    const struct steps *steps = &context->account->steps;
    const char *marker = step_marker_name(context->analysis->trace, &steps->all.items[0]);
    return marker && starts_with(marker, "step[")      ? SERVER_SGLANG
           : context->practices->server != SERVER_NONE ? context->practices->server
           : marker && starts_with(marker, "execute_") && steps->all.items->batch != UNKNOWN
               ? SERVER_VLLM
               : SERVER_NONE;
}

const char *server_flags(const struct finding_context *context, const char *vllm,
                         const char *sglang, const char *other)
{
    enum server server = server_of(context);
    return server == SERVER_VLLM ? finding_text(context, "In vLLM (flags as of 0.36), %s", vllm)
           : server == SERVER_SGLANG
               ? finding_text(context, "In SGLang (flags as of 1.0), %s", sglang)
               : other;
}

static void advise_on_scheduler(const struct finding_context *context, struct finding *finding)
{
    finding->advice = finding_text(
        context, "Prepare the next step while the GPU runs this one. %s",
        server_flags(context,
                     "use --async-scheduling; if it is on, raise --stream-interval or "
                     "--max-num-seqs, and look at logits processors and structured output.",
                     "drop --disable-overlap-schedule; if it is not set, raise "
                     "--stream-interval or --scheduler-recv-interval.",
                     ""));
}

static double graphs_a_step(const struct finding_context *context)
{
    return share_of(context->passes->graph_launches, context->step_count);
}

static void advise_on_graphs(const struct finding_context *context, struct finding *finding)
{
    double graphs = graphs_a_step(context);
    if (context->kind != STEP_DECODE) {
        finding->advice = finding_text(
            context, "These prefills are too short to hide their launches. %s",
            server_flags(
                context,
                "drop --enforce-eager, and raise --max-cudagraph-capture-size to their tokens.",
                "set --cuda-graph-backend-prefill breakable, and raise "
                "--cuda-graph-max-bs-prefill.",
                "Batch several prompts into one pass."));
    } else if (graphs >= PIECEWISE_LAUNCHES) {
        finding->evidence = finding_text(context, "Decoding runs in pieces, %.0f graphs a step. %s",
                                         graphs, finding->evidence);
        finding->advice = finding_text(
            context, "Replay the whole step as one graph. %s",
            server_flags(
                context,
                "set cudagraph_mode to FULL_AND_PIECEWISE in --compilation-config, with an "
                "attention backend that allows it.",
                "set --cuda-graph-backend-decode full.", "That needs a KV cache of fixed size."));
    } else if (graphs < ALL_IN_GRAPHS) {
        finding->evidence =
            finding_text(context, "%s outside graphs. %s",
                         graphs > 0 ? "Some decode steps run" : "Decoding runs", finding->evidence);
        finding->advice = finding_text(
            context, "Replay each decode step as a graph. %s",
            server_flags(context,
                         "drop --enforce-eager, and raise --max-cudagraph-capture-size to your "
                         "largest batch.",
                         "drop --disable-decode-cuda-graph, and raise --cuda-graph-max-bs-decode "
                         "to your largest batch.",
                         context->uses_pytorch
                             ? "With transformers, generate(cache_implementation=\"static\") and "
                               "torch.compile(mode=\"reduce-overhead\") do that."
                             : "That needs buffers and a KV cache of fixed size, and no wait "
                               "inside the step."));
    }
}

static double communication_left(const struct scenario *scenario, const struct gpu_event *event)
{
    const struct work_traits *traits = &scenario->graph->timeline->traits[event->work];
    if (traits->part != PART_COMMUNICATION) {
        return 1;
    }
    // An engine's own kernels are already made for latency.
    return strcasestr(scenario->analysis->meanings[traits->name].name, "ccl")
               ? by_outlook(scenario, 0.9, 0.6, 0)
               : by_outlook(scenario, 1, 0.85, 0);
}

static const struct event_scaling shorter_collectives = {communication_left, NULL};
const struct change server_communication = {&scale_events_fix, &shorter_collectives};

static void advise_on_communication(const struct finding_context *context, struct finding *finding)
{
    bool is_amd = context->uses_rocm;
    finding->advice = finding_text(
        context,
        "Compare the ranks first: the slow one has the shortest collectives. If the model fits on "
        "fewer GPUs, more replicas beat a wider split. %s",
        server_flags(
            context,
            is_amd
                ? "drop --disable-custom-all-reduce, and try VLLM_ROCM_QUICK_REDUCE_QUANTIZATION."
                : "drop --disable-custom-all-reduce, and set pass_config.fuse_allreduce_rms; "
                  "across experts, try --enable-dbo.",
            is_amd
                ? "drop --disable-custom-all-reduce, and use --enable-aiter-allreduce-fusion."
                : "drop --disable-custom-all-reduce, and use --flashinfer-allreduce-fusion-backend "
                  "auto; across experts, try --enable-two-batch-overlap.",
            "Small messages need an all-reduce made for latency."));
}

// With a whole graph for each step, the launches that are left are the sampler's and the inputs'.
// The code of a plain loop is the user's to change, and keeps the general advice.
static bool blames_scheduler(const struct finding_context *context, const char *id)
{
    if (!context->passes || server_of(context) == SERVER_NONE) {
        return false;
    }
    double graphs = graphs_a_step(context);
    return strcmp(id, "host-sync") == 0 || strcmp(id, "host-code") == 0 ||
           (strcmp(id, "launch-bound") == 0 && graphs >= ALL_IN_GRAPHS &&
            graphs < PIECEWISE_LAUNCHES);
}

// The profile's first step pays for the profiler's start and for first uses. Alone, it shows no
// habit of the host.
static void doubt_first_step(const struct finding_context *context, struct finding *finding)
{
    const struct steps *steps = &context->account->steps;
    if (context->step_count == 1 && steps->all.items[steps->first_steady].number == 1 &&
        is_listed(slice_of(finding->id), "host-code compilation allocation")) {
        finding->rank_ns = RANK_OF_DOUBTFUL;
        if (strcmp(finding->id, "host-code") == 0) {
            finding->advice =
                "Profile for longer, with more steps of this kind, to see whether it recurs.";
        }
        finding->evidence =
            finding_text(context, "%s This is the profile's first step, so it may not recur.",
                         finding->evidence);
    }
}

void server_advise(const struct finding_context *context, struct finding *finding)
{
    if (!context->passes) {
        return;
    }
    if (blames_scheduler(context, finding->id)) {
        advise_on_scheduler(context, finding);
    } else if (strcmp(finding->id, "launch-bound") == 0 && finding->fix &&
               (server_of(context) != SERVER_NONE ||
                (context->kind == STEP_DECODE &&
                 strcmp(finding->fix, cuda_graphs_fix.name) == 0))) {
        advise_on_graphs(context, finding);
    } else if (strcmp(finding->id, "exposed-communication") == 0) {
        advise_on_communication(context, finding);
    } else if (is_listed(slice_of(finding->id), "low-efficiency dominant-kernel") &&
               finding->location.kernel && is_of_experts(finding->location.kernel)) {
        finding->advice = finding_text(
            context, "Tune the experts' kernel for this GPU and these sizes, or try another. %s",
            server_flags(context, "--moe-backend picks it.", "--moe-runner-backend picks it.",
                         "Hardware counters would show what limits it."));
    }
    doubt_first_step(context, finding);
}

void server_reword_plan(const struct finding_context *context, struct report *report)
{
    for (size_t i = 0; i < report->plan.count; i++) {
        if (blames_scheduler(context, report->plan.items[i].finding)) {
            report->plan.items[i].action = "schedule a step while the one before runs";
        }
    }
}
