#include "fleet/store/clickhouse_link.h"

#include <stdlib.h>

#include "io/input.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LARGEST_ANSWER ((size_t)4 << 30)

enum {
    PATIENCE_S = 30,
    LONGEST_ERROR = 300,
};

static const char *take_word(struct clickhouse_link *link, struct slice word, const char *what,
                             struct error *error)
{
    if (word.length == 0 || strspn(word.bytes, WORD_CHARACTERS) < word.length) {
        error_format(error, "the store's %s must be of letters, digits and _.", what);
        return NULL;
    }
    return arena_copy(&link->strings, word.bytes, word.length);
}

// Parameters other than `cluster` are settings for the server.
static bool take_parameters(struct clickhouse_link *link, const char *at, struct error *error)
{
    while (*at) {
        struct slice parameter = {at + 1, strcspn(at + 1, "&")};
        at = parameter.bytes + parameter.length;
        if (slice_starts_with(parameter, "cluster=")) {
            const char *name = parameter.bytes + strlen("cluster=");
            link->cluster = take_word(link, slice_between(name, at), "cluster", error);
            if (!link->cluster) {
                return false;
            }
        } else if (parameter.length > 0) {
            link->url = arena_format(&link->strings, "%s&%.*s", link->url, (int)parameter.length,
                                     parameter.bytes);
        }
    }
    return true;
}

static bool take_address(struct clickhouse_link *link, const char *address, struct error *error)
{
    static const char *const secrets[] = {"@", "password=", "?user=", "&user=", NULL};
    if (contains_any(address, secrets)) {
        return FAIL(error,
                    "the store's address must hold no credentials, since everyone can read a "
                    "command line. Set GPUWHY_CLICKHOUSE_USER and GPUWHY_CLICKHOUSE_PASSWORD, "
                    "or name a file of USER:PASSWORD in GPUWHY_CLICKHOUSE_CREDENTIALS.");
    }
    const char *host = strstr(address, "://") + 3;
    const char *path = host + strcspn(host, "/?");
    const char *parameters = path + strcspn(path, "?");
    struct slice database = slice_between(path + (*path == '/'), parameters);
    database.length -= database.length > 0 && parameters[-1] == '/';
    if (path == host) {
        return FAIL(error, "the store's address has no host; write http://HOST:8123/DATABASE.");
    }
    link->name = arena_copy(&link->strings, address, (size_t)(parameters - address));
    // Else an error halfway through an answer would come with the status of success.
    link->url =
        arena_format(&link->strings, "%.*s/?wait_end_of_query=1", (int)(path - address), address);
    link->database = database.length > 0 ? take_word(link, database, "database", error) : "gpuwhy";
    return link->database && take_parameters(link, parameters, error);
}

static bool read_credentials(struct clickhouse_link *link, const char *path, const char **user,
                             const char **password, struct error *error)
{
    struct input *input = input_open(path, NULL, error);
    if (input) {
        struct slice head = input_head(input);
        const char *line = arena_copy(&link->strings, head.bytes, head.length);
        size_t length = strcspn(line, "\r\n");
        size_t colon = strcspn(line, ":");
        if (colon < length) {
            *user = arena_copy(&link->strings, line, colon);
            *password = arena_copy(&link->strings, line + colon + 1, length - colon - 1);
            input_close(input);
            return true;
        }
        input_close(input);
        error_format(error, "its first line must be USER:PASSWORD");
    }
    error_add_place(error, "the file that GPUWHY_CLICKHOUSE_CREDENTIALS names");
    return false;
}

bool link_open(struct clickhouse_link *link, const char *address, struct error *error)
{
    *link = (struct clickhouse_link){0};
    const char *file = getenv("GPUWHY_CLICKHOUSE_CREDENTIALS");
    const char *user = getenv("GPUWHY_CLICKHOUSE_USER");
    const char *password = getenv("GPUWHY_CLICKHOUSE_PASSWORD");
    user = user && *user ? user : password ? "default" : NULL;
    if (!take_address(link, address, error) ||
        (file && *file && !read_credentials(link, file, &user, &password, error))) {
        return false;
    }
    link->client = http_client_new(user, password, error);
    return link->client && (!link->strings.failed || fail_no_memory(error));
}

void link_close(struct clickhouse_link *link)
{
    http_client_free(link->client);
    text_free(&link->answer);
    arena_free(&link->strings);
}

// What the server says of a failed login names the user.
static bool fail_with_answer(const struct clickhouse_link *link, long status, struct error *error)
{
    const char *answer = text_string(&link->answer);
    static const char *const logins[] = {"Code: 192", "Code: 193", "Code: 194", "Code: 516", NULL};
    if (status == 401 || contains_any(answer, logins)) {
        return FAIL(error, "it refuses the credentials");
    }
    if (strstr(answer, "Code: 497")) {
        return FAIL(error, "the user may not create, insert, select or drop partitions here");
    }
    return starts_with(answer, "Code: ")
               ? FAIL(error, "%.*s", (int)min_size(strcspn(answer, "\n"), LONGEST_ERROR), answer)
               : FAIL(error, "it answers with status %ld; is this ClickHouse's HTTP port?", status);
}

bool link_ask(struct clickhouse_link *link, struct text *statement, const char *settings,
              struct error *error)
{
    long status = 0;
    struct text url = {0};
    text_add_format(&url, "%s%s", link->url, settings);
    struct http_request request = {text_string(&url), "application/octet-stream",
                                   bytes_of(statement), PATIENCE_S, LARGEST_ANSWER};
    text_free(&link->answer);
    bool ok = statement->failed || url.failed
                  ? fail_no_memory(error)
                  : http_post(link->client, &request, &status, &link->answer, error);
    link->was_refused = ok && status != 200;
    ok = ok && (status == 200 || fail_with_answer(link, status, error));
    text_free(statement);
    text_free(&url);
    if (!ok) {
        error_add_place(error, "%s", link->name);
    }
    return ok;
}
