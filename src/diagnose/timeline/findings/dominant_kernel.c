#include "base/units.h"
#include "diagnose/timeline/findings/evidence.h"

// The kernel name that owns half of the steady time, or NO_ID.
static uint32_t dominant_kernel(const struct finding_context *context)
{
    const struct intern_table *names = &context->analysis->trace->event_names;
    uint32_t found = NO_ID;
    for (uint32_t name = 0; name < intern_count(names); name++) {
        const struct name_cost *cost = &context->account->costs.by_name[name];
        if (cost->kind == GPU_KERNEL && cost->owned_ns[WASTE_NONE] > 0 &&
            name_cost_owned(cost) * 2 >= context->steady_ns &&
            (found == NO_ID || strcmp(intern_key(names, name), intern_key(names, found)) < 0)) {
            found = name;
        }
    }
    return found;
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    uint32_t name = dominant_kernel(context);
    const struct name_cost *cost = &context->account->costs.by_name[name];
    finding_add_figure(finding, "op_count", (double)cost->count);
    finding->location.kernel = gpu_event_short_name(context, name);
    finding->where = finding->location.kernel;
    finding->evidence = finding_text(
        context,
        "It takes %s of %s (%s). A timeline cannot tell whether it is efficient; the gain "
        "assumes that it could run twice as fast.",
        format_percent(share_of(name_cost_owned(cost), context->steady_ns)).text, context->of_each,
        finding_count_per_step(context, cost->count, "run", "runs"));
    // A fix that is known goes before this guess.
    for (size_t i = 0; i < context->findings.count; i++) {
        const struct finding *known = &context->findings.items[i];
        int64_t behind = max_i64(1, finding_gain(known) - 1);
        if (rule_with_id(known->id)->kind == RULE_KERNELS && behind < name_cost_owned(cost) / 2) {
            finding->rank_ns = finding->rank_ns ? min_i64(finding->rank_ns, behind) : behind;
        }
    }
    finding->advice = "Collect hardware counters for it, to see what limits it.";
}

static struct cost find_cost(const struct finding_context *context)
{
    uint32_t name = dominant_kernel(context);
    int64_t owned = name == NO_ID ? 0 : context->account->costs.by_name[name].owned_ns[WASTE_NONE];
    return (struct cost){.owned_ns = owned, .avoidable_ns = (double)owned};
}

static struct change halve_it(const struct finding_context *context)
{
    struct arena *arena = &context->analysis->arena;
    struct scaling *scaling = arena_alloc(arena, 1, sizeof *scaling);
    bool *kernels = arena_alloc(arena, intern_count(&context->analysis->trace->event_names), 1);
    if (!scaling || !kernels) {
        return (struct change){0};
    }
    kernels[dominant_kernel(context)] = true;
    *scaling = (struct scaling){0.5, kernels, NULL};
    return (struct change){&scale_fix, scaling};
}

const struct rule dominant_kernel_rule = {
    .id = "dominant-kernel",
    .kind = RULE_KERNELS,
    .title = "One kernel takes most of the time",
    .activity = "one kernel",
    .causes = {NO_CAUSE, NO_CAUSE},
    .waste = WASTE_NONE,
    .is_guess = true,
    .find_cost = find_cost,
    .choose_change = halve_it,
    .describe = describe,
};
