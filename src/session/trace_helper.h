/* The process that analyses one trace of a job, and moves it beside the recording. */
#ifndef GPUTIME_SESSION_TRACE_HELPER_H
#define GPUTIME_SESSION_TRACE_HELPER_H

#include "model/record.h"
#include "os/helper_args.h"

struct trace_job {
    const char *path;            /* the job's file, which is removed with its directory */
    struct profile_record given; /* as for trace_analyse(); its trace is where to keep the file */
};

/* For an os_helper_plan, whose context is the job. It sends one message, of a recording's frames.
 */
void trace_helper_run(void *context, int pipe);
void *trace_helper_carry(struct helper_args *args, void *context);

#endif
