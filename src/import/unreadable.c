#include "import/unreadable.h"

#include "import/flight/flight.h"
#include "import/ncu/ncu.h"
#include "io/file.h"

const char dump_advice[] =
    "this is a PyTorch flight-recorder dump, which shows hangs and has no timeline. Run `gpuwhy "
    "stragglers` on the folder with all ranks' dumps";

static const struct {
    const char *start;
    const char *within; // must also appear in the head; may be null
    const char *advice;
} kinds[] = {
    {"", "\"nodes\":",
     "this looks like a PyTorch execution trace, which has no GPU times. Give gpuwhy the file from "
     "the profiler's export_chrome_trace() or tensorboard_trace_handler()"},
    {"", "\"traceEvents\"",
     "this seems to be a JSON trace with other text before it. Remove what precedes its first {"},
    {"", "\"rocprofiler-sdk-tool\":",
     "this seems to be rocprofv3's JSON with other text before it. Remove what precedes its first "
     "{"},
    {"version https://git-lfs", NULL,
     "this is a Git LFS pointer, not the profile itself. Fetch that with `git lfs pull`"},
    {"PK\x03\x04", NULL, "this is a spreadsheet or another office document. Save it as CSV"},
    {"BZh", NULL, archive_advice},
    {"\xfd\x37zXZ", NULL, archive_advice},
};

const char archive_advice[] =
    "this is an archive, which is read only if you name it, and not inside another";

bool is_archive(struct slice head)
{
    enum {
        TAR_MAGIC_AT = 257,
        TAR_BLOCK = 512
    };
    if (slice_starts_with(head, "PK\x03\x04")) {
        struct slice start = {head.bytes, min_size(head.length, 128)};
        return !slice_contains(start, "[Content_Types].xml") && !slice_contains(start, ".rels") &&
               !slice_contains(start, "docProps/") && !slice_contains(start, "opendocument") &&
               !slice_contains(start, "xl/");
    }
    return slice_starts_with(head, "BZh") || slice_starts_with(head, "\xfd\x37zXZ") ||
           (head.length >= TAR_BLOCK && memcmp(head.bytes + TAR_MAGIC_AT, "ustar", 5) == 0 &&
            memchr(head.bytes + TAR_MAGIC_AT, 0, 8));
}

#define NSYS_RUN "Run the job under `nsys profile`, and give gpuwhy the .nsys-rep"

static const struct {
    bool is_lookalike;
    const char *start; // its first character that is no space, or any
    const char *marks[2];
    const char *advice;
} foreign[] = {
    {true,
     "[",
     {"\"Session\"", "\"session_initialization\""},
     "this is a profile of ONNX Runtime, which gpuwhy does not read. " NSYS_RUN},
    {true,
     "[",
     {"\"Node\"", "_kernel_time\""},
     "this is a profile of ONNX Runtime, which gpuwhy does not read. " NSYS_RUN},
    {false,
     "[",
     {"\"frame\"", "\"metrics\""},
     "this is a profile of Triton's Proton, which has totals and no timeline. Run the job under "
     "torch.profiler or `nsys profile`, and give gpuwhy that trace"},
    {false,
     "[",
     {"\"averageMs\"", "\"timeMs\""},
     "this is TensorRT's profile of layers, which has no kernels. " NSYS_RUN},
    {false,
     "[",
     {"\"startComputeMs\"", "\"latencyMs\""},
     "these are TensorRT's times of inferences, which have no kernels. " NSYS_RUN},
    {false,
     "",
     {"TensorRT.trtexec", "[I] "},
     "this is the log of TensorRT's trtexec, which has no kernels. " NSYS_RUN},
    {false,
     "",
     {"Self CPU", "# of Calls"},
     "this is a key_averages table of PyTorch's profiler, which has no timeline, and shortens "
     "names. Call export_chrome_trace() on the same profiler, and give gpuwhy that file"},
    {false,
     "",
     {"== NVPROF is profiling", ""},
     "this is output of nvprof without its summary in the first 64 KiB; printed traces and metrics "
     "are not read. Run `nvprof -o FILE`, and give gpuwhy that database"},
};

