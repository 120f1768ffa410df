#include "fleet/ship/keep.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/atomic_file.h"
#include "io/file.h"

#define MAX_KEPT_BYTES INT64_C(1000000000)

enum {
    MAX_HELD_BYTES = 256 << 20
};

static uint32_t segment_before(const struct feed *feed, int64_t step)
{
    uint32_t segment = 0;
    for (size_t i = 0; i < feed->marks.count && feed->marks.items[i].step < step; i++) {
        segment = feed->marks.items[i].segment;
    }
    return segment;
}

// Leaves *from at INT64_MAX if none of the steps is there.
static bool read_steps(struct follower *follower, struct segment_files files,
                       struct request request, int64_t *from, struct error *error)
{
    enum follow_result result = FOLLOW_MORE;
    bool is_complete = false;
    while (result == FOLLOW_MORE && !is_complete && follower->held_bytes < MAX_HELD_BYTES) {
        result = follower_read(follower, files.items, files.count, error);
        int64_t earlier = INT64_MIN;
        for (size_t i = 0; i < follower->steps.count; i++) {
            const struct followed_step *step = &follower->steps.items[i];
            if (step->number < request.first_step) {
                earlier = step->time.start;
            } else if (step->number <= request.last_step) {
                *from = min_i64(*from, step->time.start);
            }
            is_complete |=
                step->number >= request.last_step && step->time.end <= follower->complete_until;
        }
        follower_forget(follower, earlier);
    }
    return result != FOLLOW_FAILED;
}

struct kept_file {
    const char *path;
    int64_t modified;
    int64_t size;
};

static int compare_newest_first(const void *a, const void *b)
{
    return compare_i64(((const struct kept_file *)b)->modified,
                       ((const struct kept_file *)a)->modified);
}

static void make_room(const char *folder, int64_t needed, struct arena *arena)
{
    string_list paths = {0};
    ARRAY(struct kept_file) files = {0};
    struct error ignored;
    bool ok = list_files(folder, arena, &paths, &ignored);
    for (size_t i = 0; ok && i < paths.count; i++) {
        struct stat status;
        const char *name = base_name(paths.items[i]);
        if (starts_with(name, "rank") && strstr(name, "-steps-") &&
            stat(paths.items[i], &status) == 0) {
            ok = ARRAY_PUSH(&files,
                            (struct kept_file){paths.items[i], status.st_mtime, status.st_size});
        }
    }
    array_sort(files.items, files.count, sizeof *files.items, compare_newest_first);
    for (size_t i = 0; i < files.count; i++) {
        needed += files.items[i].size;
        if (needed > MAX_KEPT_BYTES) {
            unlink(files.items[i].path);
        }
    }
    free(files.items);
    free(paths.items);
}

bool keep_steps(const struct feed *feed, const struct shipper_context *context,
                struct request request, struct error *error)
{
    struct arena arena = {0};
    struct text bytes = {0};
    struct follower follower = follower_new(segment_before(feed, request.first_step));
    const char *path = request_path(&arena, context->folder, feed->sender->member.rank, request);
    const char *folder = arena_format(&arena, "%s/" KEPT_FOLDER, context->folder);
    int64_t from = INT64_MAX;
    bool ok = access(path, F_OK) == 0 ||
              read_steps(&follower, survey_segments(&context->survey, feed->process), request,
                         &from, error);
    if (ok && from != INT64_MAX) {
        follower_excerpt(&follower, feed->process, from, &bytes);
        mkdir(folder, 0777);
        make_room(folder, (int64_t)bytes.length, &arena);
        ok = bytes.failed || arena.failed ? fail_no_memory(error)
                                          : write_whole(path, bytes.bytes, bytes.length, error);
    }
    follower_free(&follower);
    text_free(&bytes);
    arena_free(&arena);
    return ok;
}
