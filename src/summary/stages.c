#include "summary/stages.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "format/fields.h"

/* An end is noticed this late at most, so a shorter overlap is none. */
#define LONGEST_DELAY (600 * MILLISECOND)
#define LEAST_SHARE_OF_RUN 0.3

void stages_take(struct stages *stages, const struct record *record)
{
    const struct stage_record *facts = &record->stage;
    if (facts->number == (int64_t)stages->count && stages->count < MAX_STAGES &&
        facts->start >= 0) {
        struct stage_tally *stage = ARRAY_APPEND(stages->items, stages->count);
        stage->facts = fields_copy(record, &stages->texts).stage;
        stage->peak = stage->peak_at_end = stage->reserved = (double)NAN;
    } else if ((uint64_t)facts->number < stages->count) {
        struct stage_record *known = &stages->items[facts->number].facts;
        known->end = facts->end == UNKNOWN ? UNKNOWN : MAX(facts->end, known->start);
        known->is_helper = facts->is_helper;
        known->exit_code = facts->exit_code;
        known->signal = facts->signal;
    }
}

static int64_t end_of(const struct stage_record *stage)
{
    return stage->end < 0 ? NEVER : stage->end;
}

/* The latest to start of those that ran then; or NULL. */
static struct stage_tally *stage_at(struct stage_tally *items, size_t count, int64_t time)
{
    struct stage_tally *found = NULL;
    for (struct stage_tally *at = items; at < items + count; at++)
        if (at->facts.start <= time && time <= end_of(&at->facts) &&
            (!found || at->facts.start >= found->facts.start))
            found = at;
    return found;
}

static void assign_reading(struct stage_tally *items, size_t count, const struct bin *reading)
{
    struct stage_tally *stage = stage_at(items, count, reading->start);
    stage = stage ? stage : stage_at(items, count, reading->end);
    if (!stage)
        return;
    double *peak = reading->end <= end_of(&stage->facts) ? &stage->peak : &stage->peak_at_end;
    *peak = larger_known(*peak, reading->max);
}

void stages_take_memory(struct stages *stages, const struct row_record *row)
{
    if (row->points[0].metric != METRIC_TOTAL_MEMORY)
        return;
    struct bin *place = &stages->readings[stages->reading_count++ % DELAYED_READINGS];
    if (stages->count > 0 && stages->reading_count > DELAYED_READINGS)
        assign_reading(stages->items, stages->count, place);
    *place = bin_of_level(&row->points[0], row->start, row->end);
}

void stages_take_allocator(struct stages *stages, const struct row_record *row)
{
    struct stage_tally *stage = stage_at(stages->items, stages->count, row->end);
    if (stage)
        stage->reserved = larger_known(stage->reserved, row_value(row, METRIC_RESERVED));
}

/* The stage in which those steps ended, if they are the ones that it counts by. */
static struct stage_tally *stage_of_steps(struct stages *stages, const struct phase_record *steps,
                                          int64_t time)
{
    struct stage_tally *stage = stage_at(stages->items, stages->count, time);
    if (!stage)
        return NULL;
    int order = stage->steps.kind ? ORDER_OF(steps->kind, stage->steps.kind) : -1;
    order = order ? order : ORDER_OF(steps->rank, stage->steps.rank);
    if (order < 0) {
        histogram_free(&stage->step_times);
        stage->step_times = (struct histogram){0};
        stage->step_count = 0;
        stage->steps = *steps;
    }
    return order <= 0 ? stage : NULL;
}

void stages_take_steps(struct stages *stages, const struct phase_record *steps,
                       const struct row_record *row)
{
    struct stage_tally *stage = stage_of_steps(stages, steps, row->end);
    if (stage)
        stage->step_count += larger_known(row_value(row, METRIC_STEP_COUNT), 0);
}

void stages_take_step(struct stages *stages, const struct phase_record *steps,
                      const struct span_record *span)
{
    struct stage_tally *stage = stage_of_steps(stages, steps, span->end);
    if (stage)
        histogram_add(&stage->step_times, span->end - span->start);
}

void stages_free(struct stages *stages)
{
    for (size_t i = 0; i < stages->count; i++) {
        text_list_free(&stages->items[i].facts.command);
        histogram_free(&stages->items[i].step_times);
    }
    free(stages->items);
    text_list_free(&stages->texts);
}

static bool overlap(const struct stage_record *a, const struct stage_record *b)
{
    int64_t shared = MIN(end_of(a), end_of(b)) - MAX(a->start, b->start);
    return shared > MIN(LONGEST_DELAY, MIN(end_of(a) - a->start, end_of(b) - b->start) / 2);
}

