// One recorded process on its way to the outbox.
#pragma once

#include "fleet/ship/notice.h"
#include "fleet/ship/nvml.h"
#include "fleet/ship/outbox.h"
#include "fleet/ship/survey.h"

// What all feeds share.
struct shipper_context {
    const char *folder; // absolute
    int64_t window_ns;
    notice_function *tell;
    struct survey survey;
    struct outbox outbox;
    struct nvml_sampler *nvml;
};

struct segment_mark {
    int64_t step;
    uint32_t segment;
};

struct feed {
    uint64_t process;
    struct follower follower;
    struct sender *sender; // null until the process shows that it is a rank
    struct member resumed; // what an earlier shipper stored of it; else its steps are UNKNOWN
    int64_t cut_step;      // the last that is summarised, or 0
    int64_t longest_step_ns;
    int64_t heard_at;                 // steady time at which its last heartbeat was read
    int64_t stood_at;                 // steady time of its last rank state
    ARRAY(struct segment_mark) marks; // the first window that begins in each segment
    bool is_closed;                   // nothing more will be read
    bool has_failed;
    bool has_warned;
};

struct feed feed_new(uint64_t process);
void feed_free(struct feed *feed);

// Reads as far as the record of its process. False if that is not there yet.
bool feed_identify(struct feed *feed, struct shipper_context *context);

// Goes on from where a stored status says. Call it before feed_advance.
void feed_resume(struct feed *feed, const struct member *stored);

enum feed_mode {
    FEED_FOLLOW,
    FEED_FLUSH,       // also ship the steps of a window that has not ended
    FEED_JOB_IS_OVER, // and take a process that has not ended for killed
};

// Reads until one window is in the outbox, or to the end. True if there may be more. A recording
// that cannot be read is told of, and closed.
bool feed_advance(struct feed *feed, struct shipper_context *context, enum feed_mode mode);
