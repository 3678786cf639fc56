/* Adds up one rank's steps of one kind, and makes their rows. */
#ifndef GPUTIME_COLLECT_PROBE_STEPS_H
#define GPUTIME_COLLECT_PROBE_STEPS_H

#include "base/histogram.h"
#include "series/timeline.h"

/* What a phase or a kind of steps has gained. Negative is unknown. */
struct phase_gain {
    int64_t count, time;
    int64_t peak, peak_at_most; /* so far */

    /* Of steps. */
    int64_t amounts[STEP_AMOUNTS];
    int64_t unknown, batch_size, last_end, left_out;
    int64_t startup_end, first_end, first_amounts[STEP_AMOUNTS]; /* 0 but in the first gain */
};

/* A zeroed one is ready. */
struct step_totals {
    struct phase_gain first; /* of the thread whose first step ended first */
    int64_t last_end, covered_until;
    int64_t intervals; /* all steps but each thread's first */
    int64_t untimed;   /* reported as missing from the median */
    int64_t unknown, batch_size;
    double amounts[STEP_AMOUNTS];
    struct histogram durations;
    struct {
        int64_t count, intervals, shortest, longest;
        double time, amounts[STEP_AMOUNTS];
        bool has_startup;
    } unsent;
};

void steps_take_gain(struct step_totals *steps, const struct phase_gain *gain);
void steps_take_duration(struct step_totals *steps, int64_t duration);

/* Returns false if no step has ended since the last rows. */
bool steps_send(struct step_totals *steps, const struct timeline *timeline, int64_t number);

#endif
