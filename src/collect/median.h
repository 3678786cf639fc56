/* The median of any number of durations, to 0.4 %, in bounded memory. */
#ifndef GPUTIME_COLLECT_MEDIAN_H
#define GPUTIME_COLLECT_MEDIAN_H

#include "base/common.h"

#define MEDIAN_OCTAVES 64

/* A zeroed one is empty. */
struct median {
    int64_t count;
    struct octave *octaves[MEDIAN_OCTAVES];
};

void median_add(struct median *median, int64_t duration);

/* NAN if empty. Exact where no other duration is that close to the middle ones. */
double median_value(const struct median *median);
void median_free(struct median *median);

#endif
