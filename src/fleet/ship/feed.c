#include "fleet/ship/feed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "diagnose/ranks/roll.h"
#include "diagnose/ranks/summarise.h"
#include "fleet/ship/cut.h"
#include "fleet/ship/rank_state_encoding.h"

#define SILENT_WHEN_STOPPED (10 * SECOND) // heartbeats come every 0.4 s
#define LARGEST_CLOCK_LAG HOUR

enum {
    STEPS_KEPT = 8, // of the last window, for a rank state
    WARM_UP_STEPS = 2,
    PRESSING_BYTES = 48 << 20,
    MAX_HELD_BYTES = 128 << 20,
};

struct feed feed_new(uint64_t process)
{
    return (struct feed){.process = process,
                         .follower = follower_new(0),
                         .resumed = {.first_step = UNKNOWN, .shipped_step = UNKNOWN}};
}

void feed_free(struct feed *feed)
{
    follower_free(&feed->follower);
    free(feed->marks.items);
    feed->marks.items = NULL;
    feed->marks.count = feed->marks.capacity = 0;
}

// The watcher hears that it is unrecorded, and raises that as an alarm.
static void give_up(struct feed *feed, struct shipper_context *context, const struct error *error)
{
    if (!shortage_happened()) { // after that the shipper starts afresh
        notice(context->tell, "%s. This recording is not shipped any further.", error->message);
    }
    feed->is_closed = feed->has_failed = true;
    follower_free(&feed->follower);
    if (feed->sender) {
        feed->sender->member.state = MEMBER_UNRECORDED;
        feed->sender->host_ranks->has_news = true;
        text_free(&feed->sender->rank_state);
    }
}

bool feed_identify(struct feed *feed, struct shipper_context *context)
{
    struct segment_files files = survey_segments(&context->survey, feed->process);
    struct error error;
    enum follow_result result = FOLLOW_MORE;
    while (!feed->is_closed && !feed->follower.has_process && result == FOLLOW_MORE) {
        result = follower_read(&feed->follower, files.items, files.count, &error);
    }
    follower_rest(&feed->follower);
    if (result == FOLLOW_FAILED) {
        give_up(feed, context, &error);
    }
    return feed->follower.has_process;
}

void feed_resume(struct feed *feed, const struct member *stored)
{
    if (stored->shipped_step > feed->cut_step) {
        feed->resumed = *stored;
        feed->cut_step = stored->shipped_step;
        follower_free(&feed->follower);
        feed->follower = follower_new((uint32_t)stored->segment);
    }
}

static int64_t last_seen(const struct follower *follower)
{
    return max_i64(follower->last_heartbeat, follower->started) + follower->unix_offset;
}

static const uint64_t *busiest_gpu(const struct follower *follower)
{
    const struct followed_device *busiest = follower->devices;
    for (size_t i = 1; i < MAX_FOLLOWED_DEVICES; i++) {
        busiest = follower->devices[i].kernels > busiest->kernels ? &follower->devices[i] : busiest;
    }
    return busiest->uuid;
}

static bool enrol(struct feed *feed, struct shipper_context *context, struct error *error)
{
    const struct follower *follower = &feed->follower;
    struct member member = feed->resumed;
    member.rank = member.shipped_step != UNKNOWN ? member.rank : follower->rank;
    member.process = feed->process;
    member.born = follower->started;
    member.world_size = follower->world_size <= MAX_RANKS ? follower->world_size : UNKNOWN;
    member.state = MEMBER_RUNNING;
    member.host = follower->host;
    member.path = context->folder;
    if (member.rank >= MAX_RANKS) {
        return FAIL(error, "rank %" PRId64 " is past the limit of %d", member.rank, MAX_RANKS - 1);
    }
    feed->sender = outbox_enrol(&context->outbox, &member, last_seen(follower));
    return feed->sender || fail_no_memory(error);
}

static struct rank_summary *busiest_summary(const struct job *job)
{
    struct rank_summary *busiest = NULL;
    int64_t most = -1;
    for (size_t i = 0; i < job->ranks.count; i++) {
        int64_t total = 0;
        for (size_t k = 0; k < job->ranks.items[i].kernels.count; k++) {
            total += job->ranks.items[i].kernels.items[k].total_ns;
        }
        busiest = total > most ? &job->ranks.items[i] : busiest;
        most = max_i64(most, total);
    }
    return busiest;
}

