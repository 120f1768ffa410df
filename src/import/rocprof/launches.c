#include "import/rocprof/launches.h"

#include <math.h>
#include <stdlib.h>

#include "base/match.h"

// So that the durations of the most launches that there can be still add up.
#define LONGEST_LAUNCH (LARGEST_TIME / MAX_LAUNCHES)

const char *const rocprof_resource_columns[RESOURCE_COUNT][MAX_SPELLINGS] = {
    [RESOURCE_VGPRS] = {"VGPR_Count", "arch_vgpr", "vgpr"},
    [RESOURCE_ACCUMULATION_VGPRS] = {"Accum_VGPR_Count", "accum_vgpr"},
    [RESOURCE_SGPRS] = {"SGPR_Count", "sgpr"},
    [RESOURCE_LDS] = {"LDS_Block_Size", "lds", "LDS_Per_Workgroup"},
    [RESOURCE_SCRATCH] = {"Scratch_Size", "scr", "Scratch_Per_Workitem"},
};

enum {
    MAX_MEASUREMENTS = 32 * MAX_LAUNCHES
};

static bool describe_device(struct launches *launches, const struct device *device,
                            struct amd_gpu *gpu, struct error *error)
{
    *gpu = launches->gpu;
    if (gpu->name || !device || !device->name) {
        return true;
    }
    *gpu = (struct amd_gpu){
        .name = counters_name(launches->counters, slice_of(device->name), error),
        .family =
            amd_family_of(slice_of(device->architecture ? device->architecture : device->name)),
        .compute_units = device->sm_count,
        .cycles_per_ns = (double)device->clock_hz / (double)SECOND,
    };
    amd_gpu_complete(gpu);
    return gpu->name != NULL;
}

uint32_t launches_add(struct launches *launches, const struct dispatch *dispatch,
                      struct error *error)
{
    size_t index = launches->measurements.count;
    if (index >= MAX_MEASUREMENTS || index - launches->file_start >= MAX_LAUNCHES) {
        error_format(error, "more than the limit of %d launches", MAX_LAUNCHES);
        return NO_ID;
    }
    struct amd_gpu gpu;
    const char *name = counters_name(launches->counters, dispatch->name, error);
    if (!name || !describe_device(launches, dispatch->device, &gpu, error)) {
        return NO_ID;
    }
    struct interval time = dispatch->time;
    bool is_timed =
        time.start > 0 && time.end > time.start && time.end - time.start < LONGEST_LAUNCH;
    struct measurement measurement = {
        .id = dispatch->id >= 0 ? dispatch->id : (int64_t)(index - launches->file_start),
        .name = name,
        .file = launches->counters->file,
        .workload = launches->workload,
        .process = dispatch->process,
        .duration = is_timed ? (double)interval_length(time) : NAN,
        .vgprs = dispatch->resources[RESOURCE_VGPRS],
        .gpu = intern_add(&launches->gpus, &gpu, sizeof gpu),
    };
    memcpy(measurement.grid, dispatch->shape.grid, sizeof measurement.grid);
    memcpy(measurement.block, dispatch->shape.block, sizeof measurement.block);
    bool ok = (measurement.gpu != NO_ID && ARRAY_PUSH(&launches->measurements, measurement)) ||
              fail_no_memory(error);
    // The resources are the first names.
    for (uint32_t resource = 0; ok && resource < RESOURCE_COUNT; resource++) {
        struct counter_value value = {(uint32_t)index, resource, 0,
                                      (double)dispatch->resources[resource]};
        ok = value.value < 0 || launches_count(launches, value, error);
    }
    return ok ? (uint32_t)index : NO_ID;
}

uint32_t launches_name(struct launches *launches, struct slice name, struct error *error)
{
    uint32_t id = intern_find(&launches->name_ids, name.bytes, name.length);
    if (id != NO_ID) {
        return id;
    }
    if (launches->names.count >= MAX_METRIC_NAMES) {
        error_format(error, "more than the limit of %d counters", MAX_METRIC_NAMES);
        return NO_ID;
    }
    const char *text = counters_name(launches->counters, name, error);
    if (!text) {
        return NO_ID;
    }
    const char *pattern = launches->counters->reading_pattern;
    struct counter_name entry = {text, amd_counter_named(text),
                                 !pattern || glob_matches_within(pattern, text)};
    id = intern_add(&launches->name_ids, name.bytes, name.length);
    if (id == NO_ID || !ARRAY_PUSH(&launches->names, entry)) {
        fail_no_memory(error);
        return NO_ID;
    }
    return id;
}

bool launches_count(struct launches *launches, struct counter_value value, struct error *error)
{
    size_t count = launches->values.count;
    struct counter_value *last = count > 0 ? &launches->values.items[count - 1] : NULL;
    if (last && last->measurement == value.measurement && last->name == value.name &&
        last->pass == value.pass) {
        last->value += value.value;
        return true;
    }
    return value.name != NO_ID && (ARRAY_PUSH(&launches->values, value) || fail_no_memory(error));
}

bool launches_read(struct source *sources, size_t count, struct counters *counters,
                   bool (*read)(struct launches *, struct input *, struct error *),
                   struct error *error)
{
    struct launches launches = {.counters = counters};
    bool ok = true;
    for (size_t resource = 0; ok && resource < RESOURCE_COUNT; resource++) {
        ok = launches_name(&launches, slice_of(rocprof_resource_columns[resource][0]), error) !=
             NO_ID;
    }
    for (size_t index = 0; ok && index < count; index++) {
        launches.file_start = launches.measurements.count;
        launches.gpu = (struct amd_gpu){0};
        launches.workload = "";
        counters->file = counters_name(counters, slice_of(source_name(&sources[index])), error);
        ok = counters->file &&
             (sources[index].is_pipe || amd_gpu_beside(sources, count, index, counters,
                                                       &launches.gpu, &launches.workload, error));
        struct input *input = ok ? source_open(&sources[index], error) : NULL;
        ok = input && read(&launches, input, error);
        if (!ok) {
            error_add_place(error, "%s", source_name(&sources[index]));
        }
    }
    ok = ok && launches_join_passes(&launches, error);
    free(launches.measurements.items);
    free(launches.values.items);
    free(launches.names.items);
    intern_free(&launches.name_ids);
    intern_free(&launches.gpus);
    return ok;
}
