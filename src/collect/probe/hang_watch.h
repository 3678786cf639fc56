/* When the analysis says that the job has stalled, fetches its Python stacks and records a hang. */
#ifndef GPUTIME_COLLECT_PROBE_HANG_WATCH_H
#define GPUTIME_COLLECT_PROBE_HANG_WATCH_H

#include "collect/probe/probes.h"

struct stall {
    int64_t since;  /* a time of the run, or UNKNOWN if the job has not stalled */
    int64_t wait;   /* how long it had to last */
    bool may_serve; /* it does not train, and is not in the middle of a call */
    /* The thread of its latest step, unless the hooks would know if it trained; else UNKNOWN. */
    int64_t stepping_thread;
};

/* A zeroed one is ready. */
struct hang_watch {
    int64_t reported_since, not_before, checked_at;
    unsigned count;
};

/* Returns true if it sent a hang. May take a few seconds then. */
bool hang_watch_check(struct hang_watch *watch, const struct probes *probes, struct stall stall);

#endif
