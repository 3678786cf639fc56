/* One metric over a whole run, in constant memory, with the gaps in what it covers. */
#ifndef GPUTIME_ANALYZE_STATISTIC_H
#define GPUTIME_ANALYZE_STATISTIC_H

#include "model/record.h"

/* A zeroed one has no rows. */
struct statistic {
    size_t rows;
    double first, last, max, sum, integral;
    double rises;                 /* of a counter, whatever resets it had */
    uint64_t bits;                /* that any row had */
    double covered, nonzero_time; /* seconds */
    int64_t first_start, last_end;
};

/* A value, NAN if unknown. */
struct measure {
    double value;
    bool is_estimate;
};

#define MEASURE_UNKNOWN ((struct measure){(double)NAN, false})

/* The time that a statistic ought to cover. */
struct extent {
    double seconds;
    double lag; /* how far behind its end the newest rows may normally be */
};

/* Inline, because a day's recording has fifty million points. */
static inline void statistic_add(struct statistic *statistic, const struct point *point,
                                 int64_t start, int64_t end)
{
    double seconds = (double)(end - start) * 1e-9, value = point->value;
    if (statistic->rows++ == 0) {
        statistic->first = value;
        statistic->last = point->min;
        statistic->max = point->max;
        statistic->first_start = start;
    }
    /* Without a branch, which noise would make unpredictable. */
    double rise = value - statistic->last;
    statistic->rises += (rise + fabs(rise)) / 2;
    statistic->last = value;
    statistic->max = MAX(statistic->max, point->max);
    statistic->sum += value;
    statistic->integral += value * seconds;
    statistic->covered += seconds;
    statistic->nonzero_time += value != 0 ? seconds : 0;
    statistic->last_end = MAX(statistic->last_end, end);
    if (metrics[point->metric].reduction == REDUCE_BITS)
        statistic->bits |= (uint64_t)CLAMP(value, 0, UINT32_MAX);
}

/* NAN without rows. */
double statistic_max(const struct statistic *statistic);
double statistic_sum(const struct statistic *statistic);
double statistic_rises(const struct statistic *statistic);

/* Each is an estimate if its gaps could matter to it. */
struct measure statistic_mean(const struct statistic *statistic, struct extent extent);
struct measure statistic_peak(const struct statistic *statistic, struct extent extent);
struct measure statistic_total(const struct statistic *statistic, struct extent extent);

#endif
