/* The machine's present, for a caller that wants it once. */
#ifndef GPUTIME_LIVE_SNAPSHOT_H
#define GPUTIME_LIVE_SNAPSHOT_H

#include "base/error.h"
#include "live/state.h"

/*
 * Fills a zeroed state without waiting: means are those of the last second, which the driver
 * remembers. gpus is as for --gpus, or NULL. Fails if there is no GPU.
 */
bool snapshot_take(struct state *state, const char *gpus, int64_t *now, struct error *err);

#endif
