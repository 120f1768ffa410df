#include "import/nsys/host_states.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "import/nsys/reader.h"

// Nsight Systems samples at 100 Hz or more.
#define LONGEST_SAMPLE_PERIOD (10 * MILLISECOND)

enum {
    LONGEST_FRAME_NAME = 200
};

static bool find_cuda_threads(struct nsys_reader *reader, struct error *error)
{
    const struct trace *trace = reader->trace;
    struct os_records *records = &reader->os;
    records->thread_count = intern_count(&trace->threads);
    records->calls_cuda = array_new(records->thread_count, sizeof *records->calls_cuda);
    for (size_t i = 0; records->calls_cuda && i < trace->calls.count; i++) {
        records->calls_cuda[trace->calls.items[i].thread] = true;
    }
    return records->calls_cuda || fail_no_memory(error);
}

// NO_ID for one that does not call CUDA.
static uint32_t cuda_thread(struct nsys_reader *reader, int64_t global_tid)
{
    struct os_records *records = &reader->os;
    struct known_thread *known = &records->recent[(uint64_t)global_tid % RECENT_THREADS];
    if (!known->is_set || known->global_tid != global_tid) {
        uint32_t thread = nsys_find_thread(reader, global_tid);
        bool calls_cuda = thread < records->thread_count && records->calls_cuda[thread];
        *known = (struct known_thread){global_tid, calls_cuda ? thread : NO_ID, true};
    }
    return known->thread;
}

static bool add_record(struct nsys_reader *reader, struct os_record record, struct error *error)
{
    if (reader->database && !reader->os.calls_cuda && !find_cuda_threads(reader, error)) {
        return false;
    }
    bool is_timed = record.time.start >= -LARGEST_TIME / 2 && record.time.end <= LARGEST_TIME / 2 &&
                    record.time.start <= record.time.end;
    bool is_wanted = !reader->os.calls_cuda || cuda_thread(reader, record.global_tid) != NO_ID;
    return !is_timed || !is_wanted || ARRAY_PUSH(&reader->os.all, record) || fail_no_memory(error);
}

bool nsys_on_os_call(void *context, const struct row *row, struct error *error)
{
    const int64_t *cells = row->cells;
    struct os_record call = {{cells[HOST_START], cells[HOST_END]},
                             cells[HOST_THREAD],
                             (uint32_t)cells[HOST_NAME],
                             OS_CALL};
    return cells[HOST_NAME] != call.name || add_record(context, call, error);
}

bool nsys_on_switch(void *context, const struct row *row, struct error *error)
{
    const int64_t *cells = row->cells;
    struct os_record record = {{cells[SWITCH_TIME], cells[SWITCH_TIME]},
                               cells[SWITCH_THREAD],
                               0,
                               cells[SWITCH_IS_IN] == 0 ? OS_SWITCH_OUT : OS_SWITCH_IN};
    return add_record(context, record, error);
}

void nsys_add_frame(struct os_records *records, const int64_t *cells)
{
    bool is_unresolved = cells[FRAME_IS_UNRESOLVED] > 0;
    int64_t id = cells[is_unresolved ? FRAME_MODULE : FRAME_SYMBOL];
    int64_t frame = is_unresolved ? ~id : id;
    size_t count = records->frame_count;
    if (id >= 0 && count < MAX_CHAIN_FRAMES &&
        (count == 0 || records->frames[count - 1] != frame)) {
        records->frames[records->frame_count++] = frame;
    }
}

static uint32_t end_chain(struct os_records *records)
{
    size_t size = records->frame_count * sizeof *records->frames;
    records->frame_count = 0;
    return intern_add(&records->chains, records->frames, size);
}

bool nsys_add_sample(struct nsys_reader *reader, int64_t at, int64_t global_tid,
                     struct error *error)
{
    struct os_record sample = {{at, at}, global_tid, end_chain(&reader->os), OS_SAMPLE};
    return sample.name == NO_ID ? fail_no_memory(error) : add_record(reader, sample, error);
}

static bool file_chain(struct os_records *records, struct error *error)
{
    if (records->frame_count == 0) {
        return true;
    }
    uint32_t chain = end_chain(records);
    uint32_t id = intern_add(&records->sample_ids, &records->sample_id, sizeof records->sample_id);
    return (chain != NO_ID && id != NO_ID &&
            (id < records->sample_chains.count || ARRAY_PUSH(&records->sample_chains, chain))) ||
           fail_no_memory(error);
}

