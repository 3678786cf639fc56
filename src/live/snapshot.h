/* The machine's present, for a caller that wants it once. */
#ifndef GPUTIME_LIVE_SNAPSHOT_H
#define GPUTIME_LIVE_SNAPSHOT_H

#include "live/state.h"

/* Fills a zeroed state, and returns the present in its time. gpus is as for --gpus, or NULL. */
int64_t snapshot_take(struct state *state, const char *gpus);

#endif
