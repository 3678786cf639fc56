/*
 * The charts of a merged job's hosts. Each run's series are gathered while it is tallied, and then
 * added up at each instant: for each node, and for the whole job.
 */
#ifndef GPUTIME_VIEW_REPORT_HOST_CHARTS_H
#define GPUTIME_VIEW_REPORT_HOST_CHARTS_H

#include "summary/merge/merge.h"
#include "view/report/charts.h"

/* For one run's host rows. The more runs there are, the coarser each one's. */
struct charts *host_charts_new(size_t run_count);
void host_charts_take(struct charts *of_run, const struct record *record);

/* Adds the sums to the job's charts, after their last record. of_runs is by part. */
void host_charts_sum(struct charts *charts, const struct merge *merge,
                     struct charts *const *of_runs);

#endif
