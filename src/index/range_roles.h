// What each range's name says of the job's loop, worked out once for all lanes.
#pragma once

#include "index/step_names.h"

struct range_roles {
    struct name_role {
        uint8_t role; // enum range_role
        bool is_known;
        uint16_t signs; // enum step_sign, or-ed
    } * by_name;
    unsigned roles;        // a bit for each that some range has
    index_list with_signs; // in the trace's ranges
};

// Built on first use, and freed with the analysis. Null if memory runs out.
const struct range_roles *analysis_range_roles(struct analysis *analysis);
void range_roles_free(struct range_roles *roles);
