#include "import/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "import/row_prefix.h"

#define HARMLESS_OMISSIONS 5
#define LINES_THAT_SHOW_DATES 200

static bool is_date(struct slice text)
{
    return text.size >= strlen("9:00") && date_line_read(text, &(struct date_line){0});
}

static size_t split_row(const struct table_layout *layout, struct slice line, struct slice *cells)
{
    size_t count = cells_split(line, layout->delimiter, cells), wanted = layout->columns.count;
    if (UNLIKELY(count > wanted || cells[0].size != strlen(SMI_TIMESTAMP_FORM)) &&
        layout->columns.labels[LABEL_TIME] == 0 && layout->delimiter == ',') {
        struct slice row = row_from_timestamp(line);
        count = row.size > 0 && row.at > line.at + 1 ? cells_split(row, ',', cells) : count;
    }
    /* A process's name has its arguments if it has rewritten them, with unquoted commas. */
    size_t name = layout->columns.labels[LABEL_PROCESS];
    if (name == NO_COLUMN || count <= wanted ||
        !(cell_holds(cells[name], " -") || cell_holds(cells[name], "(")))
        return count;
    memmove(cells + name + 1, cells + name + 1 + (count - wanted),
            (wanted - name - 1) * sizeof *cells);
    return wanted;
}

static inline bool has_reading(const struct log_columns *columns, const struct slice *cells)
{
    for (size_t i = 0; i < columns->measured_count; i++) {
        struct slice cell = cells[columns->measured[i].place];
        if (cell_starts_with_digit(cell) || cell_is_placeholder(cell))
            return true;
    }
    return false;
}

/* "4321, python, 990 MiB" has as many cells as a GPU's index and two readings. */
static bool is_of_process(const struct log_columns *columns, const struct slice *cells)
{
    size_t index = columns->labels[LABEL_INDEX];
    if (index == NO_COLUMN || cells[index].size < 3)
        return false;
    for (size_t i = 0; i < columns->measured_count; i++) {
        struct slice cell = cells[columns->measured[i].place];
        if (columns->measured[i].place == index + 1)
            return cell.size > 0 && !cell_starts_with_digit(cell);
    }
    return false;
}

static bool is_row(const struct table_layout *layout, const struct slice *cells, size_t count)
{
    const struct log_columns *columns = &layout->columns;
    while (count > columns->count && cells[count - 1].size == 0)
        count--;
    if (count != columns->count)
        return false;
    /* A spreadsheet's row of totals has a word there, or nothing. */
    for (enum label label = LABEL_DATE; label <= LABEL_INDEX; label++)
        if (columns->labels[label] != NO_COLUMN &&
            !cell_starts_with_digit(cells[columns->labels[label]]) &&
            (label == LABEL_INDEX || !is_date(cells[columns->labels[label]])))
            return false;
    if (count == 1 && cells[0].size >= strlen("10:00") && !cell_holds(cells[0], " W") &&
        is_date(cells[0]))
        return false;
    for (size_t gpu = 1; gpu < layout->gpus.count; gpu++)
        if (has_reading(&layout->gpus.each[gpu].columns, cells))
            return true;
    return has_reading(columns, cells) && !is_of_process(columns, cells);
}

/* A first row's 11.000 is ambiguous, but any number in the head may show the mark. Else 0. */
static char find_decimal_mark(const struct table_layout *layout, const struct log_lines *lines)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    char mark = (char)(layout->delimiter == ',' || layout->delimiter == ' ' ? '.' : '\0');
    while (!mark && log_lines_next(&head, &line)) {
        if (!is_row(layout, cells, split_row(layout, line, cells)))
            continue;
        for (size_t i = 0; i < layout->columns.measured_count; i++) {
            const struct measured_column *column = &layout->columns.measured[i];
            cell_number(cells[column->place], &column->field.form, &mark, &(double){0});
        }
    }
    return mark;
}

