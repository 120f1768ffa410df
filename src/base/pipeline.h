// Work in batches on several threads, with the same result as on one.
#pragma once

#include "base/error.h"

enum take_result {
    TAKE_BATCH,
    TAKE_NOTHING_LEFT,
    TAKE_FAILED,
};

// Each worker owns one batch and repeats the three stages. `take` and `commit` may run at the same
// time as each other, so they must touch different parts of the context.
struct pipeline {
    void *context;
    void *batches; // `workers` of them
    size_t batch_size;
    size_t workers;

    // One worker at a time.
    enum take_result (*take)(void *context, void *batch, struct error *error);
    // Many workers at a time; may be null.
    bool (*work)(const void *context, void *batch, struct error *error);
    // One worker at a time, in the order taken.
    bool (*commit)(void *context, void *batch, struct error *error);
};

enum {
    MAX_WORKERS = 8
};

// The cores that this process may use, at most MAX_WORKERS. GPUWHY_THREADS overrides them.
size_t worker_count(void);

// Stops at the first failure in batch order; every batch before that one is committed.
bool pipeline_run(const struct pipeline *pipeline, struct error *error);

// Calls job(context, 0) to job(context, count - 1) on several threads. False if any is false.
bool parallel_for(size_t count, bool (*job)(void *context, size_t index), void *context);

// The same for stretches [first, end) that tile [0, count). Each starts at a multiple of
// PARALLEL_STRETCH, and is short enough for its events to stay in a core's cache.
enum {
    PARALLEL_STRETCH = 1 << 13
};
bool parallel_stretches(size_t count, bool (*job)(void *context, size_t first, size_t end),
                        void *context);
