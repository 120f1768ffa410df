// A window's verdict can be wrong one time in a hundred, and a day has thousands. So an alarm needs
// a fault that is severe and lasts, or one that two windows in a row agree on.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "fleet/watch/job_monitor.h"
#include "model/rank_words.h"

#define SEVERE_SHARE 0.03
#define SEVERE_FACTOR 1.1
#define SLOW_STEPS 1.5 // times the usual; ARGUS's change point
#define RECOVERED_STEPS 1.2

enum {
    WINDOWS_TO_RAISE = 2,
    WINDOWS_TO_CLEAR = 2,
    WINDOWS_TO_GET_USED = 20,
    MAX_ALARMS = 2 * MAX_BLAMED,
    MAX_REQUESTS = 96,
};

typedef ARRAY(int64_t) number_list;

int64_t alarms_raised(const struct progress_record *progress)
{
    int64_t count = 0;
    for (size_t i = 0; i < progress->alarms.count; i++) {
        count += progress->alarms.items[i].raised_at != 0;
    }
    return count;
}

static struct alarm *find_alarm(struct job_monitor *monitor, enum alarm_kind kind, int64_t rank)
{
    for (size_t i = 0; i < monitor->progress.alarms.count; i++) {
        struct alarm *alarm = &monitor->progress.alarms.items[i];
        if (alarm->kind == kind && (kind != ALARM_RANK || alarm->rank == rank)) {
            return alarm;
        }
    }
    return NULL;
}

// Null if there are too many. It moves the others.
static struct alarm *observe_alarm(struct job_monitor *monitor, enum alarm_kind kind, int64_t rank)
{
    struct progress_record *progress = &monitor->progress;
    struct alarm *alarm = find_alarm(monitor, kind, rank);
    if (!alarm && (kind != ALARM_RANK || progress->alarms.count < MAX_ALARMS)) {
        monitor->has_failed |=
            !ARRAY_PUSH(&progress->alarms, (struct alarm){.kind = kind, .rank = rank});
        alarm = find_alarm(monitor, kind, rank);
    }
    if (alarm) {
        alarm->windows_with++;
        alarm->windows_without = 0;
    }
    return alarm;
}

static const char *copy(struct arena *arena, const char *string)
{
    return string ? arena_format(arena, "%s", string) : NULL;
}

static void raise_alarm(struct job_monitor *monitor, struct alarm *alarm,
                        const struct blamed_rank *blamed, const char *text,
                        const struct verdict *verdict)
{
    struct arena *strings = &alarm->strings;
    struct event_builder builder;
    alarm->rank = blamed->rank;
    alarm->cause = copy(strings, blamed->cause);
    alarm->host = copy(strings, blamed->host);
    alarm->command = copy(strings, blamed->command);
    alarm->text = copy(strings, text);
    event_begin(monitor, EVENT_ALARM, arena_format(strings, "ALARM %s: %s", blamed->cause, text),
                &builder);
    alarm->id = copy(strings, builder.id);
    alarm->raised_at = builder.event.time;
    if (blamed->command) {
        builder.event.command =
            arena_format(&builder.event.strings, "%s%s%s", blamed->command,
                         blamed->host ? "  # on " : "", blamed->host ? blamed->host : "");
    }
    write_blamed_json(&builder.json, blamed);
    json_put_integer(&builder.json, "first_step", verdict ? verdict->steps.first : UNKNOWN);
    json_put_integer(&builder.json, "last_step", verdict ? verdict->steps.last : UNKNOWN);
    json_put_string(&builder.json, "advice", verdict ? verdict->advice : NULL);
    event_finish(monitor, &builder);
    monitor->progress.alarm_count++;
    monitor->has_failed |= strings->failed;
}

// Forgets it too, which moves the alarms after it.
static void clear_alarm(struct job_monitor *monitor, struct alarm *alarm, const char *why)
{
    struct progress_record *progress = &monitor->progress;
    if (alarm->raised_at) {
        struct event_builder builder;
        const char *whose = alarm->rank == UNKNOWN
                                ? ""
                                : arena_format(&alarm->strings, " of rank %" PRId64, alarm->rank);
        event_begin(monitor, EVENT_CLEAR,
                    arena_format(&alarm->strings, "CLEARED %s%s: %s.", alarm->cause, whose, why),
                    &builder);
        json_put_string(&builder.json, "alarm", alarm->id);
        json_put_integer(&builder.json, "rank", alarm->rank);
        json_put_string(&builder.json, "cause", alarm->cause);
        json_put_string(&builder.json, "host", alarm->host);
        event_finish(monitor, &builder);
    }
    arena_free(&alarm->strings);
    size_t after = (size_t)(progress->alarms.items + --progress->alarms.count - alarm);
    memmove(alarm, alarm + 1, after * sizeof *alarm);
    monitor->has_changed = true;
}

