#include "live/row_sum.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* Otherwise a thousand runs would cut each second into a thousand rows. */
#define SHORTEST_ROW (100 * MILLISECOND)

/* How long a run that is silent holds up the sum, on top of two of its intervals. */
#define PATIENCE (12 * SECOND)

struct waiting_row {
    struct bin bin;
    enum attribution attribution;
};

struct sum_term {
    const struct feed *source;
    struct waiting_row *rows;
    size_t first, count;
    int64_t covered_from, covered_until;
    bool was_positive; /* in the last row that was used up */
};

static enum metric_id attribution_metric(enum metric_id metric)
{
    if (metric == METRIC_JOB_MEMORY)
        return METRIC_JOB_ATTRIBUTION;
    return metric == METRIC_MIG_JOB_MEMORY ? METRIC_MIG_ATTRIBUTION : METRIC_COUNT;
}

void row_sum_add(struct row_sum *sum, size_t term, const struct feed *source,
                 const struct row_record *row)
{
    const struct point *point = row->points, *end = point + row->count;
    while (point < end && point->metric != sum->metric)
        point++;
    if (point == end)
        return;
    while (sum->term_count <= term)
        (void)ARRAY_APPEND(sum->terms, sum->term_count);
    struct sum_term *own = &sum->terms[term];
    struct bin bin = bin_of_point(point, row->start, MAX(row->end, row->start + 1));
    double attribution = row_value(row, attribution_metric(sum->metric));
    if (bin.end <= own->covered_until)
        return;
    own->covered_from = own->source ? own->covered_from : bin.start;
    own->covered_until = bin.end;
    own->source = source;
    *ARRAY_APPEND(own->rows, own->count) =
        (struct waiting_row){bin, attribution > 0 && attribution <= (double)ATTRIBUTION_UNLISTED
                                      ? (enum attribution)attribution
                                      : ATTRIBUTION_NONE};
}

static void drop_sent_rows(struct sum_term *term, int64_t sent_until)
{
    while (term->first < term->count && term->rows[term->first].bin.end <= sent_until)
        term->was_positive = term->rows[term->first++].bin.max > 0;
    if (term->first == 0 || term->first < term->count - term->first)
        return;
    term->count -= term->first;
    memmove(term->rows, term->rows + term->first, term->count * sizeof *term->rows);
    term->first = 0;
}

/* From the first waiting time to the next at which some run's row starts or ends. */
static bool find_next_row(struct row_sum *sum, struct row_record *row)
{
    struct sum_term *end = sum->terms + sum->term_count;
    int64_t last = 0;
    row->start = row->end = NEVER;
    for (struct sum_term *term = sum->terms; term < end; term++) {
        drop_sent_rows(term, sum->sent_until);
        if (term->first < term->count)
            row->start = MIN(row->start, MAX(term->rows[term->first].bin.start, sum->sent_until));
        last = MAX(last, term->covered_until);
    }
    if (row->start == NEVER)
        return false;
    for (const struct sum_term *term = sum->terms; term < end; term++) {
        const struct bin *bin = term->first < term->count ? &term->rows[term->first].bin : NULL;
        if (bin)
            row->end = MIN(row->end, bin->start > row->start ? bin->start : bin->end);
    }
    row->end = MIN(MAX(row->end, row->start + SHORTEST_ROW), last);
    return true;
}

static struct waiting_row part_in(const struct sum_term *term, const struct row_record *row)
{
    struct waiting_row part = {0};
    for (size_t i = term->first; i < term->count && term->rows[i].bin.start < row->end; i++) {
        struct bin bin = bin_part(&term->rows[i].bin, row->start, row->end);
        if (bin_is_empty(&part.bin) || bin.max > part.bin.max)
            part.attribution = term->rows[i].attribution;
        bin_add(&part.bin, &bin);
    }
    return part;
}

/* Before its start and after its end a run has nothing. In a gap, what it has is unknown. */
static bool is_in_gap(const struct sum_term *term, const struct row_record *row)
{
    return term->was_positive && term->covered_from < row->start &&
           (term->first < term->count || !feed_has_ended(term->source));
}

/*
 * Without per-process memory each run takes a device's whole rise for its own, so such a figure
 * counts once, and a mere guess only where there is nothing better. See model/unlisted.h.
 */
static bool fill_row(const struct row_sum *sum, struct row_record *row)
{
    struct bin total = {0}, by_device = {0}, guess = {0};
    size_t present = 0;
    for (const struct sum_term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        struct waiting_row part = part_in(term, row);
        struct bin *highest = part.attribution == ATTRIBUTION_DEVICE ? &by_device : &guess;
        if (bin_is_empty(&part.bin) && is_in_gap(term, row))
            return false;
        present += !bin_is_empty(&part.bin);
        if (part.attribution < ATTRIBUTION_DEVICE) {
            total.min += part.bin.min;
            total.max += part.bin.max;
            total.sum += part.bin.sum;
        } else if (part.bin.max > highest->max) {
            *highest = part.bin;
        }
    }
    total = by_device.max > total.max ? by_device : total;
    double attribution = total.max > 0 ? ATTRIBUTION_PROCESS : ATTRIBUTION_NONE;
    if (total.max <= 0 && guess.max > 0) {
        total = guess;
        attribution = ATTRIBUTION_UNLISTED;
    }
    row->count = attribution_metric(sum->metric) == METRIC_COUNT ? 1 : 2;
    row->points[0] = metrics[sum->metric].reduction == REDUCE_SUM
                         ? (struct point){sum->metric, total.sum, total.sum, total.sum}
                         : (struct point){sum->metric, total.max, total.min, total.max};
    row->points[1] =
        (struct point){attribution_metric(sum->metric), attribution, attribution, attribution};
    return present >= sum->terms_needed;
}

void row_sum_send(struct row_sum *sum, int64_t reached, const struct record_sink *sink)
{
    struct record record = {RECORD_ROW, .row = {sum->gpu, sum->instance}};
    int64_t until = reached;
    if (sum->term_count == 0)
        return;
    for (const struct sum_term *term = sum->terms; term < sum->terms + sum->term_count; term++)
        if (term->source && !feed_has_ended(term->source) &&
            term->covered_until > reached - PATIENCE - 2 * term->source->state.interval)
            until = MIN(until, term->covered_until);
    while (find_next_row(sum, &record.row) && record.row.end <= until) {
        if (fill_row(sum, &record.row))
            record_send(sink, &record);
        sum->sent_until = record.row.end;
    }
}

void row_sum_clear(struct row_sum *sum)
{
    for (size_t i = 0; i < sum->term_count; i++)
        free(sum->terms[i].rows);
    free(sum->terms);
    *sum = (struct row_sum){sum->metric, sum->gpu, sum->instance, sum->terms_needed};
}
