/* The recorder's counterpart without a job: from the whole machine to a stream of records. */
#ifndef GPUTIME_COLLECT_MONITOR_H
#define GPUTIME_COLLECT_MONITOR_H

#include "collect/recorder.h"

struct monitor_plan {
    const char *gpus;
    int64_t interval;          /* 0 gives each of the driver's samples a row */
    int64_t start, started_at; /* monotonic and Unix time */
    bool is_done;              /* the output may set it */
};

/*
 * Runs until stop is readable, or the plan is done. It reads /proc and looks users up, either of
 * which can block, so it belongs in a helper process.
 */
void monitor_run(const struct monitor_plan *plan, int stop, const struct recorder_output *output);

#endif
