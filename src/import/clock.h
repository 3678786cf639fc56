/* A log's timestamps, which are in local time unless they say otherwise. */
#ifndef GPUTIME_IMPORT_CLOCK_H
#define GPUTIME_IMPORT_CLOCK_H

#include "import/cells.h"
#include "import/plan.h"

/* Ready once date_order is set and the rest is zero. */
struct log_clock {
    enum date_order date_order;
    bool is_in_utc;      /* where a timestamp names no zone; may be set at the start */
    bool counts_seconds; /* a plain number is the time since the start; the same */
    bool has_started;
    bool has_date, is_local; /* of the first timestamp */
    bool shows_fractions;    /* of a second, in any so far */
    int64_t offset, first, last;
    /* The last timestamp up to its minutes, such as "2025/09/08 14:14:", and what that means. */
    char minute[17];
    int64_t minute_time;
};

enum clock_result { CLOCK_READ, CLOCK_MALFORMED, CLOCK_AMBIGUOUS_DATE };

/* Gives a Unix time or, for a log without dates, the time since its first midnight. Either
 * text may be empty, and then the other is the whole timestamp. */
enum clock_result log_clock_read(struct log_clock *clock, struct slice date,
                                 struct slice time_of_day, int64_t *time);

#endif
