/*
 * Limits how many single marks, spans or OOMs are recorded. A large allowance passes at first, and
 * a small one is added in each period. Of the items over the limit, the latest are kept back, and
 * are sent at the end or at a notable moment. A few after such a moment pass too, since the step
 * in which it lies has yet to end.
 */
#ifndef GPUTIME_COLLECT_PROBE_RATE_LIMIT_H
#define GPUTIME_COLLECT_PROBE_RATE_LIMIT_H

#include "base/common.h"

struct rate_limit_rule {
    int64_t at_first;
    int64_t refill, refill_period; /* so many more in every such time */
    size_t item_size, most_waiting;
    void (*send)(void *context, const void *item);
};

struct rate_limit {
    const struct rate_limit_rule *rule;
    void *context;
    int64_t left, refill_due;
    size_t after_moment; /* so many more pass whatever is left */
    char *waiting;
    size_t oldest, waiting_count;
    int64_t dropped;
};

struct rate_limit rate_limit_start(const struct rate_limit_rule *rule, void *context, int64_t now);
void rate_limit_add(struct rate_limit *limit, const void *item, int64_t now);

/* Sends those that were kept back, borrowing from later periods up to a limit. */
void rate_limit_catch_up(struct rate_limit *limit);
void rate_limit_finish(struct rate_limit *limit);

#endif
