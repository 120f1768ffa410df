// The summary that nvprof prints, aligned or with --csv, among the program's own output.
#include <inttypes.h>
#include <math.h>

#include "base/blanks.h"
#include "base/text.h"
#include "base/units.h"
#include "import/importer.h"
#include "io/csv.h"
#include "io/csv_split.h"
#include "io/numeral.h"

enum summary_column {
    SHARE,
    TOTAL,
    CALLS,
    MEAN,
    SHORTEST,
    LONGEST,
    NAME,
    TYPE,
    COLUMN_COUNT
};

static const char *const titles[COLUMN_COUNT] = {"Time(%)", "Time", "Calls", "Avg",
                                                 "Min",     "Max",  "Name",  "Type"};

enum section {
    SECTION_GPU,
    SECTION_CALLS,
    SECTION_RANGES,
    SECTION_OTHER, // OpenACC and OpenMP
};

struct layout {
    char separator; // 0 for an aligned table
    size_t columns[COLUMN_COUNT];
    int powers[COLUMN_COUNT]; // of ten, that make nanoseconds; NO_UNIT until a row of CSV gives
                              // them
};

enum {
    NO_UNIT = -1
};

struct summary {
    struct trace *trace;
    struct csv_row row;
    struct number_style style;
    struct layout layout;
    bool is_in_table;
    bool is_per_range; // the tables repeat the work of each NVTX range
    enum section section;
    size_t devices;                // each has a table, if the summary is per GPU
    double shares[SECTION_RANGES]; // in percent
    int64_t rows[SECTION_RANGES];
};

static struct slice take_word(struct slice *rest)
{
    struct slice word = {rest->bytes, 0};
    while (word.length < rest->length && (uint8_t)word.bytes[word.length] > ' ') {
        word.length++;
    }
    *rest = slice_trimmed((struct slice){rest->bytes + word.length, rest->length - word.length});
    return word;
}

static bool is_aligned_header(struct slice line)
{
    struct slice word = take_word(&line);
    word = slice_is(word, titles[TYPE]) ? take_word(&line) : word;
    size_t column = 0;
    for (; column < TYPE && slice_is(word, titles[column]); column++) {
        word = take_word(&line);
    }
    return column == TYPE && word.length == 0;
}

// Sets the layout if the line is a header. False also if memory runs out.
static bool is_header(struct slice line, struct csv_row *row, struct layout *layout)
{
    if (!csv_mentions(line, (const char *const[]){"time(%)", NULL})) {
        return false;
    }
    struct layout found = {0};
    bool is_found = is_aligned_header(line);
    for (const char *separator = ",;\t"; !is_found && *separator; separator++) {
        found.separator = *separator;
        is_found = csv_split(row, line, *separator);
        for (size_t column = 0; is_found && column < COLUMN_COUNT; column++) {
            size_t *at = &found.columns[column];
            for (*at = 0; *at < row->fields.count &&
                          !csv_names_match(row->fields.items[*at], titles[column]);) {
                ++*at;
            }
            is_found = *at < row->fields.count || column == TYPE;
            *at = *at < row->fields.count ? *at : NO_COLUMN;
            found.powers[column] = NO_UNIT;
        }
    }
    *layout = is_found ? found : *layout;
    return is_found;
}

// Drops a unit from the end of the text.
static int take_unit(struct slice *text)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    for (int unit = 0; unit < (int)COUNT_OF(units); unit++) {
        if (slice_ends_with(*text, units[unit])) {
            text->length -= strlen(units[unit]);
            return 3 * unit;
        }
    }
    return NO_UNIT;
}

// An aligned row starts with its type only where that changes.
static void split_aligned(struct slice line, struct slice *cells)
{
    const char *colon = is_digit(line.bytes[0]) ? NULL : memchr(line.bytes, ':', line.length);
    cells[TYPE] = slice_between(line.bytes, colon ? colon : line.bytes);
    line = colon ? slice_trimmed(slice_between(colon + 1, line.bytes + line.length)) : line;
    for (size_t column = 0; column < NAME; column++) {
        cells[column] = take_word(&line);
    }
    cells[NAME] = line;
}

static bool read_time(struct summary *summary, struct slice text, size_t column, int64_t *result)
{
    int power = summary->layout.separator ? summary->layout.powers[column] : take_unit(&text);
    double value;
    bool ok = power != NO_UNIT &&
              parse_printed_number(text, power, NUMBER_FRACTION, &summary->style, &value) &&
              value >= 0 && value < (double)LARGEST_TIME;
    *result = ok ? llround(value) : 0;
    return ok;
}

