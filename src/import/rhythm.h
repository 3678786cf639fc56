/*
 * Tells from their times whether tables come from several loops. Each machine's loop is steady, so
 * together they make uneven spacings that repeat exactly, such as 2, 28, 2, 28 seconds.
 */
#ifndef GPUTIME_IMPORT_RHYTHM_H
#define GPUTIME_IMPORT_RHYTHM_H

#include "base/common.h"

#define MOST_LOOPS 16

/* Ready when zeroed. */
struct rhythm {
    int64_t spacings[MOST_LOOPS + 1]; /* the latest first */
    size_t count;
    struct {
        size_t changes, recurring; /* of the spacing; and those that came so many tables before */
    } by_period[MOST_LOOPS + 1];
};

void rhythm_add(struct rhythm *rhythm, int64_t spacing);

/* How many loops take turns. 1 if nothing shows more. */
size_t rhythm_loop_count(const struct rhythm *rhythm);

#endif
