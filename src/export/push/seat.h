/*
 * A job's ranks on one node read the same GPUs, which must be pushed once. So only the rank that
 * has the seat pushes, and another takes it when that one ends, however it ends.
 */
#ifndef GPUTIME_EXPORT_PUSH_SEAT_H
#define GPUTIME_EXPORT_PUSH_SEAT_H

#include "export/push/destination.h"

struct seat {
    char name[24];
    int handle;
    bool is_awaited; /* another rank has it */
};

/* readers is the same for all who read the same GPUs. Where there are no seats, all push. */
void seat_open(struct seat *seat, const char *readers, const struct push_options *options);

/* Never waits for the holder. Returns true once, when the seat has become ours. */
bool seat_inherit(struct seat *seat);

#endif
