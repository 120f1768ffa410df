#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/fleet/common.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "render/json_writer.h"

static int64_t count_ranks(const struct outbox *outbox)
{
    size_t count = 0;
    for (size_t i = 0; i < outbox->hosts.count; i++) {
        count += outbox->hosts.items[i]->senders.count;
    }
    return (int64_t)count;
}

static bool give_account(const struct shipper *shipper, bool wants_json, struct error *error)
{
    const struct outbox *outbox = &shipper->context.outbox;
    int64_t ranks = count_ranks(outbox);
    struct page page = new_page(FORMAT_TEXT, false);
    struct text text = {0};
    if (wants_json) {
        struct json_writer json = json_begin_document(&page.text, "ship");
        json_put_string(&json, "job", outbox->job);
        json_put_integer(&json, "ranks", ranks);
        json_put_integer(&json, "summaries", outbox->sent_pieces);
        json_put_integer(&json, "steps", outbox->added_steps);
        json_put_integer(&json, "bytes", outbox->sent_bytes);
        json_put_integer(&json, "unreadable", shipper->failures);
        json_end_document(&json, &(string_list){0});
    } else {
        text_add_format(&text, "Shipped %s new summar%s (%s) of %s rank%s, as job '%s'.",
                        format_count(outbox->sent_pieces).text,
                        outbox->sent_pieces == 1 ? "y" : "ies",
                        format_bytes(outbox->sent_bytes).text, format_count(ranks).text,
                        plural(ranks), outbox->job);
        page_wrap(&page, 0, text_string(&text));
        text_cut(&text, 0);
        text_add(&text, "gpuwhy watch");
        text_add_shell_word(&text, outbox->store->name);
        text_add(&text, " --once");
        page_next_command(&page, "see who holds the job back", text_string(&text));
    }
    bool ok = deliver_page(&page, NULL, error);
    text_free(&text);
    text_free(&page.text);
    return ok;
}

static bool ship(struct shipper *shipper, const struct arguments *arguments, struct error *error)
{
    const struct ship_settings *settings = &shipper->settings;
    bool exists = access(settings->folder, F_OK) == 0;
    if (!exists && settings->is_once) {
        return FAIL(error, "%s: cannot open: %s", settings->folder, strerror(errno));
    }
    if (!settings->is_once) {
        catch_stop_signals();
        notice(tell_user, "following %s%s, as job '%s'.", settings->folder,
               exists ? "" : ", which is not there yet", settings->job);
        do {
            shipper_follow(shipper);
        } while (pause_unless_stopped(shipper_pause(shipper)));
    }
    if (!shipper_finish(shipper, FEED_FLUSH, error)) {
        return false;
    }
    if (settings->is_once && count_ranks(&shipper->context.outbox) == 0) {
        return FAIL(
            error,
            "%s: there is no %srecording, timeline or phase table with steps or kernels here.",
            settings->folder, shipper->failures > 0 ? "readable " : "");
    }
    return give_account(shipper, arguments->values[OPTION_JSON] != NULL, error);
}

static int run(const struct arguments *arguments, const char *const *words, size_t word_count,
               struct error *error)
{
    if (word_count != 1 || !arguments->values[OPTION_TO]) {
        error_format(error, "name one folder and a store: gpuwhy ship DIR --to STORE");
        return EXIT_BAD_INPUT;
    }
    struct ship_settings settings;
    struct store *store =
        read_ship_options(arguments, arguments->values[OPTION_TO], &settings, error);
    if (!store) {
        return EXIT_BAD_INPUT;
    }
    settings.folder = words[0];
    struct shipper shipper;
    bool ok = shipper_init(&shipper, &settings, store, error) && ship(&shipper, arguments, error);
    shipper_free(&shipper);
    store_close(store);
    return ok ? EXIT_DONE : EXIT_BAD_INPUT;
}

const struct command ship_command = {
    .name = "ship",
    .usage = "DIR --to STORE [OPTIONS]",
    .summary = "send summaries of a host's recordings to a store",
    .description =
        "Follows the recordings in a folder as they grow, and sends a summary of each rank for "
        "each "
        "window of steps. Finished profiles of any format are sent too. Run one on each host, and "
        "`gpuwhy watch` anywhere. The job's name is GPUWHY_JOB, SLURM_JOB_ID or 'job' by default.",
    .examples = (const char *const[]){"gpuwhy ship /tmp/run --to /shared/store --job llm",
                                      "gpuwhy ship /tmp/run --to https://clickhouse:8443/gpuwhy",
                                      "gpuwhy ship traces/ --to store --once", NULL},
    .options = OPTION_BIT(OPTION_TO) | OPTION_BIT(OPTION_ONCE) | OPTION_BIT(OPTION_JSON) |
               SHIPPING_OPTIONS,
    .to_option =
        &(const struct option_spec){"to", 0, "STORE",
                                    "a folder, or ClickHouse at http://HOST:8123/DATABASE"},
    .run = run,
};
