/*
 * A feed takes one stream of frames as it arrives, from the machine or from a job, and keeps all
 * that a live view shows of it: the present (state), the recent past (history), the counters
 * (totals) and, for a job, what its summary needs (tally).
 */
#ifndef GPUTIME_LIVE_FEED_H
#define GPUTIME_LIVE_FEED_H

#include "format/decoder.h"
#include "live/history.h"
#include "live/state.h"
#include "live/totals.h"
#include "summary/summary.h"

/* Gives a merged job's summary, or NULL before its first run. It lasts until the next record. */
struct feed_merger {
    const struct summary *(*summarize)(void *context);
    void *context;
};

struct feed {
    struct state state;
    struct history history;
    struct gpu_catalog totals; /* only with CURVES_OF_ALL, and a history without limits */
    enum curve_scope scope;
    struct tally *tally;       /* a job's; NULL for the machine */
    struct feed_merger merger; /* if set, the tally has no rows: it numbers the curves */
    bool has_caught_up, is_over, end_is_counted;
    int64_t written_at; /* as in struct follower; shows a silence that began before we opened it */

    struct record_sink listener; /* if set, it gets each record just before the feed takes it */
    struct decoder decoder;
    struct buffer torn_frame; /* the start of one whose rest has not come yet */
    int64_t start;            /* its time 0 on our monotonic clock */
    int64_t longest_lag;      /* by which a row of the history started before the newest row */
};

struct feed *feed_new(bool is_job, enum curve_scope scope, size_t tier_count);
void feed_add(struct feed *feed, const char *bytes, size_t size);

/* What follows is a new stream on the same clock. The history and the totals stay. */
void feed_restart(struct feed *feed);
void feed_free(struct feed *feed);

/* In the feed's own time. It stands still at the end of a run, and goes on while one is silent. */
int64_t feed_now(const struct feed *feed);
bool feed_has_ended(const struct feed *feed);

/* A recording may also be of a whole machine or an imported log, or have nothing in it yet. */
bool feed_is_of_a_job(const struct feed *feed);

static inline bool feed_is_merged(const struct feed *feed)
{
    return feed->merger.summarize != NULL;
}

/* Whether the job's PIDs are this process's. Those of a job in another container are not. */
bool feed_shares_pids(const struct feed *job);

/* Whether a PID that the driver lists to this process is one of the job's. */
bool feed_has_process(const struct feed *job, int64_t pid);

/* Of a feed with a tally. It lasts until the next call. */
const struct summary *feed_summary(const struct feed *feed);

/*
 * The feed as another user of the machine may see it: a copy without commands, tags and marks,
 * which lasts until the feed changes. A job's figures stay only on request, since their findings
 * and phases quote the job.
 */
struct feed *feed_public_copy(const struct feed *feed, bool keeps_job_figures);
void feed_free_copy(struct feed *copy);

/* Record sinks, whose context is the feed. The second fills only the history. */
void feed_take(void *context, const struct record *record);
void feed_take_history(void *context, const struct record *record);

#endif
