#include <inttypes.h>
#include <stdio.h>

#include "import/nsys/reader.h"

enum {
    MEMORY_PAGEABLE = 0,
    MEMORY_PINNED = 1,
    FIRST_MIGRATION_KIND = 11,
    MIGRATION_BY_USER = 1, // 3 is the driver's own prefetch, which follows a fault
};

static bool is_graph_node(const struct row *row)
{
    return row->cells[GPU_GRAPH_NODE] != UNKNOWN && row->cells[GPU_GRAPH_NODE] != 0;
}

// `work->name` may be NO_ID after a failure.
static uint32_t intern_work(struct nsys_reader *reader, const struct row *row, struct work *work,
                            struct error *error)
{
    work->flags |= is_graph_node(row) ? WORK_GRAPH_NODE : 0;
    return work->name == NO_ID ? NO_ID : trace_add_work(reader->trace, work, error);
}

ALWAYS_INLINE bool add_gpu_event(struct nsys_reader *reader, const struct row *row, uint32_t work,
                                 struct error *error)
{
    const int64_t *cells = row->cells;
    struct stream_key key = {cells[GPU_PROCESS], cells[GPU_DEVICE], cells[GPU_STREAM]};
    uint32_t stream = work == NO_ID ? NO_ID : nsys_stream(reader, key, error);
    return stream != NO_ID &&
           trace_add_gpu_event(reader->trace, (struct interval){cells[GPU_START], cells[GPU_END]},
                               work, stream, cells[GPU_CORRELATION], error);
}

static uint32_t kernel_work(struct nsys_reader *reader, const struct row *row, struct error *error)
{
    const int64_t *own = row->cells + GPU_OWN_CELLS;
    struct nsys_string *name = nsys_string(reader, own[0] != UNKNOWN ? own[0] : own[1], error);
    if (!name) {
        return NO_ID;
    }
    if (name->gpu_event_name == NO_ID) {
        name->gpu_event_name = trace_gpu_event_name(reader->trace, name->text, error);
    }
    struct work work = {.bytes = UNKNOWN, .name = name->gpu_event_name, .kind = GPU_KERNEL};
    for (size_t axis = 0; axis < 3; axis++) {
        work.grid[axis] = (uint32_t)clamp_i64(own[2 + axis], 0, UINT32_MAX);
        work.block[axis] = (uint32_t)clamp_i64(own[5 + axis], 0, UINT32_MAX);
    }
    bool knows_shared = (uint64_t)own[9] <= UINT32_MAX && (uint64_t)own[10] <= UINT32_MAX;
    work_set_resources(&work, own[8], knows_shared ? own[9] + own[10] : UNKNOWN);
    return intern_work(reader, row, &work, error);
}

typedef uint32_t work_maker(struct nsys_reader *reader, const struct row *row, struct error *error);

// A row's work follows from its first `count` own cells. `hash` tells most rows apart.
ALWAYS_INLINE bool add_remembered(struct nsys_reader *reader, const struct row *row, size_t count,
                                  uint64_t hash, work_maker *make, struct error *error)
{
    const int64_t *own = row->cells + GPU_OWN_CELLS;
    struct work_memo *memo =
        &reader->work_memos[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WORK_MEMO_BITS)];
    int64_t difference = (memo->is_graph_node != is_graph_node(row)) | (memo->cell_count != count);
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) {
        difference |= memo->cells[i] ^ own[i];
    }
    if (!memo->work || difference) {
        memcpy(memo->cells, own, count * sizeof *own);
        memo->cell_count = (uint8_t)count;
        memo->is_graph_node = is_graph_node(row);
        memo->work = make(reader, row, error) + 1;
    }
    return add_gpu_event(reader, row, memo->work - 1, error);
}

bool nsys_on_kernel(void *context, const struct row *row, struct error *error)
{
    const int64_t *own = row->cells + GPU_OWN_CELLS;
    // By name, and by the sides that tell most launches of one kernel apart.
    uint64_t hash = (uint64_t)own[0] + ((uint64_t)own[2] << 12) + ((uint64_t)own[3] << 28) +
                    ((uint64_t)own[4] << 40);
    return add_remembered(context, row, KERNEL_KEY_CELLS, hash, kernel_work, error);
}

static const char *memory_name(int64_t kind)
{
    static const char *const names[] = {"Pageable", "Pinned",        "Device",        "Array",
                                        "Managed",  "Device Static", "Managed Static"};
    return (uint64_t)kind < COUNT_OF(names) ? names[kind] : "Unknown";
}

static int64_t size_from(int64_t cell)
{
    return cell < 0 ? UNKNOWN : cell;
}

