#include "diagnose/timeline/findings/busy_evidence.h"

#include "base/units.h"

enum {
    NAMED_DETAILS = 3
};

unsigned evidence_main_detail(const struct finding_context *context, enum waste waste,
                              unsigned skipped)
{
    int64_t owned[MAX_DETAILS];
    for (unsigned i = 0; i < MAX_DETAILS; i++) {
        owned[i] = skipped >> i & 1 ? -1 : context->account->costs.by_detail[waste][i].owned_ns;
    }
    return (unsigned)index_of_largest(owned, MAX_DETAILS);
}

// The class of the module that launched a GPU event.
static void add_place(const struct finding_context *context, const struct gpu_event *event,
                      struct text *text)
{
    const struct call *launch = event_launch(context->analysis->trace, event);
    struct call_tree *tree = launch ? analysis_call_tree(context->analysis) : NULL;
    if (!tree) {
        return;
    }
    uint32_t module = call_tree_module(tree, launch->thread, interval_middle(launch->time));
    if (module != NO_ID) {
        const char *instance = call_tree_frame(tree, module)->source.function;
        const char *number = strrchr(instance, '_');
        text_add_format(text, " in %.*s", number ? (int)(number - instance) : 60, instance);
    }
}

const char *evidence_details(const struct finding_context *context, enum waste waste,
                             const char *const *names)
{
    struct text text = {0};
    unsigned named = 0;
    for (size_t i = 0; i < NAMED_DETAILS; i++) {
        unsigned detail = evidence_main_detail(context, waste, named);
        const struct detail_cost *cost = &context->account->costs.by_detail[waste][detail];
        if (cost->owned_ns * 20 <= evidence_cost(context, waste)->owned_ns && i > 0) {
            break;
        }
        named |= 1U << detail;
        text_add_format(&text, "%s%s %s", i > 0 ? ", " : "", names[detail],
                        format_duration(finding_per_step(context, cost->owned_ns)).text);
        // What has no pattern has no one place either.
        if (cost->longest && waste == WASTE_UNFUSED && detail != CHAIN_ELEMENTWISE) {
            add_place(context, cost->longest, &text);
        }
    }
    return analysis_keep(context->analysis, &text);
}

bool evidence_favours_tiny(const struct finding_context *context)
{
    const struct event_costs *costs = &context->account->costs;
    int64_t latency = fusable_latency(context->account);
    return costs->by_waste[WASTE_TINY_KERNEL].avoidable_ns + (double)latency >
           costs->by_waste[WASTE_UNFUSED].avoidable_ns;
}
