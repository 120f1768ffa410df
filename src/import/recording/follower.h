// Follows one process's recording as it grows. Each byte is read once; the chunks that are still
// wanted are held in memory, and can be turned into a trace at any time.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/trace.h"

struct segment_file {
    const char *path;
    uint32_t number;
};

struct followed_step {
    struct interval time;
    int64_t number;   // from 1
    uint32_t segment; // nothing of it lies in an earlier one
};

struct held_chunk {
    uint8_t *body; // null once forgotten
    size_t length;
    struct text definitions; // those of its records that later chunks may need
    int64_t heartbeat;       // the time of its last, or INT64_MIN
    uint32_t segment;
    bool is_fresh; // it needs no chunk before it
};

struct followed_device {
    uint64_t uuid[2];
    int64_t kernels; // how many different ones it has run
};

enum {
    MAX_FOLLOWED_DEVICES = 32,
    LONGEST_HOST = 255,
};

// Times are on the recording's clock.
struct follower {
    // These are known once `has_process` is set.
    bool has_process;
    bool is_rank_stated; // else the largest communicator so far gives it
    int64_t rank;        // these two may be UNKNOWN
    int64_t world_size;
    int64_t started;
    char host[LONGEST_HOST + 1];

    bool has_gpu_events;
    bool has_collectives;
    bool has_ended;
    bool is_torn;            // what comes next is cut off or damaged, or is being written
    bool has_lost_its_start; // something has been forgotten, or was gone before it could be read
    int64_t last_progress;   // its last step or collective, or 0
    int64_t last_heartbeat;  // these two are INT64_MIN before the first
    int64_t complete_until;  // all work launched before this has been read
    int64_t unix_offset;     // Unix time less the recording's
    ARRAY(struct followed_step) steps; // by rising number
    struct followed_device devices[MAX_FOLLOWED_DEVICES];
    size_t held_bytes;

    // The rest is the follower's own.
    uint32_t segment;
    int64_t offset;
    int descriptor;
    bool is_after_break;
    uint64_t step_priority;
    int64_t whole_from; // what was launched earlier may be missing
    ARRAY(struct held_chunk) chunks;
};

// It starts at the first segment of that number or above.
struct follower follower_new(uint32_t segment);
void follower_free(struct follower *follower);

enum follow_result {
    FOLLOW_MORE,
    FOLLOW_AT_END, // for now
    FOLLOW_FAILED,
};

// Reads one more chunk. `files` are the process's segments, in order, as they were listed before
// this call. Missing and damaged parts count as untraced. Messages name the file.
enum follow_result follower_read(struct follower *follower, const struct segment_file *files,
                                 size_t count, struct error *error);

// Closes its file until the next read.
void follower_rest(struct follower *follower);

// Whether the recorder has had to drop what came after the last heartbeat, as on a full disk.
bool follower_is_starved(const struct follower *follower, const struct segment_file *newest);

// Frees the steps that began before an instant, and the chunks that tell only of such time.
void follower_forget(struct follower *follower, int64_t before);

// The index of the first chunk that can tell of time from `from` on. Of those from *first_needed up
// to it, only the definitions matter. What was launched before *whole_from may then be missing.
size_t follower_first_whole(const struct follower *follower, int64_t from, size_t *first_needed,
                            int64_t *whole_from);

// What is held, from an instant on; earlier time counts as untraced. The caller frees the trace,
// also after a failure.
bool follower_trace(const struct follower *follower, int64_t from, struct trace *trace,
                    struct error *error);

// Appends the same as the bytes of a recording by itself.
void follower_excerpt(const struct follower *follower, uint64_t process, int64_t from,
                      struct text *bytes);
