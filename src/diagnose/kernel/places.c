#include "diagnose/kernel/places.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

enum {
    LONGEST_QUOTE = 100
};

static const float least_named_share = 0.005F;
static const float least_listed_share = 0.05F;

// "gemm.cu:42", or the name of a function without lines.
static const char *frame_words(const struct source_frame *frame, struct arena *arena)
{
    return frame->file ? arena_format(arena, "%s:%" PRId64, basename(frame->file), frame->line)
                       : frame->function;
}

// Without its indent; null if the report lacks it.
static const char *site_text(const struct code_site *site)
{
    const char *text = source_text(site->file, site->stack->line);
    return text ? text + strspn(text, " \t") : NULL;
}

// "tile.cuh:12 `x = a[i];` (80%, inlined at gemm.cu:40)". The share may be NaN.
static void add_site(struct text *words, const struct code_site *site, double share, bool in_full,
                     struct arena *arena)
{
    const char *text = in_full ? site_text(site) : NULL;
    text_add(words, frame_words(site->stack, arena));
    if (text && *text) {
        int length = (int)strnlen(text, LONGEST_QUOTE);
        while (length > 0 && (text[length] & 0xc0) == 0x80) {
            length--;
        }
        text_add_format(words, " `%.*s%s`", length, text, text[length] ? "..." : "");
    }
    if (isnan(share)) {
        return;
    }
    text_add_format(words, " (%s", format_percent(share).text);
    if (site->follows) {
        text_add_format(words, ", after %s", frame_words(site->follows, arena));
    } else if (in_full && site->depth > 1) {
        text_add_format(words, ", inlined at %s", frame_words(&site->stack[1], arena));
    }
    text_add_char(words, ')');
}

static void set_stack(struct claim *claim, const struct code_site *site)
{
    if (site->file && !claim->finding.location.stack) {
        claim->finding.location.stack = site->stack;
        claim->finding.location.stack_depth = site->depth;
    }
}

void claim_locate(struct claim *claim, struct arena *arena, const struct hotspots *hotspots)
{
    size_t count = 0;
    while (hotspots && count < MAX_HOTSPOTS && hotspots->shares[count] > least_named_share) {
        count++;
    }
    struct text words = {0};
    if (count > 0 && !hotspots->sites[0]) {
        text_add(&words, count > 1 ? "the instructions at " : "the instruction at ");
    }
    claim->finding.location.stack = NULL;
    claim->finding.location.stack_depth = 0;
    for (size_t place = 0; place < count; place++) {
        const struct code_site *site = hotspots->sites[place];
        text_add(&words, place == 0 ? "" : place + 1 == count ? " and " : ", ");
        if (site) {
            add_site(&words, site, hotspots->shares[place], !claim->finding.location.stack, arena);
            set_stack(claim, site);
        } else {
            text_add_format(&words, "+0x%x (%s)", (unsigned)hotspots->offsets[place],
                            format_percent(hotspots->shares[place]).text);
        }
    }
    claim->finding.where = count > 0 ? text_keep(&words, arena) : NULL;
}

static const struct hot_line *hottest_line(const struct launch *launch)
{
    for (size_t at = 0; at < launch->line_count; at++) {
        if (launch->lines[at].site->file && launch->lines[at].shares[LINE_SAMPLES] > 0) {
            return &launch->lines[at];
        }
    }
    return NULL;
}

void claim_complete_place(struct claim *claim, const struct kernel_rule *rule,
                          const struct launch *launch, struct arena *arena)
{
    struct finding *finding = &claim->finding;
    if (finding->where && launch->lines_state == LINES_NOT_COMPILED_IN) {
        finding->where =
            arena_format(arena, "%s; compile with -lineinfo for lines", finding->where);
    }
    const struct hot_line *line = strcmp(rule->topic, "launch") == 0 ? NULL : hottest_line(launch);
    const struct code_site *site = line ? line->site : launch->entry;
    if (finding->location.stack || !site) {
        return;
    }
    struct text words = {0};
    text_add_format(&words, "%s%s%s", finding->where ? finding->where : "",
                    finding->where ? "; " : "",
                    line ? "the line with most samples, " : "the kernel at ");
    add_site(&words, site, line ? line->shares[LINE_SAMPLES] : NAN, true, arena);
    finding->where = text_keep(&words, arena);
    set_stack(claim, site);
}

