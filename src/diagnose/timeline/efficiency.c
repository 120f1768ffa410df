#include "diagnose/timeline/efficiency.h"

static const struct time_share wastes[WASTE_COUNT] = {
    [WASTE_UNIFIED_MEMORY] = {"unified-memory", "page faults", 0},
    [WASTE_UNFUSED_OPTIMIZER] = {"unfused-optimizer", "unfused optimizer", 0},
    [WASTE_RECOMPUTATION] = {"recomputation", "recomputation", 0},
    [WASTE_CONVERSION] = {"layout-conversion", "conversions", 0},
    [WASTE_UNFUSED] = {"unfused", "unfused kernels", 0},
    [WASTE_TINY_KERNEL] = {"tiny-kernels", "tiny kernels", 0},
    [WASTE_NO_TENSOR_CORES] = {"no-tensor-cores", "32-bit products", 0},
    [WASTE_SMALL_GRID] = {"small-grid", "small grids", 0},
    [WASTE_LOW_EFFICIENCY] = {"low-efficiency", "slow products", 0},
};

// It goes before the smaller parts from `first` on.
static void insert(struct time_split *split, size_t first, struct time_share share)
{
    if (share.ns <= 0 || split->count == MAX_TIME_SHARES) {
        return;
    }
    size_t at = split->count++;
    for (; at > first && split->parts[at - 1].ns < share.ns; at--) {
        split->parts[at] = split->parts[at - 1];
    }
    split->parts[at] = share;
}

static void split_ledger(const struct busy_ledger *busy, struct time_split *split)
{
    insert(split, 0, (struct time_share){"floor", "floor at the GPU's peaks", busy->floor_ns});
    size_t first = split->count;
    for (enum waste waste = 0; waste < WASTE_COUNT; waste++) {
        insert(split, first,
               (struct time_share){wastes[waste].id, wastes[waste].label, busy->waste_ns[waste]});
    }
    insert(split, split->count,
           (struct time_share){"above-floor", "rest above the floor", busy->above_floor_ns});
    insert(split, split->count, (struct time_share){"unknown", "unknown", busy->unknown_ns});
}

static void split_kinds(const struct account *account, struct time_split *split)
{
    const struct timeline *timeline = account->host.timeline;
    int64_t owned[CATEGORY_COUNT] = {0};
    for (uint32_t name = 0; name < intern_count(&timeline->trace->event_names); name++) {
        const struct name_cost *cost = &account->costs.by_name[name];
        struct work work = {.name = name, .kind = (uint8_t)cost->kind};
        if (cost->count > 0 && part_of_work(timeline->analysis, &work) == PART_COMPUTE) {
            owned[timeline->analysis->meanings[name].category] += name_cost_owned(cost);
        }
    }
    for (enum kernel_category category = 0; category < CATEGORY_COUNT; category++) {
        const char *name = kernel_category_name(category);
        insert(split, 0, (struct time_share){name, name, owned[category]});
    }
}

struct efficiency efficiency_of(const struct account *account)
{
    const struct busy_ledger *busy = &account->costs.busy;
    struct efficiency efficiency = {
        .floor_ns = busy->rated_ns > 0 ? busy->floor_ns : UNKNOWN,
        .rated_percent = 100 * share_of(busy->rated_ns, account->steady.parts[PART_COMPUTE]),
        .mfu_percent = effort_has_peak(&busy->effort) ? 100 * busy->effort.flop_peak_ns /
                                                            (double)ledger_total(&account->steady)
                                                      : NAN,
    };
    split_ledger(busy, &efficiency.ledger);
    split_kinds(account, &efficiency.kinds);
    for (enum step_phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct ledger ledger = account_phase(account, phase);
        insert(&efficiency.phases, 0,
               (struct time_share){phase_names[phase], phase_names[phase], ledger_total(&ledger)});
    }
    return efficiency;
}