// `from` lies a step before `time`, since a step begins where the work of the one before ends.
static bool summarise(struct feed *feed, struct shipper_context *context, struct piece piece,
                      int64_t from, struct interval time, struct error *error)
{
    const struct follower *follower = &feed->follower;
    struct trace trace;
    struct analysis analysis = {0};
    struct job job = {0};
    struct step_window window = {piece.steps.first, piece.steps.last, piece.steps.first <= 1,
                                 false};
    bool ok = follower_trace(follower, from, &trace, error) &&
              analysis_init(&analysis, &trace, SELECT_ALL, error) &&
              (summarise_trace(&analysis, window, &job) || fail_no_memory(error));
    struct rank_summary *summary = ok ? busiest_summary(&job) : NULL;
    if (summary) {
        if (piece.steps.last == INT64_MAX) {
            piece.steps.last = summary->steps.items[summary->steps.count - 1].number;
        }
        struct interval unix_time = {time.start + follower->unix_offset,
                                     time.end + follower->unix_offset};
        struct gpu_health health = nvml_health(context->nvml, busiest_gpu(follower), unix_time);
        ok = outbox_add(&context->outbox, feed->sender, piece, summary, &job.names, &health) ||
             fail_no_memory(error);
    }
    if (job.ranks.count > 1 && !feed->has_warned) {
        feed->has_warned = true;
        notice(context->tell, "rank %" PRId64 " uses %zu GPUs, and only the busiest is shipped.",
               feed->sender->member.rank, job.ranks.count);
    }
    job_free(&job);
    analysis_free(&analysis);
    trace_free(&trace);
    return ok;
}

static bool mark_segment(struct feed *feed, const struct followed_step *step, uint32_t oldest)
{
    size_t kept = 0;
    for (size_t i = 0; i < feed->marks.count; i++) {
        feed->marks.items[kept] = feed->marks.items[i];
        kept += feed->marks.items[i].segment >= oldest;
    }
    feed->marks.count = kept;
    return (kept > 0 && feed->marks.items[kept - 1].segment == step->segment) ||
           ARRAY_PUSH(&feed->marks, (struct segment_mark){step->number, step->segment});
}

static bool ship_steps(struct feed *feed, struct shipper_context *context, size_t first,
                       size_t count, int64_t last_number, struct error *error)
{
    const struct followed_step *steps = feed->follower.steps.items;
    const struct followed_step *last = &steps[first + count - 1];
    struct piece piece = {{steps[first].number, last_number}, .segment = last->segment};
    int64_t from = first > 0 ? steps[first - 1].time.start : INT64_MIN;
    for (const struct followed_step *step = &steps[first]; step <= last; step++) {
        int64_t length = step->number > WARM_UP_STEPS ? interval_length(step->time) : 0;
        feed->longest_step_ns = max_i64(feed->longest_step_ns, length);
    }
    struct segment_files files = survey_segments(&context->survey, feed->process);
    bool ok =
        summarise(feed, context, piece, from,
                  (struct interval){steps[first].time.start, last->time.end}, error) &&
        (mark_segment(feed, last, files.count ? files.items->number : 0) || fail_no_memory(error));
    feed->cut_step = last_number;
    return ok;
}

static size_t steps_up_to(const struct follower *follower, int64_t number)
{
    size_t count = 0;
    while (count < follower->steps.count && follower->steps.items[count].number <= number) {
        count++;
    }
    return count;
}

static void forget_old(struct feed *feed, size_t shipped)
{
    struct follower *follower = &feed->follower;
    if (shipped > STEPS_KEPT) {
        follower_forget(follower, follower->steps.items[shipped - STEPS_KEPT].time.start);
    }
    if (follower->held_bytes > PRESSING_BYTES && shipped > 1) {
        size_t last = steps_up_to(follower, feed->cut_step) - 1;
        follower_forget(follower, follower->steps.items[last].time.start);
    }
    // No step has ended for very long, as in a job that marks none.
    if (follower->held_bytes > MAX_HELD_BYTES) {
        follower_forget(follower, follower->last_heartbeat);
    }
}

enum flush_mode {
    FLUSH_NONE,
    FLUSH_COMPLETE_STEPS,
    FLUSH_ALL_STEPS, // even those whose GPU work will never be known
};

