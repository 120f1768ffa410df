// From a dump's entries to a rank state.
#include "import/flight/dump.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_ENTRIES = 1 << 20,
    MAX_TENSORS = 4096,
    USUAL_TENSORS = 16, // longer lists are read only in the last entries, to bound the time
    LAST_ENTRIES = 256,
    MAX_DIMENSIONS = 16,
    MAX_FRAMES = 40,
};

struct entries {
    struct value list;
    struct exchange *exchanges; // one for each
    bool *is_batch_end;
    struct intern_table texts;
};

static const char *intern(struct entries *entries, struct slice text)
{
    uint32_t id = intern_add(&entries->texts, text.bytes, min_size(text.length, 100));
    entries->texts.storage.failed |= id == NO_ID;
    return id != NO_ID ? intern_key(&entries->texts, id) : "";
}

static int64_t element_count(struct value shapes, size_t most_tensors)
{
    size_t tensors = value_count(shapes);
    int64_t total = 0;
    for (size_t i = 0; i < tensors; i++) {
        struct value shape = value_at(shapes, i);
        if (tensors > most_tensors || value_count(shape) > MAX_DIMENSIONS) {
            return UNKNOWN;
        }
        int64_t elements = 1;
        for (size_t side = 0; side < value_count(shape); side++) {
            int64_t length = value_integer(value_at(shape, side));
            if (length < 0 || __builtin_mul_overflow(elements, length, &elements) ||
                elements > LARGEST_SEQUENCE / MAX_TENSORS) {
                return UNKNOWN;
            }
        }
        total += elements;
    }
    return tensors > 0 ? total : UNKNOWN;
}