// A chain's rows lie together, the innermost first. The sample's id follows a frame's cells.
static bool on_frame(void *context, const struct row *row, struct error *error)
{
    struct os_records *records = &((struct nsys_reader *)context)->os;
    bool ok = row->cells[FRAME_CELLS] == records->sample_id || file_chain(records, error);
    records->sample_id = row->cells[FRAME_CELLS];
    nsys_add_frame(records, row->cells);
    return ok;
}

// Rows without cycles are backtraces taken as a thread blocked, and stand for no time.
static bool on_sample(void *context, const struct row *row, struct error *error)
{
    struct os_records *records = &((struct nsys_reader *)context)->os;
    const int64_t *cells = row->cells;
    uint32_t id = intern_find(&records->sample_ids, &cells[0], sizeof cells[0]);
    if (id == NO_ID || cells[3] == 0) {
        return true;
    }
    struct os_record sample = {
        {cells[1], cells[1]}, cells[2], records->sample_chains.items[id], OS_SAMPLE};
    return add_record(context, sample, error);
}

bool nsys_read_os_records(struct nsys_reader *reader, struct error *error)
{
    static const struct wanted_column call[] = {
        {"start", 0}, {"end", 0}, {"globalTid", 0}, {"nameId", 0}};
    static const struct wanted_column switches[] = {
        {"start", 0}, {"globalTid", 0}, {"isSchedIn", 0}};
    static const struct wanted_column frame[] = {
        {"symbol", 0}, {"module", 0}, {"unresolved", 0}, {"id", 0}};
    static const struct wanted_column sample[] = {
        {"id", 0}, {"start", 0}, {"globalTid", 0}, {"cpuCycles", 0}};
    return nsys_scan(reader, "OSRT_API", call, COUNT_OF(call), nsys_on_os_call, error) &&
           nsys_scan(reader, "SCHED_EVENTS", switches, COUNT_OF(switches), nsys_on_switch, error) &&
           nsys_scan(reader, "SAMPLING_CALLCHAINS", frame, COUNT_OF(frame), on_frame, error) &&
           file_chain(&reader->os, error) &&
           nsys_scan(reader, "COMPOSITE_EVENTS", sample, COUNT_OF(sample), on_sample, error);
}

// A function without a symbol is named by its module's file, without the folder.
static bool add_frame_name(struct nsys_reader *reader, int64_t frame, struct text *text,
                           struct error *error)
{
    const struct nsys_string *string = nsys_string(reader, frame < 0 ? ~frame : frame, error);
    if (!string) {
        return false;
    }
    struct slice name = string->text;
    for (size_t at = name.length; frame < 0 && at > 0; at--) {
        if (name.bytes[at - 1] == '/' || name.bytes[at - 1] == '\\') {
            name = (struct slice){name.bytes + at, name.length - at};
            break;
        }
    }
    bool is_remark = frame >= 0 && slice_starts_with(name, "["); // "[Broken backtraces]"
    if (!is_remark) {
        text_add(text, text->length > 0 ? CALL_CHAIN_SEPARATOR : "");
        text_add_bytes(text, name.bytes, min_size(name.length, LONGEST_FRAME_NAME));
    }
    return true;
}

static uint32_t chain_name(struct nsys_reader *reader, uint32_t chain, struct error *error)
{
    const int64_t *frames = intern_key(&reader->os.chains, chain);
    size_t count = reader->os.chains.keys.items[chain].length / sizeof *frames;
    struct text text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_frame_name(reader, frames[i], &text, error);
    }
    ok = ok && (!text.failed || fail_no_memory(error));
    uint32_t name =
        ok ? trace_host_state_name(reader->trace, slice_of(text_string(&text)), error) : NO_ID;
    text_free(&text);
    return name;
}

struct thread_state {
    int64_t switched_out; // or UNKNOWN
    size_t last_sample;   // index in host_states, plus one
};

struct conversion {
    struct nsys_reader *reader;
    struct thread_state *threads;
    uint32_t *chain_names; // plus one
    ARRAY(int64_t) sample_gaps;
};

