// What the commands that read a profile share: options in, a trace loaded, a page out.
#pragma once

#include "api/command.h"
#include "diagnose/kernel/review.h"
#include "profile/profile.h"
#include "render/html/pages.h"

enum takes {
    TAKES_TIMELINE,
    TAKES_COUNTERS,
    TAKES_EITHER, // or both
};

struct command_context {
    const struct arguments *arguments;
    const char *const *paths;
    size_t path_count;
    const char *output_path; // or null
    struct page page;
    struct heading heading;
    enum takes takes;        // set it before command_load
    unsigned extras;         // likewise; enum extra, or-ed
    bool takes_ranks;        // likewise; several ranks' profiles then leave the trace empty
    const char *metrics;     // likewise; the pattern of the raw metrics to keep, or null
    struct run *run;         // likewise, to pick one of the profile's; else it is that of the trace
    struct profile *profile; // null until it is open
    struct selection selection;
    const struct trace *trace; // its format is null if there is no timeline
    const struct counters *counters;
    struct analysis analysis;

    struct profile own_profile;
    struct trace no_trace;
};

// Checks the output options and prepares the page. Call command_end in any case.
bool command_begin(struct command_context *context, const struct arguments *arguments,
                   const char *const *paths, size_t path_count, struct error *error);

// What to open these paths with.
struct profile_request request_for(const struct arguments *arguments, const char *const *paths,
                                   size_t path_count);

// Opens the profile, unless it is open.
bool command_open(struct command_context *context, struct error *error);

bool read_selection(const struct arguments *arguments, struct selection *selection,
                    struct error *error);

// Refuses these options, for a profile whose `content` is no timeline.
bool check_unselected(const struct arguments *arguments, option_set options, const char *content,
                      struct error *error);

// Checks the selection options, and reads the trace and the counters.
bool command_read(struct command_context *context, struct error *error);

// Likewise, and starts the analysis.
bool command_load(struct command_context *context, struct error *error);

// Lets an analysis of a run's trace share its steps with other questions to an open profile.
// Accepts a null run.
void command_share_steps(const struct command_context *context, struct run *run,
                         struct analysis *analysis);

// Adds warnings, but for those that the context has.
void command_warn(struct command_context *context, const string_list *warnings);

// Sets the heading, for a command that does not call command_load.
void command_name_page(struct command_context *context);

// All rules on all of the counters that were read.
bool command_review(struct command_context *context, struct review *review, struct error *error);

// --limit; else `for_people` in text and Markdown, 0 in JSON and CSV, and hundreds in HTML.
bool command_limit(const struct command_context *context, size_t for_people, size_t *limit,
                   struct error *error);

// Applies --sort, if it was given.
bool command_sort(const struct command_context *context, struct table *table, struct error *error);

// Sets the heading's next command, on the same paths and with the same selection.
void command_suggest(struct command_context *context, struct next_command next);

// For a command that delivers its output itself.
void command_free(struct command_context *context);

// If `ok`, prints the warnings and delivers the page. Frees everything and gives the exit status.
int command_end(struct command_context *context, bool ok, struct error *error);