// Of the rest, such as all-to-all or a gather into a list, each rank may give another size.
static bool has_one_size(const char *operation)
{
    static const char *const names[] = {
        "all_reduce", "broadcast", "reduce", "_all_gather_base", "_reduce_scatter_base",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(operation, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

// "nccl:send 1->0" has a backend, an operation, and last the peer's place in the group.
static void read_name(struct entries *entries, struct slice name, struct exchange *exchange)
{
    const char *whole = intern(entries, name);
    const char *start = strchr(whole, ':') ? strchr(whole, ':') + 1 : whole;
    exchange->operation = intern(entries, (struct slice){start, strcspn(start, " ")});
    exchange->kind = (uint8_t)exchange_kind_of(exchange->operation);
    const char *arrow = strstr(start, exchange->kind == EXCHANGE_SEND ? "->" : "<-");
    long peer = arrow && is_digit(arrow[2]) ? strtol(arrow + 2, NULL, 10) : MAX_RANKS;
    exchange->peer = peer < MAX_RANKS ? peer : UNKNOWN;
}

// Gloo leaves `state` at "scheduled", and retires a call that has timed out like any other.
static enum exchange_state state_of(struct value entry, struct slice name)
{
    struct value retired = value_field(entry, "retired");
    if (slice_is(value_text(value_field(entry, "state")), "completed")) {
        return slice_starts_with(name, "gloo:") ? EXCHANGE_DONE_OR_FAILED : EXCHANGE_DONE;
    }
    if (retired.type != VALUE_BOOL || !retired.integer) {
        return EXCHANGE_PENDING;
    }
    return slice_starts_with(name, "gloo:") ? EXCHANGE_DONE_OR_FAILED : EXCHANGE_DONE;
}

static uint32_t group_of(struct dump_reader *reader, struct value entry, struct error *error)
{
    struct value pair = value_field(entry, "process_group");
    int64_t local_id = value_integer(value_field(entry, "pg_id"));
    struct slice name = value_text(pair.type == VALUE_TEXT ? pair : value_at(pair, 0));
    char number[24];
    if (name.length == 0 && local_id != UNKNOWN) { // as the first releases wrote it
        snprintf(number, sizeof number, "%" PRId64, local_id);
        name = slice_of(number);
    }
    if (name.length == 0) {
        error_format(error, "it names no process group");
        return NO_ID;
    }
    uint32_t id = dump_group_named(reader, name, value_text(value_at(pair, 1)), error);
    if (id != NO_ID) {
        reader->groups.items[id].local_id = local_id;
    }
    return id;
}

static void read_sizes(struct entries *entries, size_t index, struct exchange *exchange)
{
    struct value entry = value_at(entries->list, index);
    bool is_all_to_all = starts_with(exchange->operation, "all_to_all") ||
                         starts_with(exchange->operation, "alltoall");
    if (!is_all_to_all && !has_one_size(exchange->operation) && !exchange_is_transfer(exchange)) {
        return;
    }
    size_t most = index + LAST_ENTRIES >= value_count(entries->list) ? MAX_TENSORS : USUAL_TENSORS;
    int64_t input = element_count(value_field(entry, "input_sizes"), most);
    exchange->unit = intern(entries, value_text(value_at(value_field(entry, "input_dtypes"), 0)));
    if (is_all_to_all) {
        exchange->dumped.sent = input;
        exchange->dumped.received = element_count(value_field(entry, "output_sizes"), most);
    } else {
        exchange->size = input;
    }
}

static bool read_entry(struct dump_reader *reader, struct entries *entries, size_t index,
                       struct error *error)
{
    struct value entry = value_at(entries->list, index);
    struct slice name = value_text(value_field(entry, "profiling_name"));
    struct value number = value_field(entry, "collective_seq_id");
    bool counts_apart = number.type != VALUE_NONE;
    int64_t sequence = sequence_or_unknown(counts_apart ? number : value_field(entry, "seq_id"));
    if (name.length == 0 || sequence == UNKNOWN) {
        return FAIL(error, "it lacks a profiling_name or a collective_seq_id");
    }
    if (value_field(entry, "retired").type != VALUE_BOOL &&
        value_field(entry, "state").type != VALUE_TEXT) {
        return FAIL(error, "it does not say whether the call ended");
    }
    struct exchange *exchange = &entries->exchanges[index];
    *exchange = (struct exchange){
        .unit = "",
        .size = UNKNOWN,
        .sequence = sequence,
        .dumped = {UNKNOWN, value_integer(value_field(entry, "p2p_seq_id")), UNKNOWN, UNKNOWN}};
    exchange->group = group_of(reader, entry, error);
    if (exchange->group == NO_ID) {
        return false;
    }
    read_name(entries, name, exchange);
    exchange->state = (uint8_t)state_of(entry, name);
    entries->is_batch_end[index] = strcmp(exchange->operation, "coalesced") == 0;
    read_sizes(entries, index, exchange);
    struct rank_state_group *group = &reader->groups.items[exchange->group].group;
    group->called = sequence;
    group->has_transfers |= exchange_is_transfer(exchange) || exchange->dumped.batch > 0;
    if (exchange_is_transfer(exchange)) {
        exchange->sequence = UNKNOWN;
        group->called = counts_apart ? sequence : UNKNOWN;
    }
    return true;
}

// Only a dump that holds every call since the start can count those of each link.
static bool number_transfers(struct entries *entries, size_t count)
{
    if (count == 0 || value_integer(value_field(value_at(entries->list, count - 1), "record_id")) !=
                          (int64_t)count - 1) {
        return true;
    }
    struct intern_table links = {0};
    ARRAY(int64_t) counts = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct exchange *exchange = &entries->exchanges[i];
        if (exchange_is_transfer(exchange)) {
            const int64_t link[] = {exchange->group, exchange->peer, exchange->kind};
            uint32_t id = intern_add(&links, link, sizeof link);
            ok = id != NO_ID && (id < counts.count || ARRAY_PUSH(&counts, 0));
            exchange->dumped.link_sequence = ok ? ++counts.items[id] : UNKNOWN;
        }
    }
    intern_free(&links);
    free(counts.items);
    return ok;
}

// The calls of a batch are never retired; the "coalesced" entry after them is, for all. And NCCL
// ends a group's collectives in order, so one that is done vouches for those before it.
static bool settle_states(struct dump_reader *reader, struct entries *entries, size_t count)
{
    struct later {
        bool has_done_batch;
        bool has_done_collective;
    } *later = array_new(reader->groups.count, sizeof *later);
    for (size_t i = count; later && i-- > 0;) {
        struct exchange *exchange = &entries->exchanges[i];
        struct later *after = &later[exchange->group];
        bool is_collective = !exchange_is_transfer(exchange) && !entries->is_batch_end[i];
        if (exchange->state == EXCHANGE_PENDING &&
            (after->has_done_batch || (is_collective && after->has_done_collective))) {
            exchange->state = EXCHANGE_DONE;
        }
        after->has_done_batch |= entries->is_batch_end[i] && exchange->state != EXCHANGE_PENDING;
        after->has_done_collective |= is_collective && exchange->state == EXCHANGE_DONE;
    }
    free(later);
    return later != NULL;
}

// The end of a batch is dropped where its calls stand for it. Returns how many are left.
static size_t drop_batch_ends(struct entries *entries, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct exchange *exchange = &entries->exchanges[i];
        const struct exchange *before = kept > 0 ? &entries->exchanges[kept - 1] : NULL;
        bool follows = before && before->group == exchange->group;
        bool is_same =
            follows && !exchange_is_transfer(exchange) && before->sequence == exchange->sequence;
        bool ends_transfers = entries->is_batch_end[i] &&
                              ((follows && exchange_is_transfer(before)) ||
                               value_field(value_at(entries->list, i), "is_p2p").integer == 1);
        if (!is_same && !ends_transfers) {
            entries->exchanges[kept++] = *exchange;
        }
    }
    return kept;
}

// A dump may hold only the pending calls. The one before the oldest of those has then finished.
static void count_finished(struct dump_reader *reader, const struct exchange *all, size_t count)
{
    for (size_t i = 0; i < reader->groups.count; i++) {
        reader->groups.items[i].group.finished = reader->groups.items[i].group.called;
    }
    for (size_t i = count; i-- > 0;) {
        if (all[i].state == EXCHANGE_PENDING && !exchange_is_transfer(&all[i])) {
            reader->groups.items[all[i].group].group.finished = all[i].sequence - 1;
        }
    }
}

// Without PyTorch's own frames inside the call, and C++ frames, which have no line.
static const char *describe_frames(struct arena *arena, struct value frames)
{
    struct text text = {0};
    size_t kept = 0;
    for (size_t i = 0; i < value_count(frames) && kept < MAX_FRAMES; i++) {
        struct value frame = value_at(frames, i);
        struct slice name = value_text(value_field(frame, "name"));
        struct slice file = value_text(value_field(frame, "filename"));
        int64_t line = value_integer(value_field(frame, "line"));
        file.length = min_size(file.length, 300);
        bool is_inside = slice_contains(file, "torch/distributed/distributed_c10d.py") ||
                         slice_contains(file, "torch/distributed/c10d_logger.py");
        if (line > 0 && !(is_inside && kept == 0)) {
            text_add_format(&text, "%s%.*s (%.*s:%" PRId64 ")", kept++ > 0 ? "\n" : "",
                            (int)min_size(name.length, 200), name.bytes, (int)file.length,
                            file.bytes, line);
        }
    }
    return kept > 0 ? text_keep(&text, arena) : NULL;
}

static void describe_end(struct rank_state *rank_state, const struct entries *entries,
                         int64_t written_ns, struct dump_facts *facts)
{
    size_t count = value_count(entries->list);
    struct value last = value_at(entries->list, count - 1);
    struct value telling = last; // the oldest that is pending, if any is
    for (size_t i = count; i-- > 0;) {
        if (entries->exchanges[i].state == EXCHANGE_PENDING) {
            telling = value_at(entries->list, i);
            facts->pending++;
        }
    }
    rank_state->frames = describe_frames(&rank_state->arena, value_field(telling, "frames"));
    int64_t timeout_ms = value_integer(value_field(telling, "timeout_ms"));
    rank_state->patience_ns =
        timeout_ms > 0 && timeout_ms <= INT32_MAX ? timeout_ms * MILLISECOND : UNKNOWN;
    int64_t last_ns = value_integer(value_field(last, "time_created_ns"));
    int64_t since_ns = value_integer(value_field(telling, "time_created_ns"));
    rank_state->last_seen_ns = last_ns > 0 && last_ns < INT64_MAX / 2 ? last_ns : UNKNOWN;
    // Archives cut a file's time to the second.
    if (written_ns != UNKNOWN && since_ns > 0 && since_ns < written_ns + SECOND) {
        rank_state->quiet_ns = max_i64(0, written_ns - since_ns);
    }
}

static bool keep_groups(struct dump_reader *reader)
{
    struct rank_state *rank_state = reader->rank_state;
    rank_state->groups =
        arena_alloc(&rank_state->arena, reader->groups.count, sizeof *rank_state->groups);
    for (size_t i = 0; rank_state->groups && i < reader->groups.count; i++) {
        rank_state->groups[rank_state->group_count++] = reader->groups.items[i].group;
    }
    return !rank_state->arena.failed;
}

static bool read_entries(struct dump_reader *reader, struct value dump, int64_t written_ns,
                         struct dump_facts *facts, struct error *error)
{
    struct entries entries = {.list = value_field(dump, "entries")};
    size_t count = value_count(entries.list);
    if (count > MAX_ENTRIES) {
        return FAIL(error, "it has more than %d entries, which is the limit", MAX_ENTRIES);
    }
    entries.exchanges = array_new(count, sizeof *entries.exchanges);
    entries.is_batch_end = array_new(count, sizeof *entries.is_batch_end);
    bool ok = (entries.exchanges && entries.is_batch_end) || fail_no_memory(error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_entry(reader, &entries, i, error);
        if (!ok) {
            error_add_place(error, "entry %zu", i + 1);
        }
    }
    ok = ok && ((settle_states(reader, &entries, count) && number_transfers(&entries, count)) ||
                fail_no_memory(error));
    if (ok) {
        facts->entries = (int64_t)count;
        describe_end(reader->rank_state, &entries, written_ns, facts);
        count = drop_batch_ends(&entries, count);
        count_finished(reader, entries.exchanges, count);
        ok = (read_group_statuses(reader, value_field(dump, "pg_status")) && keep_groups(reader) &&
              rank_state_keep_exchanges(reader->rank_state, entries.exchanges, count) &&
              !entries.texts.storage.failed) ||
             fail_no_memory(error);
    }
    free(entries.exchanges);
    free(entries.is_batch_end);
    intern_free(&entries.texts);
    return ok;
}

static const char *text_or_null(struct rank_state *rank_state, struct value value)
{
    return value_text(value).length > 0 ? keep_text(&rank_state->arena, value_text(value)) : NULL;
}

bool rank_state_of_dump(struct value dump, int64_t written_ns, struct rank_state *rank_state,
                        struct dump_facts *facts, struct error *error)
{
    enum value_type entries = value_field(dump, "entries").type;
    struct value configs = value_field(dump, "pg_config");
    if (entries != VALUE_LIST && (entries != VALUE_NONE || configs.type != VALUE_MAP)) {
        return FAIL(error, "it is no flight-recorder dump: it has no list of entries");
    }
    struct value library = value_field(dump, "comm_lib_version");
    *facts = (struct dump_facts){
        .version = text_or_null(rank_state, value_field(dump, "version")),
        .library_version = text_or_null(
            rank_state, library.type == VALUE_TEXT ? library : value_field(dump, "nccl_version")),
    };
    struct dump_reader reader = {.rank_state = rank_state};
    bool ok = read_group_configs(&reader, configs, error) &&
              read_entries(&reader, dump, written_ns, facts, error);
    intern_free(&reader.names);
    free(reader.groups.items);
    return ok;
}
