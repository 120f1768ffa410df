// The one check that -o destroys no profile. It runs before any command does.
#pragma once

#include "base/error.h"

// Fails if `output` is a profile that gpuwhy did not write, or one that the command reads: a file
// or folder among `words`, or standard input. `output` may be null.
bool check_output_path(const char *output, const char *const *words, size_t word_count,
                       struct error *error);
