/*
 * Any table whose columns the user names with --columns, such as nvidia-smi's with `noheader`. It
 * is tried last, so it also tells the user what to do about a log that no other kind has
 * recognized.
 */
#include <string.h>

#include "base/units.h"
#include "import/kinds.h"
#include "import/row_prefix.h"
#include "import/table.h"

static bool name_columns(struct table_layout *layout, const char *names, struct error *err)
{
    names = strcmp(names, "gpumon") == 0 ? GPUMON_COLUMNS : names;
    return gpu_columns_from_names(&layout->gpus, &layout->columns, names, &dmon_dialect, err);
}

bool headerless_check_columns(const char *names, struct error *err)
{
    return name_columns(&(struct table_layout){0}, names, err);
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
    struct slice row = shape->example;
    if (shape->delimiter == ',')
        row_take_date(&row);
    cells_split(row, shape->delimiter, cells);
    for (size_t place = 0; place < shape->cells; place++) {
        const char *field = field_by_form(cells[place]);
        for (size_t i = 0; field && *field != '-' && i < shape->cells; i++)
            field = i != place && text_is_same(field, field_by_form(cells[i])) ? NULL : field;
        buffer_printf(out, "%s%s", place ? "," : "", field ? field : "NAME");
    }
}

/* What else the user needs to know for such lines. */
static const char *further_advice(const struct table_shape *shape)
{
    struct slice cells[MAX_CELLS];
    size_t count = cells_split(shape->example, shape->delimiter, cells), numbers = 0;
    bool has_pid = false, has_device_unit = false;
    for (size_t i = 0; i < count; i++) {
        numbers += cell_starts_with_digit(cells[i]);
        has_pid |= cells[i].size >= 3 && slice_trimmed(cells[i], "0123456789").size == 0;
        has_device_unit |= cell_holds(cells[i], " %") || cell_holds(cells[i], " W");
    }
    if (2 * numbers <= count && !table_shape_is_of_query(shape))
        return "; if it is no table of a GPU's readings, " ADVISE_GOOD_LOG;
    if (shape->delimiter == ' ' && count >= 5)
        return "; dmon's names, such as gpu, pwr, gtemp and sm, work too";
    return has_pid && !has_device_unit && numbers >= 2 && numbers <= 3
               ? "; a list of processes has pid, process_name and used_memory"
               : "";
}

static enum log_match ask_for_columns(const struct table_shape *shape, struct error *err)
{
    struct buffer names = {0};
    if (shape->cells <= 20)
        suggest_names(&names, shape);
    else
        buffer_add_text(&names, "NAME,NAME,...");
    error_set(err,
              "it has no header of nvidia-smi's, so it is not known what is in \"%.*s\"; name the "
              "%s, such as --columns %s%s%s",
              CELL_ARGUMENTS(cell_trimmed(shape->example)),
              shape->cells == 1 ? "column"
                                : units_format("%zu columns in their order", shape->cells).text,
              buffer_text(&names),
              strstr(buffer_text(&names), "NAME") ? ", with NAME " NAMES_OF_COLUMNS : "",
              further_advice(shape));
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
    struct table_shape shape = table_shape_find(lines);
    *layout = (struct table_layout){.delimiter = shape.delimiter, .dialect = &dmon_dialect};
    if (shape.lines == 0) {
        error_set(err, "it holds no readings; " ADVISE_GOOD_LOG);
        return LOG_REFUSED;
    }
    if (!names)
        return ask_for_columns(&shape, err);
    return name_columns(layout, names, err) && fits_shape(layout, &shape, err) ? LOG_MATCHES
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
