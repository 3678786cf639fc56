/* A square wave of work on one GPU. */
#ifndef GPUTIME_LOAD_WAVE_H
#define GPUTIME_LOAD_WAVE_H

#include <stdatomic.h>

#include "load/kernel.h"

/* Enough to bridge a host that is late, few enough to drain at once on Ctrl+C. */
#define QUEUED_KERNELS 12

struct wave {
    double duty; /* the share of each period, from 0 to 1, that is busy; it comes first */
    int64_t period, duration;
};

struct wave_outcome {
    int64_t start, end; /* os_now() */
    int64_t busy;       /* the lengths of its kernels */
};

struct wave_player {
    struct kernel kernel;
    struct cuda_event *ends[QUEUED_KERNELS]; /* a ring of events, one behind each kernel */
    size_t launched;
};

/* These act on the thread's current context, and return with its queue empty. */
bool wave_prepare(struct wave_player *player, int device, struct error *err);
bool wave_play(struct wave_player *player, const struct wave *wave, const atomic_bool *stop,
               struct wave_outcome *outcome, struct error *err);

/* Also waits for what others have queued. */
bool wave_drain(struct wave_player *player, struct error *err);

/* NAN if it never began. */
double wave_busy_percent(const struct wave_outcome *outcome);

#endif
