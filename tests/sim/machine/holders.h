/* The processes that use the GPUs, and the memory that they hold. */
#ifndef SIM_HOLDERS_H
#define SIM_HOLDERS_H

#include "machine/state.h"

/* Drops the memory and loads of dead processes. Call it unlocked: it locks only after a death. */
void holders_notice_deaths(struct state *state);

/* Bytes held on a GPU, or on one of its instances. Needs no lock. */
uint64_t holders_used_memory(const struct state *state, int gpu, int instance);

/* The rest need the lock. */

/* Returns a slot that lasts as long as the calling thread, or NO_PROCESS if none is free. */
int holders_add_process(struct state *state);

/* Adds or updates a holding. A process stays on the lists that it has joined. False when full. */
bool holders_set(struct state *state, const struct holding *wanted);

void holders_remove(struct state *state, int gpu, int process, unsigned pid);

#endif
