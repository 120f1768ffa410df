#include "base/units.h"
#include "diagnose/timeline/findings/busy_evidence.h"

// The slow launches after a synchronisation count for it in the ledger.
static int64_t idle_for_launches(const struct finding_context *context)
{
    const int64_t *idle = context->account->idle_by_phase[PHASE_OPTIMIZER];
    return idle[CAUSE_LAUNCH] + idle[CAUSE_SYNC];
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    const struct analysis *analysis = context->analysis;
    int64_t foreach_ns = 0;
    bool has_roots = false;
    for (size_t name = 0; name < intern_count(&analysis->trace->event_names); name++) {
        const struct kernel_class *class = &analysis->ratings->classes[name];
        int64_t owned = context->account->costs.by_name[name].owned_ns[WASTE_UNFUSED_OPTIMIZER];
        foreach_ns += class->is_foreach ? owned : 0;
        has_roots |= owned > 0 && class->operations & (DOES_SQRT | DOES_RSQRT);
    }
    bool is_foreach = foreach_ns * 2 > evidence_cost(context, WASTE_UNFUSED_OPTIMIZER)->owned_ns;
    finding->evidence = finding_text(
        context,
        "The update takes %s, with a kernel for each operation%s. One pass over memory would do.",
        evidence_owned_time(context, WASTE_UNFUSED_OPTIMIZER, "kernel", "kernels"),
        is_foreach ? ", as PyTorch's default foreach form has" : " on each parameter");
    int64_t idle = idle_for_launches(context);
    if (idle * 4 > evidence_cost(context, WASTE_UNFUSED_OPTIMIZER)->owned_ns) {
        finding->evidence = finding_text(context, "%s The GPU also waits %s for its launches.",
                                         finding->evidence, finding_time_per_step(context, idle));
    }
    finding->advice = finding_text(
        context, "torch.optim.%s(model.parameters(), ..., fused=True). %s",
        has_roots ? "AdamW" : "SGD",
        has_roots ? "Adam takes it too. For another optimizer, put its step under torch.compile."
                  : "For another optimizer, put its step under torch.compile.");
}

// On small parameters its launches cost more than its kernels do.
static struct cost find_cost(const struct finding_context *context)
{
    struct cost cost = *evidence_cost(context, WASTE_UNFUSED_OPTIMIZER);
    if (cost.count > 0) {
        cost.avoidable_ns += (double)idle_for_launches(context);
    }
    return cost;
}

const struct rule unfused_optimizer_rule = {
    .id = "unfused-optimizer",
    .kind = RULE_KERNELS,
    .title = "The optimizer makes many passes over the parameters",
    .activity = "an optimizer that is not fused",
    .change = {&fused_optimizer_fix, NULL},
    .causes = {NO_CAUSE, NO_CAUSE},
    .waste = WASTE_UNFUSED_OPTIMIZER,
    .find_cost = find_cost,
    .describe = describe,
};