const char *missing_lines_words(const struct launch *launch)
{
    if (launch->is_of_amd) {
        return "not in counters: compile with -g, and trace the kernel with rocprofv3 --att";
    }
    switch (launch->lines_state) {
    case LINES_NOT_IN_FORMAT:
        return "not in an export: read the .ncu-rep, of code compiled with -lineinfo";
    case LINES_NOT_COMPILED_IN:
        return "not in this code: compile with -lineinfo";
    case LINES_UNREADABLE:
        return "unknown: the kernel's cubin is missing from the report, damaged or too large";
    case LINES_NOT_SAMPLED:
        return "not measured: collect them with ncu --set full, or --section SourceCounters";
    case LINES_KNOWN:
        break;
    }
    for (size_t at = 0; at < launch->line_count; at++) {
        if (site_text(launch->lines[at].site)) {
            return NULL;
        }
    }
    return "without their text: ncu --import-source yes adds it";
}

static bool is_worth_listing(const struct hot_line *line)
{
    bool is_worth = false;
    for (size_t measure = 0; measure < LINE_MEASURE_COUNT; measure++) {
        is_worth |= line->shares[measure] >= least_listed_share;
    }
    return is_worth;
}

void tabulate_lines(const struct launch *launch, bool is_for_people, struct table *table,
                    struct arena *arena)
{
    // People see only the columns that hold something.
    bool has[LINE_MEASURE_COUNT] = {0};
    bool has_text = false;
    for (size_t at = 0; at < launch->line_count; at++) {
        for (size_t measure = 0; measure < LINE_MEASURE_COUNT; measure++) {
            has[measure] |= launch->lines[at].shares[measure] > 0;
        }
        has_text |= site_text(launch->lines[at].site) != NULL;
    }
    const struct column columns[] = {
        {"file", "line", CELL_TEXT, 0},
        {"line", NULL, CELL_ID, 0},
        {"function", NULL, CELL_TEXT, 0},
        {"samples_percent", has[LINE_SAMPLES] ? "samples" : NULL, CELL_PERCENT, 0},
        {"stall", has[LINE_SAMPLES] ? "mostly" : NULL, CELL_TEXT, 2},
        {"excess_global_percent", has[LINE_EXCESS_GLOBAL] ? "excess global" : NULL, CELL_PERCENT,
         0},
        {"excess_shared_percent", has[LINE_EXCESS_SHARED] ? "excess shared" : NULL, CELL_PERCENT,
         0},
        {"local_percent", has[LINE_LOCAL] ? "local" : NULL, CELL_PERCENT, 1},
        {"text", has_text ? "source" : NULL, CELL_NAME, 3},
    };
    table_add_columns(table, columns, COUNT_OF(columns));
    for (size_t at = 0; at < launch->line_count; at++) {
        const struct hot_line *line = &launch->lines[at];
        const struct source_frame *frame = line->site->stack;
        if (is_for_people ? at > 0 && !is_worth_listing(line) : !frame->file) {
            continue;
        }
        union cell cells[COUNT_OF(columns)] = {
            {.text = is_for_people ? frame_words(frame, arena) : frame->file},
            {.integer = frame->line},
            {.text = frame->function},
            {.real = 100.0 * line->shares[LINE_SAMPLES]},
            {.text = line->stall},
            {.real = 100.0 * line->shares[LINE_EXCESS_GLOBAL]},
            {.real = 100.0 * line->shares[LINE_EXCESS_SHARED]},
            {.real = 100.0 * line->shares[LINE_LOCAL]},
            {.text = site_text(line->site)},
        };
        table_add_row(table, cells);
    }
}
