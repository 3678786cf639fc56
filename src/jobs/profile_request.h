/* Asks a running job for a profile, and waits until its recording has it. */
#ifndef GPUTIME_JOBS_PROFILE_REQUEST_H
#define GPUTIME_JOBS_PROFILE_REQUEST_H

#include "jobs/loaded_job.h"

/* It reaches those of the job's runs that are on this machine. Fails if no rank was profiled. */
bool profile_request(const struct loaded_job *job, const char *ranks, struct error *err);

#endif
