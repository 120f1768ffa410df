// What marks a database as gpuwhy's export, in its header.
#pragma once

#include "base/slice.h"

enum {
    EXPORT_DB_VERSION = 1,
    EXPORT_DB_APPLICATION = 0x67707579, // "gpuy"
};

// From a file's first bytes; UNKNOWN if it is no such export.
int64_t sqlite_export_version(struct slice head);
