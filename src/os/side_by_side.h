/* Spreads independent pieces of work over the cores. */
#ifndef GPUTIME_OS_SIDE_BY_SIDE_H
#define GPUTIME_OS_SIDE_BY_SIDE_H

#include "base/common.h"

/* Calls run once for each index below count, in this thread and others, and waits for them all. */
void run_side_by_side(size_t count, size_t most_threads, void (*run)(void *context, size_t index),
                      void *context);

#endif
