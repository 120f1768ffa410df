#include <stdlib.h>

#include "base/units.h"
#include "diagnose/timeline/findings/advice.h"
#include "diagnose/timeline/findings/evidence.h"
#include "model/names/words.h"

enum {
    MAX_CALLS_TO_WAIT = 16, // after a copy, of any thread
};

enum wait_purpose {
    WAITS_ONLY,
    WAITS_TO_DOWNLOAD,
    WAITS_TO_UPLOAD,
    WAIT_PURPOSE_COUNT,
};

struct purposes {
    int64_t idle_ns[WAIT_PURPOSE_COUNT];
    struct stats bytes[WAIT_PURPOSE_COUNT]; // of the copies whose size is known
};

// The synchronisation that follows a copy's call at once, as PyTorch's blocking copies end; or
// NO_ID.
static uint32_t sync_after(const struct timeline *timeline, uint32_t copy)
{
    const struct call *calls = timeline->trace->calls.items;
    size_t end = min_size(timeline->trace->calls.count, (size_t)copy + MAX_CALLS_TO_WAIT);
    for (uint32_t i = copy + 1; i < end; i++) {
        if (calls[i].thread == calls[copy].thread && timeline->call_classes[i] != CALL_OTHER) {
            const char *name = intern_key(&timeline->trace->functions, calls[i].function);
            bool is_of_copy = timeline->call_classes[i] == CALL_SYNC && !strstr(name, "Memcpy") &&
                              calls[i].time.start - calls[copy].time.end < LONG_DELAY / 4;
            return is_of_copy ? i : NO_ID;
        }
    }
    return NO_ID;
}

// Whether any copy stands behind the waits that cost time, and which way it goes.
static struct purposes find_purposes(const struct finding_context *context)
{
    const struct lane_host *host = &context->account->host;
    const struct timeline *timeline = host->timeline;
    const struct gpu_event *events = lane_gpu_events(timeline->trace, host->lane);
    const int64_t *idle_by_wait = context->account->sites.idle_by_wait;
    struct purposes purposes = {.idle_ns[WAITS_ONLY] = context->account->steady.idle[CAUSE_SYNC]};
    for (size_t i = 0; i < host->lane->event_count; i++) {
        const struct work *work = timeline->traits[events[i].work].work;
        uint32_t call = events[i].call;
        bool is_upload = work->direction == COPY_HOST_TO_DEVICE;
        if (work->kind != GPU_COPY || call == NO_ID ||
            (!is_upload && work->direction != COPY_DEVICE_TO_HOST)) {
            continue;
        }
        enum call_class kind = timeline->call_classes[call];
        uint32_t sync = sync_after(timeline, call);
        int64_t idle = sync == NO_ID ? 0 : idle_by_wait[timeline_wait_of(timeline, sync)];
        idle += kind == CALL_SYNC || kind == CALL_READS_RESULT
                    ? idle_by_wait[timeline_wait_of(timeline, call)]
                    : 0;
        enum wait_purpose purpose = is_upload ? WAITS_TO_UPLOAD : WAITS_TO_DOWNLOAD;
        purposes.idle_ns[purpose] += idle;
        purposes.idle_ns[WAITS_ONLY] -= idle;
        if (idle > 0 && work->bytes != UNKNOWN) {
            purposes.bytes[purpose].count++;
            purposes.bytes[purpose].total += work->bytes;
        }
    }
    return purposes;
}

// The function that the user's code called, else the operator; or "".
static const char *waiting_call(const struct finding *finding)
{
    const struct location *location = &finding->location;
    if (location->stack_depth > 0 && !location->stack->file) {
        return location->stack->function;
    }
    const char *name = location->operator_name;
    return name && starts_with(name, "aten::") ? name + strlen("aten::") : "";
}

static const char *advise_on_download(const struct finding_context *context,
                                      const struct finding *finding, int64_t bytes)
{
    const char *call = waiting_call(finding);
    const char *operation = finding->location.operator_name ? finding->location.operator_name : "";
    if (!context->uses_pytorch) {
        return bytes >= BULK_COPY_BYTES
                   ? "Copy asynchronously, into pinned memory, and wait only where the host needs "
                     "the data."
                   : "Keep flags and scalars on the GPU and read them less often; order work with "
                     "streams and events, not by waiting.";
    }
    if (is_listed(slice_of(operation),
                  "aten::nonzero aten::index aten::index_put_ aten::masked_select aten::unique "
                  "aten::_unique2 aten::bincount aten::repeat_interleave aten::where")) {
        return finding_text(context,
                            "The size of what %s gives depends on the data, so the host reads it. "
                            "Keep the shape fixed, as torch.where(mask, x, 0) does.",
                            operation);
    }
    if (strcmp(operation, "aten::is_nonzero") == 0) {
        return "An `if` or an `assert` on a tensor reads it. Choose on the GPU, with "
               "torch.where(condition, a, b), or test less often.";
    }
    if (strcmp(call, "step") == 0 &&
        trace_names_range(context->analysis->trace, "_maybe_opt_step")) {
        return "GradScaler reads its overflow flag in each step. A fused optimizer does without: "
               "AdamW(params, fused=True).";
    }
    bool is_named = is_listed(slice_of(call), "item tolist cpu numpy");
    const char *reader = is_named ? finding_text(context, ".%s()", call) : "That read";
    return bytes >= BULK_COPY_BYTES
               ? finding_text(context,
                              "%s blocks. Copy into a pinned tensor, and wait only where the host "
                              "needs it: out.copy_(x, non_blocking=True).",
                              reader)
               : finding_text(context,
                              "%s blocks. Keep the value on the GPU, as in total += x.detach(), "
                              "and read it every hundred steps, or one step late.",
                              reader);
}