static bool has_dates_before_rows(const struct table_layout *layout, const struct log_lines *lines)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    for (size_t i = 0; i < LINES_THAT_SHOW_DATES && log_lines_next(&head, &line); i++) {
        if (row_take_date(&line).size == 0)
            continue;
        struct log_columns columns;
        size_t count = cells_split(line, ',', cells);
        if (is_row(layout, cells, count) ||
            log_columns_from_header(&columns, cells, count, NULL, &(struct error){0}))
            return true;
    }
    return false;
}

/* Such a date counts as a line of its own. */
static inline void take_date_before_row(struct log_table *table, struct slice *line)
{
    if (UNLIKELY(table->has_dates_before_rows))
        dated_rounds_take_line(&table->dates, row_take_date(line), slice_of(""));
}

/* Sets what the first rows, and the lines between them, show about the times. */
static void find_times(struct log_parser *parser)
{
    struct log_table *table = (void *)parser->state;
    const struct log_columns *columns = &table->layout.columns;
    size_t time = MIN(columns->labels[LABEL_TIME], columns->labels[LABEL_DATE]);
    struct log_lines head = log_lines_head(&parser->lines);
    struct slice line, cells[MAX_CELLS];
    parser->clock.counts_seconds = columns->counts_seconds;
    table->has_dates_before_rows =
        table->layout.delimiter == ',' && has_dates_before_rows(&table->layout, &parser->lines);
    while (log_lines_next(&head, &line)) {
        take_date_before_row(table, &line);
        if (!is_row(&table->layout, cells, split_row(&table->layout, line, cells))) {
            dated_rounds_take_line(&table->dates, line, head.origin);
        } else if (time == NO_COLUMN) {
            dated_rounds_count_row(&table->dates);
        } else {
            table->has_exact_times =
                cells[time].size > 4 && cells[time].at[cells[time].size - 4] == '.';
            return;
        }
    }
    parser->has_dated_rounds = dated_rounds_begin(
        &table->dates, parser->plan, log_columns_list_processes(columns) ? MAX_LISTED : MAX_GPUS);
}

void log_table_keep_header(struct log_table *table, struct slice line)
{
    table->header_size = line.size <= sizeof table->header ? line.size : 0;
    memcpy(table->header, line.at, table->header_size);
}

enum log_match log_table_start(struct log_parser *parser, const struct table_layout *layout)
{
    struct log_table *table = (void *)parser->state;
    table->layout = *layout;
    parser->decimal_mark = find_decimal_mark(layout, &parser->lines);
    find_times(parser);
    /* Whatever its header, a table with only blanks between its cells is most likely dmon's. */
    if (layout->delimiter == ' ')
        parser->usual_interval = "1, which is dmon's default";
    return LOG_MATCHES;
}

static bool read_row(struct log_parser *parser, const struct slice *cells,
                     struct log_reading *reading, struct error *err)
{
    struct log_table *table = (void *)parser->state;
    const struct gpu_columns *gpus = &table->layout.gpus;
    const struct columns_of_gpu *gpu = gpus->count > 0 ? &gpus->each[table->next_gpu] : NULL;
    const struct log_columns *columns = gpu ? &gpu->columns : &table->layout.columns;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        reading->labels[i] = cells[columns->labels[i]];
    if (gpu)
        reading->labels[LABEL_INDEX] = slice_of(gpu->index);
    table->last_cell_size = cells[columns->count - 1].size;
    if ((parser->lines.takes_origins && !log_parser_check_origin(parser, err)) ||
        !log_parser_read_values(parser, columns->measured, columns->measured_count, cells,
                                &reading->values, err))
        return false;
    bool ok = parser->has_dated_rounds
                  ? dated_rounds_complete(&table->dates, parser, reading, err)
                  : log_parser_complete(parser, reading, parser->lines.number, err);
    /* A row that holds several GPUs is read once for each. */
    table->next_gpu = ok && table->next_gpu + 1 < gpus->count ? table->next_gpu + 1 : 0;
    if (table->next_gpu > 0)
        log_lines_put_back(&parser->lines);
    return ok;
}

