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

#define MOST_COLUMNS 160
#define NAMES_SIZE (MOST_COLUMNS * sizeof "gpu15:temperature.memory")

struct own_header {
    struct log_table table;
    char certain[NAMES_SIZE], likely[NAMES_SIZE]; /* as values of --columns */
    char doubted[200];                            /* the headings that are only in the second */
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

static bool is_line_of_units(const struct slice *cells, size_t count)
{
    size_t units = 0;
    for (size_t i = 0; i < count; i++)
        units += cells[i].size == 0 ||
                 cell_is_among(slice_trimmed(cells[i], "[]()"), "- % s mb mib gb gib w c °c mhz");
    return 2 * units > count;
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
    *found = (struct found_header){table_shape_find(lines)};
    char delimiter = found->shape.delimiter;
    if (found->shape.lines == 0)
        return false;
    /* The last columns may be empty. */
    size_t most = MIN(cells_split(found->shape.example, delimiter, cells), MOST_COLUMNS);
    while (log_lines_next(&head, &line)) {
        size_t count = split_filled(line, delimiter, cells);
        if (count >= found->shape.cells && count <= most && is_heading_line(cells, count)) {
            if (found->count > 0 && is_line_of_units(cells, count))
                continue;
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

/* How many rows after the first its cell comes again, if it mostly does so; else 0. */
static size_t period_of(const struct found_header *found, const struct log_lines *lines,
                        size_t place, struct slice first)
{
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    size_t period = 0, since = 0, returns = 0, misses = 0;
    while (log_lines_next(&head, &line)) {
        if (line.at <= found->first_row.at ||
            cells_split(line, found->shape.delimiter, cells) <= place ||
            !cell_starts_with_digit(cells[place]))
            continue;
        since++;
        if (cells[place].size != first.size || memcmp(cells[place].at, first.at, first.size) != 0)
            continue;
        period = period ? period : since;
        misses += since != period;
        returns++;
        since = 0;
    }
    return 2 * misses <= returns && since <= 2 * period ? period : 0;
}

/* GPUtil's load goes from 0.0 to 1.0. */
static bool has_only_fractions(const struct found_header *found, const struct log_lines *lines,
                               size_t place)
{
    static const struct number_form form = {"", 1, true};
    struct log_lines head = log_lines_head(lines);
    struct slice line, cells[MAX_CELLS];
    bool has_any = false;
    while (log_lines_next(&head, &line)) {
        if (cells_split(line, found->shape.delimiter, cells) != found->count)
            continue;
        double value;
        enum number_result result = cell_number(cells[place], &form, &(char){'.'}, &value);
        if (result == NUMBER_IMPOSSIBLE)
            return false;
        has_any |= result == NUMBER_READ && value > 0 && cells[place].size > 1;
    }
    return has_any;
}

/* A GPU's index comes again, and a count of the rows does not. */
static struct own_name tested(struct own_name name, const struct found_header *found,
                              const struct log_lines *lines, size_t place, struct slice first)
{
    if (name.test == NO_TEST)
        return name;
    if (name.test == UNLESS_FRACTIONS)
        return (struct own_name){name.field,
                                 name.is_certain && !has_only_fractions(found, lines, place)};
    size_t period = period_of(found, lines, place, first);
    bool is_index = name.test == IF_IT_REPEATS
                        ? period > 0
                        : period > 1 && period <= MAX_GPUS && slice_equals(first, "0");
    return (struct own_name){is_index ? name.field : NULL, is_index};
}

static void append_name(char *list, size_t size, const char *field, int64_t gpu)
{
    size_t used = strlen(list);
    const char *comma = used ? "," : "";
    if (field && gpu != UNKNOWN)
        snprintf(list + used, size - used, "%sgpu%d:%s", comma, (int)gpu, field);
    else
        snprintf(list + used, size - used, "%s%s", comma, field ? field : "-");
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
        struct own_name name = tested(names[i], found, lines, i, row[i]);
        append_name(own->certain, sizeof own->certain, name.is_certain ? name.field : NULL,
                    names[i].gpu);
        append_name(own->likely, sizeof own->likely, name.field, names[i].gpu);
        if (name.field && !name.is_certain)
            append(own->doubted, sizeof own->doubted, ", ", headings[i]);
        else if (!name.field && headings[i].size > 0)
            append(unused, unused_size, ", ", headings[i]);
    }
}

static const char *units_of(const struct own_header *own)
{
    return strstr(own->likely, ".gib") ? "%, GiB, W, C and MHz" : "%, MiB, W, C and MHz";
}

static enum log_match ask_for_names(const struct own_header *own, const struct found_header *found,
                                    struct error *err)
{
    struct slice header = cell_trimmed(found->line);
    int shown = (int)MIN(header.size, 200);
    if (own->doubted[0])
        error_set(err,
                  "its header \"%.*s\" leaves the device or the unit of %s in doubt; if they are a "
                  "GPU's, in %s, use --columns %s",
                  shown, header.at, own->doubted, units_of(own), own->likely);
    else
        error_set(err,
                  "its header \"%.*s\" names nothing that is certainly a GPU's; name the %zu "
                  "columns in their order with --columns, " NAMES_OF_COLUMNS
                  "; if it has no GPU's readings, " ADVISE_GOOD_LOG,
                  shown, header.at, found->count);
    return LOG_REFUSED;
}

/* The header of --query-compute-apps without the pid, whose memory would pass for a GPU's. */
static bool lists_processes_without_pid(const struct slice *headings, size_t count)
{
    bool has_memory = false;
    for (size_t i = 0; i < count; i++) {
        if (slice_equals(headings[i], "used_gpu_memory [MiB]") ||
            slice_equals(headings[i], "used_memory [MiB]"))
            has_memory = true;
        else if (!cell_is_among(
                     headings[i],
                     "timestamp name process_name gpu_name gpu_uuid gpu_bus_id gpu_serial"))
            return false;
    }
    return has_memory;
}

static enum log_match ask_for_pid(const struct slice *headings, size_t count, struct error *err)
{
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++) {
        struct slice name =
            cell_is_among(headings[i], "name process_name") ? slice_of("-") : headings[i];
        name = cell_holds(name, "memory") ? slice_of("memory.used") : name;
        buffer_printf(&names, "%s%.*s", i ? "," : "", CELL_ARGUMENTS(name));
    }
    error_set(err,
              "it lists processes without their pid, so a row's memory is not a "
              "GPU's; " ADVISE_PROCESS_LOG
              "; if a GPU never had more than one process, use --columns %s",
              buffer_text(&names));
    buffer_free(&names);
    return LOG_REFUSED;
}

static enum log_match open_own_header(struct log_parser *parser, struct error *err)
{
    struct own_header *own = (void *)parser->state;
    struct found_header found;
    if (!find_header(&found, &parser->lines))
        return LOG_OF_OTHER_KIND;
    /* The aligned headings of a tool such as rocm-smi do not keep to one word for each column. */
    if (strchr(" |", found.shape.delimiter) &&
        other_formats_is_log(log_lines_unread(&parser->lines)))
        return LOG_OF_OTHER_KIND;
    struct table_layout layout = {.delimiter = found.shape.delimiter, .has_own_header = true};
    char unused[sizeof layout.columns.unused] = "";
    translate(own, &found, &parser->lines, unused, sizeof unused);
    struct slice headings[MAX_CELLS];
    size_t count = cells_split(found.line, layout.delimiter, headings);
    if (lists_processes_without_pid(headings, count))
        return ask_for_pid(headings, count, err);
    if (!gpu_columns_from_names(&layout.gpus, &layout.columns, own->certain, NULL, err)) {
        /* With a single column or blanks between them, any title may pass for a header. */
        bool may_be_title = found.count == 1 || layout.delimiter == ' ';
        return may_be_title && !own->doubted[0] ? LOG_OF_OTHER_KIND
                                                : ask_for_names(own, &found, err);
    }
    memcpy(layout.columns.unused, unused, sizeof unused);
    log_columns_trust_percent(&layout.columns, headings);
    for (size_t gpu = 0; gpu < layout.gpus.count; gpu++)
        log_columns_trust_percent(&layout.gpus.each[gpu].columns, headings);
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
                         "%s, use --columns %s.",
                         own->doubted, units_of(own), own->likely);
    return log_table_finish(parser, notes, err);
}

const struct log_kind own_header_log = {sizeof(struct own_header), open_own_header, log_table_next,
                                        finish_own_header};
