// Totals steady idle time by where in the host's code it arose.
#pragma once

#include "index/gaps.h"
#include "index/host_activity.h"
#include "index/steps.h"
#include "index/user_stack.h"

enum site_kind {
    SITE_CALL,     // an API function
    SITE_CULPRIT,  // a range that is itself the cause, such as a data loader's
    SITE_RANGE,    // the innermost range of the user's around it
    SITE_OPERATOR, // the outermost operator: inner ones, such as aten::view, say little
    SITE_KIND_COUNT,
};

struct site {
    enum cause cause;
    enum site_kind kind;
    uint32_t name; // in functions for SITE_CALL, else in range_names
};

struct site_total {
    struct site site;
    int64_t idle_ns;
};

struct idle_sites {
    const struct lane_host *host;
    int64_t too_long;       // a range that spans nearly everything locates nothing
    struct call_tree *tree; // its queries move its cursors, so no other thread may use it meanwhile
    bool skips_host_code;   // time outside waits and culprits gets no range, operator or frame
    uint32_t unnamed_thread;
    struct interval unnamed; // in which that thread has no range or operator that locates
    bool *names_step;        // by id in range_names: the markers of this lane's steps
    int64_t *idle_by_wait;

    struct intern_table keys;
    ARRAY(struct site_total) totals;
    uint32_t (*recent)[SITE_KIND_COUNT]; // the last total of each name, to spare most look-ups
    frame_times frames[CAUSE_COUNT];
    ARRAY(struct thread_stretch) pauses[CAUSE_HOST_CODE + 1]; // only where there are host states

    // If set, it gets each steady piece in place of the totals.
    void (*divert)(void *context, const struct gap_piece *piece, const struct gpu_event *next);
    void *divert_context;

    // By cause: the gap in which it took longest, and the GPU event that ended that gap.
    struct worst_gap {
        int64_t idle_ns;
        int64_t start;
        const struct gpu_event *next;
        int64_t gap_count;
    } worst[CAUSE_COUNT];
    bool failed;
};

// The caller frees the result, also if memory runs out.
bool idle_sites_init(struct idle_sites *sites, const struct lane_host *host,
                     const struct steps *steps);
void idle_sites_free(struct idle_sites *sites);

// Adds the steady part of the gap that the explainer has just split.
void idle_sites_add(struct idle_sites *sites, const struct gap_explainer *explainer,
                    const struct gpu_event *next, struct interval steady);

// Likewise a gap of which gap_plain_cause found the cause.
void idle_sites_add_plain(struct idle_sites *sites, enum cause cause, struct interval gap,
                          const struct gpu_event *next, struct interval steady);

// After the last gap: locates the waits, and sorts `totals`, largest first. False if memory ran
// out at any time.
bool idle_sites_finish(struct idle_sites *sites);

// A step's marker locates nothing.
bool idle_sites_is_marker(const struct idle_sites *sites, const struct range *range);

// The outermost operator that locates an instant, else the innermost such range; or NO_ID.
uint32_t idle_sites_range_at(struct idle_sites *sites, uint32_t thread, int64_t instant);