static bool add_row(struct summary *summary, const struct slice *cells, double share,
                    struct error *error)
{
    struct stats stats = {.median = NAN, .stddev = NAN};
    double calls;
    int64_t mean;
    if (!parse_printed_number(cells[CALLS], 0, NUMBER_COUNT, &summary->style, &calls) ||
        calls < 1 || calls > 1e15 || calls != floor(calls) || cells[NAME].length == 0 ||
        !read_time(summary, cells[TOTAL], TOTAL, &stats.total) ||
        !read_time(summary, cells[MEAN], MEAN, &mean) ||
        !read_time(summary, cells[SHORTEST], SHORTEST, &stats.min) ||
        !read_time(summary, cells[LONGEST], LONGEST, &stats.max)) {
        return FAIL(error, "this row of nvprof's summary is cut off, wrapped or damaged: it needs "
                           "a count, four times with their units, and a name");
    }
    stats.count = (int64_t)calls;
    enum section section = summary->section;
    if (section == SECTION_OTHER || (section == SECTION_RANGES) != summary->is_per_range) {
        return true;
    }
    bool is_copy = slice_starts_with(cells[NAME], "[CUDA mem");
    enum subject subject = section == SECTION_RANGES  ? SUBJECT_RANGES
                           : section == SECTION_CALLS ? SUBJECT_CALLS
                           : is_copy                  ? SUBJECT_COPIES
                                                      : SUBJECT_KERNELS;
    enum detail *detail = summary->trace->detail;
    detail[subject] = DETAIL_SUMMARY;
    if (section == SECTION_GPU) {
        detail[SUBJECT_KERNELS] = detail[SUBJECT_COPIES] = DETAIL_SUMMARY;
    }
    if (section != SECTION_RANGES) {
        summary->shares[section] += share;
        summary->rows[section]++;
    }
    return trace_add_summary(summary->trace, subject, cells[NAME], &stats, error);
}

static enum section section_of(struct slice type)
{
    return slice_is(type, "GPU activities") ? SECTION_GPU
           : slice_is(type, "API calls")    ? SECTION_CALLS
           : slice_is(type, "Range")        ? SECTION_RANGES
                                            : SECTION_OTHER;
}

// A line that does not start with a share and a time is other output.
static bool read_row(struct summary *summary, struct slice line, struct error *error)
{
    struct layout *layout = &summary->layout;
    struct slice cells[COLUMN_COUNT] = {0};
    if (!layout->separator) {
        split_aligned(line, cells);
        bool has_sign =
            cells[SHARE].length > 0 && cells[SHARE].bytes[cells[SHARE].length - 1] == '%';
        cells[SHARE].length = has_sign ? cells[SHARE].length - 1 : 0;
    } else if (!csv_split(&summary->row, line, layout->separator)) {
        return fail_no_memory(error);
    }
    for (size_t column = 0; layout->separator && column < COLUMN_COUNT; column++) {
        size_t at = layout->columns[column];
        cells[column] =
            at < summary->row.fields.count ? summary->row.fields.items[at] : slice_of("");
    }
    if (layout->separator && slice_is(cells[SHARE], "%")) {
        for (size_t column = 0; column < NAME; column++) {
            layout->powers[column] = take_unit(&cells[column]);
        }
        return true;
    }
    double share;
    if (cells[SHARE].length == 0 || (cells[TOTAL].length > 0 && !is_digit(cells[TOTAL].bytes[0])) ||
        !parse_printed_number(cells[SHARE], 0, NUMBER_FRACTION, &summary->style, &share)) {
        return true;
    }
    summary->section = cells[TYPE].length > 0 ? section_of(cells[TYPE]) : summary->section;
    if (summary->section == SECTION_OTHER && cells[TYPE].length > 0 &&
        !slice_starts_with(cells[TYPE], "Open") && cells[NAME].length > 0) {
        return FAIL(error, "this row's type is none of nvprof's, such as \"GPU activities\"");
    }
    return add_row(summary, cells, share, error);
}

