// Two timelines under comparison: the chosen lane of each, and its account.
#pragma once

#include "diagnose/diff/lanes.h"

// A steady part without step markers stands for a run only if it has this much of its work.
#define LEAST_REPRESENTED 0.75

struct timeline_pair {
    struct diff_comparison *comparison;
    struct timeline timelines[SIDES];
    struct lane_outline lanes[SIDES];
    struct account accounts[SIDES];
    bool are_open; // the accounts
};

// `narrowed` gives the first step, or a start of time, in place of each run's own warm-up. It may
// be null. False if memory runs out.
bool open_accounts(struct timeline_pair *pair, const struct selection narrowed[SIDES]);

// Sets the comparison's tallies to the totals of the open accounts.
void tally_accounts(struct timeline_pair *pair);

// Whether most kernels that both have run equally often: then both tallies are of one unit.
bool calls_agree(const struct diff_groups *groups);

void remark_on_warm_up(struct timeline_pair *pair);

// by_step.c: tallies a mean step or repeat of each. False if those are not like units.
bool tally_by_step(struct timeline_pair *pair);

// step_mix.c: whether the open accounts' steps are of like kinds, in like shares.
void check_step_mix(struct timeline_pair *pair);

// by_run.c: tallies the whole runs. It sets no basis if their lengths say nothing.
void tally_by_run(struct timeline_pair *pair);
