// Predicts how long a lane's steady time takes after some changes.
#pragma once

#include "diagnose/whatif/fix.h"

// With more waiting than this that no edge explains, nothing is predicted.
#define MAX_UNEXPLAINED 0.25

struct predictor {
    const struct account *account;
    struct dependency_graph graph;
    struct graph_replay replay;
    uint32_t lane;
    struct interval time; // what is replayed: the steady time, or a typical part of a long one
    int64_t steady_ns;
    double unexplained; // the share of the time in which the GPU idles, and no edge says why
};

// The time that predictions are about: "6 steps of 177.6 ms", or "1.20 s". It lives in the
// analysis.
const char *steady_in_words(const struct account *account);

// The predictor must not move. The caller frees it, also if memory runs out.
bool predictor_init(struct predictor *predictor, const struct account *account, bool may_sample);
void predictor_free(struct predictor *predictor);

// Whether a change touches any steady work. Sets *assumption, if given.
bool predictor_acts(struct predictor *predictor, struct change change, const char **assumption);

// The steady time afterwards. The replay stays as this run leaves it.
int64_t predictor_run(struct predictor *predictor, const struct change *changes, size_t count,
                      enum outlook outlook);

// Its parts before and after the replay, for ranks that are replayed together.
void predictor_prepare(struct predictor *predictor, const struct change *changes, size_t count,
                       enum outlook outlook);
int64_t predictor_result(const struct predictor *predictor);

// ledger_after.c: the ledger of the last run, which adds up to `total_ns`. False if memory runs
// out.
bool predictor_ledger(struct predictor *predictor, int64_t total_ns, struct ledger *ledger);
