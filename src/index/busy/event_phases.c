// A GPU event has the phase in which it was launched. Where the host states none, the launching
// thread tells the backward pass, and else the kernels' names and their order do.
#include "index/busy/ratings.h"

enum {
    FEWEST_UPDATE_KERNELS = 24, // in a run that is taken for an optimizer
    FEWEST_ROOTS = 3,
};

struct phase_search {
    const struct rated_lane *lane;
    struct launcher *launchers; // by thread
    unsigned found;             // a bit for each phase that a GPU event has
    unsigned stated;            // and for each that the host or its threads tell
    size_t backward_kernels;
};

static void set_phase(struct phase_search *search, size_t at, enum step_phase phase)
{
    search->lane->ratings[at].phase = phase & 0xf;
    search->found |= 1U << phase;
}

static void take_stated(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    const struct trace *trace = lane->timeline->trace;
    for (size_t at = 0; at < lane->count; at++) {
        const struct kernel_class *class = class_at(lane, at);
        search->backward_kernels += class->pass == PASS_BACKWARD;
        const struct call *launch = event_launch(trace, &lane->events[at]);
        if (!launch) {
            continue;
        }
        struct launcher *launcher = &search->launchers[launch->thread];
        if (launcher->lane_events != lane->events) {
            *launcher = (struct launcher){.lane_events = lane->events};
        }
        int64_t instant = interval_middle(launch->time);
        if (!interval_holds(launcher->valid, instant)) {
            launcher->valid = (struct interval){instant, INT64_MAX};
            launcher->phase = host_phase_at(&lane->timeline->analysis->ratings->phases,
                                            launch->thread, instant, &launcher->valid.end);
        }
        launcher->backward_kernels += class->pass == PASS_BACKWARD;
        launcher->products += class->is_product;
        set_phase(search, at, launcher->phase);
    }
    search->stated = search->found;
}

// PyTorch's autograd has a thread for each GPU, and no other thread runs backward kernels.
static void take_threads(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    const struct trace *trace = lane->timeline->trace;
    size_t backward = SIZE_MAX;
    bool has_forward = false;
    for (size_t thread = 0; thread < intern_count(&trace->threads); thread++) {
        const struct launcher *launcher = &search->launchers[thread];
        if (launcher->lane_events != lane->events) {
            continue;
        }
        backward = launcher->backward_kernels * 2 > search->backward_kernels ? thread : backward;
        has_forward |= launcher->backward_kernels == 0 && launcher->products > 0;
    }
    for (size_t at = 0; backward != SIZE_MAX && has_forward && at < lane->count; at++) {
        uint32_t call = lane->events[at].call;
        if (call != NO_ID && trace->calls.items[call].thread == backward) {
            set_phase(search, at, PHASE_BACKWARD);
            search->stated |= 1U << PHASE_BACKWARD;
        }
    }
}

static bool is_open(const struct phase_search *search, size_t at)
{
    return search->lane->ratings[at].phase == PHASE_OTHER;
}

// A graph's kernels share one launch, and those launched before a profile began have none.
static bool has_own_launch(const struct rated_lane *lane, size_t at)
{
    uint32_t call = lane->events[at].call;
    return call != NO_ID && (at == 0 || lane->events[at - 1].call != call) &&
           (at + 1 == lane->count || lane->events[at + 1].call != call);
}

static void take_names(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    bool knows_backward = search->stated >> PHASE_BACKWARD & 1;
    bool knows_optimizer = search->stated >> PHASE_OPTIMIZER & 1;
    for (size_t at = 0; at < lane->count; at++) {
        const struct kernel_class *class = class_at(lane, at);
        if (!is_open(search, at)) {
            continue;
        }
        if (class->is_fused_optimizer || class->is_foreach) {
            if (!knows_optimizer || !has_own_launch(lane, at)) {
                set_phase(search, at, PHASE_OPTIMIZER);
            }
        } else if (class->pass != PASS_UNKNOWN && (!knows_backward || !has_own_launch(lane, at))) {
            set_phase(search, at, class->pass == PASS_BACKWARD ? PHASE_BACKWARD : PHASE_FORWARD);
        }
    }
}

