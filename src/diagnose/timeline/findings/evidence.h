// Figures and phrases that several findings cite.
#pragma once

#include "diagnose/timeline/rules.h"

const char *evidence_longest_gap(const struct finding_context *context, enum cause cause);

// Ends a sentence that begins "... leave the GPU idle for".
const char *evidence_all_gaps(const struct finding_context *context, enum cause cause);

// The count and total length of the steady waits of one cause, and if given, of one function.
struct stats evidence_waits(const struct finding_context *context, enum cause cause,
                            uint32_t function);

// " Meanwhile the thread is in poll 62%, ...", or "" without the system's records.
const char *evidence_host_activity(const struct finding_context *context, enum cause cause);

// small_collectives.c: the exposed communication that merging would remove.
struct cost small_collectives_cost(const struct finding_context *context);

const struct cost *evidence_cost(const struct finding_context *context, enum waste waste);

// "2.0 ms a step in 12 copies a step" would be clumsy, so the count goes in brackets.
const char *evidence_owned_time(const struct finding_context *context, enum waste waste,
                                const char *singular, const char *plural_form);

const char *evidence_bytes_moved(const struct finding_context *context, enum waste waste,
                                 struct finding *finding);

// Whether large downloads go straight back up, too soon for the host to have worked on them.
bool evidence_of_round_trips(const struct finding_context *context);
#define KEEP_ON_GPU_ADVICE                                                                      \
    "The same data goes down and straight back up. Keep it on the GPU for the whole loop (one " \
    "allocation, or an OpenMP or OpenACC data region around it), and copy only the result."

// Whether a replay says that a fix is likely to win a fifth of the steady time.
bool evidence_wins_much(const struct finding_context *context, const struct fix *fix);
