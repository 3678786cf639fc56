/* A recorded run, or all the runs of a job, read and summarised. */
#ifndef GPUTIME_JOBS_LOADED_JOB_H
#define GPUTIME_JOBS_LOADED_JOB_H

#include "store/resolve.h"
#include "summary/merge/merge.h"
#include "view/report/charts.h"
#include "view/report/redactor.h"

struct loaded_job {
    const struct summary *summary;
    struct charts *charts;     /* finished; NULL unless they were wanted */
    struct redactor *redactor; /* NULL unless the job is redacted */
    struct job_files files;
    struct merge merge; /* for a run without a launcher, only its one part is filled in */
};

/*
 * name is as for resolve_job(). A price other than UNKNOWN replaces the recorded one. Returns
 * NULL on failure.
 */
struct loaded_job *loaded_job_open(const char *name, int64_t price, bool with_charts,
                                   struct error *err);

/* With charts, and without the user's texts: see view/report/redactor.h. */
struct loaded_job *loaded_job_open_redacted(const char *name, int64_t price, struct error *err);
void loaded_job_close(struct loaded_job *job);

/* Starts the tally, which the caller frees either way, and fills it and any charts from a file. */
bool recording_tally(const char *path, struct tally *tally, struct charts *charts,
                     struct error *err);

#endif
