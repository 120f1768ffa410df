#include "base/pipeline.h"

#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

size_t worker_count(void)
{
    const char *asked = getenv("GPUWHY_THREADS");
    long count = asked ? strtol(asked, NULL, 10) : 0;
    cpu_set_t usable;
    if (count <= 0 && sched_getaffinity(0, sizeof usable, &usable) == 0) {
        count = CPU_COUNT(&usable);
    }
    return (size_t)clamp_i64(count, 1, MAX_WORKERS);
}

struct thread_start {
    void *(*body)(void *);
    void *shared;
    locale_t locale;
};

// A new thread would have the process's locale, and not that of the thread that it works for.
static void *start_thread(void *argument)
{
    const struct thread_start *start = argument;
    uselocale(start->locale);
    return start->body(start->shared);
}

// Runs `body` here and on up to count - 1 new threads. One that cannot start only costs speed.
static void run_on_threads(size_t count, void *(*body)(void *), void *shared)
{
    pthread_t threads[MAX_WORKERS];
    struct thread_start start = {body, shared, uselocale(NULL)};
    size_t started = 0;
    while (started + 1 < min_size(count, MAX_WORKERS) &&
           pthread_create(&threads[started], NULL, start_thread, &start) == 0) {
        started++;
    }
    body(shared);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}

struct pipeline_state {
    const struct pipeline *pipeline;
    struct error *error;
    atomic_size_t workers_started;
    atomic_bool failed;

    pthread_mutex_t take_lock;
    size_t taken;
    bool drained;

    pthread_mutex_t commit_lock;
    pthread_cond_t turn_changed;
    size_t committed;
};

static enum take_result take_batch(struct pipeline_state *state, void *batch, size_t *turn,
                                   struct error *error)
{
    enum take_result result = TAKE_NOTHING_LEFT;
    pthread_mutex_lock(&state->take_lock);
    if (!state->drained && !state->failed) {
        result = state->pipeline->take(state->pipeline->context, batch, error);
        state->drained = result != TAKE_BATCH;
        *turn = state->taken++;
    }
    pthread_mutex_unlock(&state->take_lock);
    return result;
}

static void commit_in_turn(struct pipeline_state *state, void *batch, size_t turn, bool ready,
                           struct error *error)
{
    pthread_mutex_lock(&state->commit_lock);
    while (state->committed != turn) {
        pthread_cond_wait(&state->turn_changed, &state->commit_lock);
    }
    const struct pipeline *pipeline = state->pipeline;
    if (!state->failed && !(ready && pipeline->commit(pipeline->context, batch, error))) {
        *state->error = *error;
        state->failed = true;
    }
    state->committed++;
    pthread_cond_broadcast(&state->turn_changed);
    pthread_mutex_unlock(&state->commit_lock);
}

static void *pipeline_worker(void *shared)
{
    struct pipeline_state *state = shared;
    const struct pipeline *pipeline = state->pipeline;
    void *batch = (char *)pipeline->batches + state->workers_started++ * pipeline->batch_size;
    struct error error = {0};
    size_t turn = 0;
    enum take_result taken;
    while ((taken = take_batch(state, batch, &turn, &error)) != TAKE_NOTHING_LEFT) {
        bool ready = taken == TAKE_BATCH &&
                     (!pipeline->work || pipeline->work(pipeline->context, batch, &error));
        commit_in_turn(state, batch, turn, ready, &error);
    }
    return NULL;
}

bool pipeline_run(const struct pipeline *pipeline, struct error *error)
{
    struct pipeline_state state = {
        .pipeline = pipeline,
        .error = error,
        .take_lock = PTHREAD_MUTEX_INITIALIZER,
        .commit_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    run_on_threads(pipeline->workers, pipeline_worker, &state);
    return !state.failed;
}

struct loop_state {
    bool (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
};

static void *loop_worker(void *shared)
{
    struct loop_state *state = shared;
    for (size_t index = state->next++; index < state->count; index = state->next++) {
        if (!state->job(state->context, index)) {
            state->failed = true;
        }
    }
    return NULL;
}

bool parallel_for(size_t count, bool (*job)(void *context, size_t index), void *context)
{
    struct loop_state state = {.job = job, .context = context, .count = count};
    run_on_threads(count > 1 ? min_size(count, worker_count()) : 1, loop_worker, &state);
    return !state.failed;
}

struct stretches {
    bool (*job)(void *context, size_t first, size_t end);
    void *context;
    size_t count;
};

static bool run_stretch(void *context, size_t index)
{
    const struct stretches *stretches = context;
    size_t first = index * PARALLEL_STRETCH;
    return stretches->job(stretches->context, first,
                          min_size(first + PARALLEL_STRETCH, stretches->count));
}

bool parallel_stretches(size_t count, bool (*job)(void *context, size_t first, size_t end),
                        void *context)
{
    struct stretches stretches = {job, context, count};
    return parallel_for((count + PARALLEL_STRETCH - 1) / PARALLEL_STRETCH, run_stretch, &stretches);
}
