#include "fleet/ship/shipper.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "fleet/ship/keep.h"
#include "fleet/ship/profiles.h"
#include "recording/format.h"

#define SETTLING (5 * SECOND)

enum {
    PERIODS_A_WINDOW = 3,
    MAX_WAITING_BYTES = 256 << 20, // beyond that the recordings wait, under their own cap
};

bool shipper_init(struct shipper *shipper, const struct ship_settings *settings,
                  struct store *store, struct error *error)
{
    char here[PATH_MAX];
    *shipper = (struct shipper){.settings = *settings, .pruned_at = steady_now() - HOUR};
    const char *folder = settings->folder;
    if (realpath(folder, here)) {
        folder = arena_format(&shipper->strings, "%s", here);
    } else if (*folder != '/' && getcwd(here, sizeof here)) {
        folder = arena_format(&shipper->strings, "%s/%s", here, folder);
    }
    shipper->context = (struct shipper_context){
        .folder = folder,
        .window_ns = settings->window_ns,
        .tell = settings->tell,
        .outbox = {store, settings->job,
                   .period_ns = min_i64(settings->window_ns / PERIODS_A_WINDOW, 10 * SECOND),
                   .is_once = settings->is_once},
        .nvml = settings->is_once ? NULL : nvml_start(settings->window_ns / 30),
    };
    return !shipper->strings.failed || fail_no_memory(error);
}

static void forget_all(struct shipper *shipper)
{
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        feed_free(&shipper->feeds.items[i]);
    }
    free(shipper->feeds.items);
    free(shipper->fulfilled.items);
    outbox_free(&shipper->context.outbox);
    survey_free(&shipper->context.survey);
}

void shipper_free(struct shipper *shipper)
{
    forget_all(shipper);
    nvml_stop(shipper->context.nvml);
    arena_free(&shipper->strings);
}

// Nothing that was worked out while memory was short has been sent. The store says where to go on,
// as it does after a kill.
static void recover_from_shortage(struct shipper *shipper)
{
    if (!shortage_happened()) {
        shipper->was_short = false;
        return;
    }
    if (!shipper->was_short) {
        shipper->settings.tell("out of memory. Shipping goes on from what the store has.");
    }
    forget_all(shipper);
    struct shipper_context context = shipper->context;
    context.survey = (struct survey){0};
    context.outbox = (struct outbox){
        .store = context.outbox.store,
        .job = context.outbox.job,
        .period_ns = context.outbox.period_ns,
        .is_once = context.outbox.is_once,
        .sent_pieces = context.outbox.sent_pieces,
        .sent_bytes = context.outbox.sent_bytes,
    };
    *shipper = (struct shipper){.settings = shipper->settings,
                                .context = context,
                                .pruned_at = shipper->pruned_at,
                                .was_short = true,
                                .strings = shipper->strings};
    shortage_forget();
}

int64_t shipper_pause(const struct shipper *shipper)
{
    return clamp_i64(shipper->settings.window_ns / 10, 100 * MILLISECOND, SECOND);
}

static struct feed *feed_of(const struct shipper *shipper, uint64_t process)
{
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        if (shipper->feeds.items[i].process == process) {
            return &shipper->feeds.items[i];
        }
    }
    return NULL;
}

static bool update_feeds(struct shipper *shipper)
{
    const struct survey *survey = &shipper->context.survey;
    size_t kept = 0;
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        struct feed *feed = &shipper->feeds.items[i];
        bool is_done = !feed->sender || !member_is_live(&feed->sender->member);
        if (is_done && survey_segments(survey, feed->process).count == 0) {
            feed_free(feed);
        } else {
            shipper->feeds.items[kept++] = *feed;
        }
    }
    shipper->feeds.count = kept;
    for (size_t i = 0; i < survey->segment_count; i++) {
        const struct found_file *file = &survey->files.items[i];
        if (!file->is_new || feed_of(shipper, file->process)) {
            continue;
        }
        struct feed feed = feed_new(file->process);
        feed.is_closed = feed.has_failed = file->version != RECORDING_VERSION;
        if (feed.has_failed) {
            notice(shipper->settings.tell,
                   "not shipped: %s: it is of version %" PRIu32
                   ", and this gpuwhy reads version %d.",
                   file->path, file->version, RECORDING_VERSION);
        }
        if (!ARRAY_PUSH(&shipper->feeds, feed)) {
            return false;
        }
    }
    return true;
}

