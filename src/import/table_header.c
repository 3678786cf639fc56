/* Finds the header of a table, and with it the delimiter. */
#include "import/row_prefix.h"
#include "import/table.h"

static size_t known_count(const struct log_columns *columns)
{
    size_t count = columns->measured_count;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        count += columns->labels[i] != NO_COLUMN;
    return count;
}

/*
 * A title may pass for a header, but the true header names more columns. If a loop lists both
 * processes and GPUs, the GPUs' rows are the log.
 */
enum log_match log_table_find_header(struct table_layout *layout, const struct log_lines *lines,
                                     const struct column_dialect *dialect, struct error *err)
{
    static const char delimiters[] = {',', ';', '\t', '|', ' '};
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    size_t most = 0;
    bool is_of_processes = false;
    while (log_lines_next(&head, &line)) {
        struct slice rest = line;
        if (row_take_date(&rest).size > 0 && !cell_starts_with_digit(rest))
            line = rest;
        bool is_data = cell_starts_with_digit(cell_trimmed(line));
        if (is_data && most > 0 && !is_of_processes)
            break;
        for (size_t i = 0; i < COUNT_OF(delimiters) && !is_data; i++) {
            struct log_columns columns;
            size_t count = cells_split(line, delimiters[i], cells);
            enum header_result result =
                log_columns_from_header(&columns, cells, count, dialect, err);
            if (result == HEADER_UNFIT && delimiters[i] == ' ' && cells[0].at[0] == '#')
                return LOG_REFUSED;
            if (result == HEADER_NONE)
                continue;
            bool lists_processes = log_columns_list_processes(&columns);
            bool is_other_list = most > 0 && lists_processes != is_of_processes &&
                                 delimiters[i] == layout->delimiter;
            if (is_other_list ? is_of_processes : known_count(&columns) > most) {
                most = known_count(&columns);
                is_of_processes = lists_processes;
                *layout = (struct table_layout){columns, delimiters[i], dialect, true};
            }
        }
    }
    return most > 0 ? LOG_MATCHES : LOG_OF_OTHER_KIND;
}
