// The one check that -o destroys no profile. It runs before any command does.
#pragma once

#include "base/error.h"
#include "base/slice.h"

// Fails if `output` is a profile that gpuwhy did not write, or one that the command reads: a file
// or folder among `words`, or standard input. `output` may be null.
bool check_output_path(const char *output, const char *const *words, size_t word_count,
                       struct error *error);

// From a file's first bytes. UNKNOWN unless `export --to sqlite` wrote it.
int64_t sqlite_export_version(struct slice head);
