/*
 * A table under a header that a person wrote:
 *
 *     timestamp,gpu_util_pct,mem_used_mb,temp_c
 *     2025-03-04 10:00:00,20,1000,40
 *
 * Its headings are translated into the names of --columns, which the user can then correct.
 */
#include <stdio.h>

#include "import/kinds.h"
#include "import/own_names.h"
#include "import/table.h"

#define MOST_COLUMNS 64

struct own_header {
    struct log_table table;
    char certain[1024], likely[1024]; /* as values of --columns */
    char doubted[200];                /* the headings that are only in the second */
};

struct found_header {
    struct table_shape shape;
    struct slice line, first_row;
    size_t count;
};

static bool is_heading_line(const struct slice *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cell_starts_with_digit(cells[i]) || cell_holds(cells[i], "--"))
            return false;
    return true;
}

static size_t split_filled(struct slice line, char delimiter, struct slice *cells)
{
    size_t count = cells_split(line, delimiter, cells);
    while (count > 0 && cells[count - 1].size == 0)
        count--;
    return count;
}

/* The last line of words before the first row, with as many cells. */
static bool find_header(struct found_header *found, const struct log_lines *lines)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    *found = (struct found_header){log_table_find_shape(lines)};
    char delimiter = found->shape.delimiter;
    if (found->shape.lines == 0)
        return false;
    /* The last columns may be empty. */
    size_t most = MIN(cells_split(found->shape.example, delimiter, cells), MOST_COLUMNS);
    while (log_lines_next(&head, &line)) {
        size_t count = split_filled(line, delimiter, cells);
        if (count >= found->shape.cells && count <= most && is_heading_line(cells, count)) {
            found->line = line;
            found->count = count;
        } else if (count == found->shape.cells && found->count > 0) {
            found->first_row = line;
            return cells_split(line, delimiter, cells) >= found->count;
        }
    }
    return false;
}

static void append(char *list, size_t size, const char *separator, struct slice item)
{
    size_t used = strlen(list);
    snprintf(list + used, size - used, "%s%.*s", used ? separator : "", CELL_ARGUMENTS(item));
}

/* An index comes again, and a count of the rows does not. */
static bool repeats_first_cell(const struct found_header *found, const struct log_lines *lines,
                               size_t place, struct slice first)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    size_t same = 0;
    while (same < 2 && log_lines_next(&head, &line))
        same += cells_split(line, found->shape.delimiter, cells) > place &&
                cells[place].size == first.size &&
                memcmp(cells[place].at, first.at, first.size) == 0;
    return same == 2;
}

static void translate(struct own_header *own, const struct found_header *found,
                      const struct log_lines *lines, char *unused, size_t unused_size)
{
    struct slice headings[MAX_CELLS], row[MAX_CELLS];
    struct own_name names[MOST_COLUMNS];
    cells_split(found->line, found->shape.delimiter, headings);
    cells_split(found->first_row, found->shape.delimiter, row);
    own_names_read(headings, row, found->count, names);
    for (size_t i = 0; i < found->count; i++) {
        struct own_name name = names[i];
        if (text_is_same(name.field, "index") && !name.is_certain)
            name = repeats_first_cell(found, lines, i, row[i]) ? (struct own_name){"index", true}
                                                               : (struct own_name){0};
        append(own->certain, sizeof own->certain, ",",
               slice_of(name.is_certain ? name.field : "-"));
        append(own->likely, sizeof own->likely, ",", slice_of(name.field ? name.field : "-"));
        if (name.field && !name.is_certain)
            append(own->doubted, sizeof own->doubted, ", ", headings[i]);
        else if (!name.field && headings[i].size > 0)
            append(unused, unused_size, ", ", headings[i]);
    }
}

static enum log_match ask_for_names(const struct own_header *own, const struct found_header *found,
                                    struct error *err)
{
    struct slice header = cell_trimmed(found->line);
    int shown = (int)MIN(header.size, 200);
    if (own->doubted[0])
        error_set(err,
                  "its header \"%.*s\" leaves the device or the unit of %s in doubt; if they are a "
                  "GPU's, in %%, MiB, W, C and MHz, use --columns %s",
                  shown, header.at, own->doubted, own->likely);
    else
        error_set(err,
                  "its header \"%.*s\" names nothing that is certainly a GPU's; name the %zu "
                  "columns in their order with --columns, " NAMES_OF_COLUMNS,
                  shown, header.at, found->count);
    return LOG_REFUSED;
}

static enum log_match open_own_header(struct log_parser *parser, struct error *err)
{
    struct own_header *own = (void *)parser->state;
    struct found_header found;
    if (!find_header(&found, &parser->lines))
        return LOG_OF_OTHER_KIND;
    struct table_layout layout = {.delimiter = found.shape.delimiter, .has_own_header = true};
    char unused[sizeof layout.columns.unused] = "";
    translate(own, &found, &parser->lines, unused, sizeof unused);
    if (!log_columns_from_names(&layout.columns, own->certain, NULL, err)) {
        /* With a single column or blanks between them, any title may pass for a header. */
        bool may_be_title = found.count == 1 || layout.delimiter == ' ';
        return may_be_title && !own->doubted[0] ? LOG_OF_OTHER_KIND
                                                : ask_for_names(own, &found, err);
    }
    memcpy(layout.columns.unused, unused, sizeof unused);
    struct slice headings[MAX_CELLS];
    cells_split(found.line, layout.delimiter, headings);
    log_columns_trust_percent(&layout.columns, headings);
    size_t time = layout.columns.labels[LABEL_TIME];
    parser->clock.is_in_utc = time != NO_COLUMN && (cell_holds(headings[time], "utc") ||
                                                    cell_holds(headings[time], "UTC"));
    log_table_keep_header(&own->table, found.line);
    return log_table_start(parser, &layout);
}

static bool finish_own_header(const struct log_parser *parser, struct text_list *notes,
                              struct error *err)
{
    const struct own_header *own = (const void *)parser->state;
    text_list_printf(notes, "The header was read as --columns %s.", own->certain);
    if (own->doubted[0])
        text_list_printf(notes,
                         "Left out %s, whose device or unit is in doubt. If they are a GPU's, in "
                         "%%, MiB, W, C and MHz, use --columns %s.",
                         own->doubted, own->likely);
    return log_table_finish(parser, notes, err);
}

const struct log_kind own_header_log = {sizeof(struct own_header), open_own_header, log_table_next,
                                        finish_own_header};
