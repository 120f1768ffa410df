#include "model/names/decode.h"

#include "model/kernel_name.h"

struct slice next_field(struct slice *rest)
{
    const char *end = rest->bytes + rest->length;
    const char *underscore = memchr(rest->bytes, '_', rest->length);
    struct slice field = slice_between(rest->bytes, underscore ? underscore : end);
    *rest = slice_between(underscore ? underscore + 1 : end, end);
    return field;
}

void read_tile(struct slice field, const char *prefix, struct decoded *decoded)
{
    if (decoded->tile[0] || !slice_starts_with(field, prefix)) {
        return;
    }
    struct slice tile = slice_between(field.bytes + strlen(prefix), field.bytes + field.length);
    size_t crosses = 0;
    for (size_t at = 0; at < tile.length; at++) {
        bool is_cross =
            tile.bytes[at] == 'x' && at > 0 && at + 1 < tile.length && tile.bytes[at - 1] != 'x';
        if (!is_cross && !is_digit(tile.bytes[at])) {
            return;
        }
        crosses += is_cross;
    }
    if ((crosses == 1 || crosses == 2) && tile.length < sizeof decoded->tile) {
        memcpy(decoded->tile, tile.bytes, tile.length);
    }
}

struct decoded decode_name(const struct name_parts *parts)
{
    static bool (*const decoders[])(struct slice, struct decoded *) = {
        decode_tensile,
        decode_miopen,
        decode_nvjet,
        decode_nvidia_fields,
    };
    for (size_t index = 0; index < COUNT_OF(decoders); index++) {
        struct decoded decoded = {0};
        if (decoders[index](name_subject(parts), &decoded)) {
            return decoded;
        }
    }
    struct decoded decoded = {0};
    return decode_nvidia_template(parts, &decoded) ? decoded : (struct decoded){0};
}

static const char *copy_if_known(struct arena *arena, const char *fact)
{
    return *fact ? arena_copy(arena, fact, strlen(fact)) : NULL;
}

struct kernel_facts kernel_decode(struct arena *arena, const char *name)
{
    struct name_parts parts = name_parts_of(name);
    struct decoded decoded = decode_name(&parts);
    return (struct kernel_facts){
        .library = decoded.library,
        .type = decoded.type,
        .layout = copy_if_known(arena, decoded.layout),
        .tile = copy_if_known(arena, decoded.tile),
        .architecture = copy_if_known(arena, decoded.architecture),
    };
}
