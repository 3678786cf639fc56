/*
 * Reads the kinds of log that have one row of cells for each reading, also after a spreadsheet has
 * saved them. Titles, headers and other lines between the rows are passed over.
 */
#ifndef GPUTIME_IMPORT_TABLE_H
#define GPUTIME_IMPORT_TABLE_H

#include "import/dated_rounds.h"
#include "import/gpu_columns.h"
#include "import/table_shape.h"

struct table_layout {
    struct log_columns columns;
    char delimiter;
    const struct column_dialect *dialect; /* may be NULL */
    bool follows_headers;                 /* a later header changes the columns */
    bool has_own_header;                  /* which log_table_keep_header() was given */
    struct gpu_columns gpus;
};

/* The state of such a kind. */
struct log_table {
    struct table_layout layout;
    size_t last_cell_size;
    size_t next_gpu;  /* of those that a row holds side by side */
    char header[512]; /* the last one, if it fits; a shell's loop repeats it before every row */
    size_t header_size;
    struct log_oddity misfits; /* the stray lines that look like rows */
    struct dated_rounds dates;
    bool has_exact_times;       /* the first row's has a fraction of a second */
    bool has_dates_before_rows; /* on their lines */

    /* A loop may ask for the processes as well, which come under a header of their own. */
    size_t process_cells, pid_place; /* the first is 0 outside such a list */
    struct log_oddity process_rows;
};

/* Sets the layout from the best header in the log's head. */
enum log_match log_table_find_header(struct table_layout *layout, const struct log_lines *lines,
                                     const struct column_dialect *dialect, struct error *err);

void log_table_keep_header(struct log_table *table, struct slice line);

/* For the functions of struct log_kind. This one ends a kind's open(), and returns LOG_MATCHES. */
enum log_match log_table_start(struct log_parser *parser, const struct table_layout *layout);
bool log_table_next(struct log_parser *parser, struct log_reading *reading, struct error *err);
bool log_table_finish(const struct log_parser *parser, struct text_list *notes, struct error *err);

#endif
