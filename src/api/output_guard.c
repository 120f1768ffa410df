#include "api/output_guard.h"

#include <sys/stat.h>

#include "import/unreadable.h"
#include "io/atomic_file.h"
#include "io/file.h"
#include "profile/profile.h"
#include "render/export/sqlite/signature.h"

enum {
    SCHEMA_WITHIN = 32, // bytes from the start of a JSON document
};

static bool is_binary(struct slice head)
{
    return memchr(head.bytes, 0, head.length) != NULL;
}

// Unlike the file's stamp, these survive a copy.
static bool has_own_signature(struct slice head)
{
    static const char first_perfetto_packet[] = "\x0a\x07\x50\x02\x68\x01\xb8\x05\x01";
    struct slice start = {head.bytes, min_size(head.length, SCHEMA_WITHIN)};
    return (slice_contains(start, "\"schema\":") && slice_contains(start, "\"gpuwhy/")) ||
           sqlite_export_version(head) != UNKNOWN ||
           (slice_starts_with(head, "<!DOCTYPE html>") && slice_contains(head, "gpuwhy</title>")) ||
           slice_starts_with(head, first_perfetto_packet);
}

// Profilers write binary formats that gpuwhy does not read, so any binary file may be a profile.
static bool may_be_profile(const char *path, struct slice head, bool *is_profile,
                           struct error *error)
{
    enum file_role role;
    if (!identify_file(path, &role, NULL, error)) {
        return false;
    }
    error->message[0] = '\0';
    *is_profile = role != FILE_OTHER || is_binary(head) || unreadable_advice(path, head, true) ||
                  slice_contains(head, "==PROF==");
    return true;
}

static bool is_named(const char *output, const char *const *words, size_t word_count)
{
    for (size_t i = 0; i < word_count; i++) {
        if (is_same_file(strcmp(words[i], "-") == 0 ? "/dev/stdin" : words[i], output)) {
            return true;
        }
    }
    return false;
}

// Whether a command that reads one of these folders would take `output` for a profile.
static bool is_read_from_folder(const char *output, const char *const *words, size_t word_count)
{
    struct error ignored; // the command itself reports a folder that it cannot list
    enum file_role role;
    if (!identify_file(output, &role, NULL, &ignored) || role == FILE_OTHER ||
        role == FILE_UNSUPPORTED) {
        return false;
    }
    struct arena strings = {0};
    struct folder_walk walk = {.arena = &strings, .follows_links = true};
    for (size_t i = 0; i < word_count; i++) {
        if (is_folder(words[i])) {
            walk_folder(words[i], &walk, &ignored);
        }
    }
    bool is_read = is_named(output, walk.files.items, walk.files.count);
    folder_walk_free(&walk);
    arena_free(&strings);
    return is_read;
}

bool check_output_path(const char *output, const char *const *words, size_t word_count,
                       struct error *error)
{
    struct stat status;
    if (!output || stat(output, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        return true;
    }
    struct input *input = input_open(output, NULL, error);
    if (!input) {
        error_add_place(error, "%s: the output would replace a file that may be a profile", output);
        return false;
    }
    struct slice head = input_head(input);
    // The shipper's excerpts of recordings are stamped too, and are profiles.
    bool is_own = has_own_signature(head) || (!is_binary(head) && is_stamped_output(output));
    bool is_kept = is_named(output, words, word_count) ||
                   (is_own && is_read_from_folder(output, words, word_count));
    bool ok = is_kept || is_own || may_be_profile(output, head, &is_kept, error);
    is_kept |= head.length == 0; // compressed, and cut off before any content
    input_close(input);
    return ok &&
           (!is_kept || FAIL_AS(error, ERROR_USAGE,
                                "%s: the output would replace this profile. Name another file "
                                "after -o, or remove this one first.",
                                output));
}
