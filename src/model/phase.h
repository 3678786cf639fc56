/* What a job's probes time. Steps are kept like phases: a step lasts from the one before it. */
#ifndef GPUTIME_MODEL_PHASE_H
#define GPUTIME_MODEL_PHASE_H

#include "base/common.h"

/* The numbers are part of the recording format. */
enum phase_kind {
    PHASE_MANUAL = 1,
    PHASE_AUTOMATIC = 2, /* data, forward, backward, optimizer */
    PHASE_NVTX = 3,
    PHASE_OTHER = 4, /* all the names beyond the limit */
    /* Ways to count steps, the best first. A rank's steps are those of the best that it has. */
    STEPS_MANUAL = 5,
    STEPS_OPTIMIZER = 6,
    STEPS_BACKWARD = 7,
    STEPS_BATCH = 8,
};

static inline bool phase_counts_steps(int64_t kind)
{
    return kind >= STEPS_MANUAL && kind <= STEPS_BATCH;
}

/* NULL for a kind that this version does not know. */
static inline const char *phase_kind_name(int64_t kind)
{
    static const char *const names[] = {NULL,     "manual",    "automatic", "nvtx", "other",
                                        "manual", "optimizer", "backward",  "batch"};
    return kind > 0 && kind < (int64_t)COUNT_OF(names) ? names[kind] : NULL;
}

#endif
