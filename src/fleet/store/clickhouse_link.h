// A connection to a ClickHouse server: its address, the credentials, and asking it things.
#pragma once

#include "fleet/net/http.h"
#include "fleet/wire.h"

struct clickhouse_link {
    const char *name;     // the address without its parameters
    const char *database; // these two need no quoting
    const char *cluster;  // or null
    const char *url;
    struct http_client *client;
    struct text answer;
    bool was_refused; // the server answered the last question with an error
    struct arena strings;
};

// The caller closes the link, also after a failure.
bool link_open(struct clickhouse_link *link, const char *address, struct error *error);
void link_close(struct clickhouse_link *link);

// Sends a statement, with any rows after it, and frees it. `settings` has "&NAME=VALUE" for each of
// its own. The result is in `answer`.
bool link_ask(struct clickhouse_link *link, struct text *statement, const char *settings,
              struct error *error);
