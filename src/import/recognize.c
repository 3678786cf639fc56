#include "import/recognize.h"

#include <stdlib.h>

#include "import/kinds.h"
#include "import/other_formats.h"
#include "import/smi_lines.h"

/* In each list, the first kind that recognizes a log reads it. */
static const struct log_kind *const with_columns[] = {&compute_apps_log, &headerless_log, NULL};
static const struct log_kind *const with_header[] = {&dmon_log, &compute_apps_log, &query_log,
                                                     NULL};
static const struct log_kind *const with_banner[] = {&smi_table_log, NULL};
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

static struct log_parser *open_any(struct log_lines *lines, const struct import_plan *plan,
                                   struct error *err)
{
    bool is_refused = false;
    if (plan->columns)
        return open_first(with_columns, lines, plan, &is_refused, err);
    struct log_parser *rows = open_first(with_header, lines, plan, &is_refused, err);
    struct log_parser *parser =
        with_more_readings(rows, open_first(with_banner, lines, plan, &is_refused, err));
    if (!parser && !is_refused)
        parser = open_first(by_form, lines, plan, &is_refused, err);
    if (!parser)
        other_formats_name(log_lines_unread(lines), err);
    /* A job may print much before its first table. */
    if (!parser && log_lines_skip_to(lines, SMI_BANNER))
        parser = open_first(with_banner, lines, plan, &is_refused, err);
    return parser;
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