const char *foreign_profile(struct slice head, bool only_lookalikes)
{
    const char *start = head.bytes + strspn(head.bytes, " \t\r\n");
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if ((foreign[i].is_lookalike || !only_lookalikes) && starts_with(start, foreign[i].start) &&
            slice_contains(head, foreign[i].marks[0]) &&
            slice_contains(head, foreign[i].marks[1])) {
            return foreign[i].advice;
        }
    }
    return NULL;
}

static const char *known_unreadable(struct slice head)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_starts_with(head, kinds[i].start) &&
            (!kinds[i].within || slice_contains(head, kinds[i].within))) {
            return kinds[i].advice;
        }
    }
    return NULL;
}

const char *unreadable_advice(const char *path, struct slice head, bool was_named)
{
    const char *advice = known_unreadable(head);
    const char *extension = strrchr(path, '.');
    if (advice || !extension || head.length == 0) {
        return advice;
    }
    if (strstr(base_name(path), ".ncu-rep")) {
        return "this is not an Nsight Compute report that gpuwhy knows: it expects one that starts "
               "with NVR, either plain or as a whole in zstd. To get at its counters, " NCU_WAY_OUT;
    }
    if (strcmp(extension, ".nsys-rep") == 0 || strcmp(extension, ".qdrep") == 0) {
        return "this does not start as the Nsight Systems reports that gpuwhy knows. " NSYS_WAY_OUT;
    }
    // The rest lie beside profiles that can be read, and need no word in a folder.
    if (!was_named) {
        return NULL;
    }
    if (strcmp(extension, ".pftrace") == 0) {
        return "gpuwhy does not read Perfetto files. From rocprofv3, give it the database, the CSV "
               "files or the JSON: --output-format rocpd, csv or json";
    }
    if (strcmp(extension, ".qdstrm") == 0) {
        return "this is a raw capture of Nsight Systems. Make a report of it with `nsys import "
               "FILE`, or in older releases with QdstrmImporter";
    }
    if (strstr(path, ".xplane.pb")) {
        return "this does not start with a plane of the host or a GPU, as the profiles of JAX and "
               "TensorFlow do. Copy it again, or give gpuwhy the .trace.json.gz beside it";
    }
    return NULL;
}

// Only for a file that the user named: folders hold such files beside their profiles.
static const char *why_spoilt(struct slice head)
{
    static const char *const titles[] = {
        "Start_Timestamp", "BeginNs",      "TotalDurationNs",    "Counter_Value", "Total Time",
        "Duration (",      "Metric Value", "gpu__time_duration", "start_ns",      NULL};
    if (slice_starts_with(head, "\xd0\xcf\x11\xe0")) {
        return "this is a spreadsheet or another office document. Save it as CSV";
    }
    if (slice_starts_with(head, "{\\rtf")) {
        return "this is rich text. Save it as plain text";
    }
    const char *start = head.bytes + strspn(head.bytes, " \t\r\n");
    if (strncasecmp(start, "<!doctype html", 14) == 0 || strncasecmp(start, "<html", 5) == 0) {
        return "this is a web page. If it shows a profile, download the raw file";
    }
    if (*start != '{' && slice_contains(head, "\"pg_config\"")) {
        return "this seems to be a flight-recorder dump with other text before it. Remove what "
               "precedes its first {";
    }
    if (*start == '{' || !contains_any(head.bytes, titles)) {
        return NULL;
    }
    return "this looks like a profiler's table, but no line is a header that gpuwhy knows. A "
           "column "
           "is missing or renamed, the fields are not parted by commas, semicolons or tabs, or a "
           "spreadsheet saved each row as one cell. Use the file as the profiler wrote it";
}

const char *why_unreadable(struct slice head)
{
    if (strspn(head.bytes, " \t\r\n") == head.length) {
        return "the file is empty. If a profiler wrote it, the job probably ended before the "
               "profiler could save; profile it again";
    }
    const char *advice = flight_recognises(head) ? dump_advice : known_unreadable(head);
    advice = advice ? advice : why_spoilt(head);
    return advice ? advice
                  : "this is not a profile that gpuwhy can read. It reads Nsight Systems reports, "
                    "exports and stats, nvprof's databases and summaries, PyTorch, JAX and "
                    "TensorFlow traces, rocprof's files, "
                    "and Nsight Compute reports and exports";
}
