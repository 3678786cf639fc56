#include "summary/loop.h"

#include <stdlib.h>

#include "base/alloc.h"

#define MAX_RANKS 64

/* The optimizer's state appears in the first step, and the gradients stay from the second. */
#define ALLOCATING_STEPS 2
#define MOST_STEPS 1e15

/* A step is a pause, as for a checkpoint, if it is this long and this many times the last. */
#define SHORTEST_PAUSE (500 * MILLISECOND)
#define STEPS_IN_A_PAUSE 10

const struct loop_rank *loop_rank(const struct loop *loop, int64_t rank)
{
    for (size_t i = 0; i < loop->rank_count; i++)
        if (loop->ranks[i].rank == rank)
            return &loop->ranks[i];
    return NULL;
}

double loop_seconds(const struct loop *loop)
{
    return seconds_of(loop->end - loop->start);
}

double loop_regular_share(const struct loop *loop)
{
    double seconds = 0, ranks = 0;
    for (size_t i = 0; i < loop->rank_count; i++) {
        const struct loop_rank *rank = &loop->ranks[i];
        if (rank->regular_count == 0)
            continue;
        seconds += mean_step(rank) / SECOND * (double)(rank->step_count - WARM_UP_STEPS);
        ranks++;
    }
    double share = seconds / ranks / loop_seconds(loop);
    return share > 0 && share < 1 ? share : 1;
}

static struct loop_rank *rank_numbered(struct loop *loop, int64_t number)
{
    const struct loop_rank *known = loop_rank(loop, number);
    if (known)
        return &loop->ranks[known - loop->ranks];
    if (loop->rank_count == MAX_RANKS)
        return NULL;
    struct loop_rank *rank = ARRAY_APPEND(loop->ranks, loop->rank_count);
    rank->rank = number;
    return rank;
}

static void free_rank(struct loop_rank *rank)
{
    histogram_free(&rank->step);
    histogram_free(&rank->in_data);
    histogram_free(&rank->in_backward_and_update);
    histogram_free(&rank->outside_them);
    histogram_free(&rank->any_step);
}

/* Starts the rank afresh when a better way to count its steps turns up. */
static bool counts_by(struct loop *loop, struct loop_rank *rank, int64_t kind)
{
    if (rank->step_kind == 0 || kind < rank->step_kind) {
        free_rank(rank);
        int64_t saved = MIN(rank->saving_before_steps, NEVER / 4) + MIN(rank->saving, NEVER / 4);
        *rank = (struct loop_rank){.rank = rank->rank, .step_kind = kind};
        rank->saving_before_steps = saved;
        loop->most_steps = 0;
        for (size_t i = 0; i < loop->rank_count; i++)
            loop->most_steps = MAX(loop->most_steps, loop->ranks[i].step_count);
        /* What went before was not the training, but a pass over the data or the like. */
        if (loop->most_steps < WARM_UP_STEPS)
            *loop = (struct loop){loop->ranks, loop->rank_count, loop->most_steps,
                                  .restarts = loop->restarts + 1};
    }
    return kind == rank->step_kind;
}

static void reach_step(struct loop *loop, struct loop_rank *rank, int64_t count, int64_t time)
{
    rank->step_count = MAX(rank->step_count, count);
    loop->most_steps = MAX(loop->most_steps, rank->step_count);
    rank->last_step_end = MAX(rank->last_step_end, time);
    if (rank->step_count < WARM_UP_STEPS)
        return;
    loop->start = loop->start ? loop->start : time;
    loop->end = MAX(loop->end, time);
}

static void add_regular_step(struct loop_rank *rank, const struct span_record *span)
{
    int64_t duration = span->end - span->start;
    if (rank->regular_count++ == 0)
        rank->regular_start = span->start;
    rank->regular_time += (double)duration;
    rank->regular_data += (double)rank->data;
    rank->waiting_count += rank->data >= duration / 10;
    histogram_add(&rank->step, duration);
    histogram_add(&rank->in_data, rank->data);
    histogram_add(&rank->in_backward_and_update, rank->backward_and_update);
    histogram_add(&rank->outside_them, duration - rank->backward_and_update);
}

static void end_step(struct loop *loop, struct loop_rank *rank, const struct span_record *span)
{
    int64_t duration = span->end - span->start;
    bool is_whole = span->start == rank->last_span_end && rank->data <= duration &&
                    rank->backward_and_update <= duration - rank->data;
    int64_t work = duration - rank->data;
    bool is_pause = work >= SHORTEST_PAUSE && work / STEPS_IN_A_PAUSE >= rank->last_duration;
    if (is_whole && !is_pause && !rank->has_pause && rank->step_count >= WARM_UP_STEPS &&
        rank->data_turns == rank->data_turns_before)
        add_regular_step(rank, span);
    if (rank->step_count >= WARM_UP_STEPS)
        histogram_add(&rank->any_step, duration);
    /* The first step has no span. */
    reach_step(loop, rank, MAX(rank->step_count, 1) + 1, span->end);
    loop->stepping_thread = span->thread;
    rank->last_span_end = span->end;
    rank->last_duration = duration;
    rank->data_turns_before = rank->data_turns;
    rank->data = rank->backward_and_update = rank->data_turns = 0;
    rank->steps_with_checkpoint += rank->saving > 0;
    rank->saving = 0;
    rank->has_pause = false;
}

