#include "import/recording/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "import/recording/reader.h"
#include "io/protobuf.h"

struct follower follower_new(uint32_t segment)
{
    return (struct follower){
        .has_lost_its_start = segment > 0,
        .last_heartbeat = INT64_MIN,
        .complete_until = INT64_MIN,
        .segment = segment,
        .offset = SEGMENT_HEADER_SIZE,
        .descriptor = -1,
        .is_after_break = segment > 0,
        .whole_from = INT64_MIN,
    };
}

static void chunk_free(struct held_chunk *chunk)
{
    free(chunk->body);
    text_free(&chunk->definitions);
}

void follower_rest(struct follower *follower)
{
    if (follower->descriptor >= 0) {
        close(follower->descriptor);
    }
    follower->descriptor = -1;
}

void follower_free(struct follower *follower)
{
    follower_rest(follower);
    for (size_t i = 0; i < follower->chunks.count; i++) {
        chunk_free(&follower->chunks.items[i]);
    }
    free(follower->chunks.items);
    free(follower->steps.items);
    *follower = follower_new(0);
}

// GPU events and calls are nearly all of a chunk, and are passed over without being decoded. Each
// kind counts its times by itself, so the other kinds still read right.
static bool sift(struct follower *follower, struct held_chunk *chunk, struct text *marks)
{
    struct slice unread = {(const char *)chunk->body, chunk->length};
    while (unread.length >= 2) {
        const char *start = unread.bytes;
        uint64_t length = (uint8_t)start[1];
        unread = (struct slice){start + 1 + (length < 0x80), unread.length - 1 - (length < 0x80)};
        if ((length >= 0x80 && !protobuf_take_varint(&unread, &length)) || length > unread.length) {
            return false;
        }
        unread = (struct slice){unread.bytes + length, unread.length - length};
        int kind = (uint8_t)*start;
        if (kind == RECORD_OP || kind == RECORD_CALL) {
            follower->has_gpu_events |= kind == RECORD_OP;
            continue;
        }
        bool defines = kind <= RECORD_WORK || kind == RECORD_NOTE;
        if (defines) {
            text_add_bytes(&chunk->definitions, start, (size_t)(unread.bytes - start));
        }
        if (defines || kind == RECORD_STEP || kind == RECORD_HEARTBEAT ||
            kind == RECORD_COLLECTIVE) {
            text_add_bytes(marks, start, (size_t)(unread.bytes - start));
        }
    }
    return unread.length == 0;
}

static void find_host(struct follower *follower, const struct text *marks, uint64_t id)
{
    struct chunk_reader reader;
    struct record record;
    chunk_open(&reader, (const uint8_t *)marks->bytes, marks->length);
    while (chunk_next(&reader, &record) == RECORD_READ && record.kind != RECORD_PROCESS) {
        if (record.kind == RECORD_STRING && (uint64_t)record.serial == id) {
            snprintf(follower->host, sizeof follower->host, "%.*s", (int)reader.text_length,
                     reader.text);
        }
    }
}

// A loss of our own making tells the reader what a break hides.
static bool bridge_break(struct follower *follower, int64_t until)
{
    follower->is_after_break = false;
    if (follower->chunks.count == 0) {
        follower->whole_from = until;
        return true;
    }
    uint8_t bytes[CHUNK_HEADER_SIZE + LONGEST_RECORD];
    struct chunk_writer writer;
    int64_t start = clamp_i64(follower->complete_until, 0, until);
    chunk_begin(&writer, bytes);
    chunk_add(&writer, &(struct record){RECORD_LOSS, LOSS_VALUES, start, until - start,
                                        .values = {[LOSS_CAUSE] = LOST_IN_WRITING}});
    struct held_chunk chunk = {.length = writer.length - CHUNK_HEADER_SIZE, .heartbeat = INT64_MIN};
    chunk.segment = follower->segment;
    chunk.body = malloc(chunk.length);
    if (!chunk.body || !ARRAY_PUSH(&follower->chunks, chunk)) {
        free(chunk.body);
        return false;
    }
    memcpy(chunk.body, bytes + CHUNK_HEADER_SIZE, chunk.length);
    follower->held_bytes += chunk.length;
    return true;
}

static void meet_process(struct follower *follower, const struct record *record,
                         const struct text *marks)
{
    if (follower->has_process) {
        return;
    }
    follower->has_process = true;
    follower->is_rank_stated = small_or_unknown(record->values[PROCESS_RANK]) != UNKNOWN;
    follower->rank = small_or_unknown(record->values[PROCESS_RANK]);
    follower->world_size = small_or_unknown(record->values[PROCESS_WORLD_SIZE]);
    follower->started = (int64_t)(record->values[PROCESS_STARTED] & LARGEST_TIME);
    find_host(follower, marks, record->values[PROCESS_HOST]);
}