// Hosts may share a folder, and each has a shipper of its own.
static void leave_other_hosts(struct shipper *shipper)
{
    char host[LONGEST_HOST + 1] = "";
    gethostname(host, LONGEST_HOST);
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        struct feed *feed = &shipper->feeds.items[i];
        shipper->has_own_recording |=
            feed_identify(feed, &shipper->context) && strcmp(feed->follower.host, host) == 0;
    }
    bool skips_others = shipper->has_own_recording && !shipper->settings.is_once;
    for (size_t i = 0; skips_others && i < shipper->feeds.count; i++) {
        struct feed *feed = &shipper->feeds.items[i];
        if (feed->follower.has_process && strcmp(feed->follower.host, host) != 0) {
            feed->is_closed = true;
            feed_free(feed);
            if (feed->sender) {
                feed->sender->host_ranks->is_disowned = true;
            }
        }
    }
}

static void resume_from(void *context, struct slice message, const char *place)
{
    (void)place; // a damaged status only means that some windows are sent again
    struct arena arena = {0};
    struct error ignored;
    member_list members = {0};
    status_decode(message, &arena, &members, &ignored);
    for (size_t i = 0; i < members.count; i++) {
        struct feed *feed = feed_of(context, members.items[i].process);
        if (feed && !feed->is_closed) {
            feed_resume(feed, &members.items[i]);
        }
    }
    free(members.items);
    arena_free(&arena);
}

static void resume(struct shipper *shipper)
{
    struct message_query query = {MESSAGE_STATUS, shipper->settings.job, .born = {INT64_MAX, 0}};
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        const struct follower *follower = &shipper->feeds.items[i].follower;
        if (follower->has_process) {
            query.born.first = min_i64(query.born.first, follower->started);
            query.born.last = max_i64(query.born.last, follower->started);
        }
    }
    struct store *store = shipper->context.outbox.store;
    struct error ignored;
    if (query.born.first <= query.born.last) {
        // A run that was shipped after a later one is stored with a later birth.
        query.born.last = shipper->settings.is_once ? INT64_MAX : query.born.last;
        store->get(store, &query, (struct message_visitor){resume_from, shipper, NULL}, &ignored);
    }
}

static bool scan_folder(struct shipper *shipper, int64_t settling_ns, struct error *error)
{
    const struct ship_settings *settings = &shipper->settings;
    if (!survey_update(&shipper->context.survey, settings->folder, settings->run, error)) {
        return false;
    }
    if (!update_feeds(shipper)) {
        return fail_no_memory(error);
    }
    leave_other_hosts(shipper);
    if (!shipper->has_begun) {
        resume(shipper);
    }
    shipper->has_begun = true;
    return settings->run || ship_profiles(&shipper->context, settling_ns, &shipper->failures) ||
           fail_no_memory(error);
}

// One window of each, so that ranks that are behind catch up together.
static bool advance_all(struct shipper *shipper, enum feed_mode mode)
{
    bool has_more = false;
    for (size_t i = 0; i < shipper->feeds.count && !shortage_happened(); i++) {
        has_more |= feed_advance(&shipper->feeds.items[i], &shipper->context, mode);
    }
    return has_more;
}

static void take_requests(void *context, struct slice message, const char *place)
{
    (void)place;
    struct wire wire;
    struct error ignored;
    if (message_open(message, MESSAGE_REQUESTS, &wire, &ignored)) {
        requests_decode(&wire, context);
    }
}

static bool is_among(struct request request, const request_list *requests)
{
    for (size_t i = 0; i < requests->count; i++) {
        if (memcmp(&requests->items[i], &request, sizeof request) == 0) {
            return true;
        }
    }
    return false;
}

