/* The process lists, in each of their layouts, and utilization by process. */
#include <string.h>

#include "machine/loads.h"
#include "nvml/readings.h"

enum { PROCESS_SAMPLE_CAPACITY = 100 };

static bool holding_is_listed(const struct call *call, const struct holding *holding,
                              unsigned lists)
{
    return holding->in_use && holding->gpu == call->index && (holding->lists & lists) &&
           (call->instance == NO_INSTANCE || holding->instance == call->instance);
}

static unsigned holding_pid(const struct state *state, const struct holding *holding)
{
    bool shifted = holding->process != NO_PROCESS && state_option(state, MACHINE_PIDS) == PIDS_HOST;
    return holding->pid + (shifted ? (unsigned)state_option(state, MACHINE_PID_OFFSET) : 0);
}

static uint64_t holding_reported_bytes(const struct state *state, const struct holding *holding)
{
    switch (state_option(state, MACHINE_PROCESS_MEMORY)) {
    case PROCESS_MEMORY_ZERO:
        return 0;
    case PROCESS_MEMORY_UNAVAILABLE:
        return UINT64_MAX;
    default:
        return holding->bytes;
    }
}

/* Each layout extends the one before, so an entry is a prefix of the longest. */
static nvmlReturn_t processes_list(const struct call *call, enum list list, unsigned *count,
                                   void *entries, size_t entry_size)
{
    if (!count)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (call_is_on_mig_parent(call))
        return NVML_ERROR_NO_PERMISSION;

    const struct state *state = call->state;
    unsigned capacity = *count, needed = 0;
    for (int i = 0; i < state->holding_count; i++)
        needed += holding_is_listed(call, &state->holdings[i], list);
    if (capacity > 0 && !entries)
        return NVML_ERROR_INVALID_ARGUMENT;
    *count = needed;
    if (needed > capacity)
        return NVML_ERROR_INSUFFICIENT_SIZE;

    bool mig = call->instance != NO_INSTANCE;
    char *next = entries;
    for (int i = 0; i < state->holding_count; i++) {
        const struct holding *holding = &state->holdings[i];
        if (!holding_is_listed(call, holding, list))
            continue;
        nvmlProcessDetail_v1_t entry;
        memset(&entry, 0, sizeof entry);
        entry.pid = holding_pid(state, holding);
        entry.usedGpuMemory = holding_reported_bytes(state, holding);
        entry.gpuInstanceId =
            mig ? mig_shape(call->gpu, call->instance).gpu_instance_id : UINT32_MAX;
        entry.computeInstanceId = mig ? 0 : UINT32_MAX;
        memcpy(next, &entry, entry_size);
        next += entry_size;
    }
    return NVML_SUCCESS;
}

/* Drivers 535.43 to 535.86 lengthened the entry without renaming the function. */
static size_t processes_v3_entry_size(void)
{
    return variant.release == 535 ? sizeof(nvmlProcessDetail_v1_t) : sizeof(nvmlProcessInfo_v2_t);
}

#define PROCESS_LIST(name, list, suffix, type, entry_size) \
    nvmlReturn_t nvml##name##suffix(nvmlDevice_t device, unsigned *count, type *entries) \
    { \
        DEVICE_CALL(name, device); \
        return processes_list(&call, list, count, entries, entry_size); \
    }

#define PROCESS_LISTS(name, list) \
    PROCESS_LIST(name, list, , nvmlProcessInfo_v1_t, sizeof *entries) \
    PROCESS_LIST(name, list, _v2, nvmlProcessInfo_v2_t, sizeof *entries) \
    PROCESS_LIST(name, list, _v3, nvmlProcessInfo_t, processes_v3_entry_size())

PROCESS_LISTS(DeviceGetComputeRunningProcesses, LIST_COMPUTE)
PROCESS_LISTS(DeviceGetGraphicsRunningProcesses, LIST_GRAPHICS)
PROCESS_LISTS(DeviceGetMPSComputeRunningProcesses, LIST_MPS)

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t device,
                                                   nvmlProcessDetailList_t *details)
{
    static const enum list modes[] = {LIST_COMPUTE, LIST_GRAPHICS, LIST_MPS};
    DEVICE_CALL(DeviceGetRunningProcessDetailList, device);
    if (!details || details->mode >= sizeof modes / sizeof *modes)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (details->version != nvmlProcessDetailList_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    return processes_list(&call, modes[details->mode], &details->numProcArrayEntries,
                          details->procArray, sizeof *details->procArray);
}

/* One sample for each process that was busy in the bins after `last_seen`. */
static unsigned processes_sample(const struct call *call, unsigned long long last_seen,
                                 nvmlProcessUtilizationSample_t *samples)
{
    int64_t end = samples_last_end(call), step = samples_clock_step(call);
    unsigned long long stamp = (unsigned long long)((end + step) / MICROSECOND);
    if (last_seen >= stamp)
        return 0;
    int64_t oldest = end - UTILIZATION_RING_DEPTH * samples_period(call);
    int64_t start = MAX(oldest, (int64_t)last_seen * MICROSECOND - step);

    unsigned count = 0;
    for (int i = 0; i < call->state->holding_count && count < PROCESS_SAMPLE_CAPACITY; i++) {
        const struct holding *holding = &call->state->holdings[i];
        if (!holding_is_listed(call, holding, ~0u) || holding->process == NO_PROCESS)
            continue;
        double share = loads_busy_share(call->state, call->index, holding->process, start, end);
        if (share > 0)
            samples[count++] = (nvmlProcessUtilizationSample_t){
                .pid = holding_pid(call->state, holding),
                .timeStamp = stamp,
                .smUtil = round_unsigned(100 * share),
                .memUtil = round_unsigned(100 * share * MEMORY_ACTIVITY_SHARE),
            };
    }
    return count;
}

/* Each entry defeats a different check: the PID's, the value's and the stamp's. */
static void processes_add_junk(const struct call *call, nvmlProcessUtilizationSample_t *samples,
                               unsigned count)
{
    unsigned long long stamp = (unsigned long long)(samples_last_end(call) / MICROSECOND);
    unsigned plausible_pid = count ? samples[0].pid : 1;
    const nvmlProcessUtilizationSample_t junk[] = {
        {.pid = 3735928559u, .timeStamp = stamp, .smUtil = 57},
        {.pid = plausible_pid, .timeStamp = stamp, .smUtil = 32767, .memUtil = UINT32_MAX},
        {.pid = plausible_pid, .timeStamp = 4096, .smUtil = 99},
    };
    for (size_t i = 0; i < sizeof junk / sizeof *junk && count < PROCESS_SAMPLE_CAPACITY; i++)
        samples[count++] = junk[i];
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *output,
                                             unsigned *count, unsigned long long last_seen)
{
    DEVICE_CALL(DeviceGetProcessUtilization, device);
    if (!count)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (call_is_on_mig_parent(&call))
        return NVML_ERROR_NOT_SUPPORTED;

    nvmlProcessUtilizationSample_t samples[PROCESS_SAMPLE_CAPACITY] = {0};
    unsigned found = processes_sample(&call, last_seen, samples);
    if (state_option(call.state, MACHINE_JUNK_PROCESS_UTILIZATION)) {
        processes_add_junk(&call, samples, found);
        found = PROCESS_SAMPLE_CAPACITY;
    }
    if (!output || *count < MAX(found, 1)) {
        *count = PROCESS_SAMPLE_CAPACITY;
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    memcpy(output, samples, found * sizeof *samples);
    *count = found;
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}
