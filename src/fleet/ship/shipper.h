// Follows the recordings in a folder, and stores their summaries window by window.
#pragma once

#include "fleet/ship/feed.h"

struct ship_settings {
    const char *folder;
    const char *job;
    const char *run; // only the recordings of this run of `record`; or null
    int64_t window_ns;
    bool is_once; // take everything as it lies, from whatever host
    notice_function *tell;
};

struct shipper {
    struct ship_settings settings;
    struct shipper_context context;
    ARRAY(struct feed) feeds;
    request_list fulfilled;
    int64_t failures; // files that could not be read
    int64_t look_at;  // these three are steady times
    int64_t pruned_at;
    int64_t retry_at;
    bool has_begun;
    bool has_own_recording; // then those of other hosts are left to their shippers
    bool is_store_away;
    bool has_survey_failed;
    bool was_short; // of memory, in the last round
    struct arena strings;
};

// The store must outlive the shipper. The caller frees it, also after a failure.
bool shipper_init(struct shipper *shipper, const struct ship_settings *settings,
                  struct store *store, struct error *error);
void shipper_free(struct shipper *shipper);

// How long to sleep between rounds.
int64_t shipper_pause(const struct shipper *shipper);

// Ships what is new. Whatever fails is told of once, and tried again in a later round.
void shipper_follow(struct shipper *shipper);

// Ships all that is left, or fails.
bool shipper_finish(struct shipper *shipper, enum feed_mode mode, struct error *error);
