/* Multi-instance GPUs. */
#include "nvml/call.h"

#define MEBI(count) (UINT64_C(count) << 20)

/* What nvidia-smi showed of an H100 80GB under driver 590. */
static const struct mig_shape captured[] = {
    {0, 2, 3, 40, MEBI(40448), MEBI(26)},
    {1, 3, 2, 20, MEBI(20096), MEBI(17)},
    {2, 9, 1, 10, MEBI(9984), MEBI(9)},
    {3, 10, 1, 10, MEBI(9984), MEBI(9)},
};

struct mig_shape mig_shape(const struct gpu *gpu, int instance)
{
    if (gpu_option(gpu, GPU_MIG_LAYOUT) == MIG_CAPTURED && instance < 4)
        return captured[instance];
    int count = MAX(1, gpu_option(gpu, GPU_MIG));
    uint64_t total = (uint64_t)gpu->setting[GPU_MEMORY_TOTAL] / (uint64_t)count;
    /* The last instance skips an index, as if the one before it had been destroyed. */
    return (struct mig_shape){(unsigned)instance + (instance == count - 1),
                              (unsigned)instance + 1,
                              MAX_INSTANCES / count,
                              (int)(total >> 30),
                              total,
                              0};
}

static unsigned mig_index_count(const struct gpu *gpu)
{
    int count = gpu_option(gpu, GPU_MIG);
    return count ? (unsigned)MAX(MAX_INSTANCES, count + 1) : 0;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index)
{
    DEVICE_CALL(DeviceGetIndex, device);
    if (call.instance == NO_INSTANCE)
        return REPLY(index, (unsigned)call.index);
    return REPLY(index, mig_shape(call.gpu, call.instance).index);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    DEVICE_CALL(DeviceGetMigMode, device);
    if (!current)
        return NVML_ERROR_INVALID_ARGUMENT;
    *current = call_is_on_mig_parent(&call) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return REPLY(pending, *current);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    DEVICE_CALL(DeviceGetMaxMigDeviceCount, device);
    return REPLY(count, mig_index_count(call.gpu));
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *mig_device)
{
    DEVICE_CALL(DeviceGetMigDeviceHandleByIndex, device);
    if (!call_is_on_mig_parent(&call))
        return NVML_ERROR_NOT_SUPPORTED;
    if (index >= mig_index_count(call.gpu))
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int instance = 0; instance < gpu_option(call.gpu, GPU_MIG); instance++)
        if (mig_shape(call.gpu, instance).index == index)
            return REPLY(mig_device, handle_for(call.index, instance));
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned *is_mig)
{
    DEVICE_CALL(DeviceIsMigDeviceHandle, device);
    return REPLY(is_mig, call.instance != NO_INSTANCE);
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t device, nvmlDevice_t *parent)
{
    DEVICE_CALL(DeviceGetDeviceHandleFromMigDeviceHandle, device);
    if (call.instance == NO_INSTANCE)
        return NVML_ERROR_INVALID_ARGUMENT;
    return REPLY(parent, handle_for(call.index, NO_INSTANCE));
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id)
{
    DEVICE_CALL(DeviceGetGpuInstanceId, device);
    if (call.instance == NO_INSTANCE)
        return NVML_ERROR_NOT_SUPPORTED;
    return REPLY(id, mig_shape(call.gpu, call.instance).gpu_instance_id);
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned *id)
{
    DEVICE_CALL(DeviceGetComputeInstanceId, device);
    if (call.instance == NO_INSTANCE)
        return NVML_ERROR_NOT_SUPPORTED;
    return REPLY(id, 0);
}
