/* The least memory in each stretch of steps or calls. A leak raises it; caches and busy phases do
 * not. */
#ifndef GPUTIME_SUMMARY_MEMORY_FLOOR_H
#define GPUTIME_SUMMARY_MEMORY_FLOOR_H

#include "base/common.h"

#define FLOOR_WINDOWS 24

/* A zeroed one is empty. Its windows double in length as the run grows. */
struct memory_floor {
    int64_t first_step;
    unsigned doublings;
    struct low_point {
        bool exists;
        double bytes;
        int64_t step, time;
    } windows[FLOOR_WINDOWS];
};

struct growth {
    struct low_point from, to;
    double bytes, per_step, per_second;
    const char *unit; /* set by the caller: "step" or "call", or NULL if it goes by time */
};

void floor_add(struct memory_floor *floor, double bytes, int64_t step, int64_t time);

/* Its steps are then the seconds of the run. */
static inline void floor_add_by_time(struct memory_floor *floor, double bytes, int64_t time)
{
    floor_add(floor, bytes, time / SECOND, time);
}

bool floor_is_long_enough(const struct memory_floor *floor);

/* The time from its first low point to the last one that floor_rises() judges. */
int64_t floor_lasts(const struct memory_floor *floor);

/* True if it rose in four windows out of five, and was still rising at the end. */
bool floor_rises(const struct memory_floor *floor, struct growth *growth);

#endif
