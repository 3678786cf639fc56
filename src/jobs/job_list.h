/* The stored jobs as `gputime list` prints them. */
#ifndef GPUTIME_JOBS_JOB_LIST_H
#define GPUTIME_JOBS_JOB_LIST_H

#include "base/json.h"
#include "jobs/job_rows.h"

void job_list_text(struct buffer *out, const struct job_rows *rows);
void job_list_json(struct json *json, const struct job_rows *rows);

#endif
