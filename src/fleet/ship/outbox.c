#include "fleet/ship/outbox.h"

#include <stdlib.h>

#include "base/clock.h"
#include "fleet/ship/run_order.h"

enum {
    LARGEST_HOST_RANKS = 64,
    LARGEST_BATCH = 8 << 20,
};

#define LONGEST_START (60 * SECOND)

static void host_ranks_free(struct host_ranks *host_ranks)
{
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        struct sender *sender = host_ranks->senders.items[i];
        for (size_t k = 0; k < sender->pieces.count; k++) {
            text_free(&sender->pieces.items[k].entry);
        }
        free(sender->pieces.items);
        text_free(&sender->rank_state);
        arena_free(&sender->strings);
        free(sender);
    }
    free(host_ranks->senders.items);
    free(host_ranks);
}

static void forget_unsent_names(struct outbox *outbox)
{
    while (outbox->unsent_names.count > 0) {
        struct text *message = &outbox->unsent_names.items[--outbox->unsent_names.count].message;
        outbox->waiting_bytes -= message->length;
        text_free(message);
    }
}

void outbox_free(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->hosts.count; i++) {
        host_ranks_free(outbox->hosts.items[i]);
    }
    free(outbox->hosts.items);
    forget_unsent_names(outbox);
    free(outbox->unsent_names.items);
    name_list_free(&outbox->names);
}

// A host's ranks must never span two attempts of a job; one attempt may have several such sets.
static bool may_join(const struct host_ranks *host_ranks, const struct member *member,
                     int64_t last_seen)
{
    if (host_ranks->senders.count == 0) {
        return true;
    }
    const struct member *first = &host_ranks->senders.items[0]->member;
    bool may = host_ranks->senders.count < LARGEST_HOST_RANKS && first->state != MEMBER_PROFILE &&
               member->state != MEMBER_PROFILE && first->world_size == member->world_size &&
               strcmp(first->host, member->host) == 0 &&
               llabs(first->born - member->born) < LONGEST_START &&
               member->born <= host_ranks->last_seen + SECOND && first->born <= last_seen + SECOND;
    for (size_t i = 0; may && i < host_ranks->senders.count; i++) {
        may = host_ranks->senders.items[i]->member.rank != member->rank;
    }
    return may;
}

static struct host_ranks *host_ranks_for(struct outbox *outbox, const struct member *member,
                                         int64_t last_seen)
{
    for (size_t i = outbox->hosts.count; member->state != MEMBER_PROFILE && i-- > 0;) {
        if (may_join(outbox->hosts.items[i], member, last_seen)) {
            return outbox->hosts.items[i];
        }
    }
    struct host_ranks *host_ranks = calloc(1, sizeof *host_ranks);
    if (host_ranks && !ARRAY_PUSH(&outbox->hosts, host_ranks)) {
        free(host_ranks);
        return NULL;
    }
    return host_ranks;
}

struct sender *outbox_enrol(struct outbox *outbox, const struct member *member, int64_t last_seen)
{
    struct host_ranks *host_ranks = host_ranks_for(outbox, member, last_seen);
    struct sender *sender = host_ranks ? calloc(1, sizeof *sender) : NULL;
    if (!sender || !ARRAY_PUSH(&host_ranks->senders, sender)) {
        free(sender);
        return NULL;
    }
    *sender = (struct sender){.member = *member, .host_ranks = host_ranks};
    // A recording that is followed began after whatever the store holds.
    sender->stored_born =
        outbox->is_once || member->state == MEMBER_PROFILE ? UNKNOWN : member->born;
    if (member->rank == UNKNOWN) {
        sender->member.rank = (int64_t)host_ranks->senders.count - 1;
    }
    sender->member.host = arena_format(&sender->strings, "%s", member->host ? member->host : "");
    sender->member.path = arena_format(&sender->strings, "%s", member->path);
    host_ranks->last_seen = max_i64(host_ranks->last_seen, last_seen);
    host_ranks->has_news = true;
    return sender->strings.failed ? NULL : sender;
}

static bool queue_names(struct outbox *outbox, uint64_t key_before)
{
    if (outbox->names.key == key_before && steady_now() - outbox->names_queued_at < NAMES_RENEWAL) {
        return true;
    }
    struct unsent_names names = {.key = outbox->names.key};
    text_add_bytes(&names.message, outbox->names.message.bytes, outbox->names.message.length);
    if (names.message.failed || !ARRAY_PUSH(&outbox->unsent_names, names)) {
        text_free(&names.message);
        name_list_free(&outbox->names);
        return false;
    }
    outbox->names_queued_at = steady_now();
    outbox->waiting_bytes += names.message.length;
    return true;
}

