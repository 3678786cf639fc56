/* Jitter and phases. Both are pure functions of the state, so every reader sees the same. */
#ifndef SIM_NOISE_H
#define SIM_NOISE_H

#include "machine/state.h"

enum channel {
    CHANNEL_UTILIZATION,
    CHANNEL_MEMORY,
    CHANNEL_POWER,
    CHANNEL_ENERGY,
    CHANNEL_TEMPERATURE,
    CHANNEL_CLOCK,
    CHANNEL_GPM,
    CHANNEL_TRAFFIC, /* and one more for each further meter */
};

/* The latest time, not after `time`, at which the channel's periodic timer fired. */
int64_t noise_last_tick(const struct state *state, int gpu, enum channel channel, int64_t period,
                        int64_t time);

/* Between -1 and 1, and unrelated for different keys; 0 when noise is off. */
double noise_at(const struct state *state, int gpu, enum channel channel, int64_t key);

/* Seconds to add to a counter's clock: its rate varies by up to 20 % but it never runs back. */
double noise_drift(const struct state *state, int gpu, enum channel channel, int64_t time);

#endif
