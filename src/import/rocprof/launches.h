// Gathers AMD's counters into launches. A GPU counts only a few at a time, so the program is run
// in several passes; each dispatch becomes one launch, with the counters of all of them.
#pragma once

#include "import/importer.h"
#include "import/rocprof/conventions.h"
#include "import/rocprof/metrics.h"

// What a kernel takes of a compute unit.
enum resource {
    RESOURCE_VGPRS,
    RESOURCE_ACCUMULATION_VGPRS,
    RESOURCE_SGPRS,
    RESOURCE_LDS,
    RESOURCE_SCRATCH,
    RESOURCE_COUNT,
};

// The columns that hold each, in any format: rocprofv3's name comes first, and a null may follow.
extern const char *const rocprof_resource_columns[RESOURCE_COUNT][MAX_SPELLINGS];

struct dispatch {
    int64_t id;
    uint64_t process; // any key that tells the runs within a file apart
    struct slice name;
    const struct device *device; // may be null
    struct interval time;        // {0, 0} if unknown
    struct work shape;
    int64_t resources[RESOURCE_COUNT]; // or UNKNOWN
};

struct counter_value {
    uint32_t measurement;
    uint32_t name;
    uint64_t pass; // values of one name add up within a pass, as a counter's instances must
    double value;
};

struct counter_name {
    const char *text; // lives in the counters
    enum amd_counter meaning;
    bool is_kept; // fits the counters' reading_pattern
};

// One pass's view of a dispatch.
struct measurement {
    int64_t id;
    const char *name;
    const char *file;
    const char *workload;
    uint64_t process;
    double duration;
    uint32_t grid[3];
    uint32_t block[3];
    int64_t vgprs;
    uint32_t gpu; // in `gpus`
};

struct launches {
    struct counters *counters;
    ARRAY(struct measurement) measurements;
    ARRAY(struct counter_value) values;
    struct intern_table name_ids;
    ARRAY(struct counter_name) names;
    struct intern_table gpus; // of struct amd_gpu

    // Of the file that is being read.
    size_t file_start;
    const char *workload;
    struct amd_gpu gpu;

    // Of agent lists under other names, for files that have none beside them.
    struct amd_gpu listed_gpu;
    size_t listed_count;
};

// The measurement's index. NO_ID on failure.
uint32_t launches_add(struct launches *launches, const struct dispatch *dispatch,
                      struct error *error);

// The name's index in `names`. NO_ID on failure.
uint32_t launches_name(struct launches *launches, struct slice name, struct error *error);

// A name of NO_ID stands for a failure that is already in `error`.
bool launches_count(struct launches *launches, struct counter_value value, struct error *error);

// Calls `read` on each source, and makes the launches. `read` closes its input. Messages name the
// file.
bool launches_read(struct source *sources, size_t count, struct counters *counters,
                   bool (*read)(struct launches *, struct input *, struct error *),
                   struct error *error);

// launch_passes.c: makes a launch of each dispatch that was measured.
bool launches_join_passes(struct launches *launches, struct error *error);

// counters_csv.c
bool rocprof_read_csv_counters(struct source *sources, size_t count, struct counters *counters,
                               struct error *error);
