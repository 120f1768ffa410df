#include "diagnose/timeline/finding_context.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"

static enum step_kind common_kind(const struct steps *steps)
{
    unsigned kinds = steady_kinds(steps);
    return __builtin_popcount(kinds) == 1 ? (enum step_kind)__builtin_ctz(kinds) : STEP_PLAIN;
}

void finding_context_init(struct finding_context *context, const struct account *account)
{
    const struct practices *practices = analysis_practices(account->host.timeline->analysis);
    *context = (struct finding_context){
        .analysis = account->host.timeline->analysis,
        .account = account,
        .steady_ns = ledger_total(&account->steady),
        .step_count = (int64_t)account->steps.steady_count,
        .a_step = "",
        .of_each = "the time",
        .practices = practices,
        .uses_pytorch = practices->framework == FRAMEWORK_PYTORCH,
        .uses_rocm = practices->vendor == VENDOR_AMD,
    };
    if (context->step_count > 0) {
        context->passes = passes_find(account);
        context->kind = common_kind(&account->steps);
        const char *word = context->kind == STEP_PLAIN
                               ? step_word(account->steps.source)
                               : finding_text(context, "%s step", step_kind_names[context->kind]);
        context->a_step = finding_text(context, strchr("ae", *word) ? " an %s" : " a %s", word);
        context->of_each = finding_text(context, "each %s", word);
    }
}

void finding_context_drop_predictor(struct finding_context *context)
{
    if (context->predictor) {
        predictor_free(context->predictor);
    }
    context->predictor = NULL;
}

void finding_context_predict(struct finding_context *context)
{
    if (!context->may_replay) {
        return;
    }
    context->may_replay = false;
    struct arena *arena = &context->analysis->arena;
    context->predictor = arena_alloc(arena, 1, sizeof *context->predictor);
    arena->failed |=
        context->predictor && !predictor_init(context->predictor, context->account, true);
    if (arena->failed || !context->predictor || context->predictor->unexplained > MAX_UNEXPLAINED) {
        finding_context_drop_predictor(context);
    }
}

int64_t replayed_gain(const struct finding_context *context, struct change change,
                      enum outlook outlook)
{
    return max_i64(0, context->steady_ns - predictor_run(context->predictor, &change, 1, outlook));
}

void finding_context_free(struct finding_context *context)
{
    finding_context_drop_predictor(context);
    free(context->remedies.items);
    free(context->findings.items);
    free(context->next_in_line.items);
    free(context->remarks.items);
}

const char *finding_text(const struct finding_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *string = arena_vformat(&context->analysis->arena, format, arguments);
    va_end(arguments);
    return string;
}

double finding_per_step(const struct finding_context *context, int64_t total)
{
    return (double)total / (double)max_i64(context->step_count, 1);
}

const char *finding_time_per_step(const struct finding_context *context, int64_t total_ns)
{
    return finding_text(context, "%s%s", format_duration(finding_per_step(context, total_ns)).text,
                        context->a_step);
}

const char *finding_count_per_step(const struct finding_context *context, int64_t count,
                                   const char *singular, const char *plural_form)
{
    if (count < context->step_count) {
        return finding_text(context, "%s %s in all", format_count(count).text,
                            count == 1 ? singular : plural_form);
    }
    struct figure figure = format_rate(finding_per_step(context, count));
    return finding_text(context, "%s %s%s", figure.text,
                        strcmp(figure.text, "1") == 0 ? singular : plural_form, context->a_step);
}

const char *finding_when(const struct finding_context *context, int64_t instant)
{
    const struct steps *steps = &context->account->steps;
    const struct step *step = step_holding(steps, instant);
    if (context->step_count > 0 && step) {
        return finding_text(context, "in %s %" PRId64, step_word(steps->source), step->number);
    }
    return finding_text(context, "at %s",
                        format_ns(instant - context->analysis->trace->origin).text);
}

const char *gpu_event_short_name(const struct finding_context *context, uint32_t name)
{
    const char *whole = context->analysis->meanings[name].name;
    return context->account->costs.by_name[name].kind == GPU_KERNEL
               ? kernel_short_name(&context->analysis->arena, whole)
               : whole;
}

uint32_t name_with_most(const struct intern_table *names, const int64_t *totals)
{
    uint32_t best = 0;
    for (uint32_t id = 1; id < intern_count(names); id++) {
        int order = compare_i64(totals[best], totals[id]);
        best = (order ? order : strcmp(intern_key(names, id), intern_key(names, best))) < 0 ? id
                                                                                            : best;
    }
    return best;
}

struct finding finding_begin(const struct finding_context *context, const char *id)
{
    const struct trace *trace = context->analysis->trace;
    const struct lane *lane = context->account->host.lane;
    return (struct finding){
        .id = id,
        .device = trace->devices.items[lane->device].id,
        .pid = trace_process(trace, lane->process)->pid,
        .at_ns = UNKNOWN,
    };
}

void finding_commit(struct finding_context *context, finding_list *list,
                    const struct finding *finding)
{
    context->analysis->arena.failed |= !ARRAY_PUSH(list, *finding);
}

void finding_add_remark(struct finding_context *context, const char *remark)
{
    context->analysis->arena.failed |= !ARRAY_PUSH(&context->remarks, remark);
}
