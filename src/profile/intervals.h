/* Sets of times. */
#ifndef GPUTIME_PROFILE_INTERVALS_H
#define GPUTIME_PROFILE_INTERVALS_H

#include "base/common.h"

struct interval {
    int64_t start, end;
};

/* Apart and in order. A zeroed one is empty, and the caller frees the items. */
struct intervals {
    struct interval *items;
    size_t count;
};

static inline bool interval_has(struct interval interval, int64_t time)
{
    return time >= interval.start && time < interval.end;
}

/* It must not start before any that was added earlier. */
void intervals_add(struct intervals *set, struct interval interval);

int64_t intervals_length(const struct intervals *set);
int64_t intervals_within(const struct intervals *set, struct interval interval);
int64_t intervals_outside(const struct intervals *set, const struct intervals *other);

#endif
