/*
 * A day has fifty million lines. So the one list of columns is compiled once for each style, writes
 * straight into the output, and the metrics of a row share the start of their lines.
 */
#include "export/files/columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/utf8.h"

enum {
    READINGS = 1 << FLAT_READING,
    SPANS = 1 << FLAT_STEP | 1 << FLAT_PHASE,
    MARKS = 1 << FLAT_MARK,
    EVENTS = 1 << FLAT_EVENT,
    STAGES = 1 << FLAT_STAGE,
    PEAKS = 1 << FLAT_PEAK,
    HOLDERS = 1 << FLAT_HOLDER,
    ALL = (1 << FLAT_TYPE_COUNT) - 1,
};

/* For all of a line but its users' texts. */
#define LINE_ROOM (4 * EXPORT_NUMBER_ROOM + 1024)

enum style { CSV_HEADER, CSV, JSON };

struct columns {
    struct buffer hostname; /* quoted; empty until the first line */
    struct buffer head;     /* of the latest reading */
    struct {
        size_t name_size, unit_size;
        int decimals;
    } of[METRIC_COUNT];
};

struct line {
    enum style style;
    enum flat_type type;
    struct buffer *out;
    char *at; /* the output's size lags behind this */
};

/* A spreadsheet would run it, unless an apostrophe comes first. */
static bool starts_like_formula(const char *text)
{
    const char *first = text + strspn(text, " \t\r\n");
    return *text == '\t' || *text == '\r' || (*first && strchr("=+-@", *first));
}

static void add_csv_text(struct buffer *out, const char *text)
{
    buffer_add_text(out, starts_like_formula(text) ? "\"'" : "\"");
    for (uint32_t last = 0; *text;) {
        /* Where the semicolon separates columns, what follows one starts a cell. */
        if (last == ';' && starts_like_formula(text))
            buffer_add_text(out, "'");
        last = utf8_next(&text);
        if (last == '"')
            utf8_add(out, last);
        utf8_add(out, last == '\n' || last == '\t' ? last : utf8_printable(last));
    }
    buffer_add_text(out, "\"");
}

static void add_quoted(struct buffer *out, enum style style, const char *text)
{
    if (style == JSON)
        json_text(&(struct json){.out = out}, NULL, text);
    else if (text)
        add_csv_text(out, text);
}

IN_LINE void put(struct line *line, const char *bytes, size_t size)
{
    memcpy(line->at, bytes, size);
    line->at += size;
}

IN_LINE void settle(struct line *line)
{
    buffer_resize(line->out, (size_t)(line->at - line->out->data));
}

/* Starts a cell, with a comma before it. Returns whether its value is to follow. */
IN_LINE bool open_cell(struct line *line, const char *name, unsigned types, bool is_known)
{
    if (line->style == JSON && !(types >> line->type & 1))
        return false;
    put(line, ",\"", line->style == JSON ? 2 : 1);
    if (line->style != CSV)
        put(line, name, strlen(name));
    if (line->style == JSON)
        put(line, "\":", 2);
    if (line->style == JSON && !is_known)
        put(line, "null", 4);
    return is_known && line->style != CSV_HEADER;
}

/* Text that needs no escapes. */
IN_LINE void put_plain(struct line *line, const char *text, size_t size, bool is_quoted)
{
    put(line, "\"", is_quoted);
    put(line, text, size);
    put(line, "\"", is_quoted);
}

IN_LINE void our_text(struct line *line, const char *name, unsigned types, const char *text,
                      size_t size)
{
    if (open_cell(line, name, types, text) && text)
        put_plain(line, text, size, line->style == JSON);
}

/* Short, and of letters, digits and the like, as nearly all names are. Otherwise 0. */
IN_LINE size_t size_if_plain(const char *text)
{
    size_t size = 0;
    for (char c; (c = text[size]) && size < 64; size++)
        if (!((c | 32) >= 'a' && (c | 32) <= 'z') && !(c >= '.' && c <= ':') && c != '_')
            return 0;
    return text[size] ? 0 : size;
}

IN_LINE void users_text(struct line *line, const char *name, unsigned types, const char *text)
{
    if (!open_cell(line, name, types, text) || !text)
        return;
    size_t size = size_if_plain(text);
    if (size > 0) {
        put_plain(line, text, size, true);
        return;
    }
    settle(line);
    add_quoted(line->out, line->style, text);
    line->at = buffer_reserve(line->out, LINE_ROOM);
}

IN_LINE void integer(struct line *line, const char *name, unsigned types, int64_t value)
{
    if (open_cell(line, name, types, value != UNKNOWN))
        line->at = export_put_integer(line->at, value);
}

IN_LINE void seconds(struct line *line, const char *name, unsigned types, int64_t time)
{
    if (open_cell(line, name, types, time != UNKNOWN))
        line->at = export_put_seconds(line->at, time);
}