static const char *advise_on_upload(const struct finding_context *context, int64_t bytes)
{
    bool is_small = bytes != UNKNOWN && bytes < BULK_COPY_BYTES;
    if (!context->uses_pytorch) {
        return "Nothing is read back there. Use the Async form of the copy, from pinned memory, "
               "and do not wait for it.";
    }
    if (is_small) {
        return "Nothing is read back: a small tensor is made on the host and uploaded. Make it "
               "once, on the GPU, before the loop; or upload it with x.to(device, "
               "non_blocking=True).";
    }
    return context->practices->pins_uploads
               ? "Nothing is read back, and the memory is already pinned. Do not wait for the "
                 "upload: x.to(device, non_blocking=True)."
               : "Nothing is read back. Pin the batch (pin_memory=True), and do not wait for its "
                 "upload: x.to(device, non_blocking=True).";
}

static const char *advise_on_bare_wait(const struct finding_context *context, const char *name)
{
    if (context->analysis->trace->detail[SUBJECT_COPIES] != DETAIL_EVENTS) {
        return finding_text(context, "Call %s only where the host needs a result.", name);
    }
    return finding_text(context, "No copy goes with that wait. Take it out of the loop: %s.",
                        context->uses_pytorch
                            ? "time with torch.cuda.Event(enable_timing=True), and order streams "
                              "with stream.wait_stream(other)"
                            : "time and order work with events, and wait only where the host "
                              "needs a result");
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    const struct site_total *site = finding_top_site(context, CAUSE_SYNC, SITE_CALL);
    uint32_t function = site ? site->site.name : NO_ID;
    const char *name = site ? analysis_function_name(context->analysis, function) : "synchronise";
    int64_t count = max_i64(evidence_waits(context, CAUSE_SYNC, function).count, 1);
    struct purposes purposes = find_purposes(context);
    enum wait_purpose purpose =
        (enum wait_purpose)index_of_largest(purposes.idle_ns, WAIT_PURPOSE_COUNT);
    const struct stats *copies = &purposes.bytes[purpose];
    int64_t bytes = copies->count > 0 ? copies->total / copies->count : UNKNOWN;
    finding_add_figure(finding, "call_count", (double)count);
    finding_add_figure(finding, "bytes_per_call", share_of(bytes, 1));
    finding->evidence = finding_text(
        context, "The host waits for the GPU to finish in %s (%s%s), and only then queues more.",
        name, finding_count_per_step(context, count, "call", "calls"),
        bytes == UNKNOWN ? ""
                         : finding_text(context, ", %s %s each",
                                        purpose == WAITS_TO_UPLOAD ? "uploading" : "reading",
                                        format_bytes(bytes).text));
    if (purpose == WAITS_TO_DOWNLOAD ||
        (purpose == WAITS_ONLY && strcmp(waiting_call(finding), "item") == 0)) {
        finding->title = "The host stops for the GPU's results, and the GPU then runs dry";
        finding->advice = advise_on_download(context, finding, bytes);
    } else if (purpose == WAITS_TO_UPLOAD) {
        finding->advice = advise_on_upload(context, bytes);
    } else if (strstr(name, "Memcpy")) {
        finding->advice = "Use the Async form of the call, with pinned memory on the host's side, "
                          "and wait only where the host needs the data.";
    } else {
        finding->advice = advise_on_bare_wait(context, name);
    }
}

const struct rule host_sync_rule = {
    .id = "host-sync",
    .kind = RULE_IDLE,
    .title = "The host stops until the GPU has finished, and the GPU then runs dry",
    .activity = "because the host stops to wait for it",
    .change = {&no_sync_fix, NULL},
    .causes = {CAUSE_SYNC, NO_CAUSE},
    .waste = NO_WASTE,
    .describe = describe,
};
