/* Runs side by side, of which the first, A, is the baseline. It points into their summaries. */
#ifndef GPUTIME_COMPARE_COMPARISON_H
#define GPUTIME_COMPARE_COMPARISON_H

#include "compare/fit.h"
#include "compare/gate_verdict.h"
#include "compare/run_settings.h"
#include "compare/warnings.h"

struct difference {
    char *key; /* as a gate would name it */
    char *label;
    const char *leaf; /* the part of the key that names its unit */
    const char *topic;
    const char *heading;    /* for the few figures of a table with a row for each run; else NULL */
    bool is_minor;          /* only in the JSON */
    struct measure *values; /* for each run */
    double spread;          /* between them; only a profile's figures are ordered by it */
};

struct comparison {
    const struct summary **runs;
    size_t count;
    struct summary_tree *trees;
    struct run_settings settings;
    struct difference *differences;
    size_t difference_count;
    struct warnings warnings;
    struct fit fit; /* its tag is NULL unless one was asked for */
    const struct verdict *verdicts;
    size_t verdict_count;
};

/* A zeroed one takes the runs in turn. One alone gives just its figures. */
void comparison_add_run(struct comparison *comparison, const struct summary *run);
void comparison_compute(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

#endif
