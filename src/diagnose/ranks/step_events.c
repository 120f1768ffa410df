// ARGUS's L1: jitter and change points in the job's step time.
#include "diagnose/ranks/moments.h"
#include "diagnose/ranks/straggler_analysis.h"

enum {
    JITTER_WINDOW = 8,
    FEWEST_AROUND_CHANGE = 5,
};

static void add_event(struct comparison *comparison, const char *kind, size_t first, size_t last,
                      double ratio)
{
    table_add_row(&comparison->judgement->step_events,
                  (union cell[]){{.text = kind},
                                 {.integer = comparison->like_numbers[first]},
                                 {.integer = comparison->like_numbers[last]},
                                 {.real = ratio}});
}

// Windows in which the longest step is twice the shortest, joined where they touch.
static void find_jitter(struct comparison *comparison)
{
    size_t first = 0;
    size_t last = 0;
    double worst = 0;
    size_t width = min_size(JITTER_WINDOW, comparison->like_steps);
    for (size_t start = 0; width > 1 && start + width <= comparison->like_steps; start++) {
        double shortest = INFINITY;
        double longest = 0;
        for (size_t i = start; i < start + width; i++) {
            shortest = fmin(shortest, comparison->like_lengths[i]);
            longest = fmax(longest, comparison->like_lengths[i]);
        }
        if (shortest <= 0 || longest < 2 * shortest) {
            continue;
        }
        if (worst > 0 && start > last) {
            add_event(comparison, "jitter", first, last, worst);
            worst = 0;
        }
        first = worst > 0 ? first : start;
        last = start + width - 1;
        worst = fmax(worst, longest / shortest);
    }
    if (worst > 0) {
        add_event(comparison, "jitter", first, last, worst);
    }
}

static void find_change_point(struct comparison *comparison)
{
    struct moments all = {0};
    struct moments before = {0};
    for (size_t i = 0; i < comparison->like_steps; i++) {
        add_value(&all, comparison->like_lengths[i]);
    }
    size_t best = 0;
    double largest = 1.5;
    for (size_t i = 0; i + FEWEST_AROUND_CHANGE <= comparison->like_steps; i++) {
        struct moments after = moments_without(all, before);
        double ratio = mean_in(after) / mean_in(before);
        if (i >= FEWEST_AROUND_CHANGE && isfinite(ratio) && ratio >= largest &&
            deviation_in(before) <= 0.35 * mean_in(before) &&
            deviation_in(after) <= 0.35 * mean_in(after)) {
            best = i;
            largest = ratio;
        }
        add_value(&before, comparison->like_lengths[i]);
    }
    if (best > 0) {
        add_event(comparison, "change-point", best, comparison->like_steps - 1, largest);
    }
}

void describe_step_events(struct comparison *comparison)
{
    static const struct column columns[] = {
        {"kind", "Step time", CELL_TEXT, 0},
        {"first_step", "from step", CELL_ID, 0},
        {"last_step", "to step", CELL_ID, 0},
        {"ratio", "times as long", CELL_RATE, 0},
    };
    table_add_columns(&comparison->judgement->step_events, columns, COUNT_OF(columns));
    find_change_point(comparison);
    find_jitter(comparison);
}
