/*
 * The energy counter says how much, but a busy driver has it read only every 10 s. The recent power
 * readings say when, so that a range which ends between two such readings still gets its own share.
 */
#ifndef GPUTIME_LIVE_POWER_PROFILE_H
#define GPUTIME_LIVE_POWER_PROFILE_H

#include "live/meter.h"

#define PROFILE_CELL (250 * MILLISECOND)
#define PROFILE_CELLS 64

/* A zeroed one is ready. */
struct power_profile {
    struct power_cell {
        int64_t number; /* from time 0 */
        double joules, seconds;
    } cells[PROFILE_CELLS];
};

void power_profile_add(struct power_profile *profile, int64_t start, int64_t end, double watts);

/* Cuts a span into parts whose amounts follow the power and add up to its own. Returns how many. */
size_t power_profile_split(const struct power_profile *profile, const struct meter_span *span,
                           struct meter_span parts[PROFILE_CELLS]);

#endif