static bool ran_alone(const struct stages *stages, size_t place)
{
    const struct stage_record *stage = &stages->items[place].facts;
    for (size_t i = 0; i < stages->count; i++) {
        const struct stage_record *other = &stages->items[i].facts;
        /* Readings go to the latest to start, so an earlier helper takes none away. */
        bool is_harmless = other->is_helper == 1 && other->start < stage->start;
        if (i != place && !is_harmless && overlap(stage, other))
            return false;
    }
    return true;
}

static double seconds_in(const struct stage_record *stage, double seconds_of_run)
{
    double end = stage->end < 0 ? seconds_of_run : seconds_of(stage->end);
    return MAX(end - seconds_of(stage->start), 0);
}

static bool are_worth_telling(const struct stages *stages, double seconds)
{
    double total = 0;
    bool has_turns = false;
    for (size_t i = 0; i < stages->count; i++) {
        total += seconds_in(&stages->items[i].facts, seconds);
        has_turns |= i > 0 && !overlap(&stages->items[i - 1].facts, &stages->items[i].facts);
    }
    return has_turns && total >= LEAST_SHARE_OF_RUN * seconds;
}

/* A reading across a stage's end is its own, unless one that follows explains it. */
static struct measure peak_of(const struct stage_tally *stage, const struct stage_tally *end,
                              struct measure job_peak, bool is_from_allocator)
{
    struct measure peak = {stage->peak};
    bool is_explained = false;
    for (const struct stage_tally *next = stage + 1; next < end; next++)
        is_explained |= next->peak >= stage->peak_at_end &&
                        (next == stage + 1 || overlap(&next->facts, &stage[1].facts));
    if (!is_explained)
        peak.value = larger_known(peak.value, stage->peak_at_end);
    if (peak.value > 0 || !is_from_allocator)
        measure_take_doubt(&peak, job_peak);
    /* Then the readings missed a spike, and the memory outside the allocator is not in this. */
    measure_bound_if(&peak, stage->reserved > peak.value);
    peak.value = larger_known(peak.value, stage->reserved);
    return isnan(job_peak.value) ? MEASURE_UNKNOWN : job_peak.value == 0 ? job_peak : peak;
}

static int by_start(const void *left, const void *right)
{
    const struct stage_summary *a = left, *b = right;
    int order = ORDER_OF(a->facts->start, b->facts->start);
    return order ? order : ORDER_OF(a->facts->number, b->facts->number);
}

struct stage_summary *stages_compute(const struct stages *stages, double seconds,
                                     struct measure job_peak, size_t *count)
{
    *count = are_worth_telling(stages, seconds) ? stages->count : 0;
    struct stage_summary *all = alloc_zeroed((*count + 1) * sizeof *all), *highest = NULL;
    struct stage_tally *copies = alloc_zeroed((*count + 1) * sizeof *copies);
    for (size_t i = 0; i < *count; i++)
        copies[i] = stages->items[i];
    for (size_t i = 0; i < MIN(stages->reading_count, DELAYED_READINGS); i++)
        assign_reading(copies, *count, &stages->readings[i]);

    /* A peak that only an allocator saw casts no doubt on the stages that used no GPU. */
    bool are_all_alone = true, is_from_allocator = false;
    for (size_t i = 0; i < *count; i++)
        is_from_allocator |= copies[i].reserved > copies[i].peak;
    for (size_t i = 0; i < *count; i++) {
        const struct stage_tally *stage = &copies[i];
        bool is_alone = ran_alone(stages, i), has_steps = is_alone && stage->steps.kind;
        all[i] = (struct stage_summary){
            .facts = &stages->items[i].facts,
            .seconds = seconds_in(&stage->facts, seconds),
            .steps = has_steps ? stage->step_count : (double)NAN,
            .median_step = has_steps ? histogram_median(&stage->step_times) / SECOND : (double)NAN,
            .peak = is_alone ? peak_of(stage, copies + *count, job_peak, is_from_allocator)
                             : MEASURE_UNKNOWN,
        };
        are_all_alone &= is_alone || stage->facts.is_helper == 1;
        if (all[i].peak.value > (highest ? highest->peak.value : 0))
            highest = &all[i];
    }
    if (highest && are_all_alone && highest->peak.is_lower_bound &&
        job_peak.value > highest->peak.value)
        highest->peak = job_peak;
    if (highest && (are_all_alone || highest->peak.value >= job_peak.value))
        highest->has_highest_peak = true;
    free(copies);
    qsort(all, *count, sizeof *all, by_start);
    return all;
}
