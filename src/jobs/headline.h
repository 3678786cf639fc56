/* The few figures by which runs are listed. A run's end record has copies of them. */
#ifndef GPUTIME_JOBS_HEADLINE_H
#define GPUTIME_JOBS_HEADLINE_H

#include "summary/summary.h"

enum headline_figure {
    HEADLINE_TIME,
    HEADLINE_PEAK,
    HEADLINE_BUSY,
    HEADLINE_STEP,
    HEADLINE_SAMPLES,
    HEADLINE_TOKENS,
    HEADLINE_FIGURES
};

struct headline {
    struct measure of[HEADLINE_FIGURES];
};

struct headline headline_unknown(void);
struct headline headline_of_summary(const struct summary *summary);
void headline_copy_to_end(const struct summary *summary, struct end_record *end);

/* False for the end of an import, of an agent's file, or from an earlier version. */
bool headline_of_end(const struct end_record *end, struct headline *headline);

#endif
