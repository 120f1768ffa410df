#include "diagnose/timeline/rules.h"

#include "base/units.h"
#include "diagnose/timeline/server_advice.h"

// One row for each file of findings/.
// clang-format off
#define EACH_RULE(ROW) \
    ROW(data_loading_rule) \
    ROW(launch_bound_rule) \
    ROW(host_code_rule) \
    ROW(host_sync_rule) \
    ROW(allocation_rule) \
    ROW(gc_rule) \
    ROW(compilation_rule) \
    ROW(queue_stall_rule) \
    ROW(profiler_overhead_rule) \
    ROW(unified_memory_rule) \
    ROW(small_collectives_rule) \
    ROW(exposed_communication_rule) \
    ROW(pageable_copy_rule) \
    ROW(small_copies_rule) \
    ROW(exposed_copies_rule) \
    ROW(unfused_optimizer_rule) \
    ROW(recomputation_rule) \
    ROW(layout_conversion_rule) \
    ROW(unfused_rule) \
    ROW(slow_sampler_rule) \
    ROW(graph_padding_rule) \
    ROW(tiny_kernels_rule) \
    ROW(no_tensor_cores_rule) \
    ROW(small_grid_rule) \
    ROW(low_efficiency_rule) \
    ROW(dominant_kernel_rule)
// clang-format on

#define DECLARE(name) extern const struct rule name;
#define ADDRESS(name) &(name),
EACH_RULE(DECLARE)
static const struct rule *const rules[] = {EACH_RULE(ADDRESS)};

const struct rule *rule_with_id(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (strcmp(rules[i]->id, id) == 0) {
            return rules[i];
        }
    }
    return NULL;
}

int64_t fusable_latency(const struct account *account)
{
    bool mostly_tiny = account->costs.tiny_gpu_event_count * 2 >= account->costs.event_count;
    return mostly_tiny ? account->steady.idle[CAUSE_LATENCY] : 0;
}

static int64_t idle_time(const struct rule *rule, const struct account *account)
{
    int64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(rule->causes) && rule->causes[i] != NO_CAUSE; i++) {
        enum cause cause = rule->causes[i];
        total += cause == CAUSE_LATENCY ? fusable_latency(account) : account->steady.idle[cause];
    }
    return total;
}

static struct cost busy_cost(const struct rule *rule, const struct finding_context *context)
{
    if (rule->find_cost) {
        return rule->find_cost(context);
    }
    return rule->waste == NO_WASTE ? (struct cost){0}
                                   : context->account->costs.by_waste[rule->waste];
}

int64_t rule_time(const struct rule *rule, const struct finding_context *context)
{
    return idle_time(rule, context->account) + busy_cost(rule, context).owned_ns;
}

static bool is_worth_reporting(const struct finding_context *context, int64_t saves_ns)
{
    // Without steps, what follows warm-up can be a scrap of the profile that means nothing.
    const struct steps *steps = &context->account->steps;
    bool is_scrap = steps->source == STEPS_NONE && !steps->is_selected &&
                    context->steady_ns < interval_length(steps->span) / 100 &&
                    context->account->costs.event_count < FEW_GPU_EVENTS;
    return saves_ns > 0 && !is_scrap && share_of(saves_ns, context->steady_ns) >= WORTH_REPORTING;
}

static enum cause main_cause(const struct rule *rule, const struct account *account)
{
    const int64_t *idle = account->steady.idle;
    return rule
        ->causes[rule->causes[1] != NO_CAUSE && idle[rule->causes[1]] > idle[rule->causes[0]]];
}

static struct finding make_finding(const struct rule *rule, const struct finding_context *context,
                                   struct change change, struct cost cost)
{
    const struct account *account = context->account;
    struct finding finding = finding_begin(context, rule->id);
    finding.title = rule->title;
    finding.fix = change.fix ? change.fix->name : NULL;
    finding.is_estimate = rule->is_guess;
    if (cost.longest && rule->waste != NO_WASTE) {
        finding.at_ns = cost.longest->time.start - context->analysis->trace->origin;
        finding_locate_on_gpu(context, rule->waste, &finding);
        finding_add_figure(&finding, "op_count", (double)cost.count);
    } else if (rule->causes[0] != NO_CAUSE) {
        enum cause cause = main_cause(rule, account);
        finding.at_ns = account->sites.worst[cause].start - context->analysis->trace->origin;
        finding_locate_on_host(context, cause, &finding);
    }
    finding_add_figure(&finding, "idle_ns", (double)idle_time(rule, account));
    finding_add_figure(&finding, "busy_ns", (double)cost.owned_ns);
    bool is_located = finding.location.kernel != NULL;
    rule->describe(context, &finding);
    server_advise(context, &finding);
    const struct location *found = &finding.location;
    if (!is_located && found->kernel && !found->stack && !found->operator_name && !found->range) {
        finding_locate_kernel(context, &finding);
    }
    return finding;
}

struct gain {
    int64_t likely_ns; // or UNKNOWN
    int64_t most_ns;
};

