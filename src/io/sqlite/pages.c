#include "io/sqlite/pages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pipeline.h"

enum {
    FILE_HEADER_SIZE = 100,
    INTERIOR_PAGE = 5,
    INTERIOR_HEADER_SIZE = 12,
    LEAF_PAGE = 13,
    LEAF_HEADER_SIZE = 8,
    LEAF_OVERHEAD = 35, // a record spills if it is longer than a page less this
    DEEPEST_TREE = 20,
    // A read and its batch's cells stay in a core's cache together.
    BATCH_BYTES = 256 << 10,
    READ_BYTES = 64 << 10,
};

typedef ARRAY(uint32_t) page_list;

struct scan_state {
    struct page_file *file;
    const struct table_layout *layout;
    page_list leaves; // in row order
    size_t leaves_taken;
    size_t rows_delivered;
    int64_t last_rowid;
};

struct batch {
    const uint32_t *pages;
    size_t page_count;
    ARRAY(uint8_t) bytes;
    ARRAY(uint8_t) long_record;
    ARRAY(struct stored_record) records; // of the page at hand, that are not yet decoded
    struct record_decoder *decoder;
    struct rows rows;
    bool has_rowids;
    int64_t first_rowid;
    int64_t last_rowid;
};

bool page_file_describe(struct page_file *file, struct slice head, uint64_t file_size)
{
    if (head.length < FILE_HEADER_SIZE) {
        return false;
    }
    const uint8_t *header = (const uint8_t *)head.bytes;
    size_t size = big_endian_16(header + 16) == 1 ? 65536 : big_endian_16(header + 16);
    if (size < 512 || (size & (size - 1)) != 0 || size - header[20] < 480) {
        return false;
    }
    file->page_size = size;
    file->usable_size = size - header[20];
    file->pages_present = (uint32_t)min_size(file_size / size, UINT32_MAX);
    bool count_is_valid = memcmp(header + 24, header + 92, 4) == 0 && big_endian_32(header + 28);
    file->pages_declared = count_is_valid ? big_endian_32(header + 28) : file->pages_present;
    return true;
}

static bool fail_damaged(uint32_t page, struct error *error)
{
    return FAIL(error, "page %" PRIu32 " is damaged; export the report again", page);
}

