/* What a job's probes time. Steps are kept like phases: a step lasts from the one before it. */
#ifndef GPUTIME_MODEL_PHASE_H
#define GPUTIME_MODEL_PHASE_H

#include <string.h>

#include "base/common.h"

/* The numbers are part of the recording format. */
enum phase_kind {
    PHASE_MANUAL = 1,
    PHASE_AUTOMATIC = 2, /* see enum automatic */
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

/* PyTorch's automatic phases: the four of a step, and then those that pause the training. */
enum automatic { NO_PHASE, DATA, FORWARD, BACKWARD, OPTIMIZER, EVALUATION, CHECKPOINT, COMPILE };

static inline bool automatic_is_of_step(enum automatic phase)
{
    return phase >= DATA && phase <= OPTIMIZER;
}

static inline bool automatic_trains(enum automatic phase)
{
    return phase == BACKWARD || phase == OPTIMIZER;
}

static inline const char *automatic_phase_name(enum automatic phase)
{
    static const char *const names[] = {"",          "data",       "forward",    "backward",
                                        "optimizer", "evaluation", "checkpoint", "compile"};
    return names[phase];
}

/* NO_PHASE for a phase of another kind, and for a name that this version does not know. */
static inline enum automatic automatic_phase_of(int64_t kind, const char *name)
{
    for (enum automatic phase = DATA; phase <= COMPILE && kind == PHASE_AUTOMATIC; phase++)
        if (strcmp(name, automatic_phase_name(phase)) == 0)
            return phase;
    return NO_PHASE;
}

/* What a step adds up. The times are in nanoseconds, and the last four are parts of the first. */
enum step_amount {
    STEP_SAMPLES,
    STEP_TOKENS,
    STEP_TRAINING_TIME,
    STEP_DATA_TIME,
    STEP_FORWARD_TIME,
    STEP_BACKWARD_TIME,
    STEP_OPTIMIZER_TIME,
    STEP_AMOUNTS
};

static inline enum step_amount step_time_in(enum automatic phase)
{
    return (enum step_amount)(STEP_TRAINING_TIME + (int)phase);
}

/* What a batch did not show. The numbers are part of the recording format. */
enum { UNKNOWN_SAMPLES = 1, UNKNOWN_TOKENS = 2 };

#endif
