#include "analyze/statistic.h"

/* The driver may take this long to start, and a job takes as long to get a context. */
#define HARMLESS_HEAD_S 2.0
#define HARMLESS_GAP_S 0.5
#define HARMLESS_SHARE_OF_MEAN 0.05
#define HARMLESS_SHARE_OF_TOTAL 0.01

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
