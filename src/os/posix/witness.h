/* witness.c, for job.c. */
#ifndef GPUTIME_OS_POSIX_WITNESS_H
#define GPUTIME_OS_POSIX_WITNESS_H

#include <signal.h>

#include "base/common.h"

/* The handle that the wrapper must keep, or -1. */
int witness_handle(void);

/* Whether the job has had a signal that the wrapper just took. False without witnesses. */
bool witness_saw(const siginfo_t *info, bool job_is_in_our_group);

/* So that no process of ours is left for the scheduler to clear away. */
void witness_dismiss(void);

#endif
