#include "diagnose/timeline/findings/evidence.h"

#include "base/units.h"

const char *evidence_longest_gap(const struct finding_context *context, enum cause cause)
{
    const struct worst_gap *worst = &context->account->sites.worst[cause];
    return finding_text(context, "The longest gap is %s, %s.", format_ns(worst->idle_ns).text,
                        finding_when(context, worst->start));
}

const char *evidence_all_gaps(const struct finding_context *context, enum cause cause)
{
    const struct worst_gap *worst = &context->account->sites.worst[cause];
    if (worst->gap_count == 1) {
        return finding_text(context, "%s, once, %s.", format_ns(worst->idle_ns).text,
                            finding_when(context, worst->start));
    }
    return finding_text(context, "%s (%s). %s",
                        finding_time_per_step(context, context->account->steady.idle[cause]),
                        finding_count_per_step(context, worst->gap_count, "gap", "gaps"),
                        evidence_longest_gap(context, cause));
}

// After its last GPU work even a whole recording is untraced, while other profiles just end.
static bool ends_in_untraced_time(const struct finding_context *context, struct interval time)
{
    const struct steps *steps = &context->account->steps;
    bool is_whole = context->account->host.timeline->trace->recorded.untraced_ns == 0;
    return is_untraced(&steps->untraced_intervals, time.end - 1) &&
           !(is_whole && time.end > steps->steady.end);
}

struct stats evidence_waits(const struct finding_context *context, enum cause cause,
                            uint32_t function)
{
    const struct lane_host *host = &context->account->host;
    struct stats stats = {0};
    for (size_t i = 0; i < host->process->waits.count; i++) {
        const struct wait *wait = &host->timeline->waits.items[host->process->waits.items[i]];
        bool is_function = function == NO_ID || wait->function == function;
        if (wait->cause == cause && is_function && lane_host_feeds(host, wait) &&
            steady_overlap(&context->account->steps, wait->time) > 0 &&
            !ends_in_untraced_time(context, wait->time)) {
            stats.count++;
            stats.total += interval_length(wait->time);
        }
    }
    return stats;
}

const char *evidence_host_activity(const struct finding_context *context, enum cause cause)
{
    const struct idle_sites *sites = &context->account->sites;
    const char *activity = host_activity_in(sites->host->timeline, sites->pauses[cause].items,
                                            sites->pauses[cause].count);
    return activity ? finding_text(context, " Meanwhile the thread is %s.", activity) : "";
}

const struct cost *evidence_cost(const struct finding_context *context, enum waste waste)
{
    return &context->account->costs.by_waste[waste];
}

const char *evidence_owned_time(const struct finding_context *context, enum waste waste,
                                const char *singular, const char *plural_form)
{
    const struct cost *cost = evidence_cost(context, waste);
    return finding_text(context, "%s (%s)", finding_time_per_step(context, cost->owned_ns),
                        finding_count_per_step(context, cost->count, singular, plural_form));
}

const char *evidence_bytes_moved(const struct finding_context *context, enum waste waste,
                                 struct finding *finding)
{
    int64_t bytes = evidence_cost(context, waste)->bytes;
    finding_add_figure(finding, "bytes", share_of(bytes, 1));
    return bytes == UNKNOWN || bytes == 0
               ? ""
               : finding_text(context, " They move %s%s.",
                              format_bytes((int64_t)finding_per_step(context, bytes)).text,
                              context->a_step);
}

bool evidence_of_round_trips(const struct finding_context *context)
{
    enum {
        HOST_BYTES_PER_NS = 20,
        FEWEST_TRIPS = 3
    };
    const struct lane_host *host = &context->account->host;
    const struct gpu_event *events = lane_gpu_events(host->timeline->trace, host->lane);
    const struct gpu_event *download = NULL;
    int64_t turns = 0;
    int64_t trips = 0;
    for (size_t i = 0; i < host->lane->event_count; i++) {
        const struct work *work = host->timeline->traits[events[i].work].work;
        if (work->bytes < BULK_COPY_BYTES || work->kind != GPU_COPY) {
            continue;
        }
        if (work->direction == COPY_DEVICE_TO_HOST) {
            turns += !download;
            download = &events[i];
        } else if (work->direction == COPY_HOST_TO_DEVICE && download) {
            // With pinned memory and asynchronous calls, the two may be of different data.
            trips += work->bytes == host->timeline->traits[download->work].work->bytes &&
                     download->call != NO_ID &&
                     host->timeline->call_classes[download->call] <= CALL_SYNC &&
                     events[i].time.start - download->time.end <
                         100 * MICROSECOND + work->bytes / HOST_BYTES_PER_NS / 4;
            download = NULL;
        }
    }
    return trips >= FEWEST_TRIPS && trips * 2 > turns;
}

bool evidence_wins_much(const struct finding_context *context, const struct fix *fix)
{
    return context->predictor && replayed_gain(context, (struct change){fix, NULL},
                                               OUTLOOK_LIKELY) > context->steady_ns / 5;
}
