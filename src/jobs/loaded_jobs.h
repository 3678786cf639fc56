/* The many jobs of a sweep, read side by side. */
#ifndef GPUTIME_JOBS_LOADED_JOBS_H
#define GPUTIME_JOBS_LOADED_JOBS_H

#include "jobs/loaded_job.h"

/*
 * Like loaded_job_open() for each name. A wrong name is refused before any recording is read.
 * jobs has a NULL for each name, and the caller closes them even after a failure.
 */
bool loaded_jobs_open(struct loaded_job **jobs, const struct text_list *names, int64_t price,
                      bool with_charts, struct error *err);

#endif
