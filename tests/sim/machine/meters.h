/* Everything that accumulates: energy, traffic and throttled time. The caller holds the lock. */
#ifndef SIM_METERS_H
#define SIM_METERS_H

#include "machine/state.h"

#define ENERGY_STEP (100 * MILLISECOND)

void meters_init(struct state *state, int gpu);

/* Call before changing a setting, so that the new rates count only from now. */
void meters_settle(struct state *state, int gpu);
/* Call after changing idle_w or busy_w. */
void meters_record_power_level(struct state *state, int gpu);
/* Call before overwriting history that ends at `until`. */
void meters_forget(struct state *state, int gpu, int64_t until);

double meters_read(const struct state *state, int gpu, enum meter meter, int64_t now);

/* Joules, without noise. */
double meters_true_energy(const struct state *state, int gpu, int64_t start, int64_t end);

/* Brings energy_j and energy_at up to the counter's latest step. */
void meters_step_energy(struct state *state, int gpu, int64_t now);

#endif
