// Any bytes at all get an answer that keeps the promises of kernel_name.h.
#include <string.h>

#include "base/intern_table.h"
#include "base/text.h"
#include "model/kernel_name.h"
#include "support/unit.h"

static const char *const PIECES[] = {"_Z",
                                     "N",
                                     "E",
                                     "I",
                                     "S_",
                                     "S0_",
                                     "St",
                                     "T_",
                                     "Z",
                                     "Ul",
                                     "v",
                                     "P",
                                     "K",
                                     "R",
                                     "L",
                                     "i",
                                     "f",
                                     "4",
                                     "12",
                                     "3foo",
                                     "1a",
                                     "Li4E",
                                     "Dp",
                                     "J",
                                     "cl",
                                     "cv",
                                     "X",
                                     "DF16b",
                                     "<",
                                     ">",
                                     "(",
                                     ")",
                                     "::",
                                     ",",
                                     "#",
                                     "_",
                                     "x",
                                     "...",
                                     "[",
                                     "{",
                                     "<unnamed>",
                                     "Cijk_",
                                     "Ailk_",
                                     "Bljk_",
                                     "MT8x8",
                                     "ISA942",
                                     "nvjet_",
                                     "volta_",
                                     "sgemm_",
                                     "cutlass",
                                     "::Kernel<",
                                     "GemmShape<",
                                     "elementwise_kernel<",
                                     "triton_poi_",
                                     "wrapped_",
                                     "_config",
                                     "kernel",
                                     "instance",
                                     " ",
                                     "void "};

enum {
    MANGLING_PIECES = 29, // the first ones
    BATCH = 50,
};

static void check_names(const char *const *sources, size_t count)
{
    struct arena arena = {0};
    const char *names[BATCH] = {0};
    for (size_t index = 0; index < count; index++) {
        const char *name = names[index] = kernel_demangle(&arena, sources[index]);
        assert_true(*name || !*sources[index]);
        assert_in_range(kernel_category_of(name), 0, CATEGORY_COUNT - 1);
        assert_in_range(strlen(kernel_short_name(&arena, name)), *name != 0, 44);
        kernel_decode(&arena, name);
    }
    const char **labels = kernel_distinct_names(&arena, names, count);
    struct intern_table seen = {0};
    for (size_t index = 0; index < count; index++) {
        assert_int_equal(intern_add(&seen, labels[index], strlen(labels[index])), index);
    }
    assert_false(arena.failed);
    intern_free(&seen);
    arena_free(&arena);
}

static const char *random_name(struct arena *arena, uint64_t *seed)
{
    struct text text = {0};
    bool is_mangled = random_below(seed, 2) == 0;
    text_add(&text, is_mangled ? "_Z1f" : "");
    for (uint64_t left = random_below(seed, 24); left > 0; left--) {
        if (random_below(seed, 30) == 0) {
            text_add_char(&text, (char)(1 + random_below(seed, 255)));
        } else {
            text_add(&text,
                     PIECES[random_below(seed, is_mangled ? MANGLING_PIECES : COUNT_OF(PIECES))]);
        }
    }
    const char *name = arena_copy(arena, text_string(&text), text.length);
    text_free(&text);
    return name;
}

static void random_names(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t round = 0; round < 200; round++) {
        struct arena arena = {0};
        const char *names[BATCH] = {0};
        for (size_t index = 0; index < BATCH; index++) {
            names[index] = random_name(&arena, &seed);
        }
        check_names(names, BATCH);
        arena_free(&arena);
    }
}

static void long_repeats(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(PIECES); index++) {
        struct text text = {0};
        while (text.length < 20000) {
            text_add(&text, PIECES[index]);
        }
        const char *names[] = {text_string(&text), text_string(&text)};
        check_names(names, COUNT_OF(names));
        text_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_names),
        cmocka_unit_test(long_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
