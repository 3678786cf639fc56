#include "import/recognize.h"

#include <stdlib.h>

#include "import/kinds.h"
#include "import/other_formats.h"
#include "import/smi_lines.h"

/* A job's script may print the table at its start and its end. */
#define MOST_SNAPSHOTS 2

/* In each list, the first kind that recognizes a log reads it. */
static const struct log_kind *const with_columns[] = {&compute_apps_log, &headerless_log, NULL};
static const struct log_kind *const with_header[] = {&dmon_log, &compute_apps_log, &query_log,
                                                     NULL};
static const struct log_kind *const with_banner[] = {&smi_table_log, NULL};
static const struct log_kind *const with_own_header[] = {&own_header_log, NULL};
static const struct log_kind *const by_form[] = {&gpumon_log, &own_header_log, &headerless_log,
                                                 NULL};

/* NULL if no kind recognizes the log, or if the one that does refuses it. */
static struct log_parser *open_first(const struct log_kind *const *kinds,
                                     const struct log_lines *lines, const struct import_plan *plan,
                                     bool *is_refused, struct error *err)
{
    for (enum log_match match = LOG_OF_OTHER_KIND; *kinds && match != LOG_REFUSED; kinds++) {
        struct log_parser *parser = log_parser_new(*kinds, lines, plan);
        match = (*kinds)->open(parser, err);
        if (match == LOG_MATCHES)
            return parser;
        free(parser);
        *is_refused |= match == LOG_REFUSED;
    }
    return NULL;
}

/* The readings in the head, whether or not they have times. */
static int64_t count_readings(const struct log_parser *parser)
{
    struct import_plan plan = *parser->plan;
    plan.row_interval = SECOND;
    plan.date_order = DATE_DAY_FIRST;
    struct log_parser *ahead = log_parser_ahead(parser);
    ahead->plan = &plan;
    ahead->clock.date_order = plan.date_order;
    struct log_reading reading;
    struct error ignored;
    int64_t count = 0;
    while (log_parser_next(ahead, &reading, &ignored))
        count++;
    free(ahead);
    return count;
}

/* A job's script may print one table before a loop of queries, or one query before many tables. */
static struct log_parser *with_more_readings(struct log_parser *rows, struct log_parser *tables)
{
    if (!rows || !tables)
        return rows ? rows : tables;
    bool has_more_rows = count_readings(rows) > count_readings(tables);
    free(has_more_rows ? tables : rows);
    return has_more_rows ? rows : tables;
}

static bool has_few_tables(struct slice head)
{
    size_t count = 0;
    while (head.size > 0 && count <= MOST_SNAPSHOTS)
        count += cell_holds(slice_take_until(&head, '\n'), SMI_BANNER);
    return count <= MOST_SNAPSHOTS;
}

/* The same for rows without nvidia-smi's header. NULL if their columns must be asked for. */
static struct log_parser *tables_or_other_rows(struct log_parser *tables, struct error *err)
{
    const struct log_lines *lines = &tables->lines;
    if (!has_few_tables(log_lines_unread(lines)))
        return tables;
    struct log_parser *rows = open_first(with_own_header, lines, tables->plan, &(bool){false}, err);
    struct table_shape shape = table_shape_find(lines);
    if (rows || !table_shape_is_of_query(&shape) || (int64_t)shape.lines <= count_readings(tables))
        return with_more_readings(rows, tables);
    rows = open_first(by_form, lines, tables->plan, &(bool){false}, err);
    free(tables);
    return rows;
}

static struct log_parser *open_any(struct log_lines *lines, const struct import_plan *plan,
                                   struct error *err)
{
    bool is_refused = false;
    if (plan->columns)
        return open_first(with_columns, lines, plan, &is_refused, err);
    struct log_parser *rows = open_first(with_header, lines, plan, &is_refused, err);
    struct log_parser *tables = open_first(with_banner, lines, plan, &is_refused, err);
    if (tables && !rows)
        return tables_or_other_rows(tables, err);
    struct log_parser *parser = with_more_readings(rows, tables);
    if (!parser && !is_refused)
        parser = open_first(by_form, lines, plan, &is_refused, err);
    if (parser)
        return parser;
    struct table_shape shape = table_shape_find(lines);
    other_formats_name(log_lines_unread(lines), table_shape_is_of_query(&shape), err);
    /* A job may print much before its first table. */
    return log_lines_skip_to(lines, SMI_BANNER)
               ? open_first(with_banner, lines, plan, &is_refused, err)
               : NULL;
}

struct log_parser *log_recognize(const struct import_plan *plan, struct error *err)
{
    struct log_lines lines;
    struct log_parser *parser =
        log_lines_open(&lines, plan->source, err) ? open_any(&lines, plan, err) : NULL;
    if (!parser)
        log_lines_free(&lines);
    return parser;
}
