#include "collect/probe/steps.h"

#include <string.h>

#include "collect/probe/rows.h"

void steps_take_gain(struct step_totals *steps, const struct phase_gain *gain)
{
    bool has_first = gain->first_end > 0;
    if (has_first && (steps->first.first_end == 0 || gain->first_end < steps->first.first_end)) {
        steps->unsent.has_startup |= steps->first.first_end == 0;
        steps->first = *gain;
    }
    if (steps->covered_until == 0)
        steps->covered_until = has_first ? gain->first_end : gain->last_end - gain->time;
    steps->last_end = MAX(steps->last_end, gain->last_end);
    steps->intervals += gain->count - has_first - gain->left_out;
    steps->unknown |= gain->unknown;
    steps->batch_size = MAX(steps->batch_size, gain->batch_size);

    steps->unsent.count += gain->count;
    steps->unsent.intervals += gain->count - has_first - gain->left_out;
    steps->unsent.time += (double)gain->time;
    for (size_t i = 0; i < STEP_AMOUNTS; i++) {
        steps->amounts[i] += (double)gain->amounts[i];
        steps->unsent.amounts[i] += (double)gain->amounts[i];
    }
}

void steps_take_duration(struct step_totals *steps, int64_t duration)
{
    int64_t *shortest = &steps->unsent.shortest;
    histogram_add(&steps->durations, duration);
    *shortest = *shortest == 0 ? duration : MIN(*shortest, duration);
    steps->unsent.longest = MAX(steps->unsent.longest, duration);
}

static double after_first_step(const struct step_totals *steps, enum step_amount amount)
{
    return steps->amounts[amount] - (double)steps->first.first_amounts[amount];
}

/* Threads that step side by side have more training time than has passed. */
static void add_rate(struct record *row, enum metric_id metric, const struct step_totals *steps,
                     enum step_amount amount)
{
    double time = MIN(after_first_step(steps, STEP_TRAINING_TIME),
                      (double)(steps->last_end - steps->first.first_end));
    if (steps->amounts[amount] > 0 && steps->first.first_end > 0 && time > 0)
        row_add(row, metric, after_first_step(steps, amount) / time * SECOND);
}

/* The metrics go in the order of their table. */
static void add_counts(struct record *row, struct step_totals *steps)
{
    row_add(row, METRIC_STEP_COUNT, (double)steps->unsent.count);
    if (steps->amounts[STEP_SAMPLES] > 0)
        row_add(row, METRIC_STEP_SAMPLES, steps->unsent.amounts[STEP_SAMPLES]);
    if (steps->unsent.intervals > 0) {
        double mean = steps->unsent.time / (double)steps->unsent.intervals / SECOND;
        double shortest = seconds_of(steps->unsent.shortest);
        row_add_range(row, METRIC_STEP_TIME, mean, shortest > 0 ? MIN(shortest, mean) : mean,
                      MAX(seconds_of(steps->unsent.longest), mean));
    }
    row_add(row, METRIC_STEP_MEDIAN, histogram_median(&steps->durations) / SECOND);
    add_rate(row, METRIC_STEP_THROUGHPUT, steps, STEP_SAMPLES);
    int64_t untimed = steps->intervals - steps->durations.count - steps->untimed;
    if (untimed > 0) {
        row_add(row, METRIC_STEP_UNTIMED, (double)untimed);
        steps->untimed += untimed;
    }
    if (steps->amounts[STEP_TOKENS] > 0)
        row_add(row, METRIC_STEP_TOKENS, steps->unsent.amounts[STEP_TOKENS]);
    add_rate(row, METRIC_STEP_TOKEN_THROUGHPUT, steps, STEP_TOKENS);
    if (steps->batch_size > 0)
        row_add(row, METRIC_STEP_BATCH_SIZE, (double)steps->batch_size);
    if (steps->unknown != 0)
        row_add(row, METRIC_STEP_UNKNOWN, (double)steps->unknown);
}

static void add_times(struct record *row, const struct step_totals *steps,
                      const struct timeline *timeline)
{
    if (steps->unsent.has_startup)
        row_add(row, METRIC_STEP_STARTUP,
                seconds_of(timeline_time(timeline, steps->first.startup_end)));
    for (enum automatic phase = NO_PHASE; phase <= OPTIMIZER; phase++) {
        double time = steps->unsent.amounts[step_time_in(phase)];
        if (phase == NO_PHASE || time > 0)
            row_add(row, metric_of_step_time(phase), time / SECOND);
    }
}

bool steps_send(struct step_totals *steps, const struct timeline *timeline, int64_t number)
{
    if (steps->unsent.count == 0)
        return false;
    struct record counts = row_until(timeline, number, &steps->covered_until, steps->last_end);
    struct record times = counts;
    add_counts(&counts, steps);
    add_times(&times, steps, timeline);
    record_send(&timeline->sink, &counts);
    record_send(&timeline->sink, &times);
    memset(&steps->unsent, 0, sizeof steps->unsent);
    return true;
}
