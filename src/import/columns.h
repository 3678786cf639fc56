/* What a table's columns hold, by the names of nvidia-smi's fields in a header or in --columns. */
#ifndef GPUTIME_IMPORT_COLUMNS_H
#define GPUTIME_IMPORT_COLUMNS_H

#include "import/parser.h"

#define NO_COLUMN MAX_CELLS

/*
 * A tool's own names for columns. Such a name could mean anything in another tool's log, so they
 * count only in a header that starts with # and has the tool's name for the index.
 */
struct column_dialect {
    const char *index;
    const char *names[METRIC_COUNT]; /* with blanks between them */
    const char *units_line;          /* the second word of a line of units below the header */
};

struct log_columns {
    size_t count;
    size_t labels[LABEL_COUNT]; /* their places, or NO_COLUMN */
    struct measured_column measured[MAX_LOG_VALUES];
    size_t measured_count;
    bool is_in_dialect;
    bool counts_seconds; /* the time is the seconds since the start */
    char unused[120];    /* the names of the other columns, as far as they fit */
};

enum header_result { HEADER_NONE, HEADER_READ, HEADER_UNFIT };

/* Leaves the columns alone unless the cells are a header. A dialect may be NULL, also below. */
enum header_result log_columns_from_header(struct log_columns *columns, const struct slice *cells,
                                           size_t count, const struct column_dialect *dialect,
                                           struct error *err);

/* Whether each row is of one process, as with --query-compute-apps. */
static inline bool log_columns_list_processes(const struct log_columns *columns)
{
    return columns->labels[LABEL_PID] != NO_COLUMN;
}

/* Lets the columns whose headings say "percent" have values below 1. */
void log_columns_trust_percent(struct log_columns *columns, const struct slice *headings);

/* The names have commas between them. */
bool log_columns_from_names(struct log_columns *columns, const char *names,
                            const struct column_dialect *dialect, struct error *err);

#endif
