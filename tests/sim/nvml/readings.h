/* Readings that more than one NVML call reports. */
#ifndef SIM_READINGS_H
#define SIM_READINGS_H

#include "nvml/call.h"

enum { UTILIZATION_RING_DEPTH = 71, POWER_RING_DEPTH = 119 };

#define MEMORY_ACTIVITY_SHARE 0.4

/* The length of a utilization bin, and the end of the last finished one. */
int64_t samples_period(const struct call *call);
int64_t samples_last_end(const struct call *call);

/* How far the time of day has been set since the scenario began, in whole seconds. */
int64_t samples_clock_step(const struct call *call);

unsigned sensors_milliwatts(const struct call *call, int64_t start, int64_t end);
/* The mean over `window`, as last published. */
unsigned sensors_published_milliwatts(const struct call *call, int64_t window);
unsigned long long sensors_millijoules(const struct call *call);
unsigned sensors_temperature(const struct call *call);

static inline bool gpu_has_nvlink(const struct gpu *gpu)
{
    return !isnan(gpu->setting[GPU_NVLINK_TX]) || !isnan(gpu->setting[GPU_NVLINK_RX]);
}

static inline unsigned round_unsigned(double value)
{
    return value > 0 ? (unsigned)MIN(value + 0.5, UINT32_MAX) : 0;
}

#endif
