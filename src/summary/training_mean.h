/*
 * A metric's mean over the times in which the job did nothing but train.
 *
 * A row of steps says how much of its own span was training, so those times are known only after
 * the fact, and the driver's rows may come before or after that. A reading therefore waits until
 * the steps have passed it, and counts if it lies wholly within a stretch of training.
 */
#ifndef GPUTIME_SUMMARY_TRAINING_MEAN_H
#define GPUTIME_SUMMARY_TRAINING_MEAN_H

#include "series/bin.h"

#define KEPT_STRETCHES 4
#define WAITING_READINGS 32

/* The latest stretches of one rank's training. A zeroed one is ready. */
struct stretches {
    struct phase_record steps; /* those that it follows; their kind is 0 until there are any */
    int64_t restarts;          /* it starts anew when a better way to count steps turns up */
    int64_t known_until;
    struct stretch {
        int64_t start, end;
    } latest[KEPT_STRETCHES]; /* the newest first */
};

/* A zeroed one is empty. */
struct training_mean {
    struct bin inside;
    int64_t restarts;
    size_t waiting_count;
    struct bin waiting[WAITING_READINGS];
};

/* For a row of GROUP_STEP_TIMES. */
void stretches_take(struct stretches *stretches, const struct phase_record *steps,
                    const struct row_record *row);

void training_mean_add(const struct stretches *stretches, struct training_mean *mean, double value,
                       const struct row_record *row);

/* Decides on the readings that it can and drops the rest, so that it can go into a merged tally. */
void training_mean_close(const struct stretches *stretches, struct training_mean *mean);

/* NAN if the readings cover too little of the training, which took that many seconds. */
double training_mean(const struct stretches *stretches, const struct training_mean *mean,
                     double seconds);

#endif
