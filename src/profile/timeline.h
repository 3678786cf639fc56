/* One step of a profile as rows of cells: the busiest streams, and why the device idled. */
#ifndef GPUTIME_PROFILE_TIMELINE_H
#define GPUTIME_PROFILE_TIMELINE_H

#include "profile/idle.h"

#define MOST_TIMELINE_STREAMS 8

struct step_timeline {
    int64_t span;
    struct timeline_row {
        int64_t stream; /* UNKNOWN for the idle causes, which come last */
        int64_t total;
        char cells[2 * TIMELINE_CELLS + 1];
    } rows[MOST_TIMELINE_STREAMS + 1];
    size_t row_count;
};

void step_timeline_draw(struct step_timeline *timeline, const struct workload *load,
                        const struct work *works, size_t count, const struct idleness *idleness);

#endif
