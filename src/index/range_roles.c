#include "index/range_roles.h"

#include <stdlib.h>

static bool build(struct range_roles *roles, const struct trace *trace)
{
    roles->by_name = array_new(intern_count(&trace->range_names), sizeof *roles->by_name);
    bool ok = roles->by_name != NULL;
    for (uint32_t i = 0; ok && i < trace->ranges.count; i++) {
        const struct range *range = &trace->ranges.items[i];
        struct name_role *known = &roles->by_name[range->name];
        if (!known->is_known) {
            const char *name = intern_key(&trace->range_names, range->name);
            *known = (struct name_role){(uint8_t)role_of_range(name, range->kind), true,
                                        (uint16_t)signs_of_range(name, range->kind)};
            roles->roles |= 1U << known->role;
        }
        ok = known->signs == 0 || ARRAY_PUSH(&roles->with_signs, i);
    }
    return ok;
}

const struct range_roles *analysis_range_roles(struct analysis *analysis)
{
    if (!analysis->range_roles) {
        struct range_roles *roles = array_new(1, sizeof *roles);
        if (roles && build(roles, analysis->trace)) {
            analysis->range_roles = roles;
        } else {
            range_roles_free(roles);
        }
    }
    return analysis->range_roles;
}

void range_roles_free(struct range_roles *roles)
{
    if (roles) {
        free(roles->by_name);
        free(roles->with_signs.items);
        free(roles);
    }
}
