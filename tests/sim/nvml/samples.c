/* Utilization, and the driver's sample rings. A sample's stamp is the end of its bin. */
#include <time.h>

#include "machine/loads.h"
#include "machine/noise.h"
#include "nvml/readings.h"

#define POWER_RING_PERIOD (20 * MILLISECOND)

int64_t samples_period(const struct call *call)
{
    return (int64_t)(call->gpu->setting[GPU_RING_PERIOD] * 1e6 + 0.5) * MICROSECOND;
}

int64_t samples_last_end(const struct call *call)
{
    return noise_last_tick(call->state, call->index, CHANNEL_UTILIZATION, samples_period(call),
                           call->now);
}

/* What was stamped before the step was noticed keeps its stamp. All under the state's lock. */
static int64_t clock_step, earlier_clock_step, stepped_at;

int64_t samples_clock_step(const struct call *call)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    int64_t ahead = wall.tv_sec * SECOND + wall.tv_nsec - call->now - clock_step;
    ahead = (ahead + (ahead > 0 ? SECOND : -SECOND) / 2) / SECOND * SECOND;
    /* Being held up since the call began looks like a step too. */
    if (ahead != 0 && state_now(call->state) - call->now < SECOND / 4) {
        earlier_clock_step = clock_step;
        clock_step += ahead;
        stepped_at = call->now;
    }
    return clock_step;
}

static double bin_busy_share(const struct call *call, int64_t start, int64_t end)
{
    return loads_busy_share(call->state, call->index, EVERY_PROCESS, start, end);
}

static unsigned bin_percent(const struct call *call, enum channel channel, double share,
                            int64_t end)
{
    double jitter = share > 0 ? 3 * noise_at(call->state, call->index, channel, end) : 0;
    return round_unsigned(MIN(100 * share + jitter, 100));
}

static unsigned bin_utilization(const struct call *call, int64_t start, int64_t end)
{
    double bad = call->gpu->setting[GPU_BAD_UTILIZATION];
    if (!isnan(bad) && end / (end - start) % 5 == 0)
        return round_unsigned(bad);
    return bin_percent(call, CHANNEL_UTILIZATION, bin_busy_share(call, start, end), end);
}

static unsigned bin_memory_activity(const struct call *call, int64_t start, int64_t end)
{
    double share = MEMORY_ACTIVITY_SHARE * bin_busy_share(call, start, end);
    return bin_percent(call, CHANNEL_MEMORY, share, end);
}

static unsigned bin_value(const struct call *call, nvmlSamplingType_t type, int64_t start,
                          int64_t end)
{
    switch (type) {
    case NVML_TOTAL_POWER_SAMPLES:
        return sensors_milliwatts(call, start, end);
    case NVML_GPU_UTILIZATION_SAMPLES:
        return bin_utilization(call, start, end);
    case NVML_MEMORY_UTILIZATION_SAMPLES:
        return bin_memory_activity(call, start, end);
    default:
        return 0;
    }
}

/* Only the last finished bin, so that slow polling misses most of the time. */
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    DEVICE_CALL(DeviceGetUtilizationRates, device);
    if (call_is_on_mig_parent(&call))
        return NVML_ERROR_NOT_SUPPORTED;
    int64_t end = samples_last_end(&call), start = end - samples_period(&call);
    nvmlUtilization_t rates = {
        .gpu = bin_utilization(&call, start, end),
        .memory = bin_memory_activity(&call, start, end),
    };
    return REPLY(utilization, rates);
}

static nvmlReturn_t samples_report_idle_codec(const struct call *call, unsigned *percent,
                                              unsigned *period_us)
{
    if (call_is_on_mig_parent(call))
        return NVML_ERROR_NOT_SUPPORTED;
    if (!percent)
        return NVML_ERROR_INVALID_ARGUMENT;
    *percent = 0;
    return REPLY(period_us, (unsigned)(samples_period(call) / MICROSECOND));
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent,
                                             unsigned *period_us)
{
    DEVICE_CALL(DeviceGetEncoderUtilization, device);
    return samples_report_idle_codec(&call, percent, period_us);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *percent,
                                             unsigned *period_us)
{
    DEVICE_CALL(DeviceGetDecoderUtilization, device);
    return samples_report_idle_codec(&call, percent, period_us);
}

static nvmlReturn_t ring_check(const struct call *call, nvmlSamplingType_t type)
{
    if (type >= NVML_SAMPLINGTYPE_COUNT)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (gpu_option(call->gpu, GPU_RING) == RING_UNSUPPORTED || type > NVML_MEMORY_CLK_SAMPLES)
        return NVML_ERROR_NOT_SUPPORTED;
    if (type == NVML_PROCESSOR_CLK_SAMPLES || type == NVML_MEMORY_CLK_SAMPLES)
        return NVML_ERROR_NOT_FOUND;
    if (type != NVML_TOTAL_POWER_SAMPLES && call_is_on_mig_parent(call))
        return NVML_ERROR_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

static bool ring_keeps_bin(const struct call *call, int64_t start, int64_t end)
{
    int ring = gpu_option(call->gpu, GPU_RING);
    return ring == RING_NORMAL ||
           (ring == RING_EMPTY_WHEN_IDLE && bin_busy_share(call, start, end) > 0);
}

nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type,
                                  unsigned long long last_seen, nvmlValueType_t *value_type,
                                  unsigned *count, nvmlSample_t *samples)
{
    DEVICE_CALL(DeviceGetSamples, device);
    if (!value_type || !count || (samples && *count == 0))
        return NVML_ERROR_INVALID_ARGUMENT;
    nvmlReturn_t status = ring_check(&call, type);
    if (status != NVML_SUCCESS)
        return status;

    bool power = type == NVML_TOTAL_POWER_SAMPLES;
    unsigned depth = power ? POWER_RING_DEPTH : UTILIZATION_RING_DEPTH;
    *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
    if (!samples)
        return REPLY(count, depth);

    int64_t period = power ? POWER_RING_PERIOD : samples_period(&call);
    int64_t last = noise_last_tick(call.state, call.index,
                                   power ? CHANNEL_POWER : CHANNEL_UTILIZATION, period, call.now);
    bool from_boot = state_option(call.state, MACHINE_STAMP_EPOCH) == STAMPS_BOOT;
    int64_t step = samples_clock_step(&call);
    unsigned found = 0;
    for (int64_t end = last - (depth - 1) * period; end <= last && found < *count; end += period) {
        int64_t shift = end > stepped_at ? step : earlier_clock_step;
        int64_t time = from_boot ? end - call.state->boot : end + shift;
        unsigned long long stamp = (unsigned long long)(MAX(time, 0) / MICROSECOND);
        if (stamp <= last_seen || !ring_keeps_bin(&call, end - period, end))
            continue;
        /* The rest of the union stays as the caller left it: the value type must be obeyed. */
        samples[found].timeStamp = stamp;
        samples[found++].sampleValue.uiVal = bin_value(&call, type, end - period, end);
    }
    *count = found;
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}