IN_LINE void number(struct line *line, const char *name, double value, int decimals)
{
    if (open_cell(line, name, READINGS, isfinite(value)))
        line->at = export_put_number(line->at, value, decimals);
}

static int64_t sum_if_known(int64_t a, int64_t b)
{
    int64_t sum;
    return a == UNKNOWN || b == UNKNOWN || __builtin_add_overflow(a, b, &sum) ? UNKNOWN : sum;
}

/* These two functions are the columns. Add new ones at the end, and never rename one. */
IN_LINE void put_head(struct line *line, const struct export_file *file,
                      const struct flat_record *flat)
{
    const struct buffer *hostname = &((const struct columns *)file->state)->hostname;
    const char *type = line->style == CSV_HEADER ? "type" : flat_type_names[flat->type];
    const char *source = phase_kind_name(flat->phase_kind);
    put(line, "{\"type\":", line->style == JSON ? 8 : 0);
    put_plain(line, type, strlen(type), line->style == JSON);
    seconds(line, "time", ALL, sum_if_known(file->started_at, flat->start));
    seconds(line, "elapsed_s", ALL, flat->start);
    seconds(line, "duration_s", READINGS | SPANS | STAGES,
            flat->start == UNKNOWN ? UNKNOWN : sum_if_known(flat->end, -flat->start));
    if (open_cell(line, "hostname", ALL, file->hostname))
        put(line, hostname->data, hostname->size);
    integer(line, "gpu", READINGS | EVENTS | PEAKS, flat->gpu);
    integer(line, "rank", ALL, flat->rank);
    integer(line, "pid", ALL & ~SPANS, flat->pid);
    users_text(line, "name", ALL, flat->name);
    our_text(line, "source", READINGS | SPANS, source, source ? strlen(source) : 0);
}

IN_LINE void put_tail(struct line *line, const struct columns *columns,
                      const struct flat_record *flat)
{
    static const struct point none = {0, (double)NAN, (double)NAN, (double)NAN};
    const struct point *point = flat->point ? flat->point : &none;
    const struct metric *metric = flat->point ? &metrics[point->metric] : NULL;
    int decimals = columns->of[point->metric].decimals;
    our_text(line, "metric", READINGS, metric ? metric->name : NULL,
             columns->of[point->metric].name_size);
    number(line, "value", point->value, decimals);
    number(line, "min", point->min, decimals);
    number(line, "max", point->max, decimals);
    our_text(line, "unit", READINGS, metric ? metric->unit : NULL,
             columns->of[point->metric].unit_size);
    integer(line, "rss_bytes", MARKS, flat->resident);
    integer(line, "allocated_bytes", SPANS | MARKS | EVENTS | PEAKS | HOLDERS, flat->allocated);
    integer(line, "reserved_bytes", SPANS | MARKS | EVENTS, flat->reserved);
    users_text(line, "message", EVENTS, flat->message);
    integer(line, "mig", READINGS, flat->mig);
}

IN_LINE void add_line(struct export_file *file, const struct flat_record *flat, enum style style)
{
    struct columns *columns = file->state;
    struct buffer *out = &file->out, *head = &columns->head;
    if (UNLIKELY(columns->hostname.size == 0) && file->hostname)
        add_quoted(&columns->hostname, style, file->hostname);
    if (!flat->continues_row) {
        head->size = 0;
        struct line line = {style, flat->type, head,
                            buffer_reserve(head, LINE_ROOM + columns->hostname.size)};
        put_head(&line, file, flat);
        settle(&line);
    }
    struct line line = {style, flat->type, out, buffer_reserve(out, head->size + LINE_ROOM)};
    put(&line, head->data, head->size);
    put_tail(&line, columns, flat);
    put(&line, "\n", style != JSON);
    settle(&line);
}

void columns_add_csv_header(struct export_file *file)
{
    add_line(file, &(struct flat_record){0}, CSV_HEADER);
}

void columns_add_csv(struct export_file *file, const struct flat_record *flat)
{
    add_line(file, flat, CSV);
}

void columns_add_json(struct export_file *file, const struct flat_record *flat)
{
    add_line(file, flat, JSON);
}

void columns_begin(struct export_file *file)
{
    struct columns *columns = file->state = alloc_zeroed(sizeof *columns);
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        columns->of[id].name_size = strlen(metrics[id].name);
        columns->of[id].unit_size = strlen(metrics[id].unit);
        columns->of[id].decimals = export_decimals(id);
    }
}

void columns_begin_part(struct export_file *file)
{
    buffer_resize(&((struct columns *)file->state)->hostname, 0);
}

void columns_end(struct export_file *file)
{
    struct columns *columns = file->state;
    buffer_free(&columns->hostname);
    buffer_free(&columns->head);
    free(columns);
}
