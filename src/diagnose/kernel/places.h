// Where in its source a kernel's findings arise.
#pragma once

#include "diagnose/kernel/rule.h"
#include "model/table.h"

// Says where in the kernel the claim arises. The hotspots may be null, or empty.
void claim_locate(struct claim *claim, struct arena *arena, const struct hotspots *hotspots);

// For a claim that has no line yet: the kernel's own if the launch is at fault, else its hottest.
void claim_complete_place(struct claim *claim, const struct kernel_rule *rule,
                          const struct launch *launch, struct arena *arena);

// What would give a launch its lines, or their text. Null if it has both.
const char *missing_lines_words(const struct launch *launch);

// A row for each line. For people it has only those that matter, and functions without lines too.
void tabulate_lines(const struct launch *launch, bool is_for_people, struct table *table,
                    struct arena *arena);