static void meet_collective(struct follower *follower, const struct record *record)
{
    follower->has_collectives = true;
    follower->last_progress = max_i64(follower->last_progress, record->time);
    int64_t size = small_or_unknown(record->values[COLLECTIVE_RANKS]);
    if (!follower->is_rank_stated && size > follower->world_size) {
        follower->world_size = size;
        follower->rank = small_or_unknown(record->values[COLLECTIVE_RANK]);
    }
}

static bool meet_step(struct follower *follower, const struct record *record)
{
    uint64_t priority = step_priority(record->values[STEP_SOURCE], record->values[STEP_FALLBACK]);
    if (priority < follower->step_priority) {
        return true; // void
    }
    struct followed_step step = {{record->time, record->time + record->duration},
                                 (record->serial & INT32_MAX) + 1,
                                 follower->segment};
    for (size_t i = follower->chunks.count; i-- > 0;) {
        const struct held_chunk *chunk = &follower->chunks.items[i];
        step.segment = chunk->segment;
        if (chunk->heartbeat != INT64_MIN && chunk->heartbeat < step.time.start) {
            break;
        }
    }
    follower->last_progress = max_i64(follower->last_progress, step.time.end);
    if (priority > follower->step_priority) {
        follower->step_priority = priority;
        follower->steps.count = 0;
    }
    if (!ARRAY_PUSH(&follower->steps, step)) {
        return false;
    }
    // Threads that take turns at marking steps are drained one after the other.
    struct followed_step *steps = follower->steps.items;
    for (size_t i = follower->steps.count - 1; i > 0 && steps[i - 1].number > step.number; i--) {
        steps[i] = steps[i - 1];
        steps[i - 1] = step;
    }
    return true;
}

static void meet_heartbeat(struct follower *follower, const struct record *record)
{
    follower->last_heartbeat = record->time;
    follower->complete_until =
        record->time - (int64_t)(record->values[HEARTBEAT_LAG] & LARGEST_TIME);
    follower->unix_offset = record->serial > 0 ? (record->serial & LARGEST_TIME) - record->time : 0;
    follower->has_ended = record->values[HEARTBEAT_IS_LAST];
}

static void meet_device(struct follower *follower, const struct record *record)
{
    uint64_t id = record->values[record->kind == RECORD_WORK ? WORK_VALUE_DEVICE : DEVICE_ID];
    if (id < MAX_FOLLOWED_DEVICES && record->kind == RECORD_WORK) {
        follower->devices[id].kernels += record->values[WORK_VALUE_KIND] == RECORDED_KERNEL;
    } else if (id < MAX_FOLLOWED_DEVICES) {
        follower->devices[id].uuid[0] = record->values[DEVICE_UUID_FIRST];
        follower->devices[id].uuid[1] = record->values[DEVICE_UUID_SECOND];
    }
}

static bool take_marks(struct follower *follower, struct held_chunk *chunk,
                       const struct text *marks, struct error *error)
{
    struct chunk_reader reader;
    struct record record;
    enum record_result result;
    bool ok = !marks->failed && !chunk->definitions.failed;
    chunk_open(&reader, (const uint8_t *)text_string(marks), marks->length);
    while ((result = chunk_next(&reader, &record)) == RECORD_READ && ok) {
        if (!check_record_time(&record, error)) {
            return false;
        }
        if (record.kind == RECORD_PROCESS) {
            chunk->is_fresh = true;
            meet_process(follower, &record, marks);
            ok = !follower->is_after_break || bridge_break(follower, record.time);
        } else if (record.kind == RECORD_STEP) {
            ok = meet_step(follower, &record);
        } else if (record.kind == RECORD_HEARTBEAT) {
            meet_heartbeat(follower, &record);
            chunk->heartbeat = record.time;
        } else if (record.kind == RECORD_COLLECTIVE) {
            meet_collective(follower, &record);
        } else if (record.kind == RECORD_WORK || record.kind == RECORD_DEVICE) {
            meet_device(follower, &record);
        }
    }
    return ok ? result != RECORD_MALFORMED || FAIL(error, "a record is malformed")
              : fail_no_memory(error);
}

