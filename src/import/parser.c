#include "import/parser.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/units.h"

struct log_parser *log_parser_new(const struct log_kind *kind, const struct log_lines *lines,
                                  const struct import_plan *plan)
{
    struct log_parser *parser = alloc_zeroed(sizeof *parser + kind->state_size);
    parser->kind = kind;
    parser->lines = *lines;
    parser->clock.date_order = plan->date_order;
    parser->plan = plan;
    parser->usual_interval = "1";
    return parser;
}

struct log_parser *log_parser_ahead(const struct log_parser *parser)
{
    size_t size = sizeof *parser + parser->kind->state_size;
    struct log_parser *ahead = memcpy(alloc_zeroed(size), parser, size);
    ahead->lines = log_lines_head(&parser->lines);
    return ahead;
}

static bool refuse_number(const struct log_parser *parser, const struct log_field *field,
                          struct slice cell, enum number_result result, struct error *err)
{
    static const char *const reasons[] = {
        [NUMBER_MALFORMED] = "is no number; correct or delete that line",
        [NUMBER_OTHER_UNIT] = "has another unit; give the columns' true order with --columns",
        [NUMBER_AMBIGUOUS] = "may have decimals or a thousands separator; save it with 2 decimals",
        [NUMBER_FRACTION] = "may be percent or a fraction of 1; save the column with its % sign",
    };
    return error_set(err, "line %" PRId64 ": \"%.*s\" for %.*s %s", parser->lines.number,
                     CELL_ARGUMENTS(cell), (int)strcspn(field->names, " "), field->names,
                     reasons[result]);
}

bool log_parser_read_values(struct log_parser *parser, const struct measured_column *columns,
                            size_t count, const struct slice *cells, struct log_values *values,
                            struct error *err)
{
    struct log_value *next = values->items;
    enum metric_id last = METRIC_COUNT;
    for (const struct measured_column *column = columns; column < columns + count; column++) {
        const struct log_field *field = &column->field;
        if (field->metric == last)
            continue;
        double value;
        enum number_result result =
            cell_number(cells[column->place], &field->form, &parser->decimal_mark, &value);
        if (result == NUMBER_READ) {
            last = field->metric;
            *next++ = (struct log_value){last, metrics[last].group, value * field->factor};
        } else if (result == NUMBER_IMPOSSIBLE) {
            log_oddity_add(&parser->impossible_values, parser->lines.number);
        } else if (result == NUMBER_WORDS) {
            log_oddity_add(&parser->worded_values, parser->lines.number);
        } else if (result != NUMBER_ABSENT) {
            return refuse_number(parser, field, cells[column->place], result, err);
        }
    }
    values->count = (unsigned)(next - values->items);
    return true;
}

void log_listed_set_process(struct log_listed *listed, int64_t pid, struct slice name, double bytes)
{
    listed->is_instance = false;
    listed->id = pid;
    listed->gpu_instance = listed->compute_instance = listed->total = UNKNOWN;
    listed->bytes = bytes;
    cell_copy(listed->name, sizeof listed->name, cell_is_placeholder(name) ? slice_of("") : name);
}

void kept_labels_give(const struct kept_labels *kept, struct log_reading *reading)
{
    for (size_t i = 0; i < LABEL_COUNT; i++)
        reading->labels[i] = slice_of(kept->texts[i]);
}

bool log_parser_check_origin(struct log_parser *parser, struct error *err)
{
    struct slice origin = parser->lines.origin;
    if (origin.size > 0 && !parser->origin[0])
        cell_copy(parser->origin, sizeof parser->origin, origin);
    if (origin.size == 0 || slice_equals(origin, parser->origin))
        return true;
    struct buffer pattern = {0};
    for (const char *at = parser->origin; *at; at++)
        buffer_printf(&pattern, "%s%c", *at == '[' || *at == '.' ? "\\" : "", *at);
    error_set(
        err,
        "line %" PRId64 ": it has readings from both \"%s\" and \"%.*s\", which may be "
        "different machines; import each apart, as with `grep -a '^ *%s' LOG | gputime import -`",
        parser->lines.number, parser->origin, CELL_ARGUMENTS(origin), pattern.data);
    buffer_free(&pattern);
    return false;
}

bool log_parser_check_host(struct log_parser *parser, const char *host, int64_t line,
                           struct error *err)
{
    if (!host[0] || parser->plan->row_interval)
        return true;
    if (!parser->dates_host[0])
        cell_copy(parser->dates_host, sizeof parser->dates_host, slice_of(host));
    return strcmp(host, parser->dates_host) == 0 ||
           error_set(err,
                     "line %" PRId64 ": its dates stand beside both \"%s\" and \"%s\"; if these "
                     "are machines, give each a file of its own; if not, delete those words, or "
                     "space the readings evenly with --row-interval SECONDS",
                     line, parser->dates_host, host);
}