// An optimizer that is written out is a long run of arithmetic on each parameter in turn.
static void find_updates(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    const unsigned arithmetic = DOES_ADD | DOES_MULTIPLY | DOES_DIVIDE | DOES_SQRT | DOES_POWER;
    bool follows_backward = false;
    for (size_t first = 0; first < lane->count;) {
        size_t next = first;
        size_t end = first;
        size_t updates = 0;
        size_t roots = 0;
        for (; next < lane->count && is_open(search, next) &&
               (class_at(lane, next)->is_eager || !computes_at(lane, next));
             next++) {
            unsigned operations = class_at(lane, next)->operations;
            end = operations & arithmetic ? next + 1 : end;
            updates += (operations & arithmetic) != 0;
            roots += (operations & DOES_SQRT) != 0;
        }
        bool is_delimited = search->stated >> PHASE_BACKWARD & 1;
        bool is_update =
            follows_backward && updates >= FEWEST_UPDATE_KERNELS &&
            (roots >= FEWEST_ROOTS || (is_delimited && updates * 10 >= (end - first) * 9));
        for (size_t at = first; is_update && at < end; at++) {
            set_phase(search, at, PHASE_OPTIMIZER);
        }
        if (next < lane->count && !is_open(search, next)) {
            follows_backward = lane->ratings[next].phase == PHASE_BACKWARD ||
                               lane->ratings[next].phase == PHASE_OPTIMIZER;
        } else if (next < lane->count && is_delimited && class_at(lane, next)->is_product) {
            follows_backward = false;
        }
        first = next + 1;
    }
}

// The phase of kernels that nothing has named, between two that have one.
static enum step_phase phase_between(const struct phase_search *search, enum step_phase before,
                                     enum step_phase after, bool multiplies, bool is_launched)
{
    if (!is_launched || !(search->stated >> PHASE_BACKWARD & 1)) {
        if (before == PHASE_BACKWARD || before == PHASE_FORWARD) {
            return before;
        }
        if (before == PHASE_OTHER && after == PHASE_BACKWARD) {
            return PHASE_OTHER;
        }
    }
    // Ranges may name only parts of the forward pass, and seldom hold the loss.
    bool is_forward = (multiplies || before == PHASE_FORWARD) &&
                      (after == PHASE_FORWARD || after == PHASE_BACKWARD);
    bool is_update = before == PHASE_OPTIMIZER && after == PHASE_OPTIMIZER && !multiplies &&
                     !(is_launched && search->stated >> PHASE_OPTIMIZER & 1);
    return is_forward ? PHASE_FORWARD : is_update ? PHASE_OPTIMIZER : PHASE_OTHER;
}

static void fill_between(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    for (size_t first = 0; first < lane->count; first++) {
        size_t end = first;
        bool multiplies = false;
        for (; end < lane->count && is_open(search, end); end++) {
            multiplies |= class_at(lane, end)->is_product;
        }
        if (end == first) {
            continue;
        }
        enum step_phase phase =
            phase_between(search, first > 0 ? lane->ratings[first - 1].phase : PHASE_OTHER,
                          end < lane->count ? lane->ratings[end].phase : PHASE_OTHER, multiplies,
                          has_own_launch(lane, first + (end - first) / 2));
        for (; first < end; first++) {
            set_phase(search, first, phase);
        }
    }
}

// Trainers such as Lightning run both passes inside the optimizer's step, as its closure. Without
// operators, forward kernels in a row inside the backward pass are its recomputation.
static void correct_nested_passes(struct phase_search *search)
{
    const struct rated_lane *lane = search->lane;
    bool finds_recomputation = !(search->found >> PHASE_RECOMPUTATION & 1);
    size_t run = 0;
    size_t forward = SIZE_MAX;
    bool multiplies = false;
    for (size_t at = 0; at < lane->count; at++) {
        const struct kernel_class *class = class_at(lane, at);
        enum step_phase phase = lane->ratings[at].phase;
        if (!computes_at(lane, at)) {
            continue;
        }
        for (; phase == PHASE_BACKWARD && multiplies && run < at; run++) {
            set_phase(search, run, PHASE_FORWARD);
        }
        if (phase != PHASE_OPTIMIZER || class->is_foreach || class->is_fused_optimizer ||
            class->operations & DOES_SQRT) {
            run = at + 1;
            multiplies = false;
        }
        multiplies |= phase == PHASE_OPTIMIZER && class->is_product;
        if (phase != PHASE_BACKWARD || class->pass == PASS_BACKWARD) {
            forward = SIZE_MAX;
        } else if (class->pass == PASS_FORWARD_ONLY && finds_recomputation) {
            for (; forward <= at; forward++) {
                set_phase(search, forward, PHASE_RECOMPUTATION);
            }
            forward = at;
        }
    }
}

void rate_phases(const struct rated_lane *lane, struct launcher *launchers)
{
    struct phase_search search = {.lane = lane, .launchers = launchers};
    take_stated(&search);
    if (search.backward_kernels > 0 && !(search.stated >> PHASE_BACKWARD & 1)) {
        take_threads(&search);
    }
    if (search.backward_kernels > 0 || search.stated >> PHASE_BACKWARD & 1) {
        take_names(&search);
        if (!(search.stated >> PHASE_OPTIMIZER & 1)) {
            find_updates(&search);
        }
        fill_between(&search);
        correct_nested_passes(&search);
    }
}
