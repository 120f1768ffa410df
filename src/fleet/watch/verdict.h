// What is kept of a judgement or a hang: small, and with no need of the summaries.
#pragma once

#include "fleet/watch/membership.h"
#include "render/json_writer.h"

struct gathering;
struct history;

enum {
    MAX_BLAMED = 64
};

// Strings may be null, and figures UNKNOWN or NaN.
struct blamed_rank {
    int64_t rank;
    int64_t peer; // a healthy rank that does the same work
    const char *cause;
    const char *hang_kind;
    const char *host;
    const char *reason;
    const char *gpu;     // what NVML adds
    const char *command; // opens its raw data, on its host
    double factor;
    int64_t lost_ns;
    double lost_share; // of the judged time
    int64_t since_step;
    bool is_lasting; // it was slow in nearly all of the last steps
};

// A zeroed verdict has no cause, and says that there is none yet.
struct verdict {
    const char *cause; // "none", "slow-gpu", "hang" and so on
    const char *hang_kind;
    const char *text;
    const char *advice;
    const char *pause;  // with no cause: the job stands still, but too briefly for a hang
    bool is_conclusive; // ranks could be compared
    struct bounds steps;
    int64_t ranks;

    double slowdown;
    double step_ns; // a median
    int64_t culprit_count;
    ARRAY(struct blamed_rank) culprits; // the first MAX_BLAMED
    int64_t missing_count;
    const char *missing; // "2, 5-9"
    struct arena arena;
};

void verdict_free(struct verdict *verdict);

// These are false if memory runs out. The caller frees the verdict in any case.
bool verdict_of_window(const struct gathering *gathering, const struct membership *membership,
                       struct bounds steps, struct history *history, struct verdict *verdict);

// Gives it no cause unless the job stands still for long enough; that is then "hang" or
// "standstill". Sets *is_moving if some rank is known to make progress. `patience_ns` may be
// UNKNOWN.
bool verdict_of_rank_states(const struct membership *membership, int64_t patience_ns,
                            struct problems problems, struct verdict *verdict, bool *is_moving);

struct blamed_rank blamed_nobody(const char *cause);

// For those two.
const char *verdict_keep(struct verdict *verdict, const char *string);
void verdict_note_missing(struct verdict *verdict, const int64_t *ranks, size_t count);
struct blamed_rank blamed_at(struct verdict *verdict, const struct membership *membership,
                             int64_t rank, const char *cause);

// "gpuwhy COMMAND PATH", quoted for the shell, with --rank unless that is UNKNOWN.
const char *command_for(struct arena *arena, const char *command, const char *path, int64_t rank);

// "rank 3 on node1: its kernels run 30% slower. It costs ..."
const char *describe_blame(const struct blamed_rank *blamed, struct arena *arena);

// As members of the open object.
void write_verdict_json(struct json_writer *json, const struct verdict *verdict);
void write_blamed_json(struct json_writer *json, const struct blamed_rank *blamed);
