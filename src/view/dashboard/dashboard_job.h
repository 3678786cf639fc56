/* A job's summary so far, cut down to what the page shows, since it is sent every second. */
#ifndef GPUTIME_VIEW_DASHBOARD_DASHBOARD_JOB_H
#define GPUTIME_VIEW_DASHBOARD_DASHBOARD_JOB_H

#include "base/json.h"
#include "live/feed.h"

/*
 * machine has the processes among which the job's are looked for.
 * Returns the number of the phase that counts the job's steps, or NOBODY.
 */
int64_t dashboard_job(struct json *json, const struct feed *feed, const struct state *machine);

#endif
