#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/fleet/board.h"
#include "cli/fleet/common.h"
#include "cli/fleet/event_log.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "io/file.h"

#define CLEAR_SCREEN "\x1b[H\x1b[J"

enum {
    MAX_WARNINGS = 100
};

struct session {
    struct watcher watcher;
    struct store *store;
    struct http_server *server;
    struct event_log log;
    struct recent_events recent;
    const char *output;
    bool is_json;
    bool has_board; // and not a line for each event
    string_list warnings;
    struct arena strings;
};

static bool show_event(void *context, const struct job_event *event)
{
    struct session *session = context;
    if (session->has_board) {
        recent_events_add(&session->recent, event);
    }
    return session->has_board || event_log_add(&session->log, event);
}

static void warn(void *context, const char *message)
{
    struct session *session = context;
    tell_user(message);
    if (session->has_board && session->warnings.count < MAX_WARNINGS) {
        session->strings.failed |=
            !ARRAY_PUSH(&session->warnings, arena_format(&session->strings, "%s", message));
    }
}

static bool read_options(const struct arguments *arguments, struct session *session,
                         struct watch_settings *settings, struct error *error)
{
    static const char *const formats[] = {"text", "json"};
    const char *const *values = arguments->values;
    const char *webhook =
        values[OPTION_WEBHOOK] ? values[OPTION_WEBHOOK] : getenv("GPUWHY_WEBHOOK");
    bool is_once = values[OPTION_ONCE] != NULL;
    session->output = output_file(arguments);
    size_t format = session->output && strstr(base_name(session->output), ".json");
    *settings = (struct watch_settings){
        .monitor = {.patience_ns = UNKNOWN, .steps = {0, INT64_MAX}, .is_once = is_once},
        .job = values[OPTION_JOB],
        .webhook = webhook && *webhook && (!is_once || values[OPTION_WEBHOOK]) ? webhook : NULL,
        .warn = warn,
        .show = show_event,
        .context = session,
    };
    struct job_monitor_settings *monitor = &settings->monitor;
    bool ok = (!values[OPTION_FORMAT] || choose("a format of `watch`", values[OPTION_FORMAT],
                                                formats, COUNT_OF(formats), &format, error)) &&
              option_as_span(arguments, OPTION_STEPS, &monitor->steps.first, &monitor->steps.last,
                             error) &&
              option_as_time(arguments, OPTION_HANG_AFTER, &monitor->patience_ns, error) &&
              (!values[OPTION_HANG_AFTER] ||
               (monitor->patience_ns >= SECOND && monitor->patience_ns <= 30 * DAY) ||
               FAIL(error, "--hang-after must be from a second to 30 days.")) &&
              (is_once || !values[OPTION_STEPS] || FAIL(error, "--steps needs --once.")) &&
              (!is_once || !values[OPTION_LISTEN] ||
               FAIL(error, "--once ends at once, so nobody could scrape --listen."));
    session->is_json = format || values[OPTION_JSON];
    session->has_board =
        is_once || (!session->is_json && !session->output && isatty(STDOUT_FILENO));
    // Watchers with different ways out must not take each other's events for delivered.
    uint64_t ways = (settings->webhook ? 1U : 0U) | (session->is_json ? 2U : 0U) |
                    (session->has_board ? 4U : 0U);
    const char *names =
        arena_format(&session->strings, "%s\n%s", session->output ? session->output : "",
                     settings->job ? settings->job : "");
    bool remembers = !is_once && (!session->has_board || settings->webhook);
    settings->memory_key = remembers ? group_key(slice_of(names), ways) | 1 : 0;
    return ok && (!session->strings.failed || fail_no_memory(error));
}

static bool watch_once(struct session *session, struct error *error)
{
    struct watcher *watcher = &session->watcher;
    for (bool has_more = true; has_more;) {
        if (!watcher_round(watcher, &has_more, error)) {
            return false;
        }
    }
    if (watcher->monitors.count == 0) {
        return watcher->settings.job
                   ? FAIL(error, "%s: there is no job '%s'. Without --job, all are listed.",
                          session->store->name, watcher->settings.job)
                   : FAIL(error, "%s: no job has been shipped here.", session->store->name);
    }
    struct page page = new_page(FORMAT_TEXT, session->output != NULL);
    if (session->is_json) {
        write_board_json(&page.text, watcher, &session->recent, &session->warnings);
    } else {
        write_board(&page, watcher, &session->recent, NULL);
    }
    bool ok = deliver_page(&page, session->output, error);
    text_free(&page.text);
    return ok;
}

