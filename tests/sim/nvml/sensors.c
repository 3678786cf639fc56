/* Power, energy, temperature, clocks and error counts, timed as on an H100. */
#include "machine/loads.h"
#include "machine/meters.h"
#include "machine/noise.h"
#include "nvml/readings.h"

#define PUBLISH_PERIOD (100 * MILLISECOND)

enum { IDLE_SM_MHZ = 345, THROTTLED_SM_MHZ = 1410, MAX_SM_MHZ = 1980, MEMORY_MHZ = 2619 };

#define SLOWDOWN_REASONS \
    (nvmlClocksEventReasonSwPowerCap | nvmlClocksThrottleReasonHwSlowdown | \
     nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown | \
     nvmlClocksThrottleReasonHwPowerBrakeSlowdown)

static int64_t sensors_published_at(const struct call *call)
{
    return noise_last_tick(call->state, call->index, CHANNEL_POWER, PUBLISH_PERIOD, call->now);
}

static double sensors_busy_share(const struct call *call, int64_t window)
{
    int64_t end = sensors_published_at(call);
    return loads_busy_share(call->state, call->index, EVERY_PROCESS, end - window, end);
}

/* Clocks stay up through the short gaps between kernels. */
static bool sensors_is_awake(const struct call *call)
{
    return sensors_busy_share(call, SECOND) > 0;
}

/* A share of the draw, about 30 W when busy, so that an idle GPU stays calm. */
static double sensors_power_jitter(const struct call *call, enum channel channel, int64_t time)
{
    return 0.045 * noise_at(call->state, call->index, channel, time);
}

unsigned sensors_milliwatts(const struct call *call, int64_t start, int64_t end)
{
    double joules = meters_true_energy(call->state, call->index, start, end);
    double watts = joules * SECOND / (double)(end - start);
    return round_unsigned(1000 * watts * (1 + sensors_power_jitter(call, CHANNEL_POWER, end)));
}

unsigned sensors_published_milliwatts(const struct call *call, int64_t window)
{
    int64_t end = sensors_published_at(call);
    return sensors_milliwatts(call, end - window, end);
}

unsigned long long sensors_millijoules(const struct call *call)
{
    meters_step_energy(call->state, call->index, call->now);
    int64_t step = call->gpu->energy_at;
    double last_j = meters_true_energy(call->state, call->index, step - ENERGY_STEP, step);
    /* Noise only holds back part of the last step, so the counter neither falls nor drifts. */
    double jitter = sensors_power_jitter(call, CHANNEL_ENERGY, step);
    double joules = call->gpu->energy_j - last_j * MAX(jitter, -jitter);
    return (unsigned long long)(1000 * MAX(joules, 0) + 0.5);
}

unsigned sensors_temperature(const struct call *call)
{
    double celsius = call->gpu->setting[GPU_TEMPERATURE_C];
    if (isnan(celsius))
        celsius = 35 + 35 * sensors_busy_share(call, 10 * SECOND);
    double jitter = noise_at(call->state, call->index, CHANNEL_TEMPERATURE, call->now / SECOND);
    return round_unsigned(celsius + 1.5 * jitter);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts)
{
    DEVICE_CALL(DeviceGetPowerUsage, device);
    return REPLY(milliwatts, sensors_published_milliwatts(&call, SECOND));
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
                                                 unsigned long long *millijoules)
{
    DEVICE_CALL(DeviceGetTotalEnergyConsumption, device);
    if (!gpu_option(call.gpu, GPU_ENERGY_COUNTER))
        return NVML_ERROR_NOT_SUPPORTED;
    return REPLY(millijoules, sensors_millijoules(&call));
}

