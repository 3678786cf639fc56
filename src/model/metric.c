#include "model/metric.h"

#include <string.h>

#include "base/buffer.h"

const struct metric metrics[METRIC_COUNT] = {
#define X(id, name, group, unit, step, reduction, ...) \
    {name, GROUP_##group, unit, step, REDUCE_##reduction, __VA_ARGS__},
    METRICS(X)
#undef X
};

enum metric_id metric_named(const char *name)
{
    enum metric_id id = 0;
    while (id < METRIC_COUNT && strcmp(metrics[id].name, name) != 0)
        id++;
    return id;
}

enum metric_scope metric_scope(enum metric_id id)
{
    static const struct {
        const char *prefix;
        enum metric_scope scope;
    } scopes[] = {{"gpu.", SCOPE_GPU}, {"job.gpu.", SCOPE_JOB_GPU}, {"job.mig.", SCOPE_OTHER},
                  {"job.", SCOPE_JOB}, {"host.", SCOPE_HOST},       {"cgroup.", SCOPE_HOST}};
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (text_starts_with(metrics[id].name, scopes[i].prefix))
            return scopes[i].scope;
    return SCOPE_OTHER;
}

struct quantity metric_text(enum metric_id id, double value)
{
    struct quantity text = units_reading(value, metrics[id].unit);
    size_t size = strlen(text.text);
    if (metrics[id].reduction == REDUCE_SUM && !isnan(value))
        text_copy(text.text + size, sizeof text.text - size, "/s");
    return text;
}

struct metric_range metric_group(enum group group)
{
    static _Thread_local struct metric_range ranges[GROUP_COUNT];
    if (ranges[0].count == 0)
        for (enum metric_id id = 0; id < METRIC_COUNT; id++)
            if (ranges[metrics[id].group].count++ == 0)
                ranges[metrics[id].group].first = id;
    return ranges[group];
}
