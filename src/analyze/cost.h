/* The time for which a job had its GPUs, and what that comes to at the user's price. */
#ifndef GPUTIME_ANALYZE_COST_H
#define GPUTIME_ANALYZE_COST_H

#include "analyze/summary.h"

/* Each GPU that the job used counts in full and for the whole run, as it does for the energy. */
struct cost {
    struct measure gpu_hours, idle_percent;
    double price; /* of a GPU-hour; NAN if none was given */
    struct measure amount;
};

struct cost cost_draw(const struct summary *summary);

#endif