bool outbox_add(struct outbox *outbox, struct sender *sender, struct piece piece,
                struct rank_summary *summary, const struct intern_table *names,
                const struct gpu_health *health)
{
    struct member *member = &sender->member;
    uint64_t key_before = outbox->names.key;
    summary->rank = member->rank;
    summary->world_size = member->world_size;
    if (!name_list_take(&outbox->names, summary, names) || !queue_names(outbox, key_before)) {
        return false;
    }
    piece.made_at = steady_now();
    window_add_entry(&piece.entry, &outbox->names, summary, health);
    if (piece.entry.failed || !ARRAY_PUSH(&sender->pieces, piece)) {
        text_free(&piece.entry);
        return false;
    }
    outbox->waiting_bytes += piece.entry.length;
    outbox->added_steps += (int64_t)summary->steps.count;
    member->first_step = member->first_step == UNKNOWN ? piece.steps.first : member->first_step;
    member->shipped_step = piece.steps.last;
    member->window_steps = piece.steps.last - piece.steps.first + 1;
    member->segment = piece.segment;
    return true;
}

bool host_ranks_is_due(const struct outbox *outbox, const struct host_ranks *host_ranks)
{
    bool is_live = false;
    bool stands = false;
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        const struct sender *sender = host_ranks->senders.items[i];
        is_live |= member_is_live(&sender->member);
        stands |= member_is_live(&sender->member) && sender->rank_state.length > 0;
    }
    int64_t pause = outbox->period_ns * (stands ? 1 : CALM_PERIODS);
    return host_ranks->has_news || (is_live && steady_now() - host_ranks->reported_at >= pause);
}

static bool has_whole_window(const struct outbox *outbox, const struct host_ranks *host_ranks)
{
    bool has_any = false;
    bool has_all = true;
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        const struct sender *sender = host_ranks->senders.items[i];
        if (sender->pieces.count > 0 &&
            steady_now() - sender->pieces.items->made_at > outbox->period_ns / 4) {
            return true;
        }
        has_any |= sender->pieces.count > 0;
        has_all &= sender->pieces.count > 0 || sender->member.state != MEMBER_RUNNING;
    }
    return has_any && has_all;
}

// Messages on their way. `texts` holds the bytes that are made for them.
struct batch {
    ARRAY(struct message) messages;
    ARRAY(struct text) texts;
    size_t bytes;
    bool failed;
};

static void batch_add(struct batch *batch, struct message message, struct text text)
{
    message.bytes = bytes_of(&text);
    batch->bytes += text.length;
    if (!ARRAY_PUSH(&batch->texts, text)) {
        text_free(&text);
        batch->failed = true;
    }
    batch->failed = batch->failed || text.failed || !ARRAY_PUSH(&batch->messages, message);
}

// Empties the batch.
static bool batch_send(struct outbox *outbox, struct batch *batch, bool ok, struct error *error)
{
    ok = ok && (!(batch->failed || shortage_happened()) || fail_no_memory(error)) &&
         (batch->messages.count == 0 ||
          outbox->store->put(outbox->store, outbox->job, batch->messages.items,
                             batch->messages.count, error));
    for (size_t i = 0; i < batch->texts.count; i++) {
        text_free(&batch->texts.items[i]);
    }
    free(batch->texts.items);
    free(batch->messages.items);
    *batch = (struct batch){0};
    return ok;
}

// Packs the pieces of the earliest steps after `taken`, which counts by sender. False if none is
// left.
static bool pack_window(const struct host_ranks *host_ranks, size_t *taken, struct batch *batch)
{
    const struct piece *earliest = NULL;
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        const struct sender *sender = host_ranks->senders.items[i];
        const struct piece *next =
            taken[i] < sender->pieces.count ? &sender->pieces.items[taken[i]] : NULL;
        earliest =
            next && (!earliest || next->steps.first < earliest->steps.first) ? next : earliest;
    }
    if (!earliest) {
        return false;
    }
    struct text entries = {0};
    struct text message = {0};
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        const struct sender *sender = host_ranks->senders.items[i];
        const struct piece *next =
            taken[i] < sender->pieces.count ? &sender->pieces.items[taken[i]] : NULL;
        if (next && memcmp(&next->steps, &earliest->steps, sizeof next->steps) == 0) {
            text_add_bytes(&entries, next->entry.bytes, next->entry.length);
            taken[i]++;
        }
    }
    window_seal(earliest->steps, bytes_of(&entries), &message);
    message.failed |= entries.failed;
    text_free(&entries);
    batch_add(batch,
              (struct message){MESSAGE_WINDOW, earliest->steps,
                               host_ranks->senders.items[0]->stored_born,
                               .key = group_key(bytes_of(&message), 0)},
              message);
    return true;
}

