#include "import/rhythm.h"

#include <stdlib.h>
#include <string.h>

/* In whole seconds, a steady loop's spacings differ by this. */
#define ROUNDING SECOND
#define FEWEST_CHANGES 4

void rhythm_add(struct rhythm *rhythm, int64_t spacing)
{
    int64_t *spacings = rhythm->spacings;
    memmove(spacings + 1, spacings, MOST_LOOPS * sizeof *spacings);
    spacings[0] = spacing;
    rhythm->count++;
    if (llabs(spacing - spacings[1]) <= 2 * ROUNDING)
        return;
    for (size_t period = 2; period <= MOST_LOOPS && period < rhythm->count; period++) {
        rhythm->by_period[period].changes++;
        rhythm->by_period[period].recurring += llabs(spacing - spacings[period]) <= ROUNDING;
    }
}

size_t rhythm_loop_count(const struct rhythm *rhythm)
{
    for (size_t period = 2; period <= MOST_LOOPS; period++) {
        size_t recurring = rhythm->by_period[period].recurring;
        if (recurring >= FEWEST_CHANGES &&
            10 * recurring >= 9 * rhythm->by_period[period].changes &&
            recurring * period >= rhythm->count / 2)
            return period;
    }
    return 1;
}
