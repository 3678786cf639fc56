/* Estimates how large a tag such as the batch size may get, from runs that differ in it. */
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

    const char *source; /* of its values: "tags", "batches" or "commands" */
    double low, high;   /* the largest value that fits is between these */
    bool is_by_allocator, low_has_run;
    bool are_values_whole;
    size_t *used_runs, used_count; /* the places of those that the estimate rests on */

    /* The peak that is first to reach the limit: fixed + per_unit * value. */
    const char *phase; /* NULL if it is not known to be one phase's */
    double fixed, per_unit;

    double capacity, pool; /* a pool is what the framework took at the start */
    double outside;        /* the job's memory that is not the allocator's */
    double others, spare;
    struct text_list notes;
};

void fit_compute(struct fit *fit, const char *tag, const struct summary *const *runs, size_t count);
void fit_free(struct fit *fit);

struct fit_run {
    const struct summary *summary;
    size_t place;
    double value;   /* of the tag; NAN if a run that is left out has none */
    bool is_usable; /* its peak is all that the job needed */
};

/* fit_values.c */
bool fit_take_values(struct fit *fit, struct fit_run *runs, size_t count);

/* fit_checks.c: refuses a run whose peak may be less than the job would have needed. */
bool fit_accepts(struct fit *fit, const struct fit_run *candidate);
bool fit_ended_early(const struct summary *run);

/* fit_lines.c: the estimate from two runs, for the second one's GPU. */
bool fit_lines(struct fit *fit, const struct fit_run *a, const struct fit_run *b);
double fit_rounded_down(const struct fit *fit, double value);

/* Like error_set(), and so false. */
#define fit_refuse(fit, id, ...) ((fit)->refusal = (id), error_set(&(fit)->why, __VA_ARGS__))

#endif