static void pack_status(const struct outbox *outbox, const struct host_ranks *host_ranks,
                        struct batch *batch)
{
    struct member members[LARGEST_HOST_RANKS];
    struct text message = {0};
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        members[i] = host_ranks->senders.items[i]->member;
        members[i].rank_state = bytes_of(&host_ranks->senders.items[i]->rank_state);
        members[i].born = host_ranks->senders.items[i]->stored_born;
        members[i].written = unix_now();
        members[i].period_ns = outbox->period_ns;
    }
    status_encode(members, host_ranks->senders.count, &message);
    const struct sender *first = host_ranks->senders.items[0];
    batch_add(
        batch,
        (struct message){MESSAGE_STATUS, .born = first->stored_born, .key = first->member.process},
        message);
}

static void mark_sent(struct outbox *outbox, struct host_ranks *host_ranks)
{
    for (size_t i = 0; i < host_ranks->senders.count; i++) {
        struct sender *sender = host_ranks->senders.items[i];
        for (; sender->pieces.count > 0; outbox->sent_pieces++) {
            struct text *entry = &sender->pieces.items[--sender->pieces.count].entry;
            outbox->waiting_bytes -= entry->length;
            outbox->sent_bytes += (int64_t)entry->length;
            text_free(entry);
        }
    }
    host_ranks->reported_at = steady_now();
    host_ranks->has_news = false;
    outbox->ask_at = outbox->ask_at ? outbox->ask_at : host_ranks->reported_at + outbox->period_ns;
}

static void pack_names(const struct outbox *outbox, struct batch *batch)
{
    for (size_t i = 0; i < outbox->unsent_names.count; i++) {
        const struct unsent_names *names = &outbox->unsent_names.items[i];
        struct message message = {MESSAGE_NAMES, .key = names->key,
                                  .bytes = bytes_of(&names->message)};
        batch->bytes += names->message.length;
        batch->failed |= !ARRAY_PUSH(&batch->messages, message);
    }
}

// Windows need their names, and a status promises the windows before it.
static bool send_hosts(struct outbox *outbox, struct host_ranks **hosts, size_t count,
                       struct error *error)
{
    struct batch batch = {0};
    bool ok = true;
    pack_names(outbox, &batch);
    for (size_t i = 0; ok && i < count; i++) {
        size_t taken[LARGEST_HOST_RANKS] = {0};
        while (ok && pack_window(hosts[i], taken, &batch)) {
            ok = batch.bytes < LARGEST_BATCH || batch_send(outbox, &batch, ok, error);
        }
    }
    for (size_t i = 0; i < count; i++) {
        pack_status(outbox, hosts[i], &batch);
    }
    ok = batch_send(outbox, &batch, ok, error);
    for (size_t i = 0; ok && i < count; i++) {
        mark_sent(outbox, hosts[i]);
    }
    if (ok) {
        forget_unsent_names(outbox);
    }
    return ok;
}

bool outbox_send(struct outbox *outbox, bool is_urgent, struct error *error)
{
    ARRAY(struct host_ranks *) due = {0};
    bool ok = !shortage_happened() || fail_no_memory(error);
    for (size_t i = 0; ok && i < outbox->hosts.count; i++) {
        struct host_ranks *host_ranks = outbox->hosts.items[i];
        for (size_t k = 0; is_urgent && k < host_ranks->senders.count; k++) {
            host_ranks->has_news |= host_ranks->senders.items[k]->pieces.count > 0;
        }
        if (host_ranks->senders.count > 0 && !host_ranks->is_disowned &&
            (host_ranks_is_due(outbox, host_ranks) || has_whole_window(outbox, host_ranks))) {
            ok = ARRAY_PUSH(&due, host_ranks) || fail_no_memory(error);
        }
    }
    ok = ok && (due.count == 0 ||
                (order_new_runs(outbox, error) && send_hosts(outbox, due.items, due.count, error)));
    free(due.items);
    return ok;
}
