// Steps without ranges: the sequence of kernels is cut wherever an anchor recurs. That is a model's
// optimizer or sampler, or else the rarest kernel that gives pieces which are alike.
#include <stdlib.h>

#include "index/step_search.h"

enum {
    ANCHORS_TRIED = 12,
    FEWEST_UNEVEN = 8,     // a solver's inner loop gives each step another length
    FEWEST_CORE_NAMES = 3, // of an uneven loop
    NEIGHBOURS = 3,        // kernels on each side of its anchor
};

struct kernel_run {
    uint32_t name;
    uint32_t correlation;
};

// The first and the last kernel of each group of the anchor's runs.
struct bursts {
    place_list firsts;
    place_list lasts;
    struct cadence cadence; // its count is 0 if they make no loop
};

struct sequence {
    const struct step_search *search;
    struct kernel_run *runs;
    size_t count;
    size_t name_count;
};

bool cadence_of(const place_list *places, struct cadence *cadence)
{
    *cadence = (struct cadence){.count = places->count};
    if (places->count < 2) {
        return true;
    }
    size_t count = places->count - 1;
    int64_t *distances = array_new(count, sizeof *distances);
    if (!distances) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        distances[i] = places->items[i + 1] - places->items[i];
    }
    int64_t median = (int64_t)stats_median(distances, count);
    size_t near = 0;
    // A few distances may be alike by chance.
    int64_t percent = count < FEWEST_UNEVEN ? 5 : 15;
    for (size_t i = 0; i < count; i++) {
        near += 100 * llabs(distances[i] - median) <= percent * median;
    }
    // The median leaves the larger half at the end.
    size_t half = count < 4 ? 0 : count / 2;
    cadence->median = (size_t)median;
    cadence->upper_quartile = (size_t)stats_median(distances + half, count - half);
    cadence->is_even = 3 * near >= 2 * count;
    free(distances);
    return true;
}

// The power of two below the distance that the middle kernel lies in.
static size_t usual_distance(const place_list *places)
{
    size_t by_power[32] = {0};
    for (size_t i = 1; i < places->count; i++) {
        uint32_t distance = places->items[i] - places->items[i - 1];
        by_power[31 - __builtin_clz(distance)] += distance;
    }
    size_t whole = places->items[places->count - 1] - places->items[0];
    size_t power = 0;
    for (size_t below = by_power[0]; 2 * below < whole; below += by_power[power]) {
        power++;
    }
    return (size_t)1 << power;
}

// Runs that lie close together, or in one graph launch, belong to one step.
static bool find_bursts(const struct sequence *sequence, uint32_t name, unsigned sign,
                        struct bursts *bursts)
{
    const struct kernel_run *runs = sequence->runs;
    place_list *firsts = &bursts->firsts;
    firsts->count = bursts->lasts.count = 0;
    for (uint32_t i = 0; i < sequence->count; i++) {
        if ((sign ? sequence->search->signs[runs[i].name] & sign : runs[i].name == name) &&
            !ARRAY_PUSH(firsts, i)) {
            return false;
        }
    }
    if (!ARRAY_RESERVE(&bursts->lasts, firsts->count)) {
        return false;
    }
    size_t close = firsts->count == 0 ? 0 : max_size(usual_distance(firsts) / 8, sign != 0);
    uint32_t *lasts = bursts->lasts.items;
    size_t count = 0;
    for (size_t i = 0; i < firsts->count; i++) {
        uint32_t place = firsts->items[i];
        uint32_t launch = runs[place].correlation;
        if (count == 0 || (place - lasts[count - 1] > close &&
                           (launch == 0 || launch != runs[lasts[count - 1]].correlation))) {
            firsts->items[count++] = place;
        }
        lasts[count - 1] = place;
    }
    firsts->count = bursts->lasts.count = count;
    return cadence_of(firsts, &bursts->cadence);
}

static bool run_alike(const struct sequence *sequence, size_t first, size_t second)
{
    size_t same = 0;
    while (same < NEIGHBOURS && second + same < sequence->count &&
           sequence->runs[first + same].name == sequence->runs[second + same].name) {
        same++;
    }
    return same == NEIGHBOURS;
}

// In a loop, the same kernels mostly come before the anchor or after it. In a random order they do
// not.
static bool has_fixed_neighbours(const struct sequence *sequence, const struct bursts *bursts)
{
    const uint32_t *firsts = bursts->firsts.items;
    const uint32_t *lasts = bursts->lasts.items;
    size_t pairs = bursts->firsts.count - 1;
    size_t alike = 0;
    for (size_t i = 0; i < pairs; i++) {
        alike += run_alike(sequence, lasts[i] + 1, lasts[i + 1] + 1) ||
                 (firsts[i] >= NEIGHBOURS &&
                  run_alike(sequence, firsts[i] - NEIGHBOURS, firsts[i + 1] - NEIGHBOURS));
    }
    return pairs < FEWEST_UNEVEN ? alike == pairs : 3 * alike >= 2 * pairs;
}

