// The groups of a `top` table, between the code that finds them and the code that lays them out.
#pragma once

#include "index/ledger.h"
#include "index/operators/effort.h"
#include "tables/top.h"

// How a group's total differs among the ranks that have it.
struct rank_spread {
    int64_t ranks;
    const char *lacking; // the others, in words; null if there are none
    int64_t min_ns;
    double median_ns;
    int64_t max_ns;
    int64_t min_rank;
    int64_t median_rank; // of an even number, the lower of the middle two
    int64_t max_rank;
    int64_t fewest; // events on one rank
    int64_t most;
};

enum {
    MAX_SUMS = 4,
    MAX_IDS = 2,
};

struct group {
    const char *name;
    const char *detail;      // tells groups of one name apart, as an operator's shapes do; or null
    const char *short_name;  // of a kernel
    const char *source_name; // of a kernel, before demangling
    const char *category;    // null unless all its events share one
    struct stats stats;
    double sums[MAX_SUMS]; // a table's own figures, which add up over ranks; NaN if unknown
    int64_t ids[MAX_IDS];  // and those that are UNKNOWN unless all ranks agree
    int64_t bytes;         // of copies, or UNKNOWN
    struct ledger ledger;  // of steps
    int64_t step;          // the number of a single step, or UNKNOWN
    int64_t start_ns;      // and its start, from the origin
    const char *kind;      // and its kind, or null
    int64_t batch;         // and its requests and tokens, or UNKNOWN
    int64_t tokens;
    const char *note;          // a table's own words about it, in one profile; or null
    struct effort effort;      // of operators
    struct rank_spread spread; // in a job
};

struct filed_event {
    int64_t length;
    uint32_t group;
};

struct groups {
    ARRAY(struct group) list;
    const char *noun; // for the events, if not the usual one
    int64_t whole_ns; // what shares are of: the total before --name applies
    int64_t instances;
    int64_t instances_ns;
    bool has_kinds; // of steps, other than the plain one
    bool has_batches;
    const char *unavailable; // why this profile cannot have the table at all, or null
    bool is_of_job;          // the groups are sums over ranks

    // From groups_add or groups_file, until groups_finish.
    struct intern_table keys; // a group's index is its key's id
    ARRAY(struct filed_event) filed;
    struct text key;
    bool failed;
};

static inline struct group group_named(const char *name)
{
    return (struct group){.name = name,
                          .bytes = UNKNOWN,
                          .step = UNKNOWN,
                          .start_ns = UNKNOWN,
                          .batch = UNKNOWN,
                          .tokens = UNKNOWN};
}

// Which row an event belongs to. Only `name` must be set, and `category` must outlive the job.
struct group_key {
    const char *name;
    const char *detail;
    const char *category;
    const char *label; // the row's name under a grouping other than by name or category
};

// Counts an event, and returns its group for the table's own figures, until the next call. Null if
// --name leaves it out, or if memory runs out, which `groups` notes.
struct group *groups_add(struct analysis *analysis, const struct top_request *request,
                         struct groups *groups, struct group_key key, int64_t length);

// Counts one more event of a key that groups_add has filed in that group.
static inline void groups_add_again(struct groups *groups, uint32_t group, int64_t length)
{
    groups->whole_ns += length;
    groups->list.items[group].stats.count++;
    groups->failed |= !ARRAY_PUSH(&groups->filed, (struct filed_event){length, group});
}

// The core of groups_add, for a table that filters and names its groups itself. A new group's name
// is null.
struct group *groups_file(struct groups *groups, const struct text *key, const char *category,
                          int64_t length);

// Takes the statistics of the groups so filed. False if memory ran out at any time.
bool groups_finish(struct groups *groups);

// Checks the request, and finds and finishes its table's groups. The caller frees their list.
bool top_find_groups(struct analysis *analysis, const struct top_request *request,
                     struct groups *groups, struct top *top, struct error *error);
const char *top_headline(struct analysis *analysis, const struct top_request *request,
                         const struct groups *groups);

// Adds the table's standing remark. False if memory runs out.
bool top_add_remark(struct top *top, const struct top_request *request);

// Whether memory ran out in one of its tables.
bool top_failed(const struct top *top);

// Each appends to a zeroed `groups`.
bool group_events(struct analysis *analysis, const struct top_request *request,
                  struct groups *groups, struct error *error);
bool group_steps(struct analysis *analysis, const struct top_request *request,
                 struct groups *groups, struct error *error);
bool group_summary(struct analysis *analysis, const struct top_request *request,
                   struct groups *groups, struct error *error);

// memory.c: fills the top's `memory`, and adds a remark.
bool add_memory_peaks(struct analysis *analysis, struct top *top, struct error *error);

// False if memory runs out.
bool group_timed_steps(struct analysis *analysis, const struct top_request *request,
                       struct groups *groups);

// The name that a subject's event is shown under.
const char *subject_name(const struct analysis *analysis, enum top_subject subject, uint32_t id);

// Whether --name lets it through. A kernel may match by its short name too.
bool name_is_wanted(struct analysis *analysis, const struct top_request *request, const char *name);
