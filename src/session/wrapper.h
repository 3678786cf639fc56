/* Starting the job, as our child or with --exec in our place. */
#ifndef GPUTIME_SESSION_WRAPPER_H
#define GPUTIME_SESSION_WRAPPER_H

#include "session/session.h"

/* As in a shell. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

/* What to do once the job has ended and its summary is out. */
struct job_review {
    /* NULL for nothing. The path is the recording's, or NULL. Returns whether the job passes. */
    bool (*run)(void *context, const struct session *session, const char *path);
    void *context;
    int failure_status; /* in place of the job's 0, unless it is known to pass */
    int handle;         /* one that must stay open for it, or -1 */
};

/*
 * Runs the command of a prepared session, which must end with a NULL, and exits as the job does.
 * It returns an exit status only if --exec cannot start the job.
 */
int wrapper_run(struct session *session, const struct job_review *review);

#endif
