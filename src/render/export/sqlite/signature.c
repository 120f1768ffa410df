#include "render/export/sqlite/signature.h"

#include <endian.h>

#include "io/sqlite/database.h"

enum {
    VERSION_OFFSET = 60,
    APPLICATION_OFFSET = 68,
};

static uint32_t header_field(struct slice head, size_t offset)
{
    return head.length >= offset + sizeof(uint64_t)
               ? (uint32_t)(be64toh(word_at(head.bytes + offset)) >> 32)
               : 0;
}

int64_t sqlite_export_version(struct slice head)
{
    return is_sqlite(head) && header_field(head, APPLICATION_OFFSET) == EXPORT_DB_APPLICATION
               ? header_field(head, VERSION_OFFSET)
               : UNKNOWN;
}