// The pieces are alike if most kernels have core names: those that many pieces run.
static bool check_likeness(const struct sequence *sequence, struct bursts *bursts)
{
    struct name_tally {
        size_t last_piece; // from 1
        size_t pieces;
        size_t runs;
    } *names = array_new(sequence->name_count, sizeof *names);
    if (!names) {
        return false;
    }
    const uint32_t *firsts = bursts->firsts.items;
    size_t pieces = bursts->firsts.count - 1;
    for (size_t piece = 1; piece <= pieces; piece++) {
        for (size_t i = firsts[piece - 1]; i < firsts[piece]; i++) {
            struct name_tally *name = &names[sequence->runs[i].name];
            name->pieces += name->last_piece != piece;
            name->last_piece = piece;
            name->runs++;
        }
    }
    size_t core_names = 0;
    size_t core_runs = 0;
    for (size_t i = 0; i < sequence->name_count; i++) {
        bool is_core = 5 * names[i].pieces >= 2 * pieces;
        core_names += is_core;
        core_runs += is_core ? names[i].runs : 0;
    }
    if (10 * core_runs < 7 * (size_t)(firsts[pieces] - firsts[0]) ||
        (!bursts->cadence.is_even &&
         (core_names < FEWEST_CORE_NAMES || !has_fixed_neighbours(sequence, bursts)))) {
        bursts->cadence.count = 0;
    }
    free(names);
    return true;
}

// The anchor is a name, or all names with a sign.
static bool try_anchor(const struct sequence *sequence, uint32_t name, unsigned sign,
                       struct bursts *bursts)
{
    if (!find_bursts(sequence, name, sign, bursts)) {
        return false;
    }
    struct cadence *cadence = &bursts->cadence;
    const uint32_t *firsts = bursts->firsts.items;
    size_t fewest = cadence->is_even || sign ? FEWEST_REPEATS : FEWEST_UNEVEN;
    size_t tenths = sign ? 5 : 7;
    if (cadence->count < fewest || 10 * (firsts[cadence->count - 1] - firsts[0] + cadence->median) <
                                       tenths * sequence->count) {
        cadence->count = 0;
    }
    // Prefill and decode are steps of one loop, though their kernels differ.
    return cadence->count == 0 || sign == SIGN_SAMPLING || sign == SIGN_EMBEDDING ||
           check_likeness(sequence, bursts);
}

static void bursts_free(struct bursts *bursts)
{
    free(bursts->firsts.items);
    free(bursts->lasts.items);
}

// A server may prefill several prompts and then sample once; each pass starts with its embedding.
static bool try_signs(const struct sequence *sequence, struct bursts *bursts, unsigned *sign)
{
    unsigned all = sequence->search->all_signs;
    *sign = all & SIGN_OPTIMIZER                               ? SIGN_OPTIMIZER
            : (all & SIGN_ATTENTION) && !(all & SIGN_BACKWARD) ? all & SIGN_SAMPLING
                                                               : 0;
    bool ok = *sign == 0 || try_anchor(sequence, NO_ID, *sign, bursts);
    size_t samplings = bursts->cadence.count;
    if (ok && *sign == SIGN_SAMPLING && (all & SIGN_EMBEDDING) && samplings > 0) {
        struct bursts passes = {0};
        ok = try_anchor(sequence, NO_ID, SIGN_EMBEDDING, &passes);
        if (passes.cadence.count > samplings && 10 * passes.cadence.count < 19 * samplings) {
            struct bursts spare = *bursts;
            *bursts = passes;
            passes = spare;
            *sign = SIGN_EMBEDDING;
        }
        bursts_free(&passes);
    }
    *sign = bursts->cadence.count > 0 ? *sign : 0;
    return ok;
}

// The next name after `last` by count, then by first run, of those that reach over enough of the
// lane. Null if there is none.
static const struct name_runs *next_name(const struct sequence *sequence, struct name_runs last)
{
    const struct name_runs *all = sequence->search->host->runs;
    const struct name_runs *next = NULL;
    for (const struct name_runs *runs = all; runs < all + sequence->name_count; runs++) {
        if (runs->count >= FEWEST_REPEATS &&
            3 * (runs->last_place - runs->first_place + 1) >= sequence->count &&
            (runs->count > last.count ||
             (runs->count == last.count && runs->first_place > last.first_place)) &&
            (!next || runs->count < next->count ||
             (runs->count == next->count && runs->first_place < next->first_place))) {
            next = runs;
        }
    }
    return next;
}

