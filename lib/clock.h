/*
 * One thread's monotonic clock, which never runs backwards.
 *
 * Two readings of the system's clock cost more than all the rest of a phase. So while calls come in
 * a burst, it is read once in CLOCK_LEAD ticks of the processor's counter, and the times between
 * are extrapolated at the rate of the stretch before. No error outlives a stretch.
 */
#ifndef GPUTIME_LIB_CLOCK_H
#define GPUTIME_LIB_CLOCK_H

#include "system.h"

#define CLOCK_RATE_BITS 16

struct clock {
    bool has_ticks;
    int64_t latest;
    int64_t read_time; /* the last reading of the system's clock */
    uint64_t read_ticks;
    uint64_t rate; /* nanoseconds a tick, in fixed point; 0 outside a burst */
};

/* Reads the system's clock. ticks is the counter just before. */
int64_t clock_read(struct clock *clock, uint64_t ticks);

static inline int64_t clock_now(struct clock *clock)
{
    if (!clock->has_ticks)
        return system_now();
    uint64_t ticks = system_ticks(), passed = ticks - clock->read_ticks;
    int64_t now = passed < CLOCK_LEAD && clock->rate != 0
                      ? clock->read_time + (int64_t)(passed * clock->rate >> CLOCK_RATE_BITS)
                      : clock_read(clock, ticks);
    return clock->latest = MAX(clock->latest, now);
}

#endif
