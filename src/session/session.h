/*
 * A session is one run while it is being recorded. It takes two processes. The front process is the
 * wrapper, or else follows a job that is not its child. It starts the recorder process, tells it
 * when the job ends, and prints and saves what the recorder sends back. This file has what both of
 * them know, which is settled before the job starts.
 */
#ifndef GPUTIME_SESSION_SESSION_H
#define GPUTIME_SESSION_SESSION_H

#include <stdatomic.h>

#include "collect/recorder.h"
#include "export/push/pusher.h"
#include "session/job_probes.h"
#include "session/result_file.h"
#include "view/text.h"

struct session_options {
    const char *output, *summary, *html; /* paths, or NULL */
    const char *profiled_ranks;          /* NULL without --profile */
    int64_t hang_after;                  /* 0 for the default */
    bool is_quiet, forwards_signals, has_hooks;
    struct push_options push;
};

struct session {
    /* The caller sets these two, and session_prepare() the rest. */
    struct session_options options;
    struct recorder_plan plan;

    struct job_probes probes; /* these two are set by whoever starts the recorder */
    int stop_handle;          /* of gputime.record(): readable when the recording is to end */

    struct text_style style;
    int summary_handle; /* if --summary names a stream; else -1 */
    bool is_private[RESULT_KINDS];
    bool is_silent;        /* another rank of the job prints for it */
    struct pusher pusher;  /* it runs in the recorder */
    atomic_bool *has_file; /* with --exec, in memory that the recorder shares; else NULL */
};

/*
 * Checks the options, names the recording, and removes the results of an earlier run. This may
 * change the options. The caller then adds the job's tree, and the watch on it, to the plan.
 */
bool session_prepare(struct session *session, struct error *err);

/* The file of --summary, or of the report. */
struct result_file session_result_file(const struct session *session, enum result_kind kind);

/* The carry function of an os_helper_plan, for a prepared session. Each pointer needs its line. */
void *session_carry(struct helper_args *args, void *context);

#endif