void alarms_clear_all(struct job_monitor *monitor, const char *why)
{
    while (monitor->progress.alarms.count > 0) {
        clear_alarm(monitor, monitor->progress.alarms.items, why);
    }
}

// Asks for the window and those on either side. Returns the file of the first, or null.
static const char *ask_to_keep(struct job_monitor *monitor, int64_t rank, struct bounds steps,
                               struct arena *arena)
{
    const struct member *member = membership_find(&monitor->membership, rank);
    request_list *requests = &monitor->progress.requests;
    if (monitor->settings->is_once || !member || member->state != MEMBER_RUNNING) {
        return NULL;
    }
    int64_t length = steps.last - steps.first + 1;
    const struct request wanted[] = {
        {member->process, steps.first, steps.last},
        {member->process, max_i64(steps.first - length, 1), steps.first - 1},
        {member->process, steps.last + 1, steps.last + length},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (requests->count == MAX_REQUESTS) {
            memmove(requests->items, requests->items + 1, --requests->count * sizeof *wanted);
        }
        monitor->has_failed |=
            wanted[i].first_step <= wanted[i].last_step && !ARRAY_PUSH(requests, wanted[i]);
    }
    monitor->has_new_requests = true;
    return request_path(arena, member->path, rank, *wanted);
}

static void observe_culprits(struct job_monitor *monitor, struct verdict *verdict)
{
    int64_t kept = 0;
    for (size_t i = 0; i < verdict->culprits.count; i++) {
        struct blamed_rank blamed = verdict->culprits.items[i];
        struct alarm *alarm = observe_alarm(monitor, ALARM_RANK, blamed.rank);
        bool is_severe =
            blamed.is_lasting &&
            (blamed.lost_share >= SEVERE_SHARE ||
             (strcmp(blamed.cause, "slow-gpu") == 0 && blamed.factor >= SEVERE_FACTOR));
        if (!alarm || alarm->raised_at || (!is_severe && alarm->windows_with < WINDOWS_TO_RAISE)) {
            continue;
        }
        // Six requests each, and the first must not push out their own.
        const char *path = kept++ < MAX_REQUESTS / 12
                               ? ask_to_keep(monitor, blamed.rank, verdict->steps, &verdict->arena)
                               : NULL;
        if (path) {
            ask_to_keep(monitor, blamed.peer, verdict->steps, &verdict->arena);
            blamed.command = command_for(&verdict->arena, "report", path, UNKNOWN);
        }
        raise_alarm(monitor, alarm, &blamed, describe_blame(&blamed, &verdict->arena), verdict);
    }
}

static void raise_for_job(struct job_monitor *monitor, struct alarm *alarm, const char *cause,
                          const char *text, struct verdict *verdict)
{
    struct blamed_rank blamed = blamed_nobody(cause);
    int64_t witness = monitor->gathering.job.ranks.items->rank;
    const char *path = ask_to_keep(monitor, witness, verdict->steps, &verdict->arena);
    if (path) {
        blamed.host = membership_find(&monitor->membership, witness)->host;
        blamed.command = command_for(&verdict->arena, "report", path, UNKNOWN);
    }
    raise_alarm(monitor, alarm, &blamed, text, verdict);
}

