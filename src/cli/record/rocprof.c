#include "cli/record/rocprof.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/number.h"
#include "io/file.h"

// CUDA's library makes the device's node even where no driver is behind it.
static bool has_nvidia_driver(void)
{
    int device = open("/dev/nvidiactl", O_RDONLY | O_CLOEXEC);
    if (device >= 0) {
        close(device);
    }
    return device >= 0 || access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
}

bool machine_is_amd(void)
{
    return access("/dev/kfd", F_OK) == 0 && !has_nvidia_driver();
}

const char *rocprof_find(struct arena *arena)
{
    if (has_nvidia_driver()) {
        return NULL;
    }
    const char *path = getenv("PATH");
    const char *rocm = getenv("ROCM_PATH");
    const char *folders =
        arena_format(arena, "%s:%s/bin", path ? path : "", rocm && *rocm ? rocm : "/opt/rocm");
    while (*folders) {
        size_t length = strcspn(folders, ":");
        const char *program = arena_format(arena, "%.*s/rocprofv3", (int)length, folders);
        if (length > 0 && access(program, X_OK) == 0 && !is_folder(program)) {
            return program;
        }
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

static void add(struct record_plan *plan, const char *word)
{
    plan->strings.failed |= !ARRAY_PUSH(&plan->launcher, word);
}

static bool plan_period(const struct arguments *arguments, struct record_plan *plan,
                        struct error *error)
{
    int64_t delay = 0;
    int64_t duration = LONGEST_RECORDING;
    if (!option_as_time(arguments, OPTION_DELAY, &delay, error) ||
        !option_as_time(arguments, OPTION_DURATION, &duration, error)) {
        return false;
    }
    if (delay > 0 || duration < LONGEST_RECORDING) {
        add(plan, "--collection-period");
        add(plan, arena_format(&plan->strings, "%" PRId64 ":%" PRId64 ":1", delay / MILLISECOND,
                               (duration + MILLISECOND - 1) / MILLISECOND));
        add(plan, "--collection-period-unit");
        add(plan, "msec");
    }
    return true;
}

bool rocprof_plan(const char *rocprof, const struct arguments *arguments, struct record_plan *plan,
                  struct error *error)
{
    const char *unmatched =
        first_given(arguments, OPTION_BIT(OPTION_BUDGET) | OPTION_BIT(OPTION_STACKS) |
                                   OPTION_BIT(OPTION_MAX_SIZE) | OPTION_BIT(OPTION_SHIP) |
                                   OPTION_BIT(OPTION_ENV));
    if (unmatched) {
        return FAIL(error, "--%s needs an NVIDIA GPU; here %s does the recording.", unmatched,
                    rocprof);
    }
    const char *detail = arguments->values[OPTION_DETAIL];
    // Its files tell of no run, so each run has a folder. It names hosts and processes by itself.
    plan->rocprof_folder = arena_format(&plan->strings, "%s/rocprof-%s", plan->folder, plan->run);
    add(plan, rocprof);
    add(plan, "--kernel-trace");
    add(plan, "--memory-copy-trace");
    add(plan, "--marker-trace");
    if (!detail || strcmp(detail, "kernels") != 0) {
        add(plan, "--hip-runtime-trace");
    }
    bool ok = plan_period(arguments, plan, error);
    add(plan, "--output-format"); // every release writes CSV, while rocpd's schema changes
    add(plan, "csv");
    add(plan, "-d");
    add(plan, plan->rocprof_folder);
    add(plan, "--");
    plan->variables.count = 0;
    return ok;
}