static nvmlReturn_t sensors_reply_setting(const struct call *call, enum gpu_setting id,
                                          double scale, unsigned *output)
{
    double value = call->gpu->setting[id];
    return isnan(value) ? NVML_ERROR_NOT_SUPPORTED : REPLY(output, round_unsigned(scale * value));
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts)
{
    DEVICE_CALL(DeviceGetEnforcedPowerLimit, device);
    return sensors_reply_setting(&call, GPU_POWER_LIMIT_W, 1000, milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *milliwatts)
{
    DEVICE_CALL(DeviceGetPowerManagementLimit, device);
    return sensors_reply_setting(&call, GPU_POWER_LIMIT_W, 1000, milliwatts);
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned *percent)
{
    DEVICE_CALL(DeviceGetFanSpeed, device);
    return sensors_reply_setting(&call, GPU_FAN_PERCENT, 1, percent);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *celsius)
{
    DEVICE_CALL(DeviceGetTemperature, device);
    if (sensor != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_INVALID_ARGUMENT;
    return REPLY(celsius, sensors_temperature(&call));
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *reading)
{
    DEVICE_CALL(DeviceGetTemperatureV, device);
    if (!reading || reading->sensorType != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (reading->version != nvmlTemperature_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    reading->temperature = (int)sensors_temperature(&call);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device,
                                               nvmlTemperatureThresholds_t threshold,
                                               unsigned *celsius)
{
    DEVICE_CALL(DeviceGetTemperatureThreshold, device);
    if (threshold > NVML_TEMPERATURE_THRESHOLD_SLOWDOWN)
        return NVML_ERROR_NOT_SUPPORTED;
    return REPLY(celsius, threshold == NVML_TEMPERATURE_THRESHOLD_SHUTDOWN ? 92 : 89);
}

static unsigned long long sensors_throttle_reasons(const struct call *call)
{
    double reasons = call->gpu->setting[GPU_THROTTLE_REASONS];
    if (!isnan(reasons))
        return (unsigned long long)reasons;
    return sensors_is_awake(call) ? 0u : (unsigned)nvmlClocksEventReasonGpuIdle;
}

static unsigned sensors_sm_clock(const struct call *call)
{
    if (!sensors_is_awake(call))
        return IDLE_SM_MHZ;
    unsigned top =
        sensors_throttle_reasons(call) & SLOWDOWN_REASONS ? THROTTLED_SM_MHZ : MAX_SM_MHZ;
    double jitter = noise_at(call->state, call->index, CHANNEL_CLOCK, sensors_published_at(call));
    return top - 15 * round_unsigned(4 * jitter);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    DEVICE_CALL(DeviceGetClockInfo, device);
    if (type >= NVML_CLOCK_COUNT)
        return NVML_ERROR_INVALID_ARGUMENT;
    return REPLY(mhz, type == NVML_CLOCK_MEM ? MEMORY_MHZ : sensors_sm_clock(&call));
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    DEVICE_CALL(DeviceGetMaxClockInfo, device);
    if (type >= NVML_CLOCK_COUNT)
        return NVML_ERROR_INVALID_ARGUMENT;
    return REPLY(mhz, type == NVML_CLOCK_MEM ? MEMORY_MHZ : MAX_SM_MHZ);
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *level)
{
    DEVICE_CALL(DeviceGetPerformanceState, device);
    return REPLY(level, NVML_PSTATE_0);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *bits)
{
    DEVICE_CALL(DeviceGetCurrentClocksEventReasons, device);
    return REPLY(bits, sensors_throttle_reasons(&call));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *bits)
{
    DEVICE_CALL(DeviceGetCurrentClocksThrottleReasons, device);
    return REPLY(bits, sensors_throttle_reasons(&call));
}

nvmlReturn_t nvmlDeviceGetViolationStatus(nvmlDevice_t device, nvmlPerfPolicyType_t policy,
                                          nvmlViolationTime_t *violation)
{
    DEVICE_CALL(DeviceGetViolationStatus, device);
    if (policy > NVML_PERF_POLICY_THERMAL)
        return NVML_ERROR_NOT_SUPPORTED;
    enum meter meter =
        policy == NVML_PERF_POLICY_POWER ? METER_POWER_THROTTLE : METER_THERMAL_THROTTLE;
    nvmlViolationTime_t time = {
        .referenceTime = (unsigned long long)(call.now / MICROSECOND),
        .violationTime = (unsigned long long)meters_read(call.state, call.index, meter, call.now),
    };
    return REPLY(violation, time);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *count)
{
    DEVICE_CALL(DeviceGetTotalEccErrors, device);
    if (type > NVML_MEMORY_ERROR_TYPE_UNCORRECTED || counter > NVML_AGGREGATE_ECC)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (!gpu_option(call.gpu, GPU_ECC))
        return NVML_ERROR_NOT_SUPPORTED;
    enum gpu_setting id =
        type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? GPU_ECC_CORRECTED : GPU_ECC_UNCORRECTED;
    return REPLY(count, (unsigned long long)call.gpu->setting[id]);
}
