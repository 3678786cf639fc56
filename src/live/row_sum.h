/*
 * One metric of several runs, added up as their rows arrive. Each run cuts time in its own places
 * and writes at its own pace, so rows wait here until every run has covered their time.
 */
#ifndef GPUTIME_LIVE_ROW_SUM_H
#define GPUTIME_LIVE_ROW_SUM_H

#include "live/feed.h"

/* Set the first four, and zero the rest. */
struct row_sum {
    enum metric_id metric;
    int64_t gpu, instance; /* as in a row */
    size_t terms_needed;   /* for a sum that is unknown without all its terms; otherwise 0 */

    struct sum_term *terms;
    size_t term_count;
    int64_t sent_until;
};

/* Takes the metric from a row on the job's clock, if that has it. Terms are numbered from 0. */
void row_sum_add(struct row_sum *sum, size_t term, const struct feed *source,
                 const struct row_record *row);

/*
 * Sends the rows that are complete, given that all runs have been read up to that time or to their
 * present end. With NEVER, it sends all.
 */
void row_sum_send(struct row_sum *sum, int64_t reached, const struct record_sink *sink);

/* Leaves it ready for rows of any time. */
void row_sum_clear(struct row_sum *sum);

#endif
