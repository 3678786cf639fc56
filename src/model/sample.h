/* What a source measured for one group of metrics, between two monotonic times. */
#ifndef GPUTIME_MODEL_SAMPLE_H
#define GPUTIME_MODEL_SAMPLE_H

#include "model/metric.h"

struct sample {
    enum group group;
    uint32_t present; /* bit N: value[N] is known */
    int64_t start, end;
    double value[GROUP_MAX_METRICS];
};

static inline unsigned sample_position(enum metric_id id)
{
    return (unsigned)(id - metric_group(metrics[id].group).first);
}

/* Sets a value and its validity together; NAN leaves it unknown. */
static inline void sample_set(struct sample *sample, enum metric_id id, double value)
{
    if (isnan(value))
        return;
    sample->value[sample_position(id)] = value;
    sample->present |= 1u << sample_position(id);
}

static inline double sample_get(const struct sample *sample, enum metric_id id)
{
    unsigned position = sample_position(id);
    return sample->present >> position & 1 ? sample->value[position] : (double)NAN;
}

#endif
