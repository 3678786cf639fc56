#include "collect/median.h"

#include <stdlib.h>

#include "base/alloc.h"

#define BIN_BITS 8
#define BINS (1 << BIN_BITS)

struct octave {
    int64_t count;
    struct bin {
        int64_t count;
        double sum;
    } bins[BINS];
};

void median_add(struct median *median, int64_t duration)
{
    /* Octave 0 holds the durations below BINS, one to a bin. */
    uint64_t value = (uint64_t)MAX(duration, 0);
    unsigned number = 0;
    while (value >> number >= BINS)
        number++;
    if (!median->octaves[number])
        median->octaves[number] = alloc_zeroed(sizeof(struct octave));
    struct octave *octave = median->octaves[number];
    struct bin *bin = &octave->bins[(number ? value >> (number - 1) : value) % BINS];
    bin->sum += (double)value;
    bin->count++;
    octave->count++;
    median->count++;
}

/* The mean of the bin that holds the duration with so many below it. */
static double nth(const struct median *median, int64_t below)
{
    struct octave *const *octave = median->octaves;
    for (; !*octave || below >= (*octave)->count; octave++)
        below -= *octave ? (*octave)->count : 0;
    const struct bin *bin = (*octave)->bins;
    for (; below >= bin->count; bin++)
        below -= bin->count;
    return bin->sum / (double)bin->count;
}

double median_value(const struct median *median)
{
    if (median->count == 0)
        return (double)NAN;
    return (nth(median, (median->count - 1) / 2) + nth(median, median->count / 2)) / 2;
}

void median_free(struct median *median)
{
    for (size_t i = 0; i < MEDIAN_OCTAVES; i++)
        free(median->octaves[i]);
}
