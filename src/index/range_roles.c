#include "index/range_roles.h"

static bool build(struct range_roles *roles, const struct trace *trace, struct arena *arena)
{
    roles->by_name = arena_alloc(arena, intern_count(&trace->range_names), sizeof *roles->by_name);
    size_t count = 0;
    for (size_t i = 0; roles->by_name && i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        struct name_role *known = &roles->by_name[range->name];
        if (!known->is_known) {
            const char *name = intern_key(&trace->range_names, range->name);
            *known = (struct name_role){(uint8_t)role_of_range(name, range->kind), true,
                                        (uint16_t)signs_of_range(name, range->kind)};
            roles->roles |= 1U << known->role;
        }
        count += known->signs != 0;
    }
    roles->with_signs = arena_alloc(arena, count, sizeof *roles->with_signs);
    for (uint32_t i = 0; roles->with_signs && roles->with_signs_count < count; i++) {
        roles->with_signs[roles->with_signs_count] = i;
        roles->with_signs_count += roles->by_name[trace->ranges.items[i].name].signs != 0;
    }
    return roles->by_name && roles->with_signs;
}

const struct range_roles *analysis_range_roles(struct analysis *analysis)
{
    if (!analysis->range_roles) {
        struct range_roles *roles = arena_alloc(&analysis->arena, 1, sizeof *roles);
        analysis->range_roles =
            roles && build(roles, analysis->trace, &analysis->arena) ? roles : NULL;
    }
    return analysis->range_roles;
}