/* As cmd and `set -x` print the commands of a loop, and as a terminal shows them. */
static bool is_echoed_command(struct slice line)
{
    line = cell_trimmed(line);
    return cell_holds(line, "nvidia-smi ") ||
           (line.size > 3 && ((line.at[1] == ' ' && (line.at[0] == '+' || line.at[0] == '$')) ||
                              (cell_holds(line, ":\\") && cell_holds(line, ">"))));
}

/* Takes a line that is neither a row nor a header, and has so many numbers among its cells. */
static void take_stray_line(struct log_parser *parser, struct slice line, size_t numbers,
                            size_t count)
{
    struct log_table *table = (void *)parser->state;
    if (parser->reading_count == 0 && !(numbers > 0 && parser->follows_header))
        return;
    parser->follows_stray = true;
    if (is_echoed_command(line))
        return;
    log_oddity_add(&parser->stray_lines, parser->lines.number);
    if (numbers >= MIN(2, table->layout.columns.count) && 2 * numbers >= count)
        log_oddity_add(&table->misfits, parser->lines.number);
}

static bool take_header(struct log_parser *parser, struct slice line,
                        const struct log_columns *found, enum header_result result,
                        struct error *err)
{
    struct log_table *table = (void *)parser->state;
    struct table_layout *layout = &table->layout;
    bool lists_processes = log_columns_list_processes(found);
    table->process_cells = 0;
    if (layout->follows_headers &&
        lists_processes != log_columns_list_processes(&layout->columns)) {
        table->process_cells = found->count;
        table->pid_place = found->labels[LABEL_PID];
        return lists_processes ||
               error_set(err,
                         "line %" PRId64 " is a header of GPUs after a long list of processes; "
                         "split the log before it",
                         parser->lines.number);
    }
    log_table_keep_header(table, line);
    parser->follows_header = true;
    if (layout->follows_headers)
        layout->columns = *found;
    return result == HEADER_READ || !layout->follows_headers;
}

static bool is_listed_process(const struct log_table *table, const struct slice *cells,
                              size_t count)
{
    if (count < table->process_cells ||
        (count > table->process_cells && is_row(&table->layout, cells, count)))
        return false;
    struct slice pid = cells[table->pid_place];
    return pid.size > 0 && slice_trimmed(pid, "0123456789").size == 0;
}

/* Takes a line that is no row. Returns false for a header that cannot be used. */
static bool take_other_line(struct log_parser *parser, struct slice line, const struct slice *cells,
                            size_t count, struct error *err)
{
    struct log_table *table = (void *)parser->state;
    struct table_layout *layout = &table->layout;
    if (line.size > 0 && line.size == table->header_size &&
        memcmp(line.at, table->header, line.size) == 0) {
        table->process_cells = 0;
        return parser->follows_header = true;
    }
    /* A row that has lost most of its cells may read as a date with decimals. */
    bool is_short_row = count > 1 && layout->delimiter != ' ' && cell_starts_with_digit(cells[0]) &&
                        layout->columns.labels[LABEL_TIME] == 0;
    if (!is_short_row && dated_rounds_take_line(&table->dates, line, parser->lines.origin)) {
        parser->follows_stray |= parser->reading_count > 0 && !parser->has_dated_rounds;
        return true;
    }

    bool is_blank = true;
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++) {
        is_blank &= cells[i].size == 0;
        numbers += cell_starts_with_digit(cells[i]);
    }
    bool is_comment = !is_blank && cells[0].size > 0 && cells[0].at[0] == '#';
    if (is_blank || (is_comment && parser->follows_header && count > 1 && layout->dialect &&
                     cell_is_among(cells[1], layout->dialect->units_line)))
        return true;

    struct log_columns found;
    enum header_result result = log_columns_from_header(&found, cells, count, layout->dialect, err);
    if (result != HEADER_NONE)
        return take_header(parser, line, &found, result, err);
    if (layout->has_own_header && parser->reading_count > 0 && numbers == 0 && count > 1 &&
        count == layout->columns.count && cells[count - 1].size > 0 &&
        !cell_is_placeholder(cells[count - 1]) && table->header_size > 0)
        return error_set(
            err,
            "line %" PRId64
            " may be a header with other columns; split the log before it, or delete it",
            parser->lines.number);
    if (!is_comment)
        take_stray_line(parser, line, numbers, count);
    return true;
}

