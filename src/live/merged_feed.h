/*
 * Makes one feed of the feeds of a job's runs, on the job's clock.
 *
 * A device's readings come from one run, and from another once that has ended or is silent. What is
 * a run's own, such as its memory, is added up. Steps and allocators get numbers of the job's. The
 * feed's summary is the merge of the runs' tallies, so it is that of `gputime show`.
 */
#ifndef GPUTIME_LIVE_MERGED_FEED_H
#define GPUTIME_LIVE_MERGED_FEED_H

#include "live/job_layout.h"

struct merged_feed;

/*
 * Connects the runs' feeds, which are new, to the job's. All three outlast it. A summary with
 * coarse sums is quick enough to be made at each refresh.
 */
struct merged_feed *merged_feed_new(struct feed *feed, const struct job_layout *layout,
                                    const struct run_reader *runs, bool has_coarse_sums);
void merged_feed_free(struct merged_feed *merged);

/* Call as reading goes on, with the time that every run has reached, or has been read to its end.
 */
void merged_feed_advance(struct merged_feed *merged, int64_t reached);

/* Call when no run has more for now. */
void merged_feed_reach_end(struct merged_feed *merged);

/* From now on only the history is filled, with the runs' records in any order. */
void merged_feed_turn_into_excerpt(struct merged_feed *merged);
struct record_sink merged_feed_sink(const struct merged_feed *merged, size_t run);

#endif
