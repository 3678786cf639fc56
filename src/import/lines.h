/* A log's lines, as UTF-8, without their ends and without stray bytes. */
#ifndef GPUTIME_IMPORT_LINES_H
#define GPUTIME_IMPORT_LINES_H

#include "import/cells.h"
#include "import/plan.h"

struct log_lines {
    struct byte_source source;
    struct buffer text, undecoded;
    size_t at;
    char line_end;
    bool is_utf16, is_big_endian, is_exhausted;
    bool stays_in_head;             /* in a copy from log_lines_head() */
    int64_t number;                 /* of the last line given, from 1 */
    bool lacks_end;                 /* of that line */
    bool has_controls, has_returns; /* anywhere so far; without them, lines need no search */
    bool takes_origins;             /* some lines have the label of a rank or a host */
    struct slice origin;            /* that label of the last line, which is given without it */
    size_t last_at;
    int failure; /* errno */
};

/* Reads the head. The caller frees the lines either way. */
bool log_lines_open(struct log_lines *lines, struct byte_source source, struct error *err);

/* A copy that ends with the head, and leaves it unread. It is not to be freed. */
struct log_lines log_lines_head(const struct log_lines *lines);

/* False at the end, or with a failure. A line lasts until the next call. */
bool log_lines_next(struct log_lines *lines, struct slice *line);

/* Makes the last line the next one too. */
void log_lines_put_back(struct log_lines *lines);

/* What is in memory and not yet given: at first, the head. */
struct slice log_lines_unread(const struct log_lines *lines);

/*
 * Reads on until that text, and makes a head that begins some lines before it. Otherwise it returns
 * false, and the lines are used up.
 */
bool log_lines_skip_to(struct log_lines *lines, const char *text);

/* False, with the reason, if there was a failure. */
bool log_lines_check(const struct log_lines *lines, struct error *err);
void log_lines_free(struct log_lines *lines);

#endif