// Without a replay, a GPU that idles shows that the host has no slack to count on.
static struct gain gain_of(const struct rule *rule, const struct finding_context *context,
                           struct change change, int64_t claimed_ns)
{
    if (!context->predictor || !change.fix) {
        bool idles = share_of(context->account->steady.parts[PART_IDLE], context->steady_ns) >=
                     MOSTLY_BUSY_IDLE;
        bool needs_slack = idle_time(rule, context->account) == 0;
        return (struct gain){UNKNOWN, needs_slack && idles ? 0 : claimed_ns};
    }
    int64_t most = replayed_gain(context, change, OUTLOOK_BEST);
    if (rule->is_guess) {
        return (struct gain){UNKNOWN, most};
    }
    int64_t likely = most > 0 ? replayed_gain(context, change, OUTLOOK_LIKELY) : 0;
    return (struct gain){likely, max_i64(likely, most)};
}

static const char *gain_in_words(const struct finding_context *context,
                                 const struct finding *finding)
{
    int64_t gain = finding_gain(finding);
    const char *words = finding_text(
        context, "%s %s (%s)", finding->is_predicted || finding->is_estimate ? "about" : "up to",
        finding_time_per_step(context, gain),
        format_percent(share_of(gain, context->steady_ns)).text);
    return finding->is_predicted && finding->saves_ns > gain + gain / 50
               ? finding_text(context, "%s, up to %s", words,
                              format_duration(finding_per_step(context, finding->saves_ns)).text)
               : words;
}

// Whether a finding about the host wins about as much.
static bool blames_host(const struct finding_context *context, int64_t gain_ns)
{
    for (size_t i = 0; i < context->findings.count; i++) {
        const char *id = context->findings.items[i].id;
        if ((strcmp(id, "launch-bound") == 0 || strcmp(id, "host-sync") == 0) &&
            3 * finding_gain(&context->findings.items[i]) >= 2 * gain_ns) {
            return true;
        }
    }
    return false;
}

static void apply_rule(const struct rule *rule, struct finding_context *context)
{
    struct cost cost = busy_cost(rule, context);
    int64_t claimed =
        idle_time(rule, context->account) + (int64_t)(cost.avoidable_ns / (rule->is_guess ? 2 : 1));
    // A fix can win more than its cause owns in the ledger, but hardly from nothing.
    if (!is_worth_reporting(context, rule->kind == RULE_IDLE ? claimed * 2 : claimed)) {
        return;
    }
    finding_context_predict(context);
    struct change change = rule->choose_change ? rule->choose_change(context) : rule->change;
    struct gain gain = gain_of(rule, context, change, claimed);
    bool owns_much = is_worth_reporting(context, claimed);
    bool is_likely = gain.likely_ns == UNKNOWN ||
                     (rule->kind == RULE_IDLE && owns_much && gain.likely_ns > claimed / 4) ||
                     share_of(gain.likely_ns, context->steady_ns) >=
                         (owns_much ? LIKELY_WORTH_REPORTING : WORTH_REPORTING);
    bool wins = is_likely && is_worth_reporting(context, gain.most_ns);
    // Fewer kernels are fewer launches too. If that is the win, the host is the cause.
    bool is_hosts_fault = rule->kind != RULE_IDLE && gain.likely_ns > claimed * 3 / 2 &&
                          (change.fix == &fusion_fix || change.fix == &small_copies_fix) &&
                          blames_host(context, gain.likely_ns);
    if ((!wins && !owns_much) || (is_hosts_fault && change.fix == &small_copies_fix)) {
        return;
    }
    struct finding finding = make_finding(rule, context, change, cost);
    finding.saves_ns = gain.most_ns;
    finding.is_predicted = gain.likely_ns != UNKNOWN;
    finding.likely_saves_ns = finding.is_predicted ? gain.likely_ns : 0;
    finding.gain = gain_in_words(context, &finding);
    if (!wins) {
        finding_add_figure(&finding, "uncapped_ns", (double)claimed);
        finding.gain = finding_text(
            context, "%s (%s), but alone it wins %s", finding_time_per_step(context, claimed),
            format_percent(share_of(claimed, context->steady_ns)).text,
            finding_gain(&finding) * 1000 < context->steady_ns
                ? "nothing"
                : finding_text(
                      context, "only %s",
                      format_duration(finding_per_step(context, finding_gain(&finding))).text));
    }
    context->analysis->arena.failed |=
        !ARRAY_PUSH(&context->remedies, (struct remedy){rule->id, change});
    finding_commit(context, wins && !is_hosts_fault ? &context->findings : &context->next_in_line,
                   &finding);
}

// A host that gets ahead hides its own long work, so other fixes can win that time too. The finding
// that owns it goes first, unless another wins far more.
static void rank_owners_first(struct finding_context *context)
{
    finding_list *findings = &context->findings;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *owner = &findings->items[i];
        const struct rule *owning = rule_with_id(owner->id);
        enum cause cause = owning->causes[0];
        bool is_host_work =
            cause == CAUSE_DATA_LOADING || cause == CAUSE_HOST_CODE || cause == CAUSE_GC;
        for (size_t at = 0; is_host_work && at < findings->count; at++) {
            struct finding *other = &findings->items[at];
            const struct rule *rule = rule_with_id(other->id);
            if (rule->causes[0] != NO_CAUSE &&
                rule_time(rule, context) < rule_time(owning, context) &&
                finding_gain(other) > rule_time(rule, context) * 5 / 4 &&
                finding_gain(other) >= finding_gain(owner) &&
                finding_gain(other) < owner->saves_ns * 3 / 2) {
                other->rank_ns = max_i64(1, finding_gain(owner) - 1);
            }
        }
    }
}

void apply_rules(struct finding_context *context)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        apply_rule(rules[i], context);
    }
    rank_owners_first(context);
}
