/*
 * The log of gpumon.py, which has neither a header nor timestamps:
 *
 *     0,97,44,312.45,61
 */
#include "import/kinds.h"
#include "import/table.h"

static bool is_small_integer(struct slice cell)
{
    bool is_small = cell.size > 0 && cell.size <= 3;
    for (size_t i = 0; is_small && i < cell.size; i++)
        is_small = is_digit(cell.at[i]);
    return is_small;
}

/* Only its power has decimals, and unlike nvidia-smi it puts no blank after a comma. */
static bool has_line_of_gpumon(const struct log_lines *lines, char delimiter)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    while (delimiter != ' ' && log_lines_next(&head, &line)) {
        if (cells_split(line, delimiter, cells) >= 5 && !cell_holds(line, " ") &&
            is_small_integer(cells[0]) && is_small_integer(cells[1]) &&
            is_small_integer(cells[2]) && is_small_integer(cells[4]) &&
            (cell_holds(cells[3], ".") || cell_holds(cells[3], ",") ||
             slice_is_word(cells[3], "n/a")))
            return true;
    }
    return false;
}

static enum log_match open_gpumon(struct log_parser *parser, struct error *err)
{
    struct table_shape shape = table_shape_find(&parser->lines);
    if (shape.cells != 5 || !has_line_of_gpumon(&parser->lines, shape.delimiter))
        return LOG_OF_OTHER_KIND;
    struct table_layout layout = {.delimiter = shape.delimiter};
    if (!log_columns_from_names(&layout.columns, GPUMON_COLUMNS, NULL, err))
        return LOG_REFUSED;
    parser->usual_interval = "10, which is gpumon.py's default";
    return log_table_start(parser, &layout);
}

static bool finish_gpumon(const struct log_parser *parser, struct text_list *notes,
                          struct error *err)
{
    text_list_printf(notes, "The lines are in the form of gpumon.py's: index, utilization, memory "
                            "activity, power and temperature. If they are not, use --columns.");
    return log_table_finish(parser, notes, err);
}

const struct log_kind gpumon_log = {sizeof(struct log_table), open_gpumon, log_table_next,
                                    finish_gpumon};
