/* The stored jobs that `gputime list` is asked for, in order, each with its figures. */
#ifndef GPUTIME_JOBS_JOB_ROWS_H
#define GPUTIME_JOBS_JOB_ROWS_H

#include "base/units.h"
#include "jobs/headline.h"
#include "store/jobs.h"

extern const struct job_column {
    const char *name; /* for --sort */
    const char *heading, *key;
    int decimals;
    struct quantity (*format)(double value);
} job_columns[HEADLINE_FIGURES];

struct job_row {
    const struct stored_job *job;
    struct headline headline;
    int64_t started_at, size;
    struct end_record end;
    bool has_end, is_running;
};

struct job_rows {
    struct job_row *items;
    size_t count;
};

struct job_query {
    const struct text_list *tags; /* that each job must have */
    const char *sort;             /* a column or a tag, after "-" for falling order; or NULL */
    size_t limit;                 /* the first so many, or without an order the newest */
};

/* The rows point into the jobs; the caller frees the items. Fails if the order is by nothing. */
bool job_rows_select(struct job_rows *rows, const struct stored_runs *runs,
                     const struct stored_jobs *jobs, struct job_query query, struct error *err);

#endif
