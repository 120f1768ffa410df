// What limits one launch, and what a fix could win.
#pragma once

#include "diagnose/kernel/rule.h"

struct diagnosis {
    const struct launch *launch;
    enum bound bound;
    const char *verdict;  // one or two sentences
    struct claim *claims; // largest likely gain first; `saves_ns` is UNKNOWN without a duration
    size_t claim_count;
    unsigned unchecked;       // the rules that lack their input
    unsigned hidden;          // those whose waste shows, but costs little behind another limit
    unsigned explained;       // those whose finding is left out, as the effect of another
    const char *hidden_words; // that waste in phrases; null if there is none
    bool is_near_limit;       // arithmetic or DRAM is as busy as in tuned kernels
};

// Runs a set of rules. Results live in the arena, whose `failed` the caller checks.
struct diagnosis diagnose_launch(const struct launch *launch, unsigned rules, struct arena *arena);

// The claim of the rule with that id, or null.
const struct claim *diagnosis_claim(const struct diagnosis *diagnosis, const char *id);

// Whether a rule that looks for needless work lacked its input.
bool leaves_waste_unchecked(const struct diagnosis *diagnosis);

// Whether it is as busy as tuned kernels are, and waste would have shown.
static inline bool is_shown_efficient(const struct diagnosis *diagnosis)
{
    return diagnosis->is_near_limit && !leaves_waste_unchecked(diagnosis);
}

// Sets a finding's saving, and its words, from the claim's shares of a time that may be NaN.
void claim_set_saving(struct claim *claim, double time, struct arena *arena);

// By likely gain. Of equals, the one that comes first in the order of reasoning stays first.
bool claim_ranks_before(const struct claim *a, const struct claim *b);

// Puts a claim among `count` ranked ones.
void claims_insert(struct claim *claims, size_t count, const struct claim *claim);

// A copy in the arena. If memory runs out, *count becomes 0.
struct claim *claims_keep(const struct claim *claims, size_t *count, struct arena *arena);

// "uncoalesced, divergence"; null for an empty set.
const char *unchecked_words(unsigned rules, struct arena *arena);
