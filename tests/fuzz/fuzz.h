// The fuzz targets, and what they share. docs/internals/fuzzing.md says what each covers.
#pragma once

#include "base/text.h"
#include "io/protobuf.h"

// Aborts unless the product has kept a promise.
#define REQUIRE(condition) \
    ((condition) ? (void)0 : fail_requirement(#condition, __FILE__, __LINE__))
_Noreturn void fail_requirement(const char *condition, const char *file, int line);

// The Unix time, in seconds, at which all files were written and the product's clock stands.
#define FROZEN_TIME 1700003600

static inline struct slice contents_of(const struct text *text)
{
    return (struct slice){text_string(text), text->length};
}

// mutate.c
struct mutation {
    uint64_t chance; // the state of its random numbers
    bool is_guided;  // libFuzzer may help, with its dictionary and the strings that it has seen
};

// Each appends the input with one change that suits its format.
typedef void mutator(struct mutation *mutation, struct slice input, struct text *mutant);
mutator mutate_text, mutate_message, mutate_pickle, mutate_pages;

// plan.c. A plan is a protobuf message from which a target builds its files, so that lengths,
// checksums and compression are right whatever it holds.
void put_raw(struct text *bytes, struct slice value);
void put_varint(struct text *bytes, uint64_t value);
void put_sized(struct text *bytes, struct slice value);
void put_fixed(struct text *bytes, uint64_t value, size_t size);

// scratch.c. The input's files lie in a folder below the working one, and stay there after a fault.
#define FILES "files"
void scratch_clear(void);
void scratch_write(const char *name, struct slice bytes);

// Text before the first "\n@@NAME\n" is the file `first_name`, and each such line begins another.
void scratch_write_bundle(const char *first_name, struct slice bundle);

// drive.c. These are true if the product took the input. `choice` picks among commands and formats.
void capture_output(void);
bool run_command(const char *line); // @ in it stands for the folder of files
bool drive_profiles(const char *path, uint64_t choice);

// Reports on it, and checks that the ledgers add up.
struct trace;
void drive_trace(const struct trace *trace);

// The targets, likewise.
typedef bool target_function(struct slice input, uint64_t choice);
target_function fuzz_json, fuzz_text, fuzz_file, fuzz_pickle; // files.c
target_function fuzz_protobuf, fuzz_names, fuzz_options;
target_function fuzz_nsys_rep, fuzz_ncu_rep, fuzz_recording, fuzz_summaries;
