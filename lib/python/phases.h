/* The names under which PyTorch's automatic phases go into a lane. */
#ifndef GPUTIME_LIB_PYTHON_PHASES_H
#define GPUTIME_LIB_PYTHON_PHASES_H

#include "lanes.h"

static inline struct phase_name automatic_name(enum automatic phase)
{
    return lanes_name(PHASE_AUTOMATIC, automatic_phase_name(phase));
}

#endif
