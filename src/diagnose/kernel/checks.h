// Each rule's check, and what they share. Private to the rules.
#pragma once

#include "base/units.h"
#include "diagnose/kernel/places.h"

// With less shared memory, a block holds partial sums at most.
#define SMALLEST_TILE_BYTES 1024
// Of NVIDIA's GPUs, for sources that do not give the number.
#define MOST_SMS 200.0
// No unit sustains more of its nominal peak.
#define ATTAINABLE_LOAD 0.9
// A stall that takes this share of the warps' time stands out from the rest.
#define LEADING_STALL 0.3

enum rule_outcome check_small_grid(const struct derived_metrics *derived, struct arena *arena,
                                   struct claim *claim);
enum rule_outcome check_low_occupancy(const struct derived_metrics *derived, struct arena *arena,
                                      struct claim *claim);
enum rule_outcome check_tail(const struct derived_metrics *derived, struct arena *arena,
                             struct claim *claim);
enum rule_outcome check_uncoalesced(const struct derived_metrics *derived, struct arena *arena,
                                    struct claim *claim);
enum rule_outcome check_bank_conflicts(const struct derived_metrics *derived, struct arena *arena,
                                       struct claim *claim);
enum rule_outcome check_local_memory(const struct derived_metrics *derived, struct arena *arena,
                                     struct claim *claim);
enum rule_outcome check_cache_reuse(const struct derived_metrics *derived, struct arena *arena,
                                    struct claim *claim);
enum rule_outcome check_host_memory(const struct derived_metrics *derived, struct arena *arena,
                                    struct claim *claim);
enum rule_outcome check_divergence(const struct derived_metrics *derived, struct arena *arena,
                                   struct claim *claim);
enum rule_outcome check_wrong_pipe(const struct derived_metrics *derived, struct arena *arena,
                                   struct claim *claim);
enum rule_outcome check_stall(const struct derived_metrics *derived, struct arena *arena,
                              struct claim *claim);
enum rule_outcome check_memory_instructions(const struct derived_metrics *derived,
                                            struct arena *arena, struct claim *claim);
enum rule_outcome check_barrier(const struct derived_metrics *derived, struct arena *arena,
                                struct claim *claim);
enum rule_outcome check_atomics(const struct derived_metrics *derived, struct arena *arena,
                                struct claim *claim);

// Sets the gains, given the load of the busiest unit whose work the fix leaves as it is (NaN if
// unknown). The estimate may be NaN. False if the gain is too small to mention.
bool claim_set_gain(struct claim *claim, const struct derived_metrics *derived,
                    double remaining_load, double bound, double estimate);

// Whether a unit that the fix leaves as it is, and is nearly full, is busier than the one relieved.
bool is_behind_limit(double remaining_load, double relieved_load);

// Notes waste that costs little now. The phrase names it: "50% excess sectors".
enum rule_outcome claim_hidden(struct claim *claim, const char *phrase);

// The share of L1's load that shared memory causes, and of the duration that depends on it.
double shared_part_of_l1(const struct derived_metrics *derived);
double shared_pressure(const struct derived_metrics *derived);

// Fewer replays leave the count of loads and stores as it is. Where those alone nearly fill their
// pipes, a moderate excess is the lesser fault. Keeps an unknown estimate unknown.
double within_pipes(const struct derived_metrics *derived, double excess, double estimate);

// Where no counter gives the excess, a cache that is far busier than the pipes that feed it shows
// that accesses are replayed. The widest clean access keeps L1 twice as busy as those pipes.
// Returns the share of L1's work that is replays at least, or 0.
double l1_replays(const struct derived_metrics *derived);

// Where no counter tells host memory apart: L2 has work, which neither DRAM nor L1 accounts for.
// Its path to the host is so narrow that a trickle loads it. Atomics load L1 about as much as L2.
bool may_wait_for_host(const struct derived_metrics *derived);

// Whether the kernel's name has one of these words. The list ends in null.
bool is_named_for(const struct derived_metrics *derived, const char *const *words);

// "LEAD 45%", or "" if the load is unknown.
const char *load_words(struct arena *arena, const char *lead, double load);

// A sentence, after a space, on overlapping loads with arithmetic; "" where that would not help.
const char *async_copy_advice(const struct derived_metrics *derived);

// A count that may be beyond 63 bits, or unknown.
struct figure format_amount(double amount);
