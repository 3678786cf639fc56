/*
 * Running totals of one group of metrics, for a reader who looks at times of their own choosing.
 *
 * Rows come late and in batches, so a total that jumped with each would put a batch too many or too
 * few between two looks. A meter runs a steady delay behind the clock instead, through rows that
 * are already there, and two looks differ by just what happened in as long a time. A total only
 * ever has something added to it, so it cannot fall.
 */
#ifndef GPUTIME_LIVE_METER_H
#define GPUTIME_LIVE_METER_H

#include "base/common.h"

#define METER_WIDTH 5
#define METER_SHORTEST_DELAY (3 * SECOND)

/* The longest delay's worth of the shortest rows, of any kind of meter. */
#define METER_SPANS 160

struct meter_span {
    int64_t start, end;
    double amounts[METER_WIDTH]; /* NAN where unknown */
};

/* A zeroed one is ready. */
struct meter {
    double totals[METER_WIDTH], measured_s; /* up to time */
    int64_t time, extra_delay, late_at;
    int64_t settled_until, covered_until;
    int64_t known_until[METER_WIDTH];
    bool is_running; /* false before the first row's time, in a gap, and while the delay grows */

    size_t first, count;
    struct meter_span waiting[METER_SPANS];
};

/* Time that was covered before is cut off. A span counts only if its first amount is known, or
 * never was. */
void meter_add(struct meter *meter, struct meter_span span, int64_t now, int64_t longest_delay);

/* Before each look. */
void meter_advance(struct meter *meter, int64_t now);

/* NAN while nothing is known of the meter's time, so that standing still never reads as idle. */
double meter_total(const struct meter *meter, size_t place);

static inline int64_t meter_delay(const struct meter *meter)
{
    return METER_SHORTEST_DELAY + meter->extra_delay;
}

#endif
