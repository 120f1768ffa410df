#include "import/rocprof/gpu.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "import/rocprof/conventions.h"
#include "io/file.h"

enum {
    // rocprof-compute keeps its passes in out/pmc_1/HOST.
    DEEPEST_PASS = 3,
    MI325X_DEVICE = 0x74a5,
};

// Whole GPUs. A partition's share of DRAM is not fixed, so it has no peak.
static const struct model {
    int generation;
    double compute_units;
    double dies;
    double cycles_per_ns;
    double bytes_per_ns;
} models[] = {
    {1, 120, 1, 1.502, 1228.8}, // MI100
    {2, 104, 1, 1.7, 1638.4},   // MI210, and a die of an MI250
    {2, 110, 1, 1.7, 1638.4},   // a die of an MI250X
    {3, 228, 6, 2.1, 5324.8},   // MI300A
    {3, 304, 8, 2.1, 5324.8},   // MI300X
    {4, 256, 8, 2.4, 8000},     // MI350X and MI355X
};
static const double mi325x_bytes_per_ns = 6000;

void amd_gpu_complete(struct amd_gpu *gpu)
{
    int generation = gpu->family ? gpu->family->generation : 0;
    gpu->wave_size = gpu->family ? 64 : gpu->wave_size;
    gpu->dies = generation == 1 || generation == 2 ? 1 : gpu->dies;
    for (const struct model *model = models; model < models + COUNT_OF(models); model++) {
        if (model->generation != generation || model->compute_units != gpu->compute_units) {
            continue;
        }
        gpu->dies = model->dies;
        // Some releases of rocprof-compute work these out from an idle clock.
        if (fabs(gpu->cycles_per_ns / model->cycles_per_ns - 1) > 0.25) {
            gpu->cycles_per_ns = model->cycles_per_ns;
        }
        if (fabs(gpu->bytes_per_ns / model->bytes_per_ns - 1) > 0.25) {
            bool is_mi325x = gpu->name && strstr(gpu->name, "MI325");
            gpu->bytes_per_ns = is_mi325x ? mi325x_bytes_per_ns : model->bytes_per_ns;
        }
    }
}

void amd_gpu_add(struct amd_gpu *gpu, size_t *count, struct amd_gpu more)
{
    bool is_alike = gpu->name == more.name && gpu->family == more.family &&
                    gpu->compute_units == more.compute_units;
    *gpu = (*count)++ == 0 || is_alike ? more : (struct amd_gpu){0};
}

// rocprofv3's name, rocprof-compute's, and Omniperf 1's. Any may be null.
static size_t column_of(const struct csv *csv, const char *first, const char *second,
                        const char *third)
{
    return rocprof_first_column(csv, (const char *[MAX_SPELLINGS]){first, second, third});
}

// These files have "N/A" and the like where a tool failed.
static double figure_in(const struct csv *csv, size_t column)
{
    double figure = 0;
    bool is_number =
        csv_field(csv, column).length > 0 && csv_double(csv, column, &figure, &(struct error){0});
    return is_number && figure > 0 && figure < 1e6 ? figure : 0;
}

bool amd_gpu_of_row(const struct csv *csv, struct counters *counters, struct amd_gpu *gpu,
                    struct error *error)
{
    struct slice target = csv_field(csv, column_of(csv, "gpu_arch", "gpu_soc", "Name"));
    struct slice product = csv_field(csv, column_of(csv, "Product_Name", "gpu_model", "name"));
    *gpu = (struct amd_gpu){
        .name = counters_name(counters, rocprof_gpu_name(product, target), error),
        .family = amd_family_of(target),
        .compute_units = figure_in(csv, column_of(csv, "Cu_Count", "cu_per_gpu", "numCU")),
        .dies = figure_in(csv, column_of(csv, "Num_Xcc", "num_xcd", NULL)),
        .cycles_per_ns =
            figure_in(csv, column_of(csv, "Max_Engine_Clk_Fcompute", "max_sclk", "sclk")) / 1000,
        .bytes_per_ns = figure_in(csv, column_of(csv, NULL, "hbm_bw", "hbmBW")),
        .wave_size = figure_in(csv, column_of(csv, "Wave_Front_Size", "wave_size", "waveSize")),
    };
    if (figure_in(csv, csv_column(csv, "Device_Id")) == MI325X_DEVICE) {
        gpu->bytes_per_ns = mi325x_bytes_per_ns;
    }
    amd_gpu_complete(gpu);
    return gpu->name != NULL;
}

static bool is_header(const struct csv *csv, void *context)
{
    (void)context;
    return column_of(csv, "Agent_Type", "gpu_arch", "gpu_soc") != NO_COLUMN;
}

static bool read_gpus(struct source *source, struct counters *counters, struct amd_gpu *gpu,
                      struct error *error)
{
    struct error why = {0};
    struct input *input = source_open(source, &why);
    struct csv *csv = input ? csv_open(input, &why) : NULL;
    enum csv_step step = csv ? csv_find_header(csv, is_header, NULL, &why) : CSV_FAILED;
    size_t count = 0;
    while (step == CSV_ROW && (step = csv_next(csv, &why)) == CSV_ROW) {
        struct amd_gpu more;
        if (slice_is_word(csv_field(csv, csv_column(csv, "Agent_Type")), "CPU")) {
            continue;
        }
        if (amd_gpu_of_row(csv, counters, &more, &why)) {
            amd_gpu_add(gpu, &count, more);
        } else {
            step = CSV_FAILED;
        }
    }
    csv_close(csv);
    input_close(input);
    if (step == CSV_FAILED && !is_out_of_memory(&why)) {
        *gpu = (struct amd_gpu){0};
        counters_warn(counters, "%s: %s (left out)", source->path, why.message);
    }
    return step != CSV_FAILED || !is_out_of_memory(&why) || fail_no_memory(error);
}

// What lies in an archive is among the sources. A file need not be: the user may name only one.
static bool find_source(const struct source *sources, size_t count, bool is_in_archive,
                        const char *path, struct source *found)
{
    for (size_t index = 0; is_in_archive && index < count; index++) {
        if (strcmp(sources[index].path, path) == 0) {
            *found = (struct source){.path = path, .member = sources[index].member};
            return true;
        }
    }
    struct stat status;
    *found = (struct source){.path = path};
    return !is_in_archive && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool amd_gpu_beside(const struct source *sources, size_t count, size_t index,
                    struct counters *counters, struct amd_gpu *gpu, const char **workload,
                    struct error *error)
{
    const char *path = sources[index].path;
    bool is_in_archive = sources[index].member != NULL;
    struct source found;
    char other[PATH_MAX + 32];
    const char *end = base_name(path);
    *workload = "";
    for (int depth = 0; depth <= DEEPEST_PASS && end; depth++) {
        snprintf(other, sizeof other, "%.*ssysinfo.csv", (int)(end - path), path);
        if (find_source(sources, count, is_in_archive, other, &found)) {
            *workload = counters_name(counters, slice_of(other), error);
            return *workload && read_gpus(&found, counters, gpu, error);
        }
        const char *slash = end > path ? memrchr(path, '/', (size_t)(end - 1 - path)) : NULL;
        end = slash ? slash + 1 : end > path + 1 ? path : NULL;
    }
    const char *kind = strstr(base_name(path), "counter_collection");
    if (kind) {
        snprintf(other, sizeof other, "%.*sagent_info.csv", (int)(kind - path), path);
    }
    return !kind || !find_source(sources, count, is_in_archive, other, &found) ||
           read_gpus(&found, counters, gpu, error);
}
