#include "core/recorder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/collector.h"
#include "core/queue.h"
#include "core/settings.h"
#include "core/tracing.h"
#include "cuda/driver.h"
#include "cuda/session.h"
#include "marks/entry_points.h"
#include "marks/stacks.h"
#include "marks/steps.h"
#include "marks/timers.h"
#include "store/writer.h"

#define WATCH_PERIOD (50 * MILLISECOND)
#define LONGEST_EXIT (8 * SECOND)
// After --duration, work that was launched in time gets this long to finish.
#define AFTER_DURATION (2 * SECOND)

_Atomic enum recorder_state recorder_state;

static sem_t exit_requested;
static sem_t finished;

static bool has_run_its_time(void)
{
    return settings.duration > 0 &&
           clock_now() - settings.started > settings.delay + settings.duration + AFTER_DURATION;
}

static void *watch(void *unused)
{
    stacks_start();
    while (!semaphore_wait(&exit_requested, WATCH_PERIOD) && !has_run_its_time()) {
        steps_tick();
        tracing_tick();
        session_tick();
    }
    session_tick(); // a short job has had none
    steps_finish();
    tracing_finish();
    session_finish();
    recorder_state = RECORDER_OFF;
    collector_finish();
    writer_finish();
    sem_post(&finished);
    return unused;
}

// The watcher does the work, so that a stuck driver or disk cannot keep the job from ending.
static void finish_at_exit(void)
{
    static atomic_flag is_finishing = ATOMIC_FLAG_INIT;
    if (recorder_state == RECORDER_FORKED || atomic_flag_test_and_set(&is_finishing)) {
        return;
    }
    if (recorder_is_on()) {
        timers_collect();
    }
    sem_post(&exit_requested);
    if (!semaphore_wait(&finished, LONGEST_EXIT)) {
        say("the driver does not answer; the end of the recording is missing.");
    }
}

void gpuwhy_recorder_finish(void)
{
    if (recorder_is_on()) {
        finish_at_exit();
    }
}

static void leave_to_parent(void)
{
    recorder_state = RECORDER_FORKED;
}

static void start(void)
{
    clock_start();
    sem_init(&exit_requested, 0, 0);
    sem_init(&finished, 0, 0);
    if (!settings_read()) {
        recorder_state = RECORDER_OFF;
        return;
    }
    steps_start();
    if (pthread_atfork(NULL, NULL, leave_to_parent) != 0 || !queue_start() || !writer_start() ||
        !collector_start()) {
        say("not recording: no memory or no threads left.");
        recorder_state = RECORDER_OFF;
        return;
    }
    tracing_update();
    recorder_state = RECORDER_ON;
    if (!thread_start("gpuwhy-watch", watch) || atexit(finish_at_exit) != 0) {
        say("not recording: no threads left.");
        recorder_state = RECORDER_OFF;
    }
}

bool recorder_start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (recorder_state == RECORDER_UNSTARTED) {
        int saved_errno = errno;
        pthread_once(&once, start);
        errno = saved_errno;
    }
    return recorder_is_on();
}

void recorder_note(const char *format, ...)
{
    char text[LONGEST_QUEUED_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    say("%s", text);
    queue_record(&(struct record){.kind = RECORD_NOTE, .value_count = 1, .time = clock_now()},
                 text);
}

// The driver calls this from cuInit, maybe more than once.
EXPORTED int InitializeInjection(void);
int InitializeInjection(void)
{
    static atomic_flag was_called = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&was_called)) {
        return 1;
    }
    if (recorder_state == RECORDER_FORKED) {
        say("not recording this process: it was forked from one that was already recording.");
    }
    if (recorder_start()) {
        const char *missing = driver_load();
        if (missing) {
            recorder_note("phases are not timed on the GPU: the driver lacks %s.", missing);
        }
        session_start();
        tracing_begin_gpu();
        // Again, because the last handler runs first, and CUPTI's own may have come since.
        atexit(finish_at_exit);
    }
    return 1;
}
