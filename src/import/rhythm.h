/*
 * Tells whether a GPU's readings come from several machines' loops. Each loop is steady, so
 * together they make uneven spacings that repeat, such as 2, 28, 2, 28 seconds. One machine's loop
 * that reads in bursts does too, but its readings are most like their neighbours.
 */
#ifndef GPUTIME_IMPORT_RHYTHM_H
#define GPUTIME_IMPORT_RHYTHM_H

#include "import/parser.h"

#define MOST_LOOPS 16
#define RHYTHM_METRICS 3
#define RHYTHM_KEPT 32 /* more than MOST_LOOPS, and quick to divide by */

/* Ready when zeroed. */
struct rhythm {
    struct beat {
        int64_t spacing;
        double values[RHYTHM_METRICS];
    } beats[RHYTHM_KEPT]; /* a ring */
    size_t count;
    struct {
        size_t changes, recurring; /* of the spacing; and those that came a period before too */
        /* At those changes, how far the values are from the last ones and from a period before. */
        double from_last[RHYTHM_METRICS], from_period[RHYTHM_METRICS];
    } by_period[MOST_LOOPS + 1];
};

/* The values may be NULL. Without fractions, the times are in whole seconds. */
void rhythm_add(struct rhythm *rhythm, int64_t spacing, bool has_fractions,
                const struct log_values *values);

/* How many loops take turns, by the spacings. 1 if nothing shows more. */
size_t rhythm_loop_count(const struct rhythm *rhythm);

/* The same, if the values take the same turns. */
size_t rhythm_loop_count_with_values(const struct rhythm *rhythm);

#endif
