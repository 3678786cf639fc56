#include "import/rhythm.h"

#include <stdlib.h>

#define FEWEST_CHANGES 4
#define FEWEST_COMPARED 8             /* in fewer readings, noise may take turns by chance */
#define TIMER_TICK (20 * MILLISECOND) /* Windows's makes a steady loop's spacings alternate */
#define CLEARLY_FARTHER 3             /* times */

/* Smaller differences may come from the query itself, which wakes an idle GPU. */
static const struct {
    enum metric_id metric;
    double least_difference;
} compared[RHYTHM_METRICS] = {
    {METRIC_GPU_MEMORY, 100.0 * MIB}, {METRIC_GPU_UTILIZATION, 10}, {METRIC_GPU_POWER, 50}};

static struct beat *beat_before(struct rhythm *rhythm, size_t count)
{
    return &rhythm->beats[(rhythm->count - count) % RHYTHM_KEPT];
}

static double value_of(const struct log_values *values, enum metric_id metric)
{
    for (unsigned i = 0; values && i < values->count; i++)
        if (values->items[i].metric == metric)
            return values->items[i].value;
    return NAN;
}

void rhythm_add(struct rhythm *rhythm, int64_t spacing, bool has_fractions,
                const struct log_values *values)
{
    rhythm->count++;
    struct beat *now = beat_before(rhythm, 0), *last = beat_before(rhythm, 1);
    now->spacing = spacing;
    for (size_t i = 0; i < RHYTHM_METRICS; i++)
        now->values[i] = value_of(values, compared[i].metric);
    /* A steady loop's spacings differ by this. */
    int64_t jitter =
        has_fractions ? CLAMP(MAX(spacing, last->spacing) / 8, TIMER_TICK, SECOND) : SECOND;
    if (llabs(spacing - last->spacing) <= 2 * jitter)
        return;
    for (size_t period = 2; period <= MOST_LOOPS && period < rhythm->count; period++) {
        const struct beat *earlier = beat_before(rhythm, period);
        rhythm->by_period[period].changes++;
        rhythm->by_period[period].recurring += llabs(spacing - earlier->spacing) <= jitter;
        for (size_t i = 0; i < RHYTHM_METRICS; i++) {
            if (isnan(now->values[i] + last->values[i] + earlier->values[i]))
                continue;
            rhythm->by_period[period].from_last[i] += fabs(now->values[i] - last->values[i]);
            rhythm->by_period[period].from_period[i] += fabs(now->values[i] - earlier->values[i]);
        }
    }
}

size_t rhythm_loop_count(const struct rhythm *rhythm)
{
    for (size_t period = 2; period <= MOST_LOOPS; period++) {
        size_t recurring = rhythm->by_period[period].recurring;
        if (recurring >= FEWEST_CHANGES &&
            10 * recurring >= 9 * rhythm->by_period[period].changes &&
            recurring * period >= rhythm->count / 2)
            return period;
    }
    return 1;
}

size_t rhythm_loop_count_with_values(const struct rhythm *rhythm)
{
    size_t period = rhythm_loop_count(rhythm), changes = rhythm->by_period[period].changes;
    for (size_t i = 0; i < RHYTHM_METRICS && changes >= FEWEST_COMPARED; i++) {
        double from_last = rhythm->by_period[period].from_last[i];
        if (from_last > CLEARLY_FARTHER * rhythm->by_period[period].from_period[i] &&
            from_last >= compared[i].least_difference * (double)changes)
            return period;
    }
    return 1;
}
