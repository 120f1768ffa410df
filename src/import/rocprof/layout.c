// Tells rocprof's files apart by their headers, and finds their columns.
#include <inttypes.h>

#include "import/rocprof/conventions.h"
#include "import/rocprof/table.h"

// The first that is present counts. "GPU_ID" also matches "gpu-id", and so on.
static const char *const spellings[FIELD_COUNT][MAX_SPELLINGS] = {
    [FIELD_START] = {"Start_Timestamp", "BeginNs"},
    [FIELD_END] = {"End_Timestamp", "EndNs"},
    [FIELD_DURATION] = {"DurationNs"},
    [FIELD_GUID] = {"Guid"},
    [FIELD_PROCESS] = {"Process_Id", "pid"},
    [FIELD_THREAD] = {"Thread_Id", "tid"},
    [FIELD_CORRELATION] = {"Correlation_Id"},
    [FIELD_DISPATCH] = {"Dispatch_Id", "Index"},
    [FIELD_DOMAIN] = {"Domain"},
    [FIELD_AGENT] = {"Agent_Id", "Destination_Agent_Id", "GPU_ID"},
    [FIELD_SOURCE_AGENT] = {"Source_Agent_Id"},
    [FIELD_STREAM] = {"Stream_Id", "Queue_Id"},
    [FIELD_GRID_X] = {"Grid_Size_X", "Grid_Size", "grd"},
    [FIELD_GRID_Y] = {"Grid_Size_Y"},
    [FIELD_GRID_Z] = {"Grid_Size_Z"},
    [FIELD_WORKGROUP_X] = {"Workgroup_Size_X", "Workgroup_Size", "wgr"},
    [FIELD_WORKGROUP_Y] = {"Workgroup_Size_Y"},
    [FIELD_WORKGROUP_Z] = {"Workgroup_Size_Z"},
    [FIELD_CALLS] = {"Calls"},
    [FIELD_TOTAL] = {"TotalDurationNs"},
    [FIELD_MIN] = {"MinNs"},
    [FIELD_MAX] = {"MaxNs"},
    [FIELD_STDDEV] = {"StdDev"},
    [FIELD_AGENT_TYPE] = {"Agent_Type"},
    [FIELD_PRODUCT] = {"Product_Name"},
    [FIELD_COMPUTE_UNITS] = {"Cu_Count"},
    [FIELD_CLOCK] = {"Max_Engine_Clk_Fcompute"},
    [FIELD_VGPRS] = {"VGPR_Count", "arch_vgpr", "vgpr"},
    [FIELD_ACCUMULATION_VGPRS] = {"Accum_VGPR_Count", "accum_vgpr"},
    [FIELD_LDS] = {"LDS_Block_Size", "lds", "LDS_Per_Workgroup", "Group_Segment_Size"},
};

static const struct signature {
    enum rocprof_layout layout;
    const char *name_column;
    const char *other_column;
} signatures[] = {
    {LAYOUT_STATS, "Name", "TotalDurationNs"},
    {LAYOUT_COUNTERS, "Kernel_Name", "Counter_Name"},
    {LAYOUT_KERNELS, "Kernel_Name", "Agent_Id"},
    {LAYOUT_LEGACY_KERNELS, "Kernel_Name", "GPU_ID"},
    {LAYOUT_LEGACY_KERNELS, "KernelName", "BeginNs"},
    {LAYOUT_COPIES, "Direction", "Source_Agent_Id"},
    {LAYOUT_COPIES, "Direction", "Start_Timestamp"},
    {LAYOUT_CALLS, "Function", "Domain"},
    {LAYOUT_AGENTS, "Name", "Agent_Type"},
    {LAYOUT_KERNELS, "Kernel_Name", "Start_Timestamp"},
    {LAYOUT_UNUSED, "Operation", "Agent_Id"},
    {LAYOUT_UNUSED, "workload_name", "gpu_arch"},
    {LAYOUT_UNUSED, "workload_name", "gpu_soc"},
};

// Each signature holds one.
const char *const rocprof_header_words[] = {"kernel", "duration", "direction", "domain",
                                            "agent",  "workload", NULL};

static const struct signature *find_signature(const struct csv *csv)
{
    for (size_t index = 0; index < COUNT_OF(signatures); index++) {
        if (csv_has_column(csv, signatures[index].name_column) &&
            csv_has_column(csv, signatures[index].other_column)) {
            return &signatures[index];
        }
    }
    return NULL;
}

bool rocprof_is_header(const struct csv *csv, void *context)
{
    const struct signature *signature = find_signature(csv);
    *(enum rocprof_layout *)context = signature ? signature->layout : LAYOUT_NONE;
    return signature != NULL;
}

static bool require(const struct rocprof_table *table, enum rocprof_field field,
                    struct error *error)
{
    return table->columns[field] != NO_COLUMN ||
           FAIL(error, "line %" PRId64 ": the header lacks the column %s", csv_line(table->csv),
                spellings[field][0]);
}

static bool require_columns(const struct rocprof_table *table, struct error *error)
{
    bool has_time =
        table->columns[FIELD_START] != NO_COLUMN || table->columns[FIELD_END] != NO_COLUMN;
    if (has_time && !(require(table, FIELD_START, error) && require(table, FIELD_END, error))) {
        return false;
    }
    switch (table->layout) {
    case LAYOUT_STATS:
        return require(table, FIELD_CALLS, error);
    case LAYOUT_COUNTERS:
        return require(table, FIELD_DISPATCH, error) && require(table, FIELD_AGENT, error);
    case LAYOUT_KERNELS:
    case LAYOUT_LEGACY_KERNELS:
    case LAYOUT_COPIES:
        return require(table, FIELD_AGENT, error);
    default:
        return true;
    }
}

bool rocprof_find_columns(struct rocprof_table *table, struct error *error)
{
    const struct csv *csv = table->csv;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        table->columns[field] = rocprof_first_column(csv, spellings[field]);
    }
    const struct signature *signature = find_signature(csv);
    table->columns[FIELD_NAME] = signature ? csv_column(csv, signature->name_column) : NO_COLUMN;
    if (table->layout == LAYOUT_AGENTS) {
        size_t logical = csv_column(csv, "Logical_Node_Id");
        table->columns[FIELD_AGENT] = logical != NO_COLUMN ? logical : csv_column(csv, "Node_Id");
    }
    return require_columns(table, error);
}
