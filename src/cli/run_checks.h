/*
 * --fail-if and --markdown for `run`. Both go by the recording once the job has ended, so they say
 * what `show` would. Of a job's ranks only the last to end does this, for the whole job: a launcher
 * would kill the others, perhaps while they save a checkpoint, if an early one exited with 3.
 */
#ifndef GPUTIME_CLI_RUN_CHECKS_H
#define GPUTIME_CLI_RUN_CHECKS_H

#include "cli/gates.h"
#include "session/wrapper.h"
#include "view/markdown_file.h"

struct run_checks {
    struct gates gates;
    struct markdown_file markdown;
    struct job_review review; /* for wrapper_run() */
};

/* Before the job starts. It says what is wrong, and changes no file. */
bool run_checks_open(struct run_checks *checks, const struct settings *settings);

#endif