// Sets *has_cut if a window was due.
static bool cut(struct feed *feed, struct shipper_context *context, enum flush_mode flush_mode,
                bool *has_cut, struct error *error)
{
    struct follower *follower = &feed->follower;
    size_t first = steps_up_to(follower, feed->cut_step);
    size_t end = follower->steps.count;
    while (end > first && flush_mode != FLUSH_ALL_STEPS &&
           follower->steps.items[end - 1].time.end > follower->complete_until) {
        end--;
    }
    int64_t last = 0;
    size_t count = end > first
                       ? cut_window(follower->steps.items + first, end - first, context->window_ns,
                                    follower->held_bytes > PRESSING_BYTES, &last)
                       : 0;
    if (count == 0 && flush_mode != FLUSH_NONE && end > first) {
        count = end - first;
        last = follower->steps.items[end - 1].number;
    }
    *has_cut = count > 0;
    bool ok = count == 0 || ship_steps(feed, context, first, count, last, error);
    forget_old(feed, first + count);
    return ok;
}

static bool is_quiet(const struct feed *feed, const struct shipper_context *context)
{
    const struct follower *follower = &feed->follower;
    size_t count = follower->steps.count;
    int64_t step = count > 0 ? interval_length(follower->steps.items[count - 1].time) : 0;
    int64_t quiet = max_i64(follower->last_heartbeat, 0) - follower->last_progress;
    return quiet / 2 >= min_i64(max_i64(step, context->outbox.period_ns / 2), 10 * SECOND);
}

static bool take_rank_state(struct feed *feed, struct error *error)
{
    struct sender *sender = feed->sender;
    feed->stood_at = steady_now();
    return encode_rank_state(&feed->follower, sender->member.rank, feed->longest_step_ns,
                             sender->member.state != MEMBER_RUNNING, &sender->rank_state, error);
}

// In a shared folder, the clock of a recording's host may be minutes behind. It then shows that it
// lives by growing.
static bool is_alive(const struct feed *feed, const struct shipper_context *context)
{
    const struct survey *survey = &context->survey;
    int64_t age = survey->taken_at - last_seen(&feed->follower);
    if (age < SILENT_WHEN_STOPPED || age > LARGEST_CLOCK_LAG) {
        return age < SILENT_WHEN_STOPPED;
    }
    if (!context->outbox.is_once) {
        return steady_now() - feed->heard_at < SILENT_WHEN_STOPPED;
    }
    struct segment_files files = survey_segments(survey, feed->process);
    struct stat status;
    return files.count > 0 && stat(files.items[files.count - 1].path, &status) == 0 &&
           status.st_mtime > (survey->taken_at - SILENT_WHEN_STOPPED) / SECOND;
}

static enum member_state state_at_end(const struct feed *feed,
                                      const struct shipper_context *context, enum feed_mode mode)
{
    struct segment_files files = survey_segments(&context->survey, feed->process);
    const struct follower *follower = &feed->follower;
    if (follower->has_ended) {
        return MEMBER_ENDED;
    }
    if (mode != FEED_JOB_IS_OVER && is_alive(feed, context)) {
        return MEMBER_RUNNING;
    }
    bool is_starved = mode != FEED_JOB_IS_OVER && files.count > 0 &&
                      follower_is_starved(follower, &files.items[files.count - 1]);
    return is_starved ? MEMBER_UNRECORDED : MEMBER_STOPPED;
}

// A job that marks no steps can only be shipped whole, as a profile is.
static bool ship_unmarked(struct feed *feed, struct shipper_context *context, struct error *error)
{
    const struct follower *follower = &feed->follower;
    if (follower->has_lost_its_start) {
        notice(context->tell, "rank %" PRId64 " marked no steps, so only a hang could be found.",
               feed->sender->member.rank);
        return true;
    }
    feed->cut_step = INT64_MAX;
    return summarise(feed, context, (struct piece){.steps = {1, INT64_MAX}}, INT64_MIN,
                     (struct interval){follower->started, follower->last_heartbeat}, error);
}

