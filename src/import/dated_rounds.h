/* For a table without a column of times, in which a loop runs `date` before each round of rows. */
#ifndef GPUTIME_IMPORT_DATED_ROUNDS_H
#define GPUTIME_IMPORT_DATED_ROUNDS_H

#include "import/date_line.h"
#include "import/parser.h"

/* Ready when zeroed. It first takes the lines of the log's head, and then, anew, all lines. */
struct dated_rounds {
    struct date_line now;
    bool has_new_date, has_new_time;
    bool has_new_pair; /* a date and a time on one line */
    bool lacks_dates;  /* some round has only a time of day, so the dates are not used */

    /* Of the head. */
    struct date_line firsts[2];
    size_t round_count, row_count, longest_round;

    int64_t lead; /* how long before the first time the rows are that come before its line */
};

/* Returns whether the line is a date or a time. */
bool dated_rounds_take_line(struct dated_rounds *rounds, struct slice line, struct slice origin);

void dated_rounds_count_row(struct dated_rounds *rounds);

/* After the head: whether the lines are the times of rounds of at most so many rows. */
bool dated_rounds_begin(struct dated_rounds *rounds, const struct import_plan *plan,
                        size_t most_rows);

/* In place of log_parser_complete(). */
bool dated_rounds_complete(struct dated_rounds *rounds, struct log_parser *parser,
                           struct log_reading *reading, struct error *err);

#endif