/*
 * A last line without an end may be cut in mid-number, or an editor may have left the end off. It
 * is kept if its last cell has its unit, or is no shorter than in the row before.
 */
static bool read_last_row(struct log_parser *parser, const struct slice *cells, size_t count,
                          struct log_reading *reading)
{
    const struct log_table *table = (void *)parser->state;
    const struct log_columns *columns = &table->layout.columns;
    struct error ignored;
    struct slice last = count > 0 ? cells[count - 1] : slice_of("");
    bool has_unit = cell_starts_with_digit(last) &&
                    cell_is_among(slice_trimmed(last, "0123456789. "), "% w mib mhz");
    bool is_kept = is_row(&table->layout, cells, count) &&
                   (has_unit || cells[columns->count - 1].size >= table->last_cell_size) &&
                   read_row(parser, cells, reading, &ignored);
    parser->ending = is_kept ? ENDS_IN_KEPT_LINE : ENDS_IN_CUT_LINE;
    return is_kept;
}

bool log_table_next(struct log_parser *parser, struct log_reading *reading, struct error *err)
{
    struct log_table *table = (void *)parser->state;
    struct slice line, cells[MAX_CELLS + 1];
    cells[NO_COLUMN] = (struct slice){"", 0};
    while (!parser->has_failed && log_lines_next(&parser->lines, &line)) {
        take_date_before_row(table, &line);
        size_t count = split_row(&table->layout, line, cells);
        if (UNLIKELY(table->process_cells > 0) && is_listed_process(table, cells, count)) {
            log_oddity_add(&table->process_rows, parser->lines.number);
        } else if (parser->lines.lacks_end && parser->lines.is_exhausted &&
                   parser->reading_count > 0 && line.size > 0) {
            if (read_last_row(parser, cells, count, reading))
                return true;
        } else if (is_row(&table->layout, cells, count)) {
            parser->has_failed = !read_row(parser, cells, reading, err);
            return !parser->has_failed;
        } else {
            parser->has_failed = !take_other_line(parser, line, cells, count, err);
        }
    }
    return false;
}

static bool is_too_much(int64_t omitted, int64_t kept)
{
    return omitted > MIN(HARMLESS_OMISSIONS, kept) && omitted > kept / 2;
}

bool log_table_finish(const struct log_parser *parser, struct text_list *notes, struct error *err)
{
    const struct log_table *table = (const void *)parser->state;
    struct log_oddity strays = table->misfits, impossible = parser->impossible_values;
    if (is_too_much(strays.count, parser->reading_count))
        return error_set(err,
                         "line %" PRId64 " and %s more do not fit the log's %zu columns; delete "
                         "them, or name the true columns with --columns",
                         strays.first_line, units_count((double)strays.count - 1).text,
                         table->layout.columns.count);
    if (is_too_much(impossible.count, parser->reading_count / 5))
        return error_set(err,
                         "line %" PRId64 " has a value that its column cannot have, one of %s; "
                         "give the columns' true order with --columns",
                         impossible.first_line, units_count((double)impossible.count).text);
    log_note_omission(notes, table->process_rows, "row of a process", "rows of processes");
    if (table->layout.columns.unused[0])
        text_list_printf(notes, "Columns not imported: %s.", table->layout.columns.unused);
    return true;
}
