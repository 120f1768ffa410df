// What include/gpuwhy.h and the Python package call. Programs built against one release run with
// the recorder of a later one, so these never change.
#pragma once

#include "core/system.h"

enum mark_flag {
    MARK_IS_AUTOMATIC = 1,   // made by a hook; for a phase, no reason to start the recorder
    MARK_IS_ON_HOST = 2,     // it launches no GPU work, so no events are spent on it
    MARK_IS_FROM_CALL = 4,   // a step that is a model's outermost call
    MARK_IS_FROM_ENGINE = 8, // a step of a serving engine
    MARK_IS_PASSIVE = 16,    // a step that is no reason to start the recorder
    MARK_IS_RANGE = 32,      // a phase that is recorded as a plain range
};

EXPORTED void gpuwhy_recorder_step(void *stream, int flags);

// Returns the phase's depth on this thread, or -1 if nothing is being recorded.
EXPORTED int gpuwhy_recorder_phase_begin(const char *name, void *stream, int flags);

// Ends the phase at that depth and any left open inside it; -1 means the innermost.
EXPORTED void gpuwhy_recorder_phase_end(int depth);

enum tracing_answer {
    TRACING_NEVER_AGAIN = -1,
    TRACING_NOT_NOW,
    TRACING_NOW,
    TRACING_ONCE_STARTED,
};

// Whether phases are wanted until the caller's next step mark.
EXPORTED int gpuwhy_recorder_tracing(void);

// Reads the GPU times that are ready. For the end of a program, while CUDA is still there.
EXPORTED void gpuwhy_recorder_collect(void);

// Ends the recording as exit() would. For a program that is about to call _exit.
EXPORTED void gpuwhy_recorder_finish(void);