// Takes the chunk over.
static bool take_chunk(struct follower *follower, struct held_chunk *chunk, struct error *error)
{
    struct text marks = {0};
    bool ok = (sift(follower, chunk, &marks) || FAIL(error, "a record is malformed")) &&
              take_marks(follower, chunk, &marks, error);
    text_free(&marks);
    // Before the first record of its process, a segment can only tell of losses.
    bool is_held = ok && !follower->is_after_break;
    if (is_held && ARRAY_PUSH(&follower->chunks, *chunk)) {
        follower->held_bytes += chunk->length;
        return true;
    }
    chunk_free(chunk);
    return is_held ? fail_no_memory(error) : ok;
}

static enum follow_result read_next_chunk(struct follower *follower, struct error *error)
{
    uint8_t header[CHUNK_HEADER_SIZE];
    ssize_t got = pread(follower->descriptor, header, sizeof header, follower->offset);
    struct held_chunk chunk = {.heartbeat = INT64_MIN, .segment = follower->segment};
    follower->is_torn = got != 0;
    if (got == sizeof header && (chunk.length = chunk_body_length(header)) <= LARGEST_CHUNK) {
        chunk.body = array_new(chunk.length, 1);
        got = chunk.body ? pread(follower->descriptor, chunk.body, chunk.length,
                                 follower->offset + CHUNK_HEADER_SIZE)
                         : -1;
    }
    if (got < 0) {
        error_format(error, "cannot read: %s", strerror(errno));
    }
    if (!chunk.body || (size_t)got != chunk.length || !chunk_is_intact(header, chunk.body)) {
        free(chunk.body);
        return got < 0 ? FOLLOW_FAILED : FOLLOW_AT_END;
    }
    int64_t size = CHUNK_HEADER_SIZE + (int64_t)chunk.length;
    if (!take_chunk(follower, &chunk, error)) {
        error_add_place(error, "the chunk at byte %" PRId64, follower->offset);
        return FOLLOW_FAILED;
    }
    follower->offset += size;

    return FOLLOW_MORE;
}

static void move_to(struct follower *follower, uint32_t segment, bool is_break)
{
    follower_rest(follower);
    follower->is_after_break |= is_break;
    follower->has_lost_its_start |= is_break;
    follower->segment = segment;
    follower->offset = SEGMENT_HEADER_SIZE;
}

enum follow_result follower_read(struct follower *follower, const struct segment_file *files,
                                 size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (files[i].number < follower->segment) {
            continue;
        }
        if (files[i].number > follower->segment) {
            move_to(follower, files[i].number, true);
        }
        if (follower->descriptor < 0) {
            follower->descriptor = open(files[i].path, O_RDONLY | O_CLOEXEC);
        }
        follower->is_torn = true;
        enum follow_result result = FOLLOW_AT_END;
        if (follower->descriptor >= 0) {
            result = read_next_chunk(follower, error);
        } else if (errno != ENOENT) { // else the disk cap has just dropped it
            error_format(error, "cannot open: %s", strerror(errno));
            result = FOLLOW_FAILED;
        }
        if (result == FOLLOW_FAILED) {
            error_add_place(error, "%s", files[i].path);
        }
        if (result != FOLLOW_AT_END || files[count - 1].number == follower->segment) {
            return result;
        }
        move_to(follower, follower->segment + 1, follower->is_torn);
    }
    return FOLLOW_AT_END;
}

bool follower_is_starved(const struct follower *follower, const struct segment_file *newest)
{
    uint8_t header[SEGMENT_HEADER_SIZE];
    int descriptor = open(newest->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool is_read = read(descriptor, header, sizeof header) == sizeof header;
    close(descriptor);
    // The recorder empties this chunk as soon as it can append again.
    return is_read && !follower->has_ended && chunk_body_length(header + SEGMENT_IDENTITY_SIZE) > 0;
}

void follower_forget(struct follower *follower, int64_t before)
{
    size_t gone = 0;
    while (gone < follower->steps.count && follower->steps.items[gone].time.start < before) {
        gone++;
    }
    if (gone > 0) {
        follower->steps.count -= gone;
        memmove(follower->steps.items, follower->steps.items + gone,
                follower->steps.count * sizeof *follower->steps.items);
    }
    size_t first_needed;
    size_t first_whole =
        follower_first_whole(follower, before, &first_needed, &follower->whole_from);
    size_t kept = 0;
    for (size_t i = 0; i < follower->chunks.count; i++) {
        struct held_chunk chunk = follower->chunks.items[i];
        if (i < first_whole && chunk.body) {
            follower->has_lost_its_start = true;
            follower->held_bytes -= chunk.length;
            free(chunk.body);
            chunk.body = NULL;
        }
        if (i < first_needed || (!chunk.body && chunk.definitions.length == 0)) {
            chunk_free(&chunk);
        } else {
            follower->chunks.items[kept++] = chunk;
        }
    }
    follower->chunks.count = kept;
}
