/* This machine and the jobs that run on it under gputime, live, for a view with its own loop. */
#ifndef GPUTIME_LIVE_SURVEY_H
#define GPUTIME_LIVE_SURVEY_H

#include "base/error.h"
#include "collect/monitor.h"
#include "live/courier.h"
#include "live/feed.h"

#define SURVEY_HANDLES 2

/* Jobs that have ended stay for a while, as far as there is room. */
#define MAX_SURVEYED_JOBS (MAX_FOLLOWED_JOBS + 8)

struct surveyed_job {
    struct feed *feed; /* not fit to show until it has caught up */
    uint64_t stream;
    int64_t forget_due;
};

struct survey {
    /* A view that wants to cost less sets these first; its jobs then keep only the finest tier. */
    int64_t pace; /* as in struct monitor_plan */
    const struct history_diet *diet;
    struct record_sink listener; /* if set first, it also gets the machine's records */

    struct feed *machine;
    struct surveyed_job jobs[MAX_SURVEYED_JOBS]; /* oldest first */
    size_t job_count;

    struct monitor_plan plan;
    struct courier monitor, finder;
    bool monitor_is_new;
    bool has_whole_report; /* with a pace: the last survey_receive() ended a visit to the driver */
};

/* survey must otherwise be zeroed, and stay where it is. gpus is the value of --gpus, or NULL. */
bool survey_start(struct survey *survey, const char *gpus, struct error *err);

/* What to wait for, and what to do with the mask of those that are readable. */
void survey_handles(const struct survey *survey, int handles[SURVEY_HANDLES]);
void survey_receive(struct survey *survey, unsigned readable);

/* Before each refresh of the view. */
void survey_end_period(struct survey *survey);
void survey_stop(struct survey *survey);

#endif
