/* The recorder's counterpart without a job: from the whole machine to a stream of records. */
#ifndef GPUTIME_COLLECT_MONITOR_H
#define GPUTIME_COLLECT_MONITOR_H

#include "collect/recorder.h"

struct monitor_plan {
    const char *gpus;
    int64_t interval;          /* 0 gives each of the driver's samples a row */
    int64_t start, started_at; /* monotonic and Unix time */
    /*
     * With 0 the GPUs are watched as closely as for a job. Otherwise they are read only this often,
     * at least once a second. Means still cover all of the time, but a memory spike in between is
     * missed.
     */
    int64_t pace;
    bool is_recorded;    /* it takes every reading, also those that no view shows, and has an end */
    bool counts_workers; /* in a process's CPU and RAM; for a view, never for a recording */
};

/* With a pace, start may lie this far back, so that the first means are there at once. */
#define MONITOR_LOOK_BACK SECOND

/*
 * Runs until stop is readable, and returns when a recorded run ended. It reads /proc and looks
 * users up, either of which can block, so a view keeps it in a helper process.
 */
int64_t monitor_run(const struct monitor_plan *plan, int stop,
                    const struct recorder_output *output);

/*
 * Takes one round of readings, and needs a pace. Returns after a few seconds if the driver hangs.
 */
void monitor_glance(const struct monitor_plan *plan, struct record_sink sink);

#endif
