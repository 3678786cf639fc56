/*
 * Reads the allocators at a boundary. Python's reader does all that takes thought. But once a loop
 * has warmed up only the allocated bytes move, below a peak that is known. Python then *delegates*
 * the readings of PyTorch's statistics, and later *collects* their range. Where Python has found
 * the counters behind the statistics, those are read instead. The GIL guards it all.
 */
#ifndef GPUTIME_LIB_PYTHON_GAUGE_H
#define GPUTIME_LIB_PYTHON_GAUGE_H

#include "cpython.h"
#include "lanes.h"

bool gauge_read(struct reading *reading);

object *gauge_use_reader(object *const *args);
object *gauge_delegate(object *const *args);
object *gauge_collect(object *const *args);

#endif