static void serve_requests(struct shipper *shipper)
{
    struct store *store = shipper->context.outbox.store;
    struct message_query query = {MESSAGE_REQUESTS, shipper->settings.job, .born = ANY_BIRTH};
    request_list requests = {0};
    struct error error;
    bool is_read =
        store->get(store, &query, (struct message_visitor){take_requests, &requests, NULL}, &error);
    size_t fulfilled = 0;
    for (size_t i = 0; is_read && i < requests.count; i++) {
        struct request request = requests.items[i];
        const struct feed *feed = feed_of(shipper, request.process);
        if (!feed || !feed->sender ||
            (feed->cut_step < request.last_step && member_is_live(&feed->sender->member))) {
            continue;
        }
        if (!is_among(request, &shipper->fulfilled) &&
            !keep_steps(feed, &shipper->context, request, &error)) {
            notice(shipper->settings.tell, "the steps of an alarm are not kept: %s", error.message);
        }
        requests.items[fulfilled++] = request;
    }
    requests.count = fulfilled;
    free(is_read ? shipper->fulfilled.items : requests.items);
    shipper->fulfilled = is_read ? requests : shipper->fulfilled;
}

static void prune(struct shipper *shipper)
{
    struct store *store = shipper->context.outbox.store;
    struct error error;
    if (steady_now() - shipper->pruned_at >= HOUR) {
        shipper->pruned_at = steady_now();
        if (!store->prune(store, shipper->settings.job, &error)) {
            notice(shipper->settings.tell, "old windows are not removed: %s", error.message);
        }
    }
}

static void try_to_send(struct shipper *shipper)
{
    struct error error;
    if (steady_now() < shipper->retry_at || shortage_happened()) {
        return;
    }
    bool is_away = !outbox_send(&shipper->context.outbox, shipper->is_store_away, &error);
    if (is_away && !shipper->is_store_away) {
        notice(shipper->settings.tell, "%s. Summaries wait until the store is back.",
               error.message);
    } else if (!is_away && shipper->is_store_away) {
        notice(shipper->settings.tell, "the store is back.");
    }
    shipper->is_store_away = is_away;
    shipper->retry_at = is_away ? steady_now() + shipper->context.outbox.period_ns / 2 : 0;
}

// Less often if the folder is large or slow to list.
static void scan_folder_if_due(struct shipper *shipper)
{
    struct error error;
    int64_t start = steady_now();
    if (start < shipper->look_at) {
        return;
    }
    bool has_failed = !scan_folder(shipper, SETTLING, &error);
    if (has_failed && !shipper->has_survey_failed) {
        notice(shipper->settings.tell, "%s", error.message);
    }
    shipper->has_survey_failed = has_failed;
    shipper->look_at =
        start + min_i64(100 * (steady_now() - start), shipper->context.outbox.period_ns);
}

void shipper_follow(struct shipper *shipper)
{
    recover_from_shortage(shipper);
    scan_folder_if_due(shipper);
    for (bool has_more = true; has_more;) {
        has_more = shipper->context.outbox.waiting_bytes < MAX_WAITING_BYTES &&
                   advance_all(shipper, FEED_FOLLOW);
        try_to_send(shipper);
    }
    struct outbox *outbox = &shipper->context.outbox;
    if (!shipper->is_store_away && outbox->ask_at && steady_now() >= outbox->ask_at) {
        outbox->ask_at = 0;
        serve_requests(shipper);
        prune(shipper);
    }
}

bool shipper_finish(struct shipper *shipper, enum feed_mode mode, struct error *error)
{
    recover_from_shortage(shipper);
    bool ok = scan_folder(shipper, shipper->settings.is_once ? 0 : SETTLING, error);
    // Ranks come first, so that a helper process is known for one.
    for (int pass = 0; pass < 2; pass++) {
        for (bool has_more = true; ok && has_more;) {
            has_more = advance_all(shipper, pass == 0 ? FEED_FOLLOW : mode);
            bool is_last = pass == 1 && !has_more;
            bool is_full = shipper->context.outbox.waiting_bytes > MAX_WAITING_BYTES / 8;
            ok = !(is_last || is_full) || outbox_send(&shipper->context.outbox, true, error);
        }
    }
    for (size_t i = 0; i < shipper->feeds.count; i++) {
        shipper->failures += shipper->feeds.items[i].has_failed;
    }
    if (ok && shipper->context.outbox.hosts.count > 0) {
        serve_requests(shipper);
        prune(shipper);
    }
    return ok && (!shortage_happened() || fail_no_memory(error));
}