bool log_parser_ask_for_interval(const struct log_parser *parser, struct error *err)
{
    return error_set(err,
                     "it has no timestamps; give the seconds between two readings of one GPU, "
                     "such as --row-interval %s",
                     parser->usual_interval);
}

bool log_refuse_repeats(struct log_oddity repeats, int64_t rounds, int64_t span, struct error *err)
{
    double interval = seconds_of(span) / (double)MAX(rounds - 1, 1);
    return error_set(err,
                     "line %" PRId64 " has the same time as its GPU's reading before, one of %s; "
                     "if the log mixes several machines, import each one's readings apart; if the "
                     "loop was faster than its timestamps, or they have lost digits as in a "
                     "spreadsheet, space the rows evenly with --row-interval %s",
                     repeats.first_line, units_count((double)repeats.count).text,
                     interval >= 0.001 && interval < 100 ? units_format("%.3g", interval).text
                                                         : "SECONDS");
}

bool log_refuse_loops(size_t loops, const char *labelling, int64_t rounds, int64_t span,
                      struct error *err)
{
    return error_set(
        err,
        "its readings of one GPU come in groups of %zu, so it most likely mixes the loops of "
        "several machines; give each a file of its own, or %s; if they are of one "
        "machine, space them evenly with --row-interval %.4g",
        loops, labelling, seconds_of(span / (rounds - 1)));
}

static bool read_time(struct log_parser *parser, struct log_reading *reading, struct error *err)
{
    struct slice date = reading->labels[LABEL_DATE], time = reading->labels[LABEL_TIME];
    if (date.size + time.size == 0)
        return log_parser_ask_for_interval(parser, err);
    enum clock_result result = log_clock_read(&parser->clock, date, time, &reading->time);
    if (result == CLOCK_READ)
        return true;
    if (result == CLOCK_AMBIGUOUS_DATE)
        return error_set(err,
                         "line %" PRId64 ": in \"%.*s\" the day or the month may come first; say "
                         "which with --date-order dmy or --date-order mdy",
                         reading->line, CELL_ARGUMENTS(date.size > 0 ? date : time));
    bool is_number = date.size == 0 && slice_trimmed(time, "0123456789.").size == 0;
    return parser->plan->row_interval ||
           error_set(err,
                     "line %" PRId64
                     ": \"%.*s%s%.*s\" is no timestamp like 2025/09/08 14:14:37.120; "
                     "%s, or space the rows evenly with --row-interval SECONDS",
                     reading->line, CELL_ARGUMENTS(date), date.size && time.size ? " " : "",
                     CELL_ARGUMENTS(time),
                     is_number ? "if it counts seconds, name its column elapsed in --columns"
                               : "correct it");
}

bool log_parser_complete(struct log_parser *parser, struct log_reading *reading, int64_t line,
                         struct error *err)
{
    reading->line = line;
    reading->first_line = parser->last_line + 1;
    parser->last_line = line;
    reading->listed_count = 0;
    reading->follows_header = parser->follows_header;
    reading->follows_stray = parser->follows_stray;
    reading->time = UNKNOWN;
    bool wants_time = !parser->plan->row_interval || reading->labels[LABEL_DATE].size > 0 ||
                      reading->labels[LABEL_TIME].size > 0;
    if (wants_time && !read_time(parser, reading, err))
        return false;
    parser->follows_header = parser->follows_stray = false;
    parser->reading_count++;
    parser->value_count += reading->values.count;
    return true;
}

bool log_parser_next(struct log_parser *parser, struct log_reading *reading, struct error *err)
{
    if (parser->kind->next(parser, reading, err))
        return true;
    parser->has_failed = parser->has_failed || !log_lines_check(&parser->lines, err);
    return false;
}

void log_note_omission(struct text_list *notes, struct log_oddity omission, const char *one,
                       const char *many)
{
    if (omission.count > 0)
        text_list_printf(notes, "Left out %s %s, %s line %" PRId64 ".",
                         units_count((double)omission.count).text, omission.count == 1 ? one : many,
                         omission.count == 1 ? "at" : "the first at", omission.first_line);
}

bool log_parser_finish(const struct log_parser *parser, struct text_list *notes, struct error *err)
{
    if (parser->kind->finish && !parser->kind->finish(parser, notes, err))
        return false;
    if (parser->value_count == 0)
        return error_set(err, parser->reading_count ? "none of its readings is a number"
                                                    : "it holds no readings below its header");

    log_note_omission(notes, parser->stray_lines, "line that is no reading",
                      "lines that are no readings");
    log_note_omission(notes, parser->impossible_values, "impossible value", "impossible values");
    log_note_omission(notes, parser->worded_values, "value that is no number",
                      "values that are no numbers");
    if (parser->ending != ENDS_WHOLE)
        text_list_printf(notes, "The last line has no end, %s.",
                         parser->ending == ENDS_IN_KEPT_LINE ? "but seems whole and was kept"
                                                             : "may be cut, and was left out");
    return true;
}
