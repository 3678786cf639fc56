/* This machine and the jobs that run on it under gputime, live, for a view with its own loop. */
#ifndef GPUTIME_LIVE_MACHINE_H
#define GPUTIME_LIVE_MACHINE_H

#include "base/error.h"
#include "collect/monitor.h"
#include "ipc/helper.h"
#include "live/feed.h"
#include "live/helpers.h"

#define LIVE_MACHINE_HANDLES 2

/* Jobs that have ended stay for a while, as far as there is room. */
#define MAX_LIVE_JOBS (MAX_FOLLOWED_JOBS + 8)

struct live_job {
    struct feed *feed; /* not fit to show until it has caught up */
    int64_t stream;
    int64_t forget_due;
};

struct live_machine {
    /* A view that needs less sets these first. With limits, jobs keep only the finest tier. */
    int64_t pace;        /* as in struct monitor_plan */
    bool counts_workers; /* likewise */
    const struct history_limits *limits;
    struct record_sink listener; /* if set first, it also gets the machine's records */

    struct feed *machine;
    struct live_job jobs[MAX_LIVE_JOBS]; /* oldest first */
    size_t job_count;

    struct monitor_plan plan;
    struct helper monitor, job_finder;
    bool monitor_is_new;
    /* With a pace: the last live_machine_receive() ended a visit to the driver. */
    bool has_whole_report;
};

/* live must otherwise be zeroed, and stay where it is. gpus is the value of --gpus, or NULL. */
bool live_machine_start(struct live_machine *live, const char *gpus, struct error *err);

/* What to wait for, and what to do with the mask of those that are readable. */
void live_machine_handles(const struct live_machine *live, int handles[LIVE_MACHINE_HANDLES]);
void live_machine_receive(struct live_machine *live, unsigned readable);

/* Before each refresh of the view. */
void live_machine_end_period(struct live_machine *live);
void live_machine_stop(struct live_machine *live);

/*
 * For a caller that wants the present once. Fills a zeroed state without waiting: means are those
 * of the last second, which the driver remembers. Fails if there is no GPU.
 */
bool live_machine_snapshot(struct state *state, const char *gpus, bool counts_workers, int64_t *now,
                           struct error *err);

#endif
