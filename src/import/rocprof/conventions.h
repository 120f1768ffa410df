// What holds for all of AMD's formats.
#pragma once

#include "io/csv.h"
#include "model/trace.h"

extern const struct capture_hints rocprof_hints;

// rocprof counts a grid in work-items, and the model in blocks. Leaves the shape unknown unless
// all six sides make sense.
void rocprof_set_shape(struct work *work, const int64_t items[3], const int64_t block[3]);

// The product's name if that says anything, else the architecture's ("gfx942").
struct slice rocprof_gpu_name(struct slice product, struct slice architecture);

// Whether a column of the first or second rocprof's table of kernels is named like a counter.
bool rocprof_is_counter_column(struct slice name);

// Whether a figure is NaN or infinite, as where its divisor was 0.
bool rocprof_is_undefined(struct slice figure);

// A work-item's registers are its vector and accumulation registers together.
void rocprof_set_resources(struct work *work, int64_t vgprs, int64_t accumulation, int64_t lds);

// Each release of AMD's tools has its own name for a column. The first that is present counts.
enum {
    MAX_SPELLINGS = 4
};
size_t rocprof_first_column(const struct csv *csv, const char *const names[MAX_SPELLINGS]);
