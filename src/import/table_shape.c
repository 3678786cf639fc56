#include "import/table_shape.h"

#include "import/date_line.h"
#include "import/row_prefix.h"

static struct table_shape shape_with(const struct log_lines *lines, char delimiter)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    size_t lines_with[MAX_CELLS + 1] = {0};
    struct table_shape shape = {delimiter};
    while (log_lines_next(&head, &line)) {
        size_t count = cells_split(line, delimiter, cells), numbers = 0;
        while (count > 0 && cells[count - 1].size == 0)
            count--;
        for (size_t i = 0; i < count; i++)
            numbers += cell_starts_with_digit(cells[i]);
        bool may_be_date = count == 1 || delimiter == ' ' || !cell_starts_with_digit(cells[0]);
        if (numbers > 0 && may_be_date && date_line_read(line, &(struct date_line){0}))
            continue;
        if (numbers > 0 && ++lines_with[count] > shape.lines)
            shape = (struct table_shape){delimiter, count, lines_with[count], line};
    }
    return shape;
}

/*
 * Commas are tried late, since they may be decimal marks. They still win over a sign that few lines
 * have, such as the bars of a table that a job's script printed first.
 */
struct table_shape table_shape_find(const struct log_lines *lines)
{
    struct table_shape shape = {0};
    for (const char *candidate = ";\t|,"; *candidate; candidate++) {
        if (!memchr(lines->text.data, *candidate, lines->text.size))
            continue;
        struct table_shape found = shape_with(lines, *candidate);
        shape = found.cells >= 2 && found.lines > 2 * shape.lines ? found : shape;
    }
    if (shape.lines == 0)
        shape = shape_with(lines, ' ');
    /* A blank before the unit does not split a cell. */
    struct slice cells[MAX_CELLS];
    if (shape.delimiter == ' ' && shape.cells == 2 && cells_split(shape.example, ' ', cells) == 2 &&
        cell_is_among(cells[1], "% w mib mb c mhz"))
        return (struct table_shape){';', 1, shape.lines, shape.example};
    return shape;
}

bool table_shape_is_of_query(const struct table_shape *shape)
{
    struct slice row = shape->example;
    return shape->delimiter == ',' && (row_from_timestamp(row).size > 0 ||
                                       cell_holds(row, " MiB, ") || cell_holds(row, " %, "));
}
