// Finished profiles of any format. Each rank's goes as one window.
#pragma once

#include "fleet/ship/feed.h"

// Takes the files that are no recordings and have not changed for `settling_ns`. One that cannot be
// read is told of, and counted in *failures. False if memory runs out.
bool ship_profiles(struct shipper_context *context, int64_t settling_ns, int64_t *failures);
