/*
 * Finding new processes must not take longer on a machine with many others. PIDs are handed out in
 * order, so only those given out since the last look can be new. An occasional scan of all
 * processes covers systems that do not tell the newest PID, and a counter that has gone full
 * circle.
 */
#ifndef GPUTIME_COLLECT_HOST_NEW_PIDS_H
#define GPUTIME_COLLECT_HOST_NEW_PIDS_H

#include "base/common.h"

struct new_pids {
    bool trusts_newest;
    int64_t examined, newest;
    int64_t full_scan_due; /* 0 makes the next look one */
};

/* The first look is at all processes, unless those that exist now are known not to matter. */
struct new_pids new_pids_start(bool skips_present);

/* Visits at least the processes that have started since the last look. */
void new_pids_look(struct new_pids *pids, void (*visit)(void *context, int64_t pid), void *context);

#endif
