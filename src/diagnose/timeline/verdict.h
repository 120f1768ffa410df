// The first lines of a timeline's report, and the command to run next.
#pragma once

#include "diagnose/timeline/finding_context.h"

// The finding context's findings must be ranked. The top finding is the one that the verdict rests
// on, if any.
const struct finding *top_finding(const struct finding_context *context);
void give_verdict(const struct finding_context *context, struct report *report);

// What the steady part is, in words, followed by how it was chosen: ", no warm-up".
const char *scope_with_warm_up(const struct finding_context *context, const char *steady);

// Gives each finding of a rule the phase in which most of its time lies.
void name_phases(struct finding_context *context);
