/* Where a run's time went, on the rank that leads its steps. */
#ifndef GPUTIME_SUMMARY_WALL_TIME_H
#define GPUTIME_SUMMARY_WALL_TIME_H

#include "summary/summary.h"

enum activity {
    ACTIVITY_STARTUP,
    ACTIVITY_TRAINING,
    ACTIVITY_EVALUATION,
    ACTIVITY_CHECKPOINTS,
    ACTIVITY_COMPILATION,
    ACTIVITY_OTHER,
    ACTIVITY_COUNT
};

struct wall_time {
    /* They add up to the duration. All are NAN without steps, or if programs ran side by side. */
    struct measure seconds[ACTIVITY_COUNT];
    struct measure utilization; /* of the job's GPUs while it trained */
    int64_t rank;
    bool is_training; /* the steps have a backward pass or an optimizer */
};

struct wall_time wall_time_of(const struct summary *summary);

/* "start-up", "training" and so on. Steps that are not known to train are called "steps". */
const char *wall_time_name(const struct wall_time *time, enum activity activity);

#endif
