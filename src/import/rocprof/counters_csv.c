// The counters in rocprof's CSV files: a row for each in rocprofv3's, a column in earlier ones.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "import/rocprof/conventions.h"
#include "import/rocprof/launches.h"
#include "import/rocprof/table.h"
#include "model/transfer.h"

struct counter_column {
    size_t column;
    uint32_t name;
};

struct counter_file {
    struct launches *launches;
    struct rocprof_table table;
    size_t resource_columns[RESOURCE_COUNT];
    size_t name_column; // these two are NO_COLUMN where each counter has a column
    size_t value_column;
    ARRAY(struct counter_column) counter_columns;
    struct intern_table dispatches; // in the order of their launches
};

static bool find_columns(struct counter_file *file, struct error *error)
{
    const struct csv *csv = file->table.csv;
    for (size_t resource = 0; resource < RESOURCE_COUNT; resource++) {
        file->resource_columns[resource] =
            rocprof_first_column(csv, rocprof_resource_columns[resource]);
    }
    file->name_column = csv_column(csv, "Counter_Name");
    file->value_column = csv_column(csv, "Counter_Value");
    for (size_t column = 0; column < csv_column_count(csv); column++) {
        if (!rocprof_column_holds_counter(&file->table, column)) {
            continue;
        }
        uint32_t name = launches_name(file->launches, csv_column_name(csv, column), error);
        if (name == NO_ID) {
            return false;
        }
        if (!ARRAY_PUSH(&file->counter_columns, (struct counter_column){column, name})) {
            return fail_no_memory(error);
        }
    }
    return file->name_column == NO_COLUMN || file->value_column != NO_COLUMN ||
           FAIL(error, "the header lacks the column Counter_Value");
}

static uint32_t add_launch(struct counter_file *file, struct error *error)
{
    const struct rocprof_table *table = &file->table;
    struct dispatch dispatch = {.id = UNKNOWN,
                                .process =
                                    group_key(rocprof_text(table, FIELD_PROCESS), table->section),
                                .name = rocprof_text(table, FIELD_NAME)};
    bool ok = rocprof_optional(table, FIELD_DISPATCH, &dispatch.id, error) &&
              rocprof_read_shape(table, &dispatch.shape, error) &&
              rocprof_optional(table, FIELD_START, &dispatch.time.start, error) &&
              rocprof_optional(table, FIELD_END, &dispatch.time.end, error);
    if (ok && rocprof_time_is_rounded(table, dispatch.time, MICROSECOND)) {
        dispatch.time = (struct interval){0, 0};
    }
    for (size_t resource = 0; ok && resource < RESOURCE_COUNT; resource++) {
        size_t column = file->resource_columns[resource];
        dispatch.resources[resource] = UNKNOWN;
        ok = csv_field(table->csv, column).length == 0 ||
             csv_integer(table->csv, column, &dispatch.resources[resource], error);
    }
    return ok ? launches_add(file->launches, &dispatch, error) : NO_ID;
}

static uint32_t launch_of_row(struct counter_file *file, struct error *error)
{
    const struct rocprof_table *table = &file->table;
    if (file->name_column == NO_COLUMN) {
        return add_launch(file, error);
    }
    size_t seen = intern_count(&file->dispatches);
    uint32_t id = rocprof_note_dispatch(table, &file->dispatches, error);
    if (id == NO_ID || id == seen) {
        return id == NO_ID ? NO_ID : add_launch(file, error);
    }
    return (uint32_t)file->launches->file_start + id;
}

static bool add_value(struct counter_file *file, struct counter_value value, size_t column,
                      struct error *error)
{
    const struct csv *csv = file->table.csv;
    struct slice text = csv_field(csv, column);
    bool has_value = text.length > 0 && !rocprof_is_undefined(text);
    return value.name != NO_ID && (!has_value || csv_double(csv, column, &value.value, error)) &&
           launches_count(file->launches, value, error);
}

// Where passes were joined in one file, each has its own timestamps, or its own columns.
static bool read_row(struct counter_file *file, struct error *error)
{
    uint32_t launch = launch_of_row(file, error);
    bool ok = launch != NO_ID;
    if (ok && file->name_column != NO_COLUMN) {
        struct slice name = csv_field(file->table.csv, file->name_column);
        struct counter_value value = {launch, launches_name(file->launches, name, error),
                                      group_key(rocprof_text(&file->table, FIELD_START), 0), NAN};
        ok = add_value(file, value, file->value_column, error);
    }
    for (size_t index = 0; ok && index < file->counter_columns.count; index++) {
        struct counter_column each = file->counter_columns.items[index];
        ok = add_value(file, (struct counter_value){launch, each.name, each.column, NAN},
                       each.column, error);
    }
    return ok;
}

// Counter files number their GPUs in several ways, so one is known only where all are alike.
static bool note_gpus(struct rocprof_table *table, struct launches *launches, struct error *error)
{
    bool ok = true;
    while (ok && table->step == CSV_ROW) {
        struct amd_gpu gpu;
        if (rocprof_row_is_gpu(table)) {
            ok = amd_gpu_of_row(table->csv, launches->counters, &gpu, error);
            amd_gpu_add(&launches->listed_gpu, &launches->listed_count, gpu);
        }
        ok = ok && rocprof_table_next(table, error);
    }
    return ok;
}

static bool read_file(struct launches *launches, struct input *input, struct error *error)
{
    struct counters *counters = launches->counters;
    struct counter_file file = {.launches = launches};
    struct rocprof_table *table = &file.table;
    bool ok = rocprof_table_open(table, input, error) &&
              (!table->has_counters || find_columns(&file, error)) &&
              (table->layout != LAYOUT_AGENTS || note_gpus(table, launches, error));
    while (ok && table->has_counters && table->step == CSV_ROW) {
        ok = read_row(&file, error) && rocprof_table_next(table, error);
    }
    if (ok && table->has_counters && table->cut_line > 0) {
        counters->is_incomplete = true;
        counters_warn(counters, "%s is cut off at line %" PRId64 "; the rows before it were read.",
                      counters->file, table->cut_line);
    }
    rocprof_table_close(table);
    free(file.counter_columns.items);
    intern_free(&file.dispatches);
    return ok;
}

bool rocprof_read_csv_counters(struct source *sources, size_t count, struct counters *counters,
                               struct error *error)
{
    return launches_read(sources, count, counters, read_file, error);
}
