// Kernel names, one a line.
#include <stdlib.h>

#include "fuzz.h"
#include "model/kernel_name.h"

enum {
    MAX_NAMES = 8
};

// In a block of its own, so that the sanitizer sees a read past either end.
static char *demangled(struct slice line)
{
    struct arena arena = {0};
    char *source = strndup(line.bytes, line.length);
    REQUIRE(source);
    char *name = strdup(kernel_demangle(&arena, source));
    REQUIRE(name && !arena.failed && (*name || !*source));
    free(source);
    arena_free(&arena);
    return name;
}

static void check_name(struct arena *arena, const char *name)
{
    REQUIRE(*kernel_category_name(kernel_category_of(name)));

    REQUIRE(*kernel_short_name(arena, name) || !*name);
    struct kernel_facts facts = kernel_decode(arena, name);
    const char *const all[] = {facts.library, facts.type, facts.layout, facts.tile,
                               facts.architecture};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        REQUIRE(!all[i] || *all[i]);
    }
}

bool fuzz_names(struct slice input, uint64_t choice)
{
    (void)choice;
    struct arena arena = {0};
    char *names[MAX_NAMES] = {0};
    size_t count = 0;
    const char *end = input.bytes + input.length;
    for (const char *at = input.bytes; at < end && count < MAX_NAMES; count++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        names[count] = demangled(slice_between(at, newline ? newline : end));
        check_name(&arena, names[count]);
        at = newline ? newline + 1 : end;
    }
    const char **labels = kernel_distinct_names(&arena, (const char *const *)names, count);
    REQUIRE(count == 0 || (labels && !arena.failed));
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < i; k++) {
            REQUIRE(strcmp(labels[i], labels[k]) != 0);
        }
    }
    for (size_t i = 0; i < count; i++) {
        free(names[i]);
    }
    arena_free(&arena);
    return true;
}
