/* Estimates how large a tag such as the batch size may get, from two runs that differ in it. */
#ifndef GPUTIME_COMPARE_FIT_H
#define GPUTIME_COMPARE_FIT_H

#include "base/error.h"
#include "summary/summary.h"

#define FIT_SPARE_SHARE 0.10

/* Bytes are NAN where unknown. The texts point into the runs. */
struct fit {
    char option[48]; /* the tag, where it is the option in which the commands differ */
    const char *tag;
    const char *refusal; /* an id, or NULL if there is an estimate */
    struct error why;

    double values[2];   /* of the tag, in A and B */
    const char *source; /* of those: "tags", "batches" or "commands" */
    double low, high;   /* the largest value that fits is between these */
    bool is_by_allocator;

    /* The peak that is first to reach the limit: fixed + per_unit * value. */
    const char *phase; /* NULL if it is not known to be one phase's */
    double fixed, per_unit;

    double capacity, pool; /* a pool is what the framework took at the start */
    double outside;        /* the job's memory that is not the allocator's */
    double others, spare;
    struct text_list notes;
};

void fit_compute(struct fit *fit, const char *tag, const struct summary *const runs[2]);
void fit_free(struct fit *fit);

/* fit_values.c */
bool fit_take_values(struct fit *fit, const struct summary *const runs[2]);

/* fit_checks.c: takes the values, and refuses a run whose peak may be less than the job would have
 * needed. */
bool fit_accepts(struct fit *fit, const struct summary *const runs[2]);

/* Like error_set(), and so false. */
#define fit_refuse(fit, id, ...) ((fit)->refusal = (id), error_set(&(fit)->why, __VA_ARGS__))

#endif