static bool has_rank(const struct job *job, int64_t rank)
{
    size_t low = 0;
    for (size_t high = job->ranks.count; low < high;) {
        size_t middle = (low + high) / 2;
        bool is_before = job->ranks.items[middle].rank < rank;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    return low < job->ranks.count && job->ranks.items[low].rank == rank;
}

static void update_fault_alarms(struct job_monitor *monitor, struct verdict *verdict)
{
    struct progress_record *progress = &monitor->progress;
    bool names_all = verdict->culprit_count <= MAX_BLAMED;
    // A rank that is missing from the window has not shown that it is well.
    for (size_t i = 0; i < progress->alarms.count; i++) {
        struct alarm *alarm = &progress->alarms.items[i];
        alarm->windows_without += alarm->kind == ALARM_JOB ||
                                  (alarm->kind == ALARM_RANK && (names_all || !alarm->raised_at) &&
                                   has_rank(&monitor->gathering.job, alarm->rank));
    }
    observe_culprits(monitor, verdict);
    if (verdict->culprits.count == 0 && strcmp(verdict->cause, "none") != 0) {
        struct alarm *alarm = observe_alarm(monitor, ALARM_JOB, UNKNOWN);
        if (alarm && !alarm->raised_at && alarm->windows_with >= WINDOWS_TO_RAISE) {
            raise_for_job(monitor, alarm, verdict->cause, verdict->text, verdict);
        }
    }
    for (size_t i = progress->alarms.count; i-- > 0;) {
        struct alarm *alarm = &progress->alarms.items[i];
        if (alarm->windows_without >= (alarm->raised_at ? WINDOWS_TO_CLEAR : 1)) {
            clear_alarm(monitor, alarm, "the last two windows do not show it");
        }
    }
}

static void update_step_time_alarm(struct job_monitor *monitor, struct verdict *verdict)
{
    struct progress_record *progress = &monitor->progress;
    struct alarm *alarm = find_alarm(monitor, ALARM_SLOW_STEPS, UNKNOWN);
    double usual = progress->usual_step_ns > 0 ? progress->usual_step_ns : verdict->step_ns;
    double ratio = verdict->step_ns / usual;
    bool is_slow = ratio >= (alarm && alarm->raised_at ? RECOVERED_STEPS : SLOW_STEPS);
    bool is_explained = verdict->is_conclusive && strcmp(verdict->cause, "none") != 0;
    if (!(ratio > 0) || (is_slow && is_explained)) {
        return;
    }
    progress->unusual_windows =
        is_slow || ratio <= 1 / SLOW_STEPS ? progress->unusual_windows + 1 : 0;
    bool is_used_to_it = progress->unusual_windows >= WINDOWS_TO_GET_USED;
    progress->usual_step_ns = is_used_to_it ? verdict->step_ns
                              : progress->unusual_windows == 0
                                  ? usual + (verdict->step_ns - usual) / 8
                                  : usual;
    if (alarm && (!is_slow || is_used_to_it)) {
        clear_alarm(monitor, alarm,
                    is_slow ? "this pace now counts as the usual"
                            : "steps take their usual time again");
    } else if (is_slow && !is_used_to_it) {
        alarm = observe_alarm(monitor, ALARM_SLOW_STEPS, UNKNOWN);
        if (alarm && !alarm->raised_at && alarm->windows_with >= WINDOWS_TO_RAISE) {
            raise_for_job(monitor, alarm, "slow-steps",
                          arena_format(&verdict->arena, "steps take %s, up from %s, and %s.",
                                       format_duration(verdict->step_ns).text,
                                       format_duration(usual).text,
                                       verdict->is_conclusive ? "no rank stands out"
                                                              : "the ranks cannot be compared"),
                          verdict);
        }
    }
}

void alarms_after_window(struct job_monitor *monitor, struct verdict *verdict)
{
    if (verdict->is_conclusive) {
        update_fault_alarms(monitor, verdict);
    }
    update_step_time_alarm(monitor, verdict);
    monitor->has_failed |= verdict->arena.failed;
}

static void update_hang_alarm(struct job_monitor *monitor, bool is_moving)
{
    const struct verdict *verdict = &monitor->standstill;
    struct alarm *alarm = find_alarm(monitor, ALARM_HANG, UNKNOWN);
    bool is_named = alarm && verdict->culprits.count > 0 && alarm->rank == UNKNOWN;
    if (alarm && (is_moving || is_named)) {
        clear_alarm(monitor, alarm, is_moving ? "the job moves again" : "a rank can now be named");
    }
    alarm = verdict->cause ? observe_alarm(monitor, ALARM_HANG, UNKNOWN) : NULL;
    if (alarm && !alarm->raised_at) {
        struct blamed_rank blamed =
            verdict->culprits.count > 0 ? *verdict->culprits.items : blamed_nobody(verdict->cause);
        const char *colon = strstr(verdict->text, ": ");
        blamed.hang_kind = verdict->hang_kind;
        raise_alarm(monitor, alarm, &blamed, colon ? colon + 2 : verdict->text, verdict);
    }
}

static const char *describe_silence(const struct membership *membership, const number_list *ranks,
                                    bool is_job_moving, struct arena *arena)
{
    const struct member_slot *slot = &membership->slots.items[*ranks->items];
    const char *which = arena_format(arena, "rank%s %s", plural((int64_t)ranks->count),
                                     list_ranks(arena, ranks->items, ranks->count));
    const char *host = slot->member && slot->member->host ? slot->member->host : "its host";
    const char *why =
        !slot->member ? "no shipper has told of it"
        : slot_is_silent(membership, slot)
            ? arena_format(arena, "the shipper on %s has been silent for %s", host,
                           format_ns(slot_silence(slot)).text)
            : arena_format(
                  arena, "the recording on %s cannot be written or read; is the disk full?", host);
    return arena_format(
        arena, "nothing is known of %s: %s%s %s", which,
        ranks->count > 1 ? arena_format(arena, "for rank %" PRId64 ", ", *ranks->items) : "",
        arena_format(arena, "%s%s", why, strchr(why, '?') ? "" : "."),
        is_job_moving ? "The other ranks are making progress."
                      : "Whether the job runs cannot be told.");
}

static void update_silence_alarm(struct job_monitor *monitor, bool is_moving)
{
    const struct membership *membership = &monitor->membership;
    number_list ranks = {0};
    bool is_anyone_live = false;
    bool are_all_heard = true;
    for (size_t rank = 0; rank < membership->slots.count; rank++) {
        const struct member_slot *slot = &membership->slots.items[rank];
        is_anyone_live |= slot_is_live(slot);
        are_all_heard &= slot->member && (slot->has_spoken || !member_is_live(slot->member));
        bool is_unheard = slot->member ? slot_is_silent(membership, slot) ||
                                             slot->member->state == MEMBER_UNRECORDED
                                       : slot->is_lagging;
        monitor->has_failed |= is_unheard && !ARRAY_PUSH(&ranks, (int64_t)rank);
    }
    monitor->silent_count = (int64_t)ranks.count;
    struct alarm *alarm = find_alarm(monitor, ALARM_SILENCE, UNKNOWN);
    if (alarm && ranks.count == 0 && are_all_heard) {
        clear_alarm(monitor, alarm, "every rank is heard again");
    }
    alarm =
        ranks.count > 0 && is_anyone_live ? observe_alarm(monitor, ALARM_SILENCE, UNKNOWN) : NULL;
    if (alarm && !alarm->raised_at) {
        const struct member *member = membership_find(membership, *ranks.items);
        struct blamed_rank blamed = blamed_nobody("no-data");
        blamed.host = member ? member->host : NULL;
        raise_alarm(monitor, alarm, &blamed,
                    describe_silence(membership, &ranks, is_moving, &alarm->strings), NULL);
    }
    free(ranks.items);
}

// A few ranks of a job that ends well may leave through C's _exit, and so without a final record.
void alarms_after_end(struct job_monitor *monitor)
{
    const struct membership *membership = &monitor->membership;
    number_list ranks = {0};
    size_t known = 0;
    for (size_t rank = 0; rank < membership->slots.count; rank++) {
        const struct member *member = membership->slots.items[rank].member;
        known += member != NULL;
        monitor->has_failed |=
            member && member->state == MEMBER_STOPPED && !ARRAY_PUSH(&ranks, (int64_t)rank);
    }
    struct alarm *alarm =
        2 * ranks.count > known ? observe_alarm(monitor, ALARM_STOPPED, UNKNOWN) : NULL;
    if (alarm && !alarm->raised_at) {
        struct arena *strings = &alarm->strings;
        struct blamed_rank blamed = blamed_nobody("stopped");
        const char *when = monitor->step == UNKNOWN
                               ? ""
                               : arena_format(strings, " after step %" PRId64, monitor->step);
        raise_alarm(monitor, alarm, &blamed,
                    arena_format(strings,
                                 "rank%s %s stopped%s without a final record: the job crashed, was "
                                 "killed or is frozen.",
                                 plural((int64_t)ranks.count),
                                 list_ranks(strings, ranks.items, ranks.count), when),
                    NULL);
    }
    free(ranks.items);
}

void alarms_after_statuses(struct job_monitor *monitor, bool is_moving)
{
    update_silence_alarm(monitor, is_moving);
    update_hang_alarm(monitor, is_moving);
}