static void draw_board(const struct session *session, const char *trouble)
{
    struct page page = new_page(FORMAT_TEXT, false);
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    write_board(&page, &session->watcher, &session->recent, trouble);
    if (session->warnings.count > 0) {
        page_paragraph(&page);
        page_wrap(&page, 0, session->warnings.items[session->warnings.count - 1]);
    }
    size_t length = 0;
    for (int rows = size.ws_row > 1 ? size.ws_row - 1 : INT16_MAX;
         rows > 0 && length < page.text.length;) {
        rows -= page.text.bytes[length++] == '\n';
    }
    if (!shortage_happened()) {
        write_all(STDOUT_FILENO, CLEAR_SCREEN, strlen(CLEAR_SCREEN));
        write_all(STDOUT_FILENO, page.text.bytes, length);
    }
    text_free(&page.text);
}

// The last page is better than one that lacks an alarm.
static void publish_metrics(const struct session *session)
{
    struct text page = {0};
    write_metrics(&session->watcher, &page);
    if (!shortage_happened()) {
        http_server_publish(session->server, &page);
    }
    text_free(&page);
}

static void watch_until_stopped(struct session *session)
{
    struct watcher *watcher = &session->watcher;
    bool has_more = false;
    do {
        struct error error;
        bool was_away = watcher->is_store_away;
        bool is_read = watcher_round(watcher, &has_more, &error);
        if (!session->has_board && was_away == is_read) {
            notice(tell_user, "%s%s", is_read ? "the store can be read now." : error.message,
                   is_read ? "" : ". Waiting for the store.");
        }
        if (session->has_board) {
            draw_board(session, is_read ? NULL : error.message);
        }
        if (session->server) {
            publish_metrics(session);
        }
    } while (!session->log.is_closed &&
             pause_unless_stopped(has_more ? 0 : watcher_pause(watcher)));
}

static bool watch(struct session *session, const char *address, struct error *error)
{
    catch_stop_signals();
    if (!event_log_open(&session->log, session->output, session->is_json, error)) {
        return false;
    }
    if (address) {
        session->server = http_server_start(address, error);
        if (!session->server) {
            error_add_place(error, "--listen %s", address);
            return false;
        }
        notice(tell_user, "metrics are at http://%s/metrics", http_server_address(session->server));
    }
    watch_until_stopped(session);
    return true;
}

static int run(const struct arguments *arguments, const char *const *words, size_t word_count,
               struct error *error)
{
    struct session session = {0};
    struct watch_settings settings;
    bool ok = (word_count == 1 || FAIL(error, "name one store: gpuwhy watch STORE")) &&
              read_options(arguments, &session, &settings, error);
    session.store =
        ok ? store_open(&(struct store_settings){words[0], UNKNOWN, false}, error) : NULL;
    ok = session.store && watcher_init(&session.watcher, &settings, session.store, error) &&
         (settings.monitor.is_once ? watch_once(&session, error)
                                   : watch(&session, arguments->values[OPTION_LISTEN], error));
    http_server_stop(session.server);
    event_log_close(&session.log);
    watcher_free(&session.watcher);
    store_close(session.store);
    recent_events_free(&session.recent);
    free(session.warnings.items);
    arena_free(&session.strings);
    return ok ? EXIT_DONE : EXIT_BAD_INPUT;
}

const struct command watch_command = {
    .name = "watch",
    .usage = "STORE [OPTIONS]",
    .summary = "watch running jobs, and say who slows or hangs them",
    .description =
        "Judges each window that shippers store, and raises an alarm for a slow rank, a hang or a "
        "silent host. A terminal gets a live view; a pipe or -o FILE gets a line for each event. "
        "With --once it prints the state of each job and ends. GPUWHY_WEBHOOK keeps a webhook's "
        "secret off the command line.",
    .examples =
        (const char *const[]){
            "gpuwhy watch /shared/store", "gpuwhy watch /shared/store --once --job llm --json",
            "gpuwhy watch http://clickhouse:8123/gpuwhy --listen 9469 -o events.jsonl", NULL},
    .options = OUTPUT_OPTIONS | OPTION_BIT(OPTION_ONCE) | OPTION_BIT(OPTION_JOB) |
               OPTION_BIT(OPTION_STEPS) | OPTION_BIT(OPTION_HANG_AFTER) |
               OPTION_BIT(OPTION_WEBHOOK) | OPTION_BIT(OPTION_LISTEN),
    .output_option =
        &(const struct option_spec){"output", 'o', "FILE",
                                    "add events to this file, each once; with --once, write it"},
    .run = run,
};
