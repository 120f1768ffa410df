// A trace, the part of it that the user asks about, and what its names mean. Every analysis starts
// from one, and its results borrow strings from it.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/kernel_name.h"
#include "model/trace.h"

struct selection {
    int64_t device;         // a device's id, or UNKNOWN for all
    const char *step_range; // the ranges that mark steps, or null for ProfilerStep#n
    int64_t first_step;     // counted from 1, inclusive; each may be UNKNOWN
    int64_t last_step;
    int64_t since; // from the trace's origin; each may be UNKNOWN
    int64_t until;
    unsigned step_kinds; // a bit for each enum step_kind, or 0 for all
};

#define SELECT_ALL ((struct selection){UNKNOWN, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 0})

struct event_meaning {
    const char *name; // demangled
    enum kernel_category category;
};

struct analysis {
    const struct trace *trace;
    struct selection selection;
    struct interval window;         // `since` and `until` on the trace's clock
    struct event_meaning *meanings; // by id in event_names
    bool *marks_step;               // by id in range_names
    struct indexed_steps *steps;    // by lane; see steps.h
    size_t steps_count;
    string_list warnings; // the trace's, then those of the analyses
    struct arena arena;   // analyses check `failed` once, at their end

    // The parts of the index. Each is null until its accessor builds it.
    struct call_tree *call_tree;         // analysis_call_tree()
    const struct practices *practices;   // analysis_practices()
    struct range_roles *range_roles;     // analysis_range_roles()
    struct ratings *ratings;             // analysis_ratings()
    struct collective_runs *collectives; // by lane; collectives_of_lane()
};

// The trace must outlive the analysis. The caller frees the analysis, also after a failure.
bool analysis_init(struct analysis *analysis, const struct trace *trace, struct selection selection,
                   struct error *error);
void analysis_free(struct analysis *analysis);

void analysis_warn(struct analysis *analysis, const char *format, ...) PRINTF_LIKE(2, 3);

// Moves a text into the analysis's arena and frees it.
const char *analysis_keep(struct analysis *analysis, struct text *text);

// Whether a lane has GPU events and is on the selected device.
bool analysis_includes(const struct analysis *analysis, const struct lane *lane);

// Of the selected lanes, which it counts; SIZE_MAX if none has a timeline whose gaps mean anything.
size_t analysis_busiest_lane(const struct analysis *analysis, size_t *lane_count);

// Whether the user has picked steps; a window of time; either.
bool analysis_picks_steps(const struct analysis *analysis);
bool analysis_picks_window(const struct analysis *analysis);
bool analysis_picks_time(const struct analysis *analysis);

// An API function without the version suffix that only some profilers give: "cudaMalloc_v3020".
const char *analysis_function_name(struct analysis *analysis, uint32_t function);

// Flags, by id in range_names, the ranges that a user means: that exact name; else that name plus
// a number, as in "step 12"; else that pattern with * and ?. Null, with the nearest names in the
// message, if none is.
bool *analysis_match_ranges(struct analysis *analysis, const char *typed, struct error *error);

// "device 0", with the process if the trace has several with GPU work.
const char *analysis_lane_label(struct analysis *analysis, const struct lane *lane);
