// What a kernel's name says. Every function accepts any terminated bytes. Results live in the
// arena or are static; if memory runs out, the arena's `failed` is set and the result is harmless.
#pragma once

#include "base/arena.h"

enum kernel_category {
    CATEGORY_OTHER, // the name does not tell
    CATEGORY_GEMM,
    CATEGORY_ATTENTION,
    CATEGORY_CONVOLUTION,
    CATEGORY_NORMALIZATION,
    CATEGORY_ELEMENTWISE,
    CATEGORY_REDUCTION,
    CATEGORY_SOFTMAX,
    CATEGORY_EMBEDDING,
    CATEGORY_OPTIMIZER,
    CATEGORY_COMMUNICATION,
    CATEGORY_MEMORY,
    CATEGORY_SORT,
    CATEGORY_COUNT,
};

// "gemm", "attention" and so on.
const char *kernel_category_name(enum kernel_category category);

// The whole name, with C++ mangling undone. A mangled name that was cut short gives as much as it
// holds, ending in "...". Any other name is returned as it is.
const char *kernel_demangle(struct arena *arena, const char *source_name);

// The functions below take a result of kernel_demangle.

enum kernel_category kernel_category_of(const char *name);

// The function and the functor that it applies, without types or arguments: "elementwise add",
// "cudnn dgrad_engine". Instances of one template share it. Never empty for a non-empty name.
const char *kernel_short_name(struct arena *arena, const char *name);

// Short names for `count` kernels that are shown together, lengthened just enough that no two are
// alike. Null if memory runs out.
const char **kernel_distinct_names(struct arena *arena, const char *const *names, size_t count);

// What the name of a library's matrix or convolution kernel encodes. Null where it does not say.
struct kernel_facts {
    const char *library;      // "Tensile", "cuBLAS", "cuDNN", "CUTLASS"
    const char *type;         // of the inputs: "bf16", "tf32", "fp32"
    const char *layout;       // "NN", "TN"
    const char *tile;         // "128x64", "128x64x16"
    const char *architecture; // that the kernel was built for: "sm80", "gfx942"
};

struct kernel_facts kernel_decode(struct arena *arena, const char *name);
