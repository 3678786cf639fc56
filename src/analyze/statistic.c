#include "analyze/statistic.h"

/* The driver may take this long to start, and a job takes as long to get a context. */
#define HARMLESS_HEAD_S 2.0
#define HARMLESS_GAP_S 0.5
#define HARMLESS_SHARE_OF_MEAN 0.05
#define HARMLESS_SHARE_OF_TOTAL 0.01

void statistic_add(struct statistic *statistic, const struct point *point, int64_t start,
                   int64_t end)
{
    double seconds = (double)(end - start) * 1e-9;
    if (statistic->rows++ == 0) {
        statistic->first = point->value;
        statistic->last = point->min;
        statistic->max = point->max;
        statistic->first_start = start;
    }
    statistic->rises += MAX(point->value - statistic->last, 0);
    statistic->last = point->value;
    statistic->max = MAX(statistic->max, point->max);
    statistic->sum += point->value;
    statistic->integral += point->value * seconds;
    statistic->covered += seconds;
    statistic->nonzero_time += point->value != 0 ? seconds : 0;
    statistic->last_end = MAX(statistic->last_end, end);
    if (metrics[point->metric].reduction == REDUCE_BITS)
        statistic->bits |= (uint64_t)CLAMP(point->value, 0, UINT32_MAX);
}

double statistic_max(const struct statistic *statistic)
{
    return statistic->rows ? statistic->max : (double)NAN;
}

double statistic_sum(const struct statistic *statistic)
{
    return statistic->rows ? statistic->sum : (double)NAN;
}

double statistic_rises(const struct statistic *statistic)
{
    return statistic->rows ? statistic->rises : (double)NAN;
}

static double uncovered(const struct statistic *statistic, struct extent extent)
{
    double tail = extent.seconds - seconds_of(statistic->last_end);
    return extent.seconds - statistic->covered - CLAMP(tail, 0, extent.lag);
}

struct measure statistic_mean(const struct statistic *statistic, struct extent extent)
{
    if (statistic->rows == 0)
        return MEASURE_UNKNOWN;
    if (statistic->covered == 0)
        return (struct measure){statistic->last, true};
    return (struct measure){statistic->integral / statistic->covered,
                            uncovered(statistic, extent) > HARMLESS_SHARE_OF_MEAN * extent.seconds};
}

struct measure statistic_peak(const struct statistic *statistic, struct extent extent)
{
    if (statistic->rows == 0)
        return MEASURE_UNKNOWN;
    double head = seconds_of(statistic->first_start);
    return (struct measure){statistic->max,
                            head > MIN(HARMLESS_HEAD_S, extent.seconds / 2) ||
                                uncovered(statistic, extent) - head > HARMLESS_GAP_S};
}

struct measure statistic_total(const struct statistic *statistic, struct extent extent)
{
    if (statistic->rows == 0)
        return MEASURE_UNKNOWN;
    return (struct measure){statistic->sum, uncovered(statistic, extent) >
                                                HARMLESS_SHARE_OF_TOTAL * extent.seconds};
}