// nvprof's own lines start with ==PID==. Up to CUDA 8, only they tell a table's type.
static void read_remark(struct summary *summary, struct slice line)
{
    bool is_result = slice_contains(line, "== Profiling result:");
    bool is_device = slice_contains(line, "== Device \"");
    summary->is_in_table &= !is_result && !is_device && !slice_contains(line, "result:");
    summary->devices += is_device;
    if (is_result || is_device) {
        summary->section = SECTION_GPU;
        summary->is_per_range = false;
    }
    if (slice_contains(line, "== API calls:")) {
        summary->section = SECTION_CALLS;
    }
    if (slice_contains(line, "== NVTX result:") || slice_contains(line, " Range \"")) {
        summary->section = SECTION_RANGES;
        summary->is_per_range = true;
    }
}

static bool read_line(struct summary *summary, struct slice whole, struct error *error)
{
    struct slice line = slice_trimmed(whole);
    if (slice_starts_with(line, "==")) {
        read_remark(summary, line);
        return true;
    }
    if (is_header(line, &summary->row, &summary->layout)) {
        summary->is_in_table = true;
        return true;
    }
    bool ok = !summary->is_in_table || line.length == 0 ||
              read_row(summary, summary->layout.separator ? whole : line, error);
    // Each share is rounded to a hundredth.
    double most = 100.0 * (double)max_size(summary->devices, 1) + 1;
    for (size_t section = 0; ok && section < SECTION_RANGES; section++) {
        ok = summary->shares[section] <= most + 0.005 * (double)summary->rows[section] ||
             FAIL(error, "the shares add up to over 100%% here, so this holds the summaries of "
                         "several runs or processes. Give one at a time; `nvprof --log-file "
                         "out.%%p` writes a file for each process");
    }
    return ok;
}

static void warn_if_short(const struct summary *summary)
{
    static const char *const names[] = {"GPU activities", "API calls"};
    for (size_t section = 0; section < SECTION_RANGES; section++) {
        double missing = fmod(100 - fmod(summary->shares[section], 100), 100);
        double rounding = 0.01 + 0.005 * (double)summary->rows[section];
        if (missing > rounding && (summary->shares[section] < 100 || missing < 100 - rounding)) {
            trace_warn(summary->trace,
                       "Rows of the %s are missing, with %s of their time. Totals and shares are "
                       "of the rows that are there.",
                       names[section], format_percent(missing / 100).text);
        }
    }
}

static bool read_summary(struct input *input, struct trace *trace, struct error *error)
{
    struct summary summary = {.trace = trace};
    struct csv *lines = csv_open(input, error);
    bool ok = lines != NULL;
    for (enum csv_step step; ok && (step = csv_next_line(lines, error)) != CSV_END;) {
        ok = step == CSV_ROW && read_line(&summary, csv_row_text(lines), error);
        if (!ok && step == CSV_ROW) {
            error_add_place(error, "line %" PRId64, csv_line(lines));
        }
    }
    csv_close(lines);
    csv_row_free(&summary.row);
    warn_if_short(&summary);
    trace->is_cut = input_was_cut(input);
    return ok && (trace->summary.count > 0 ||
                  FAIL(error, "this summary of nvprof has no rows. Run `nvprof -o FILE`, and give "
                              "gpuwhy that database"));
}

// A log that holds ncu's output too is read for that.
static bool recognises(struct slice head)
{
    if (!csv_mentions(head, (const char *const[]){"time(%)", NULL}) ||
        slice_contains(head, "==PROF==")) {
        return false;
    }
    struct csv_row row = {0};
    struct layout layout;
    struct text line = {0};
    bool is_found = false;
    for (const char *at = head.bytes, *end = at + head.length; !is_found && at < end; at++) {
        const char *start = at;
        at = csv_line_end(start, end);
        text_cut(&line, 0);
        text_add_bytes(&line, start, (size_t)(at - start));
        size_t length = line.bytes ? make_spaces_plain(line.bytes, line.length) : 0;
        is_found =
            is_header(slice_trimmed((struct slice){text_string(&line), length}), &row, &layout);
    }
    is_found |= line.failed;
    text_free(&line);
    csv_row_free(&row);
    return is_found;
}

static void identify(struct slice head, struct identity *identity)
{
    (void)head;
    identity->is_summary = true;
}

static const struct capture_hints hints = {
    .gpu_work = "run `nvprof -o FILE`, and give gpuwhy that database",
    .api_calls = "run `nvprof -o FILE`, and give gpuwhy that database",
    .ranges = "add NVTX ranges, run `nvprof -o FILE`, and give gpuwhy that database",
};

const struct importer nvprof_summary_importer = {
    .format = "nvprof-summary",
    .hints = &hints,
    .has_unknown_layouts = true,
    .recognises = recognises,
    .identify = identify,
    .read_file = read_summary,
};
