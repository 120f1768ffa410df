#include "import/rocprof/conventions.h"

#include "io/csv.h"
#include "model/trace_build.h"

const struct capture_hints rocprof_hints = {
    .gpu_work = "run rocprofv3 with --kernel-trace --memory-copy-trace",
    .api_calls = "run rocprofv3 with --hip-trace",
    .ranges = "add ROCTx ranges and run rocprofv3 with --marker-trace",
};

void rocprof_set_shape(struct work *work, const int64_t items[3], const int64_t block[3])
{
    struct work shaped = *work;
    for (size_t axis = 0; axis < 3; axis++) {
        if (items[axis] <= 0 || block[axis] <= 0 || block[axis] > UINT32_MAX) {
            return;
        }
        int64_t blocks = (items[axis] - 1) / block[axis] + 1;
        if (blocks > UINT32_MAX) {
            return;
        }
        shaped.grid[axis] = (uint32_t)blocks;
        shaped.block[axis] = (uint32_t)block[axis];
    }
    *work = shaped;
}

void rocprof_set_resources(struct work *work, int64_t vgprs, int64_t accumulation, int64_t lds)
{
    bool has_vgprs = vgprs > 0 && vgprs <= UINT16_MAX;
    work_set_resources(work, has_vgprs ? vgprs + clamp_i64(accumulation, 0, UINT16_MAX) : UNKNOWN,
                       lds);
}

// The driver calls every GPU that it has no name for "AMD Radeon Graphics".
static bool is_telling(struct slice product)
{
    static const char *const vague[] = {"", "AMD Radeon Graphics", "AMD Radeon(TM) Graphics",
                                        "AMD Radeon (TM) Graphics", "unknown"};
    for (size_t index = 0; index < COUNT_OF(vague); index++) {
        if (slice_is_word(product, vague[index])) {
            return false;
        }
    }
    return true;
}

struct slice rocprof_gpu_name(struct slice product, struct slice architecture)
{
    return is_telling(product) ? product : architecture;
}

bool rocprof_is_counter_column(struct slice name)
{
    // clang-format off
    static const char *const others[] = {
        "Index", "KernelName", "gpu-id", "queue-id", "queue-index", "pid", "tid", "grd", "wgr",
        "lds", "scr", "vgpr", "arch_vgpr", "accum_vgpr", "sgpr", "fbar", "wave_size", "sig", "obj",
        "DispatchNs", "BeginNs", "EndNs", "CompleteNs", "DurationNs", "Dispatch_ID", "Grid_Size",
        "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem", "Start_Timestamp",
        "End_Timestamp", "Correlation_ID", "XCC_Index", "Kernel_ID", NULL};
    // clang-format on
    // rocprof-compute numbers the columns that its passes repeat: "obj_1".
    struct slice plain = name;
    while (plain.length > 0 && is_digit(plain.bytes[plain.length - 1])) {
        plain.length--;
    }
    plain.length -= plain.length > 0 && plain.length < name.length &&
                    strchr("_.", plain.bytes[plain.length - 1]);
    for (const char *const *other = others; *other; other++) {
        if (csv_names_match(plain, *other)) {
            return false;
        }
    }
    // People work out times beside the timestamps, and pandas adds its index.
    static const char *const additions[] = {"dur", "time", "elapsed", "gap", "unnamed"};
    for (size_t index = 0; index < COUNT_OF(additions); index++) {
        size_t length = min_size(name.length, strlen(additions[index]));
        if (slice_is_word((struct slice){name.bytes, length}, additions[index])) {
            return false;
        }
    }
    return name.length > 0;
}

bool rocprof_is_undefined(struct slice figure)
{
    size_t sign = slice_starts_with(figure, "-");
    struct slice word = {figure.bytes + sign, figure.length - sign};
    return slice_is_word(word, "nan") || slice_is_word(word, "inf") ||
           slice_is_word(word, "nan(ind)");
}

size_t rocprof_first_column(const struct csv *csv, const char *const names[MAX_SPELLINGS])
{
    size_t column = NO_COLUMN;
    for (size_t at = 0; at < MAX_SPELLINGS && column == NO_COLUMN; at++) {
        column = names[at] ? csv_column(csv, names[at]) : NO_COLUMN;
    }
    return column;
}
