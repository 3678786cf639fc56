/*
 * The programs of a script, each with the memory and the steps of its time. Neither is told apart
 * by process, so programs that ran side by side have none.
 */
#ifndef GPUTIME_SUMMARY_STAGES_H
#define GPUTIME_SUMMARY_STAGES_H

#include "base/histogram.h"
#include "base/measure.h"
#include "series/bin.h"

/* A stage is found a little after its start, so readings wait this long for it. */
#define DELAYED_READINGS 32

struct stage_tally {
    struct stage_record facts;
    double peak, peak_at_end;  /* of the readings within it, and of one that reaches past its end */
    double reserved;           /* the most that one allocator held */
    struct phase_record steps; /* those of the best kind and the lowest rank */
    double step_count;
    struct histogram step_times;
};

/* A zeroed one is empty. */
struct stages {
    struct stage_tally *items; /* by number */
    size_t count;
    struct bin readings[DELAYED_READINGS]; /* a ring */
    size_t reading_count;
    struct text_list texts;
};

void stages_take(struct stages *stages, const struct record *record);
void stages_take_memory(struct stages *stages, const struct row_record *row); /* GROUP_TOTAL */
void stages_take_allocator(struct stages *stages, const struct row_record *row);
void stages_take_steps(struct stages *stages, const struct phase_record *steps,
                       const struct row_record *row);
void stages_take_step(struct stages *stages, const struct phase_record *steps,
                      const struct span_record *span);
void stages_free(struct stages *stages);

/* NAN where unknown. */
struct stage_summary {
    const struct stage_record *facts;
    double seconds, steps, median_step;
    struct measure peak;
    bool has_highest_peak;
};

/*
 * In the order of their starts. There are none unless one ran after another, and they take up much
 * of the run, which lasted that many seconds. The caller frees the array.
 */
struct stage_summary *stages_compute(const struct stages *stages, double seconds,
                                     struct measure job_peak, size_t *count);

#endif