// A sample lasts until its thread's next, for now.
static bool convert_sample(struct conversion *conversion, const struct os_record *record,
                           uint32_t thread, struct error *error)
{
    struct trace *trace = conversion->reader->trace;
    uint32_t *name = &conversion->chain_names[record->name];
    *name = *name ? *name : chain_name(conversion->reader, record->name, error) + 1;
    size_t *last = &conversion->threads[thread].last_sample;
    int64_t at = record->time.start;
    struct interval *before = *last ? &trace->host_states.items[*last - 1].time : NULL;
    if (!*name || (before && before->start == at)) {
        return *name != 0;
    }
    if (before) {
        before->end = min_i64(before->end, at);
        if (!ARRAY_PUSH(&conversion->sample_gaps, interval_length(*before))) {
            return fail_no_memory(error);
        }
    }
    *last = trace->host_states.count + 1;
    struct host_state state = {{at, at + LONGEST_SAMPLE_PERIOD}, *name - 1, thread, HOST_SAMPLED};
    return trace_add_host_state(trace, state, error);
}

static bool convert(struct conversion *conversion, const struct os_record *record, uint32_t thread,
                    struct error *error)
{
    struct trace *trace = conversion->reader->trace;
    int64_t *switched_out = &conversion->threads[thread].switched_out;
    struct host_state state = {record->time, NO_ID, thread, HOST_OS_CALL};
    if (record->kind == OS_SAMPLE) {
        return convert_sample(conversion, record, thread, error);
    }
    if (record->kind == OS_CALL) {
        const struct nsys_string *name = nsys_string(conversion->reader, record->name, error);
        state.name = name ? trace_host_state_name(trace, name->text, error) : NO_ID;
        return state.name != NO_ID && trace_add_host_state(trace, state, error);
    }
    state.time.start = *switched_out;
    *switched_out = record->kind == OS_SWITCH_OUT ? record->time.start : UNKNOWN;
    if (record->kind == OS_SWITCH_OUT || state.time.start == UNKNOWN) {
        return true;
    }
    state.kind = HOST_DESCHEDULED;
    state.name = trace_host_state_name(trace, slice_of("descheduled"), error);
    return state.name != NO_ID && trace_add_host_state(trace, state, error);
}

// Only a running thread is sampled, so the time to its next sample may be mostly sleep.
static bool cut_samples_to_period(struct conversion *conversion, struct error *error)
{
    struct trace *trace = conversion->reader->trace;
    size_t count = conversion->sample_gaps.count;
    if (!integers_sort(conversion->sample_gaps.items, count)) {
        return fail_no_memory(error);
    }
    int64_t period = count > 0 ? conversion->sample_gaps.items[count / 2] : MILLISECOND;
    for (size_t i = 0; i < trace->host_states.count; i++) {
        struct host_state *state = &trace->host_states.items[i];
        if (state->kind == HOST_SAMPLED) {
            state->time.end = min_i64(state->time.end, state->time.start + period);
        }
    }
    return true;
}

bool nsys_add_host_states(struct nsys_reader *reader, struct error *error)
{
    struct trace *trace = reader->trace;
    struct os_records *records = &reader->os;
    if (records->all.count == 0) {
        return true;
    }
    struct conversion conversion = {
        .reader = reader,
        .threads = array_new(intern_count(&trace->threads), sizeof *conversion.threads),
        .chain_names = array_new(intern_count(&records->chains), sizeof *conversion.chain_names),
    };
    bool ok = (conversion.threads && conversion.chain_names &&
               intervals_sort(records->all.items, records->all.count, sizeof(struct os_record))) ||
              fail_no_memory(error);
    ok = ok && (records->calls_cuda || find_cuda_threads(reader, error));
    for (size_t i = 0; ok && i < intern_count(&trace->threads); i++) {
        conversion.threads[i].switched_out = UNKNOWN;
    }
    for (size_t i = 0; ok && i < records->all.count; i++) {
        uint32_t thread = cuda_thread(reader, records->all.items[i].global_tid);
        ok = thread == NO_ID || convert(&conversion, &records->all.items[i], thread, error);
    }
    ok = ok && cut_samples_to_period(&conversion, error);
    free(conversion.threads);
    free(conversion.chain_names);
    free(conversion.sample_gaps.items);
    return ok;
}

void os_records_free(struct os_records *records)
{
    free(records->all.items);
    free(records->calls_cuda);
    free(records->sample_chains.items);
    intern_free(&records->chains);
    intern_free(&records->sample_ids);
}
