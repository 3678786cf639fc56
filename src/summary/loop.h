/*
 * The training loop, put together from each rank's steps and phases as their records arrive. It
 * lasts from the end of the warm-up to the latest step, so start-up and shutdown are not in it.
 */
#ifndef GPUTIME_SUMMARY_LOOP_H
#define GPUTIME_SUMMARY_LOOP_H

#include "base/histogram.h"
#include "series/bin.h"
#include "summary/memory_floor.h"

#define WARM_UP_STEPS 5
#define FEWEST_JUDGED_STEPS 20 /* fewer say nothing about a loop's speed */

struct loop_rank {
    int64_t rank, step_kind;
    int64_t step_count, counted_steps; /* by spans or rows, whichever is ahead; by rows alone */
    int64_t last_step_end;
    int64_t last_span_end, last_duration; /* of the last step that has a span */

    /* The step in progress. */
    int64_t data, backward_and_update, data_turns, data_turns_before;
    int64_t saving;
    bool has_pause;

    int64_t steps_with_checkpoint, saving_before_steps;

    /* Regular steps: past the warm-up, and without an evaluation, an epoch's end or a pause. */
    int64_t regular_count, waiting_count, regular_start;
    double regular_time, regular_data;
    struct histogram step, in_data, in_backward_and_update, outside_them;
    struct histogram any_step;

    bool has_phase_memory;
    struct memory_floor allocated;

    /* Where there are no steps to count by, as in a server. */
    int64_t call_count, counted_calls; /* of its models; as for the steps */
    int64_t read_calls;                /* those that say how much was allocated before them */
    struct memory_floor allocated_by_calls, allocated_by_time;
};

/* A zeroed one is ready. */
struct loop {
    struct loop_rank *ranks;
    size_t rank_count;
    int64_t most_steps, start, end; /* the times are 0 until the warm-up is over */
    int64_t restarts;               /* it starts anew when a better way to count steps turns up */
    int64_t most_calls, stepping_thread;
    struct memory_floor anonymous, anonymous_by_calls; /* the RAM of the job's largest process */
    struct memory_floor on_gpus_by_time;               /* the job's, as the driver tells */
};

/* A metric over the loop. What comes after the latest step counts only once another step ends. */
struct loop_mean {
    struct bin inside, after;
    int64_t loop_end, loop_restarts; /* as they were at the last addition */
};

/* Of its regular steps, in nanoseconds. */
static inline double mean_step(const struct loop_rank *rank)
{
    return rank->regular_time / (double)rank->regular_count;
}

void loop_take_span(struct loop *loop, const struct phase_record *phase, enum automatic automatic,
                    const struct span_record *span);

/* Returns whether the row has steps that count. */
bool loop_take_steps(struct loop *loop, const struct phase_record *phase,
                     const struct row_record *row);
void loop_take_calls(struct loop *loop, const struct phase_record *forward,
                     const struct row_record *row);
void loop_take_allocator(struct loop *loop, int64_t rank_number, const struct row_record *row);
void loop_free(struct loop *loop);

/* NULL if that rank had neither steps, phases nor an allocator. */
const struct loop_rank *loop_rank(const struct loop *loop, int64_t rank);
double loop_seconds(const struct loop *loop);

/* The share of the loop that its steps would take if all were regular; 1 if unknown. */
double loop_regular_share(const struct loop *loop);

void loop_mean_add(const struct loop *loop, struct loop_mean *mean, double value,
                   const struct row_record *row);

/* The same mean without what came after the loop, so that it can go into a merged tally. */
struct loop_mean loop_mean_closed(const struct loop *loop, const struct loop_mean *mean);

/* NAN if less than half of the loop is covered. */
double loop_mean(const struct loop *loop, const struct loop_mean *mean);

#endif
