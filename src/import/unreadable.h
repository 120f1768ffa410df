// Why a file that no importer recognises cannot be read, and what to do about it.
#pragma once

#include "base/slice.h"

#define NSYS_WAY_OUT \
    "Export it with `nsys export --type sqlite FILE`, and give gpuwhy the .sqlite file"

// For a flight-recorder dump, which is no profile to these commands.
extern const char dump_advice[];

// A tar or zip archive, or what may be a compressed tar. No spreadsheet.
bool is_archive(struct slice head);

// For one that lies in a folder or in another archive.
extern const char archive_advice[];

// Names another profiler's file, and the way to one that is read; or null. With `only_lookalikes`,
// only those that an importer would mistake for its own.
const char *foreign_profile(struct slice head, bool only_lookalikes);

// Advice for a kind of file that people mistake for a readable profile, or null. Its name may tell.
const char *unreadable_advice(const char *path, struct slice head, bool was_named);

// Never null.
const char *why_unreadable(struct slice head);
