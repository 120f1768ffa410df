// Saves the raw data of the steps that the watcher asks for from the disk cap.
#pragma once

#include "fleet/ship/feed.h"

// Writes those steps as a recording of their own, unless that is there already. Succeeds without
// one if they are gone. The oldest kept files give way to new ones.
bool keep_steps(const struct feed *feed, const struct shipper_context *context,
                struct request request, struct error *error);