static bool change_state(struct feed *feed, struct shipper_context *context,
                         enum member_state state, struct error *error)
{
    struct sender *sender = feed->sender;
    bool has_changed = sender->member.state != state;
    sender->member.state = state;
    sender->host_ranks->has_news |= has_changed;
    bool stands = state == MEMBER_RUNNING ? is_quiet(feed, context) : state != MEMBER_UNRECORDED;
    bool is_stale = state == MEMBER_RUNNING &&
                    steady_now() - feed->stood_at > context->outbox.period_ns / 2 &&
                    host_ranks_is_due(&context->outbox, sender->host_ranks);
    sender->host_ranks->has_news |= stands != (sender->rank_state.length > 0);
    if (!stands || has_changed || is_stale) {
        text_cut(&sender->rank_state, 0);
    }
    if (has_changed && state == MEMBER_STOPPED && feed->follower.is_torn) {
        notice(context->tell, "the recording of rank %" PRId64 " is cut off or damaged at its end.",
               sender->member.rank);
    }
    bool is_unmarked = has_changed && !member_is_live(&sender->member) && feed->cut_step == 0;
    return (!stands || sender->rank_state.length > 0 || take_rank_state(feed, error)) &&
           (!is_unmarked || ship_unmarked(feed, context, error));
}

// Launchers and data loaders inherit their rank's number, but take no steps and call no NCCL.
static bool is_rank(const struct follower *follower)
{
    return follower->steps.count > 0 || follower->has_collectives;
}

static bool has_sender_of_rank(const struct outbox *outbox, int64_t rank)
{
    for (size_t i = 0; i < outbox->hosts.count; i++) {
        const struct host_ranks *host_ranks = outbox->hosts.items[i];
        for (size_t k = 0; k < host_ranks->senders.count; k++) {
            if (rank == UNKNOWN || host_ranks->senders.items[k]->member.rank == rank) {
                return true;
            }
        }
    }
    return false;
}

static bool reach_end(struct feed *feed, struct shipper_context *context, enum feed_mode mode,
                      bool *has_cut, struct error *error)
{
    struct follower *follower = &feed->follower;
    enum member_state state = state_at_end(feed, context, mode);
    bool is_over = state == MEMBER_ENDED || state == MEMBER_STOPPED;
    if (!feed->sender && is_over && mode != FEED_FOLLOW && follower->has_gpu_events &&
        !has_sender_of_rank(&context->outbox, follower->rank) && !enrol(feed, context, error)) {
        return false;
    }
    if (!feed->sender) {
        feed->is_closed = state == MEMBER_ENDED && !follower->has_gpu_events;
        return true;
    }
    enum flush_mode flush_mode = is_over               ? FLUSH_ALL_STEPS
                                 : mode == FEED_FOLLOW ? FLUSH_NONE
                                                       : FLUSH_COMPLETE_STEPS;
    if (!cut(feed, context, flush_mode, has_cut, error)) {
        return false;
    }
    if (state == MEMBER_RUNNING) {
        nvml_watch(context->nvml, busiest_gpu(follower));
    }
    feed->is_closed = !*has_cut && state == MEMBER_ENDED;
    return *has_cut || change_state(feed, context, state, error);
}

bool feed_advance(struct feed *feed, struct shipper_context *context, enum feed_mode mode)
{
    struct follower *follower = &feed->follower;
    struct segment_files files = survey_segments(&context->survey, feed->process);
    struct error error;
    bool has_cut = false;
    bool ok = true;
    enum follow_result result = FOLLOW_MORE;
    while (ok && !feed->is_closed && !has_cut && result == FOLLOW_MORE) {
        int64_t heartbeat = follower->last_heartbeat;
        result = follower_read(follower, files.items, files.count, &error);
        feed->heard_at = follower->last_heartbeat != heartbeat || !feed->heard_at ? steady_now()
                                                                                  : feed->heard_at;
        ok = result != FOLLOW_FAILED &&
             (feed->sender || !is_rank(follower) || enrol(feed, context, &error));
        if (ok && feed->sender) {
            struct host_ranks *host_ranks = feed->sender->host_ranks;
            host_ranks->last_seen = max_i64(host_ranks->last_seen, last_seen(follower));
        }
        if (ok && result == FOLLOW_AT_END) {
            ok = reach_end(feed, context, mode, &has_cut, &error);
        } else if (ok && follower->last_heartbeat != heartbeat) {
            ok = cut(feed, context, FLUSH_NONE, &has_cut, &error);
        }
    }
    follower_rest(follower);
    if (!ok) {
        give_up(feed, context, &error);
    } else if (feed->is_closed) {
        follower_free(follower);
    }
    return ok && has_cut;
}
