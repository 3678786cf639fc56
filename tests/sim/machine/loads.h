/* When each GPU was busy. The caller holds the lock. */
#ifndef SIM_LOADS_H
#define SIM_LOADS_H

#include "machine/state.h"

enum { EVERY_PROCESS = -1 };

/* Replaces the process's load, on the instance where it has memory; a `busy` of 0 only ends it. */
void loads_set(struct state *state, int gpu, int process, int64_t busy, int64_t period);

/* Adds a stretch of work, which begins when the process's earlier ones have ended. */
void loads_queue(struct state *state, int gpu, int process, int64_t length);
void loads_end_all(struct state *state, int process);

/* The share of the interval, 0 to 1, in which at least one load was busy. */
double loads_busy_share(const struct state *state, int gpu, int process, int64_t start,
                        int64_t end);
double loads_instance_busy_share(const struct state *state, int gpu, int instance, int64_t start,
                                 int64_t end);

#endif