static bool read_pages(const struct page_file *file, uint32_t first, size_t count, uint8_t *buffer,
                       struct error *error)
{
    off_t offset = (off_t)((first - 1) * file->page_size);
    for (size_t done = 0, size = count * file->page_size; done < size;) {
        ssize_t got = pread(file->descriptor, buffer + done, size - done, offset + (off_t)done);
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return FAIL(error, "cannot read page %" PRIu32 ": %s", first,
                        got ? strerror(errno) : "the file shrank");
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

// Page 1 holds the schema, so no table may point at it. A page lost to a cut is left out.
static bool add_page(const struct page_file *file, uint32_t page, uint32_t parent, page_list *list,
                     struct error *error)
{
    if (page < 2 || page > file->pages_declared || list->count > file->pages_present) {
        return fail_damaged(parent, error);
    }
    return page > file->pages_present || ARRAY_PUSH(list, page) || fail_no_memory(error);
}

static bool add_children(const struct page_file *file, uint32_t number, const uint8_t *page,
                         page_list *children, struct error *error)
{
    size_t cell_count = big_endian_16(page + 3);
    if (page[0] != INTERIOR_PAGE || INTERIOR_HEADER_SIZE + 2 * cell_count > file->usable_size) {
        return fail_damaged(number, error);
    }
    for (size_t i = 0; i < cell_count; i++) {
        size_t cell = big_endian_16(page + INTERIOR_HEADER_SIZE + 2 * i);
        uint32_t child = cell + 4 <= file->usable_size ? big_endian_32(page + cell) : 0;
        if (!add_page(file, child, number, children, error)) {
            return false;
        }
    }
    return add_page(file, big_endian_32(page + 8), number, children, error);
}

// All leaves lie at one depth, so the tree is opened level by level without reading them.
static bool find_leaves(const struct page_file *file, uint32_t root, page_list *level,
                        struct error *error)
{
    uint8_t *page = array_new(file->page_size, 1);
    bool ok = page ? add_page(file, root, 1, level, error) : fail_no_memory(error);
    for (int depth = 0; ok && level->count > 0; depth++) {
        ok = (depth < DEEPEST_TREE || fail_damaged(root, error)) &&
             read_pages(file, level->items[0], 1, page, error);
        if (!ok || page[0] == LEAF_PAGE) {
            break;
        }
        page_list children = {0};
        for (size_t i = 0; ok && i < level->count; i++) {
            ok = read_pages(file, level->items[i], 1, page, error) &&
                 add_children(file, level->items[i], page, &children, error);
        }
        free(level->items);
        *level = children;
    }
    free(page);
    return ok;
}

// How much of a record lies in its leaf page.
static size_t local_size(const struct page_file *file, uint64_t size)
{
    size_t most = file->usable_size - LEAF_OVERHEAD;
    if (size <= most) {
        return size;
    }
    size_t least = (file->usable_size - 12) * 32 / 255 - 23;
    size_t spilled = least + (size - least) % (file->usable_size - 4);
    return spilled <= most ? spilled : least;
}

// Joins a record and its overflow pages in batch->long_record, which stays short if a cut took
// them.
static bool gather_long_record(const struct page_file *file, struct batch *batch,
                               const uint8_t *start, size_t local, size_t size, struct error *error)
{
    batch->long_record.count = 0;
    if (!ARRAY_RESERVE(&batch->long_record, size + file->page_size + RECORD_PADDING)) {
        return fail_no_memory(error);
    }
    uint8_t *record = memcpy(batch->long_record.items, start, local);
    uint32_t next = big_endian_32(start + local);
    for (size_t have = local; have < size; have += file->usable_size - 4) {
        if (next < 2 || next > file->pages_declared) {
            return FAIL(error, "the row is damaged");
        }
        if (next > file->pages_present) {
            return true;
        }
        if (!read_pages(file, next, 1, record + have, error)) {
            return false;
        }
        next = big_endian_32(record + have);
        memmove(record + have, record + have + 4, file->usable_size - 4);
    }
    batch->long_record.count = size;
    return true;
}

// Swaps the part of a record that its leaf has room for with the whole, or with none after a cut.
static bool fetch_long_record(const struct page_file *file, struct batch *batch, size_t room,
                              struct stored_record *record, struct error *error)
{
    size_t local = local_size(file, record->size);
    if (local == record->size || local + 4 > room ||
        record->size > min_size(INT32_MAX, file->pages_present * file->page_size)) {
        return FAIL(error, "the row is damaged");
    }
    bool ok = gather_long_record(file, batch, record->bytes, local, record->size, error);
    record->bytes = batch->long_record.count == record->size ? batch->long_record.items : NULL;
    return ok;
}

static bool fail_at_row(uint32_t page, int64_t rowid, struct error *error)
{
    error_add_place(error, "page %" PRIu32 ", rowid %" PRId64, page, rowid);
    return false;
}

static bool decode_records(struct batch *batch, uint32_t page, const struct stored_record *records,
                           size_t count, struct error *error)
{
    size_t done = records_decode(batch->decoder, records, count, &batch->rows, error);
    return done == count || fail_at_row(page, records[done].rowid, error);
}

static bool decode_leaf(const struct page_file *file, struct batch *batch, uint32_t number,
                        const uint8_t *page, struct error *error)
{
    size_t usable = file->usable_size;
    size_t cell_count = big_endian_16(page + 3);
    size_t content_start = LEAF_HEADER_SIZE + 2 * cell_count;
    if (page[0] != LEAF_PAGE || content_start > usable) {
        return fail_damaged(number, error);
    }
    if (!ARRAY_RESERVE(&batch->records, cell_count + 1)) {
        return fail_no_memory(error);
    }
    struct stored_record *records = batch->records.items;
    size_t waiting = 0;
    for (size_t i = 0; i < cell_count; i++) {
        size_t offset = big_endian_16(page + LEAF_HEADER_SIZE + 2 * i);
        if (offset < content_start || offset >= usable) {
            return fail_damaged(number, error);
        }
        uint64_t size;
        uint64_t rowid;
        const uint8_t *bytes = read_varint(read_varint(page + offset, &size), &rowid);
        if (!batch->has_rowids) {
            batch->first_rowid = (int64_t)rowid;
            batch->has_rowids = true;
        } else if ((int64_t)rowid <= batch->last_rowid) {
            error_format(error, "the next row is out of order");
            return fail_at_row(number, batch->last_rowid, error);
        }
        batch->last_rowid = (int64_t)rowid;
        struct stored_record *record = &records[waiting++];
        *record = (struct stored_record){bytes, size, (int64_t)rowid};
        size_t room = bytes < page + usable ? (size_t)(page + usable - bytes) : 0;
        if (size > min_size(room, usable - LEAF_OVERHEAD)) {
            if (!fetch_long_record(file, batch, room, record, error)) {
                return fail_at_row(number, record->rowid, error);
            }
            // The next long record will take its place.
            if (!decode_records(batch, number, records, waiting - !record->bytes, error)) {
                return false;
            }
            waiting = 0;
        }
    }
    return decode_records(batch, number, records, waiting, error);
}

static enum take_result take_pages(void *context, void *taken, struct error *error)
{
    (void)error;
    struct scan_state *state = context;
    struct batch *batch = taken;
    batch->has_rowids = false;
    batch->pages = state->leaves.items + state->leaves_taken;
    batch->page_count =
        min_size(BATCH_BYTES / state->file->page_size, state->leaves.count - state->leaves_taken);
    state->leaves_taken += batch->page_count;
    return batch->page_count > 0 ? TAKE_BATCH : TAKE_NOTHING_LEFT;
}

static bool decode_pages(const void *context, void *taken, struct error *error)
{
    const struct scan_state *state = context;
    struct batch *batch = taken;
    size_t page_size = state->file->page_size;
    batch->decoder = batch->decoder ? batch->decoder : record_decoder_new(state->layout);
    if (!batch->decoder || !ARRAY_RESERVE(&batch->bytes, READ_BYTES + RECORD_PADDING)) {
        return fail_no_memory(error);
    }
    for (size_t first = 0, run; first < batch->page_count; first += run) {
        const uint32_t *pages = batch->pages + first;
        size_t most = min_size(batch->page_count - first, READ_BYTES / page_size);
        for (run = 1; run < most && pages[run] == pages[0] + run;) {
            run++;
        }
        bool ok = read_pages(state->file, pages[0], run, batch->bytes.items, error);
        for (size_t i = 0; ok && i < run; i++) {
            ok = decode_leaf(state->file, batch, pages[i], batch->bytes.items + i * page_size,
                             error);
        }
        if (!ok) {
            return false;
        }
    }
    return true;
}

static bool deliver_rows(void *context, void *taken, struct error *error)
{
    struct scan_state *state = context;
    struct page_file *file = state->file;
    struct batch *batch = taken;
    if (batch->has_rowids) {
        if (state->rows_delivered > 0 && batch->first_rowid <= state->last_rowid) {
            return fail_damaged(batch->pages[0], error);
        }
        state->last_rowid = batch->last_rowid;
    }
    file->bytes_scanned += batch->page_count * file->page_size;
    return progress_update(file->progress, file->bytes_scanned,
                           file->pages_present * file->page_size, error) &&
           rows_deliver(&batch->rows, state->layout->scan, &state->rows_delivered, error);
}

bool pages_scan(struct page_file *file, const struct table_layout *layout, struct error *error)
{
    struct scan_state state = {.file = file, .layout = layout};
    struct batch batches[MAX_WORKERS] = {0};
    bool ok = find_leaves(file, layout->root_page, &state.leaves, error);
    if (ok && state.leaves.count > 0) {
        size_t batch_count = 1 + state.leaves.count * file->page_size / BATCH_BYTES;
        struct pipeline pipeline = {
            .context = &state,
            .batches = batches,
            .batch_size = sizeof *batches,
            .workers = min_size(worker_count(), batch_count),
            .take = take_pages,
            .work = decode_pages,
            .commit = deliver_rows,
        };
        ok = pipeline_run(&pipeline, error);
    }
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        free(batches[i].bytes.items);
        free(batches[i].long_record.items);
        free(batches[i].records.items);
        free(batches[i].decoder);
        rows_free(&batches[i].rows);
    }
    free(state.leaves.items);
    return ok;
}