static void add_time(int64_t *total, const struct span_record *span)
{
    *total = MIN(*total, INT64_MAX / 4) + span->end - span->start;
}

static void reach_call(struct loop *loop, struct loop_rank *rank, int64_t count)
{
    rank->call_count = MAX(rank->call_count, count);
    loop->most_calls = MAX(loop->most_calls, rank->call_count);
}

static void end_call(struct loop *loop, struct loop_rank *rank, const struct span_record *span)
{
    reach_call(loop, rank, rank->call_count + 1);
    if (span->allocated_before < 0 || rank->call_count <= ALLOCATING_STEPS)
        return;
    rank->read_calls++;
    floor_add(&rank->allocated_by_calls, (double)span->allocated_before, rank->call_count,
              span->start);
}

void loop_take_span(struct loop *loop, const struct phase_record *phase, enum automatic automatic,
                    const struct span_record *span)
{
    struct loop_rank *rank = rank_numbered(loop, phase->rank);
    if (rank && phase_counts_steps(phase->kind) && counts_by(loop, rank, phase->kind))
        end_step(loop, rank, span);
    if (!rank || automatic == NO_PHASE)
        return;

    rank->has_pause |= !automatic_is_of_step(automatic);
    if (automatic == CHECKPOINT) {
        add_time(&rank->saving, span);
    } else if (automatic == DATA) {
        add_time(&rank->data, span);
        rank->data_turns++;
    } else if (automatic_trains(automatic)) {
        add_time(&rank->backward_and_update, span);
    } else if (automatic == FORWARD && rank->step_kind == 0) {
        end_call(loop, rank, span);
    }
    int64_t least = MIN(span->allocated_before, span->allocated_after);
    rank->has_phase_memory |= least >= 0;
    if (least >= 0 && rank->step_count >= ALLOCATING_STEPS)
        floor_add(&rank->allocated, (double)least, rank->step_count, span->start);
}

bool loop_take_steps(struct loop *loop, const struct phase_record *phase,
                     const struct row_record *row)
{
    struct loop_rank *rank = rank_numbered(loop, phase->rank);
    double count = row_value(row, METRIC_STEP_COUNT);
    if (!rank || !(count > 0) || !counts_by(loop, rank, phase->kind))
        return false;
    rank->counted_steps = nearest_integer(MIN((double)rank->counted_steps + count, MOST_STEPS));
    reach_step(loop, rank, rank->counted_steps, row->end);
    return true;
}

void loop_take_calls(struct loop *loop, const struct phase_record *forward,
                     const struct row_record *row)
{
    struct loop_rank *rank = rank_numbered(loop, forward->rank);
    double count = row_value(row, METRIC_PHASE_COUNT);
    if (!rank || !(count > 0) || rank->step_kind != 0)
        return;
    rank->counted_calls = nearest_integer(MIN((double)rank->counted_calls + count, MOST_STEPS));
    reach_call(loop, rank, rank->counted_calls);
}

void loop_take_allocator(struct loop *loop, int64_t rank_number, const struct row_record *row)
{
    struct loop_rank *rank = rank_numbered(loop, rank_number);
    if (!rank || row->points[0].metric != METRIC_ALLOCATED)
        return;
    floor_add_by_time(&rank->allocated_by_time, row->points[0].min, row->end);
    /* For frameworks without phases, whose allocator is only polled. */
    if (!rank->has_phase_memory && rank->step_count >= WARM_UP_STEPS)
        floor_add(&rank->allocated, row->points[0].min, rank->step_count, row->end);
}

void loop_free(struct loop *loop)
{
    for (size_t i = 0; i < loop->rank_count; i++)
        free_rank(&loop->ranks[i]);
    free(loop->ranks);
}

/* Takes account of what the loop has done since the mean's last addition. */
static void catch_up(const struct loop *loop, struct loop_mean *mean)
{
    if (mean->loop_restarts != loop->restarts) {
        *mean = (struct loop_mean){.loop_end = loop->end, .loop_restarts = loop->restarts};
    } else if (mean->loop_end != loop->end) {
        bin_add(&mean->inside, &mean->after);
        mean->after = (struct bin){0};
        mean->loop_end = loop->end;
    }
}

void loop_mean_add(const struct loop *loop, struct loop_mean *mean, double value,
                   const struct row_record *row)
{
    if (loop->start == 0 || row->end <= loop->start)
        return;
    catch_up(loop, mean);
    int64_t start = MAX(row->start, loop->start);
    if (start < loop->end) {
        struct bin inside = bin_of_value(value, start, MIN(row->end, loop->end));
        bin_add(&mean->inside, &inside);
    }
    if (row->end > loop->end) {
        struct bin after = bin_of_value(value, MAX(start, loop->end), row->end);
        bin_add(&mean->after, &after);
    }
}

struct loop_mean loop_mean_closed(const struct loop *loop, const struct loop_mean *mean)
{
    struct loop_mean present = *mean;
    catch_up(loop, &present);
    return (struct loop_mean){present.inside};
}

double loop_mean(const struct loop *loop, const struct loop_mean *mean)
{
    struct bin inside = loop_mean_closed(loop, mean).inside;
    bool is_covered = inside.weight > 0 && inside.weight >= loop_seconds(loop) / 2;
    return is_covered ? bin_mean(&inside) : (double)NAN;
}
