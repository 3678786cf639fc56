/* Whether a run passes a gate, and why not. */
#ifndef GPUTIME_COMPARE_GATE_VERDICT_H
#define GPUTIME_COMPARE_GATE_VERDICT_H

#include "compare/gate.h"

struct verdict {
    const struct gate *gate;
    bool has_failed;
    bool is_estimate;                  /* it rests on one */
    char *reason;                      /* NULL if it passed without a doubt */
    size_t *failed_runs, failed_count; /* their places */
};

/* Judges each run. A change is from the first, the baseline, which limits may spare. */
struct verdict gate_judge(const struct gate *gate, const struct summary_tree *runs, size_t count,
                          bool spares_baseline);
void verdict_free(struct verdict *verdict);

#endif
