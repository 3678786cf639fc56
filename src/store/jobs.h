/*
 * Groups runs into jobs. Under Slurm or torchrun, each rank or node of a job leaves a recording of
 * its own, with the same launch key. Any other run is a job by itself.
 */
#ifndef GPUTIME_STORE_JOBS_H
#define GPUTIME_STORE_JOBS_H

#include "store/runs.h"

struct stored_job {
    const struct stored_run **runs; /* by rank; a copy of a file is left out */
    size_t count;
    bool is_launched; /* it was started as several runs, of which these were found */
};

struct stored_jobs {
    struct stored_job *items; /* in the order of their latest starts */
    size_t count;
};

/* The jobs point into runs. */
struct stored_jobs stored_jobs_group(const struct stored_runs *runs);
void stored_jobs_free(struct stored_jobs *jobs);

/* Each is a whole KEY=VALUE. A job's tags are those of its first rank, as in its summary. */
bool stored_job_has_tags(const struct stored_job *job, const struct text_list *tags);

#endif
