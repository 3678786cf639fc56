/* gpu.clock.sm in MHz becomes gputime_gpu_clock_sm_hertz, so a new metric needs nothing here. */
#include <string.h>

#include "export/prometheus.h"

/* A rate or a share adds up to the unit of its total. The last is for all other units. */
static const struct unit {
    const char *unit, *suffix, *total_suffix;
    double scale;
} units[] = {
    {"B", "_bytes", "_bytes", 1},
    {"B/s", "_bytes_per_second", "_bytes", 1},
    {"%", "_ratio", "_seconds", 0.01},
    {"s", "_seconds", "_seconds", 1},
    {"W", "_watts", "_joules", 1},
    {"J", "_joules", "_joules", 1},
    {"Cel", "_celsius", "", 1},
    {"MHz", "_hertz", "", 1e6},
    {"1", "", "", 1},
};

static const struct family irregular_readings[METRIC_COUNT] = {
    [METRIC_GPU_ECC_CORRECTED] = {"gputime_gpu_ecc_corrected_total", FAMILY_COUNTER},
    [METRIC_GPU_ECC_UNCORRECTED] = {"gputime_gpu_ecc_uncorrected_total", FAMILY_COUNTER},
};

static const struct family irregular_totals[METRIC_COUNT] = {
    [METRIC_GPU_UTILIZATION] = {"gputime_gpu_busy_seconds_total", FAMILY_COUNTER},
    [METRIC_GPU_SM_ACTIVITY] = {.help = "Busy time of the average multiprocessor"},
    [METRIC_GPU_DRAM_ACTIVITY] = {.help = "Memory traffic, as time at the full bandwidth"},
    [METRIC_GPU_THROTTLE_REASONS] = {"gputime_gpu_throttled_seconds_total", FAMILY_COUNTER,
                                     "Time in which the clocks were held down for this reason"},
};

static struct named_metric name_metric(enum metric_id id, bool is_total)
{
    const struct unit *unit = units;
    while (unit < &units[COUNT_OF(units) - 1] && strcmp(unit->unit, metrics[id].unit) != 0)
        unit++;
    struct family family = is_total ? irregular_totals[id] : irregular_readings[id];
    if (!family.help)
        family.help = metrics[id].help;
    if (!family.name) {
        char *name =
            text_format("gputime_%s%s%s", metrics[id].name,
                        is_total ? unit->total_suffix : unit->suffix, is_total ? "_total" : "");
        for (char *dot = strchr(name, '.'); dot; dot = strchr(dot, '.'))
            *dot = '_';
        family.name = name;
        family.type = is_total ? FAMILY_COUNTER : FAMILY_GAUGE;
    }
    return (struct named_metric){family, unit->scale};
}

const struct named_metric *prometheus_reading_name(enum metric_id id)
{
    static struct named_metric names[METRIC_COUNT];
    /* The others' share is the others of one job. */
    if (metrics[id].group == GROUP_SHARE || metrics[id].group == GROUP_MIG_SHARE ||
        metrics[id].reduction == REDUCE_SUM ||
        !(text_starts_with(metrics[id].name, "gpu.") || group_is_of_mig(metrics[id].group)))
        return NULL;
    if (!names[id].family.name)
        names[id] = name_metric(id, false);
    return &names[id];
}

const struct named_metric *prometheus_total_name(enum metric_id id)
{
    static struct named_metric names[METRIC_COUNT];
    if (!names[id].family.name)
        names[id] = name_metric(id, true);
    return &names[id];
}
