/*
 * Any table whose columns the user names with --columns, such as nvidia-smi's with `noheader`. It
 * is tried last, so it also tells the user what to do about a log that no other kind has
 * recognized.
 */
#include <string.h>

#include "base/units.h"
#include "import/kinds.h"
#include "import/table.h"

bool headerless_columns(struct log_columns *columns, const char *names, struct error *err)
{
    return log_columns_from_names(columns, strcmp(names, "gpumon") == 0 ? GPUMON_COLUMNS : names,
                                  &dmon_dialect, err);
}

/* The field that a cell's form shows, or NULL. */
static const char *field_by_form(struct slice cell)
{
    static const char *const units[][2] = {
        {"%", "utilization.gpu"}, {"MiB", "memory.used"}, {"W", "power.draw"}};
    struct log_clock clock = {.date_order = DATE_DAY_FIRST};
    if (log_clock_read(&clock, slice_of(""), cell, &(int64_t){0}) == CLOCK_READ)
        return "timestamp";
    for (size_t i = 0; i < COUNT_OF(units) && cell_starts_with_digit(cell); i++)
        if (cell_holds(cell, units[i][0]))
            return units[i][1];
    return cell_starts_with_digit(cell) ? NULL : "-";
}

/* A name is filled in only for the one column that has its unit, since a guess would be copied. */
static void suggest_names(struct buffer *out, const struct table_shape *shape)
{
    struct slice cells[MAX_CELLS];
    cells_split(shape->example, shape->delimiter, cells);
    for (size_t place = 0; place < shape->cells; place++) {
        const char *field = field_by_form(cells[place]);
        for (size_t i = 0; field && *field != '-' && i < shape->cells; i++)
            field = i != place && text_is_same(field, field_by_form(cells[i])) ? NULL : field;
        buffer_printf(out, "%s%s", place ? "," : "", field ? field : "NAME");
    }
}

static enum log_match ask_for_columns(const struct table_shape *shape, struct error *err)
{
    struct buffer names = {0};
    if (shape->cells <= 20)
        suggest_names(&names, shape);
    else
        buffer_add_text(&names, "NAME,NAME,...");
    bool may_be_dmon = shape->delimiter == ' ' && shape->cells >= 5;
    error_set(err,
              "it has no header of nvidia-smi's, so it is not known what is in \"%.*s\"; name the "
              "%s, such as --columns %s%s%s",
              CELL_ARGUMENTS(cell_trimmed(shape->example)),
              shape->cells == 1 ? "column"
                                : units_format("%zu columns in their order", shape->cells).text,
              names.data, strstr(names.data, "NAME") ? ", with NAME " NAMES_OF_COLUMNS : "",
              may_be_dmon ? "; dmon's names, such as gpu, pwr, gtemp and sm, work too" : "");
    buffer_free(&names);
    return LOG_REFUSED;
}

static bool fits_shape(struct table_layout *layout, const struct table_shape *shape,
                       struct error *err)
{
    if (layout->columns.count == 1 && layout->delimiter == ' ') {
        layout->delimiter = ';'; /* so that a blank before the unit does not split the cell */
        return true;
    }
    /* The last columns may be empty. */
    struct slice cells[MAX_CELLS];
    size_t count = layout->columns.count;
    return (count >= shape->cells &&
            count <= cells_split(shape->example, layout->delimiter, cells)) ||
           error_set(err, "--columns names %s, but \"%.*s\" has %zu; - skips one",
                     units_counted((double)count, "column", "columns").text,
                     CELL_ARGUMENTS(cell_trimmed(shape->example)), shape->cells);
}

enum log_match headerless_layout(struct table_layout *layout, const struct log_lines *lines,
                                 const char *names, struct error *err)
{
    struct table_shape shape = log_table_find_shape(lines);
    *layout = (struct table_layout){.delimiter = shape.delimiter, .dialect = &dmon_dialect};
    if (shape.lines == 0) {
        error_set(err, "it holds no readings; " ADVISE_GOOD_LOG);
        return LOG_REFUSED;
    }
    if (!names)
        return ask_for_columns(&shape, err);
    return headerless_columns(&layout->columns, names, err) && fits_shape(layout, &shape, err)
               ? LOG_MATCHES
               : LOG_REFUSED;
}

static enum log_match open_headerless(struct log_parser *parser, struct error *err)
{
    struct table_layout layout;
    enum log_match match = headerless_layout(&layout, &parser->lines, parser->plan->columns, err);
    return match == LOG_MATCHES ? log_table_start(parser, &layout) : match;
}

const struct log_kind headerless_log = {sizeof(struct log_table), open_headerless, log_table_next,
                                        log_table_finish};
