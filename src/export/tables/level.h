/* One amount of memory over time, with every peak, for looking up at times that only advance. */
#ifndef GPUTIME_EXPORT_TABLES_LEVEL_H
#define GPUTIME_EXPORT_TABLES_LEVEL_H

#include "model/record.h"

/* Rows that follow each other with the same highest value are kept as one. */
struct level_row {
    int64_t start, end;
    double high;
};

/* A zeroed one is empty. */
struct level {
    struct level_row *rows;
    size_t count, next;
    double least, most;
};

void level_add(struct level *level, const struct point *point, int64_t start, int64_t end);

/* The highest value of the nearest row; NAN if it is so far away as to lie across a gap. */
double level_near(struct level *level, int64_t time);

/* Of every row that touches the time, so that no peak falls between two calls; or NAN. */
double level_highest(struct level *level, int64_t start, int64_t end);

#endif
