// libFuzzer's entry points. Usage, in an empty folder:
//     fuzzer --target=NAME [--repeat=SEEDS] [LIBFUZZER'S FLAGS] [CORPUS or INPUT]...
// With --repeat, the inputs are the files in SEEDS, which must all be taken, and then their
// mutants. They depend on nothing that the product does, so they are the same in every run.
#include <inttypes.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/shortage.h"
#include "fuzz.h"
#include "io/file.h"

enum {
    MAX_MUTATIONS = 3
};

static const struct target {
    const char *name;
    target_function *run;
    mutator *mutate;
} targets[] = {
    {"json", fuzz_json, mutate_text},
    {"text", fuzz_text, mutate_text},
    {"protobuf", fuzz_protobuf, mutate_message},
    {"sqlite", fuzz_file, mutate_pages},
    {"nsys-rep", fuzz_nsys_rep, mutate_message},
    {"ncu-rep", fuzz_ncu_rep, mutate_message},
    {"xplane", fuzz_file, mutate_message},
    {"archive", fuzz_file, mutate_text},
    {"pickle", fuzz_pickle, mutate_pickle},
    {"recording", fuzz_recording, mutate_message},
    {"summaries", fuzz_summaries, mutate_message},
    {"names", fuzz_names, mutate_text},
    {"options", fuzz_options, mutate_text},
};

static const struct target *target;

static struct {
    struct arena strings;
    string_list seeds;
    size_t made;
    size_t taken;
    uint64_t digest;
} repeat;

int frozen_clock(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){FROZEN_TIME, 0};
    return 0;
}

void fail_requirement(const char *condition, const char *file, int line)
{
    char message[512];
    snprintf(message, sizeof message, "SUMMARY: %s:%d: it does not hold that %s", file, line,
             condition);
    __sanitizer_report_error_summary(message); // standard error may be closed
    abort();
}

// FNV-1a, with the high bits folded into the low ones.
static uint64_t hash_of(struct slice bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < bytes.length; at++) {
        hash = (hash ^ (uint8_t)bytes.bytes[at]) * 0x100000001b3;
    }
    return hash ^ hash >> 32;
}

static void read_seed(size_t index, struct text *bytes)
{
    FILE *file = fopen(repeat.seeds.items[index], "rb");
    REQUIRE(file);
    char part[4096];
    for (size_t length; (length = fread(part, 1, sizeof part, file)) > 0;) {
        text_add_bytes(bytes, part, length);
    }
    fclose(file);
}

static void print_digest(void)
{
    char line[128];
    snprintf(line, sizeof line, "repeated: %zu inputs, %zu taken, digest %016" PRIx64, repeat.made,
             repeat.taken, repeat.digest);
    __sanitizer_report_error_summary(line);
}

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    for (int i = 1; i < *count; i++) {
        const char *word = (*words)[i];
        const char *value = word + strcspn(word, "=") + 1;
        for (size_t k = 0; starts_with(word, "--target=") && k < COUNT_OF(targets); k++) {
            target = strcmp(value, targets[k].name) == 0 ? &targets[k] : target;
        }
        if (starts_with(word, "--repeat=")) {
            struct error error;
            REQUIRE(list_files(value, &repeat.strings, &repeat.seeds, &error));
            REQUIRE(repeat.seeds.count > 0 && atexit(print_digest) == 0);
        }
    }
    if (!target) {
        fputs("Name a target with --target=NAME. docs/internals/fuzzing.md lists them.\n", stderr);
        exit(2);
    }
    REQUIRE(setenv("GPUWHY_THREADS", "1", true) == 0 && unsetenv("COLUMNS") == 0);
    capture_output();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    struct mutation mutation = {seed, true};
    struct text input = {0};
    size_t mutations = 1; // libFuzzer stacks them itself
    if (repeat.seeds.count > 0) {
        mutation = (struct mutation){repeat.made, false};
        mutations = repeat.made < repeat.seeds.count ? 0 : 1 + repeat.made % MAX_MUTATIONS;
        read_seed(repeat.made++ % repeat.seeds.count, &input);
    } else {
        text_add_bytes(&input, (const char *)data, size);
    }
    for (; mutations > 0; mutations--) {
        struct text mutant = {0};
        target->mutate(&mutation, contents_of(&input), &mutant);
        text_free(&input);
        input = mutant;
    }
    // libFuzzer takes no bytes for a failure, and tries again.
    size = min_size(max_size(input.length, 1), most);
    memcpy(data, text_string(&input), size);
    text_free(&input);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    uint64_t hash = hash_of(input);
    scratch_clear();
    bool is_taken = target->run(input, hash);
    REQUIRE(!shortage_happened()); // also one that was passed over
    if (repeat.made > 0) {
        bool is_seed = repeat.made <= repeat.seeds.count;
        REQUIRE(is_taken || !is_seed);
        repeat.taken += is_taken;
        repeat.digest = repeat.digest * 31 + hash;
    }
    return 0;
}
