// A run of which each process wrote one whole file: a rocpd database, or a results.json.
#pragma once

#include "import/importer.h"
#include "import/rocprof/database/rocpd.h"

// The trace's lists to which a process appends.
enum process_list {
    LIST_GPU_EVENTS,
    LIST_CALLS,
    LIST_RANGES,
    LIST_LAUNCH_RANGES,
    LIST_COUNT,
};

struct read_process {
    size_t ends[LIST_COUNT]; // of its records, which follow those of the process before
    struct interval lifetime;
    uint32_t first_kernel; // its name, or NO_ID
    uint64_t counter_set;  // equal for the same counters; 0 if its kernels ran freely
};

struct process_files {
    struct trace *trace;
    struct launches *launches; // may be null
    const char *file;
    struct intern_table processes; // what identifies each, to notice copies
    ARRAY(struct read_process) read;
};

// Reads one file, and closes it.
typedef bool process_file_reader(struct process_files *run, struct input *input,
                                 struct error *error);

// After a process's rows are read. False if memory runs out.
bool process_files_add(struct process_files *run, const struct rocpd *rocpd, struct error *error);

bool process_files_read_run(struct source *sources, size_t count, process_file_reader *read_file,
                            struct trace *trace, struct error *error);
bool process_file_read_launches(struct launches *launches, struct input *input,
                                process_file_reader *read_file, struct error *error);