// Copies are named as PyTorch names them, so that one job reads alike from either profiler.
static uint32_t copy_work(struct nsys_reader *reader, const struct row *row, struct error *error)
{
    static const struct {
        const char *name;
        enum copy_direction direction;
    } kinds[] = {
        {"Unknown", COPY_UNKNOWN},       {"HtoD", COPY_HOST_TO_DEVICE},
        {"DtoH", COPY_DEVICE_TO_HOST},   {"HtoA", COPY_HOST_TO_DEVICE},
        {"AtoH", COPY_DEVICE_TO_HOST},   {"AtoA", COPY_DEVICE_TO_DEVICE},
        {"AtoD", COPY_DEVICE_TO_DEVICE}, {"DtoA", COPY_DEVICE_TO_DEVICE},
        {"DtoD", COPY_DEVICE_TO_DEVICE}, {"HtoH", COPY_HOST_TO_HOST},
        {"PtoP", COPY_PEER_TO_PEER},     {"HtoD", COPY_HOST_TO_DEVICE},
        {"DtoH", COPY_DEVICE_TO_HOST},   {"DtoD", COPY_DEVICE_TO_DEVICE},
    };
    const int64_t *own = row->cells + GPU_OWN_CELLS;
    size_t kind = (uint64_t)own[1] < COUNT_OF(kinds) ? (size_t)own[1] : 0;
    struct work work = {
        .bytes = size_from(own[0]), .kind = GPU_COPY, .direction = (uint8_t)kinds[kind].direction};

    char name[64];
    char *end = stpcpy(stpcpy(name, "Memcpy "), kinds[kind].name);
    if (kind >= FIRST_MIGRATION_KIND) {
        work.flags = WORK_MIGRATION | (own[4] == MIGRATION_BY_USER ? WORK_PREFETCH : 0);
        end = stpcpy(end, " (Unified Memory)");
    } else {
        work.flags = own[2] == MEMORY_PAGEABLE || own[3] == MEMORY_PAGEABLE ? WORK_PAGEABLE
                     : own[2] == MEMORY_PINNED || own[3] == MEMORY_PINNED   ? WORK_PINNED
                                                                            : 0;
        end = stpcpy(stpcpy(end, " ("), memory_name(own[2]));
        end = stpcpy(stpcpy(stpcpy(end, " -> "), memory_name(own[3])), ")");
    }
    work.name = trace_gpu_event_name(reader->trace, slice_between(name, end), error);
    return intern_work(reader, row, &work, error);
}

static uint64_t hash_size_and_kind(const struct row *row)
{
    return (uint64_t)row->cells[GPU_OWN_CELLS] * 16 + (uint64_t)row->cells[GPU_OWN_CELLS + 1];
}

bool nsys_on_copy(void *context, const struct row *row, struct error *error)
{
    return add_remembered(context, row, COPY_KEY_CELLS, hash_size_and_kind(row), copy_work, error);
}

static uint32_t memset_work(struct nsys_reader *reader, const struct row *row, struct error *error)
{
    const int64_t *own = row->cells + GPU_OWN_CELLS;
    char name[64];
    char *end = stpcpy(stpcpy(stpcpy(name, "Memset ("), memory_name(own[1])), ")");
    struct work work = {.bytes = size_from(own[0]), .kind = GPU_MEMSET};
    work.name = trace_gpu_event_name(reader->trace, slice_between(name, end), error);
    return intern_work(reader, row, &work, error);
}

bool nsys_on_memset(void *context, const struct row *row, struct error *error)
{
    return add_remembered(context, row, MEMSET_KEY_CELLS, ~hash_size_and_kind(row), memset_work,
                          error);
}

bool nsys_on_graph(void *context, const struct row *row, struct error *error)
{
    struct nsys_reader *reader = context;
    char name[64] = "CUDA graph";
    if (row->cells[GPU_OWN_CELLS] != UNKNOWN) {
        snprintf(name, sizeof name, "CUDA graph %" PRId64, row->cells[GPU_OWN_CELLS]);
    }
    struct work work = {.bytes = UNKNOWN, .kind = GPU_GRAPH};
    work.name = trace_gpu_event_name(reader->trace, slice_of(name), error);
    return add_gpu_event(reader, row, intern_work(reader, row, &work, error), error);
}

bool nsys_read_gpu_work(struct nsys_reader *reader, struct error *error)
{
    static const struct wanted_column kernel[] = {
        NSYS_GPU_COLUMNS, {"demangledName", 0}, NSYS_KERNEL_COLUMNS};
    static const struct wanted_column copy[] = {NSYS_GPU_COLUMNS, NSYS_COPY_COLUMNS};
    static const struct wanted_column fill[] = {NSYS_GPU_COLUMNS, {"bytes", 0}, {"memKind", 0}};
    static const struct wanted_column graph[] = {NSYS_GPU_COLUMNS, {"graphId", 0}};
    size_t expected = database_guess_rows(reader->database, "CUPTI_ACTIVITY_KIND_KERNEL") +
                      database_guess_rows(reader->database, "CUPTI_ACTIVITY_KIND_MEMCPY") +
                      database_guess_rows(reader->database, "CUPTI_ACTIVITY_KIND_MEMSET");
    if (!ARRAY_EXPECT(&reader->trace->gpu_events, expected)) {
        return fail_no_memory(error);
    }
    // The small tables come first: merging sorted runs then needs little spare memory.
    return nsys_scan(reader, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", graph, COUNT_OF(graph),
                     nsys_on_graph, error) &&
           nsys_scan(reader, "CUPTI_ACTIVITY_KIND_MEMSET", fill, COUNT_OF(fill), nsys_on_memset,
                     error) &&
           nsys_scan(reader, "CUPTI_ACTIVITY_KIND_MEMCPY", copy, COUNT_OF(copy), nsys_on_copy,
                     error) &&
           nsys_scan(reader, "CUPTI_ACTIVITY_KIND_KERNEL", kernel, COUNT_OF(kernel), nsys_on_kernel,
                     error);
}