// Names with one count mostly stand or fall together, so two of each are tried.
static bool try_names(const struct sequence *sequence, struct bursts *bursts)
{
    struct name_runs last = {0};
    bool ok = true;
    for (int tried = 0; ok && bursts->cadence.count == 0 && tried < ANCHORS_TRIED; tried++) {
        const struct name_runs *next = next_name(sequence, last);
        if (!next) {
            break;
        }
        ok = try_anchor(sequence, (uint32_t)(next - sequence->search->host->runs), 0, bursts);
        last = (struct name_runs){.count = next->count,
                                  .first_place =
                                      next->count == last.count ? SIZE_MAX : next->first_place};
    }
    return ok;
}

// How many kernels of a step precede its anchor. An even loop is lined up with its end, as the
// first step is the least regular.
static size_t lead_of(const struct sequence *sequence, const struct bursts *bursts)
{
    const struct kernel_run *runs = sequence->runs;
    const uint32_t *firsts = bursts->firsts.items;
    size_t last = firsts[bursts->firsts.count - 1];
    size_t length = last - firsts[bursts->firsts.count - 2];
    size_t same = 0;
    if (!bursts->cadence.is_even) {
        while (same < min_size(firsts[0], firsts[1] - firsts[0] - 1) &&
               runs[firsts[0] - same - 1].name == runs[firsts[1] - same - 1].name) {
            same++;
        }
        return same;
    }
    if (sequence->count - last <= length) {
        return length - (sequence->count - last);
    }
    while (same < length && runs[last + same].name == runs[last - length + same].name) {
        same++;
    }
    return length - same;
}

// Cuts at kernel ends. A first or last step that lacks over a tenth of its kernels is left out.
static bool cut_steps(const struct sequence *sequence, const struct bursts *bursts,
                      struct loop *loop)
{
    const struct lane_host *host = sequence->search->host;
    bool closes = loop->anchor == SIGN_OPTIMIZER || loop->anchor == SIGN_SAMPLING;
    int64_t lead = loop->anchor ? 0 : (int64_t)lead_of(sequence, bursts);
    const uint32_t *places = closes ? bursts->lasts.items : bursts->firsts.items;
    size_t count = bursts->firsts.count;
    int64_t usual = (int64_t)bursts->cadence.median;
    int64_t from = closes ? places[0] + 1 - usual : places[0] - lead;
    int64_t start;
    if (!ARRAY_RESERVE(&loop->steps, count) ||
        !find_start_up_end(host, lane_host_end_of_kernels(host, (size_t)max_i64(from, 0) + 1),
                           &start)) {
        return false;
    }
    start = from > 0 ? max_i64(start, lane_host_end_of_kernels(host, (size_t)from)) : start;
    for (size_t i = 0; i < count; i++) {
        int64_t to = closes          ? places[i] + 1
                     : i + 1 < count ? max_i64(places[i + 1] - lead, places[i] + 1)
                                     : places[i] - lead + (places[i] - places[i - 1]);
        int64_t lacking = max_i64(-from, 0) + max_i64(to - (int64_t)sequence->count, 0);
        int64_t end =
            lane_host_end_of_kernels(host, (size_t)clamp_i64(to, 1, (int64_t)sequence->count));
        // A prefill may run fewer kernels than the decodes after it.
        int64_t may_lack = loop->anchor & (SIGN_SAMPLING | SIGN_EMBEDDING) ? usual / 3 : usual / 10;
        if (end > start && lacking <= may_lack &&
            !ARRAY_PUSH(&loop->steps, step_between((struct interval){start, end}))) {
            return false;
        }
        start = end;
        from = to;
    }
    return true;
}

bool loop_from_kernels(const struct step_search *search, struct loop *loop)
{
    const struct lane_host *host = search->host;
    const struct gpu_event *gpu_events = lane_gpu_events(host->timeline->trace, host->lane);
    struct sequence sequence = {search, array_new_dense(host->kernel_count, sizeof *sequence.runs),
                                0, intern_count(&host->timeline->trace->event_names)};
    *loop = (struct loop){.role = ROLE_NONE};
    for (size_t i = 0; sequence.runs && i < host->lane->event_count; i++) {
        const struct work_traits *traits = &host->timeline->traits[gpu_events[i].work];
        if (traits->part != PART_MEMORY) {
            sequence.runs[sequence.count++] =
                (struct kernel_run){traits->name, gpu_events[i].correlation};
        }
    }
    struct bursts bursts = {0};
    bool ok = sequence.runs && try_signs(&sequence, &bursts, &loop->anchor) &&
              try_names(&sequence, &bursts) &&
              (bursts.cadence.count == 0 || cut_steps(&sequence, &bursts, loop));
    loop->cadence = bursts.cadence;
    bursts_free(&bursts);
    free(sequence.runs);
    return ok;
}
