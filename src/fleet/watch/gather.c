#include "fleet/watch/gather.h"

#include <stdlib.h>

#include "base/pipeline.h"
#include "fleet/summary_codec.h"

enum {
    MAX_NAMES = 100000,
    SPARE_LISTS = 256,
};

struct placed_entry {
    struct window_entry entry;
    const char *place;
    int64_t rank;
    name_ids names; // borrowed from the gathering
    bool has_names;
    struct wire wire; // these two once it is decoded
    struct rank_summary summary;
};

struct download {
    struct problems problems;
    ARRAY(struct placed_entry) entries;
    struct arena bytes;
};

static void take_window(void *context, struct slice message, const char *place)
{
    struct download *download = context;
    struct error error;
    window_entries entries = {0};
    message.bytes = arena_copy(&download->bytes, message.bytes, message.length);
    place = arena_format(&download->bytes, "%s", place);
    if (!download->bytes.failed && !window_open(message, &entries, &error)) {
        download->problems.add(download->problems.context, place, error.message);
    }
    for (size_t i = 0; i < entries.count; i++) {
        struct wire start = {entries.items[i].summary, false};
        struct placed_entry placed = {entries.items[i], place,
                                      .rank = wire_get_figure(&start, 0, LARGEST_FIGURE)};
        download->bytes.failed |= !ARRAY_PUSH(&download->entries, placed);
    }
    free(entries.items);
}

static int compare_entries(const void *first, const void *second)
{
    const struct placed_entry *a = first;
    const struct placed_entry *b = second;
    int order = compare_i64(a->rank, b->rank);
    order = order ? order : compare_i64(a->entry.steps.first, b->entry.steps.first);
    order = order ? order : compare_i64(b->entry.steps.last, a->entry.steps.last);
    return order ? order : strcmp(a->place, b->place);
}

struct list_reading {
    struct gathering *gathering;
    struct problems problems;
    name_ids ids;
    bool is_read;
};

static void take_names(void *context, struct slice message, const char *place)
{
    struct list_reading *reading = context;
    struct error error;
    reading->ids.count = 0;
    reading->is_read =
        name_list_read(message, &reading->gathering->job.names, &reading->ids, &error);
    if (!reading->is_read) {
        reading->problems.add(reading->problems.context, place, error.message);
    }
}

// Gives the entry its list, unless the store lacks it. `lacking` holds those already looked for.
static bool find_names(struct gathering *gathering, struct store *store, struct message_query query,
                       struct problems problems, struct intern_table *lacking,
                       struct placed_entry *placed, struct error *error)
{
    uint32_t id = intern_find(&gathering->list_keys, &query.key, sizeof query.key);
    if (id < gathering->lists.count) {
        placed->names = gathering->lists.items[id];
        placed->has_names = true;
    }
    if (placed->has_names || intern_find(lacking, &query.key, sizeof query.key) != NO_ID) {
        return true;
    }
    struct list_reading reading = {gathering, problems, .is_read = false};
    bool ok =
        store->get(store, &query, (struct message_visitor){take_names, &reading, NULL}, error) &&
        ((ARRAY_RESERVE(&gathering->lists, 1) &&
          intern_add(reading.is_read ? &gathering->list_keys : lacking, &query.key,
                     sizeof query.key) != NO_ID) ||
         fail_no_memory(error));
    if (ok && reading.is_read) {
        placed->names = gathering->lists.items[gathering->lists.count++] = reading.ids;
        placed->has_names = true;
    } else {
        free(reading.ids.items);
    }
    return ok;
}

// Leaves the summary zeroed if it takes it over.
static bool keep_summary(struct gathering *gathering, struct rank_summary *summary,
                         const struct gpu_health *health, const struct member *member)
{
    struct job *job = &gathering->job;
    if (job->ranks.count > 0 && job->ranks.items[job->ranks.count - 1].rank == summary->rank) {
        struct rank_summary *last = &job->ranks.items[job->ranks.count - 1];
        bool follows =
            summary->steps.items->number > last->steps.items[last->steps.count - 1].number &&
            summary->flags == last->flags;
        if (follows) {
            gathering->healths.items[job->ranks.count - 1] = *health;
        }
        return !follows || summary_append(last, summary);
    }
    if (member && member->host) {
        summary->host = intern_add(&job->names, member->host, strlen(member->host));
    }
    if (!ARRAY_PUSH(&gathering->healths, *health) || !ARRAY_PUSH(&job->ranks, *summary)) {
        return false;
    }
    *summary = (struct rank_summary){0};
    return true;
}

static bool decode_entry(void *entries, size_t index)
{
    struct placed_entry *placed = (struct placed_entry *)entries + index;
    placed->wire = (struct wire){placed->entry.summary, false};
    return !placed->has_names || summary_decode(&placed->wire, &placed->names, &placed->summary);
}

static bool keep_entry(struct gathering *gathering, struct placed_entry *placed,
                       const struct membership *membership, struct problems problems)
{
    struct error problem;
    wire_require(&placed->wire, placed->summary.steps.count > 0);
    if (placed->has_names && wire_finish(&placed->wire, &problem)) {
        return keep_summary(gathering, &placed->summary, &placed->entry.health,
                            membership_find(membership, placed->summary.rank));
    }
    problems.add(problems.context, placed->place,
                 placed->has_names ? problem.message : "its list of names is missing");
    return true;
}

bool gather(struct gathering *gathering, struct store *store, const char *job,
            const struct membership *membership, struct bounds steps, struct problems problems,
            struct error *error)
{
    gathering_release(gathering, membership->slots.count);
    struct download download = {.problems = problems};
    struct intern_table lacking = {0};
    struct message_query query = {MESSAGE_WINDOW, job, steps, membership->born, .key = ANY_KEY};
    bool ok =
        store->get(store, &query, (struct message_visitor){take_window, &download, NULL}, error) &&
        (!download.bytes.failed || fail_no_memory(error));
    array_sort(download.entries.items, download.entries.count, sizeof *download.entries.items,
               compare_entries);
    struct placed_entry *entries = download.entries.items;
    for (size_t i = 0; ok && i < download.entries.count; i++) {
        query = (struct message_query){MESSAGE_NAMES, job, .key = entries[i].entry.names_key};
        ok = find_names(gathering, store, query, problems, &lacking, &entries[i], error);
    }
    ok = ok &&
         (parallel_for(download.entries.count, decode_entry, entries) || fail_no_memory(error));
    for (size_t i = 0; i < download.entries.count; i++) {
        ok = ok &&
             (keep_entry(gathering, &entries[i], membership, problems) || fail_no_memory(error));
        summary_free(&entries[i].summary);
    }
    intern_free(&lacking);
    free(download.entries.items);
    arena_free(&download.bytes);
    return ok;
}

void gathering_release(struct gathering *gathering, size_t ranks)
{
    while (gathering->job.ranks.count > 0) {
        summary_free(&gathering->job.ranks.items[--gathering->job.ranks.count]);
    }
    gathering->healths.count = 0;
    if (intern_count(&gathering->job.names) > MAX_NAMES + ranks ||
        gathering->lists.count > SPARE_LISTS + ranks) {
        gathering_free(gathering);
    }
}

void gathering_free(struct gathering *gathering)
{
    job_free(&gathering->job);
    free(gathering->healths.items);
    intern_free(&gathering->list_keys);
    for (size_t i = 0; i < gathering->lists.count; i++) {
        free(gathering->lists.items[i].items);
    }
    free(gathering->lists.items);
    memset(gathering, 0, sizeof *gathering);
}
