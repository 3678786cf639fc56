#include "clock.h"

/* A reading that took longer was interrupted, so its time and its ticks do not belong together. */
#define MOST_TICKS_A_READING 512

int64_t clock_read(struct clock *clock, uint64_t ticks)
{
    int64_t now = system_now();
    uint64_t after = system_ticks();
    uint64_t passed = after - clock->read_ticks, time = (uint64_t)(now - clock->read_time);
    if (passed < CLOCK_LEAD) /* too short a stretch for a rate */
        return now;

    bool is_sharp = after - ticks < MOST_TICKS_A_READING;
    /* At most a nanosecond a tick, so that CLOCK_LEAD bounds the error whatever the counter does.
     */
    bool is_burst = is_sharp && passed < 2 * CLOCK_LEAD && time <= passed;
    clock->rate = is_burst ? (time << CLOCK_RATE_BITS) / passed : 0;
    clock->read_time = now;
    clock->read_ticks = is_sharp ? after : 0;
    return now;
}
