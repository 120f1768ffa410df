// What a file's name says about its process and its content.
#include "import/rocprof/run.h"
#include "io/file.h"

enum {
    LONGEST_FILE_NAME = 255
};

static const struct ending {
    const char *words;
    enum subject subject;
} endings[] = {
    {"kernel_trace", SUBJECT_KERNELS},
    {"kernel_stats", SUBJECT_KERNELS},
    {"counter_collection", SUBJECT_KERNELS},
    {"memory_copy_trace", SUBJECT_COPIES},
    {"memory_copy_stats", SUBJECT_COPIES},
    {"copy_stats", SUBJECT_COPIES},
    {"hip_api_trace", SUBJECT_CALLS},
    {"hip_api_stats", SUBJECT_CALLS},
    {"hip_stats", SUBJECT_CALLS},
    {"marker_api_trace", SUBJECT_RANGES},
    {"marker_api_stats", SUBJECT_RANGES},
    {"marker_stats", SUBJECT_RANGES},
    {"roctx_stats", SUBJECT_RANGES},
    {"hsa_api_trace", SUBJECT_COUNT},
    {"hsa_api_stats", SUBJECT_COUNT},
    {"hsa_stats", SUBJECT_COUNT},
    {"rccl_api_trace", SUBJECT_COUNT},
    {"rccl_api_stats", SUBJECT_COUNT},
    {"domain_stats", SUBJECT_COUNT},
    {"memory_allocation_stats", SUBJECT_COUNT},
    {"scratch_memory_stats", SUBJECT_COUNT},
};

// Words with which people say what a file holds.
static const char *const content_words[] = {
    "api",      "apis",   "calls",  "collection", "copies",  "copy",    "counter",
    "counters", "hip",    "kernel", "kernels",    "marker",  "markers", "memcpy",
    "memory",   "ranges", "roctx",  "stats",      "summary", "trace",   "traces",
};

static const char *const extensions[] = {".gz", ".zst", ".txt", ".csv", ".tsv"};

// In lower case, without extensions, and with "_" between words.
static struct slice plain_name(const char *path, char out[LONGEST_FILE_NAME])
{
    const char *name = base_name(path);
    struct slice plain = {out, min_size(strlen(name), LONGEST_FILE_NAME)};
    for (size_t at = 0; at < plain.length; at++) {
        out[at] = name[at] >= 'A' && name[at] <= 'Z' ? (char)(name[at] - 'A' + 'a') : name[at];
    }
    for (size_t index = 0; index < COUNT_OF(extensions); index++) {
        plain.length -= slice_ends_with(plain, extensions[index]) ? strlen(extensions[index]) : 0;
    }
    for (size_t at = 0; at < plain.length; at++) {
        if (strchr("-. ", out[at])) {
            out[at] = '_';
        }
    }
    return plain;
}

static bool is_content_word(struct slice word)
{
    for (size_t index = 0; index < COUNT_OF(content_words); index++) {
        if (slice_is(word, content_words[index])) {
            return true;
        }
    }
    return false;
}

static const char *other_words(struct arena *arena, struct slice name)
{
    char kept[LONGEST_FILE_NAME + 1];
    size_t length = 0;
    for (size_t at = 0; at < name.length;) {
        const char *gap = memchr(name.bytes + at, '_', name.length - at);
        struct slice word = slice_between(name.bytes + at, gap ? gap : name.bytes + name.length);
        if (word.length > 0 && !is_content_word(word)) {
            memcpy(kept + length, word.bytes, word.length);
            length += word.length;
            kept[length++] = '_';
        }
        at += word.length + 1;
    }
    return length > 0 ? arena_copy(arena, kept, length - 1) : "";
}

struct rocprof_name rocprof_parse_name(struct arena *arena, const char *path)
{
    char bytes[LONGEST_FILE_NAME];
    struct slice name = plain_name(path, bytes);
    // The first rocprof's kernel stats: what comes before the ending is the user's own.
    if (strstr(base_name(path), ".stats.")) {
        return (struct rocprof_name){.prefix = other_words(arena, name)};
    }
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        if (!slice_ends_with(name, endings[index].words)) {
            continue;
        }
        size_t start = name.length - strlen(endings[index].words);
        if (start == 0 || name.bytes[start - 1] == '_') {
            return (struct rocprof_name){
                .prefix = arena_copy(arena, name.bytes, start - (start > 0)),
                .is_standard = true,
                .subject = endings[index].subject,
            };
        }
    }
    return (struct rocprof_name){
        .prefix = other_words(arena, name),
        .hints_at_markers = slice_contains(name, "marker") || slice_contains(name, "roctx"),
    };
}
