/* Field values, each with its own status and type, and the other calls that report traffic. */
#include "machine/meters.h"
#include "nvml/readings.h"

/* Like a sample, a 32-bit value leaves the rest of the union as the caller had it. */
static nvmlReturn_t field_set_32(nvmlFieldValue_t *field, unsigned value)
{
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    field->value.uiVal = value;
    return NVML_SUCCESS;
}

static nvmlReturn_t field_set_64(nvmlFieldValue_t *field, unsigned long long value)
{
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->value.ullVal = value;
    return NVML_SUCCESS;
}

static unsigned long long field_meter(const struct call *call, enum meter meter)
{
    return (unsigned long long)meters_read(call->state, call->index, meter, call->now);
}

static nvmlReturn_t field_read_ecc(const struct call *call, nvmlFieldValue_t *field,
                                   enum gpu_setting id)
{
    if (!gpu_option(call->gpu, GPU_ECC))
        return NVML_ERROR_NOT_SUPPORTED;
    return field_set_64(field, (unsigned long long)call->gpu->setting[id]);
}

static nvmlReturn_t field_read_nvlink(const struct call *call, nvmlFieldValue_t *field,
                                      enum meter meter)
{
    if (!gpu_has_nvlink(call->gpu))
        return NVML_ERROR_NOT_SUPPORTED;
    unsigned long long kib = field_meter(call, meter) / 1024;
    if (field->scopeId == UINT32_MAX)
        return field_set_64(field, kib);
    if (field->scopeId >= NVML_NVLINK_MAX_LINKS)
        return NVML_ERROR_INVALID_ARGUMENT;
    return field_set_64(field, kib / NVML_NVLINK_MAX_LINKS);
}

static nvmlReturn_t field_read_pcie(const struct call *call, nvmlFieldValue_t *field,
                                    enum meter meter)
{
    switch (gpu_option(call->gpu, GPU_PCIE_COUNTER)) {
    case PCIE_COUNTER_32:
        return field_set_32(field, (unsigned)field_meter(call, meter));
    case PCIE_COUNTER_64:
        return field_set_64(field, field_meter(call, meter));
    default:
        return NVML_ERROR_NOT_SUPPORTED;
    }
}

static nvmlReturn_t field_read_power(const struct call *call, nvmlFieldValue_t *field,
                                     int64_t window)
{
    if (field->scopeId != NVML_POWER_SCOPE_GPU)
        return NVML_ERROR_NOT_SUPPORTED;
    return field_set_32(field, sensors_published_milliwatts(call, window));
}

/* IDs were handed out in order, so each release knows those below some limit. */
static bool field_is_known(unsigned id)
{
    if (id >= NVML_FI_DEV_PCIE_COUNT_TX_BYTES)
        return variant.release > 535 && id < NVML_FI_MAX;
    if (id >= NVML_FI_DEV_POWER_AVERAGE)
        return variant.release > 470;
    if (id >= NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX)
        return variant.release > 418;
    return id > 0;
}

static nvmlReturn_t field_read(const struct call *call, nvmlFieldValue_t *field)
{
    if (!field_is_known(field->fieldId))
        return NVML_ERROR_INVALID_ARGUMENT;
    switch (field->fieldId) {
    case NVML_FI_DEV_ECC_SBE_VOL_TOTAL:
    case NVML_FI_DEV_ECC_SBE_AGG_TOTAL:
        return field_read_ecc(call, field, GPU_ECC_CORRECTED);
    case NVML_FI_DEV_ECC_DBE_VOL_TOTAL:
    case NVML_FI_DEV_ECC_DBE_AGG_TOTAL:
        return field_read_ecc(call, field, GPU_ECC_UNCORRECTED);
    case NVML_FI_DEV_PERF_POLICY_POWER:
        return field_set_64(field, field_meter(call, METER_POWER_THROTTLE));
    case NVML_FI_DEV_PERF_POLICY_THERMAL:
        return field_set_64(field, field_meter(call, METER_THERMAL_THROTTLE));
    case NVML_FI_DEV_MEMORY_TEMP:
        return field_set_32(field, sensors_temperature(call) + 6);
    case NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION:
        if (!gpu_option(call->gpu, GPU_ENERGY_COUNTER))
            return NVML_ERROR_NOT_SUPPORTED;
        return field_set_64(field, sensors_millijoules(call));
    case NVML_FI_DEV_NVLINK_LINK_COUNT:
        return field_set_32(field, gpu_has_nvlink(call->gpu) ? NVML_NVLINK_MAX_LINKS : 0);
    case NVML_FI_DEV_PCIE_REPLAY_COUNTER:
    case NVML_FI_DEV_REMAPPED_COR:
    case NVML_FI_DEV_REMAPPED_UNC:
    case NVML_FI_DEV_REMAPPED_PENDING:
    case NVML_FI_DEV_REMAPPED_FAILURE:
        return field_set_32(field, 0);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX:
        return field_read_nvlink(call, field, METER_NVLINK_TX);
    case NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX:
        return field_read_nvlink(call, field, METER_NVLINK_RX);
    case NVML_FI_DEV_POWER_AVERAGE:
        return field_read_power(call, field, SECOND);
    case NVML_FI_DEV_POWER_INSTANT:
        return field_read_power(call, field, 25 * MILLISECOND);
    case NVML_FI_DEV_PCIE_COUNT_TX_BYTES:
        return field_read_pcie(call, field, METER_PCIE_TX);
    case NVML_FI_DEV_PCIE_COUNT_RX_BYTES:
        return field_read_pcie(call, field, METER_PCIE_RX);
    default:
        return NVML_ERROR_NOT_SUPPORTED;
    }
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
    DEVICE_CALL(DeviceGetFieldValues, device);
    if (!fields || count <= 0)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int i = 0; i < count; i++) {
        fields[i].timestamp = call.now / MICROSECOND;
        fields[i].latencyUsec = (call.now - call.state->boot - call.entered) / MICROSECOND;
        fields[i].nvmlReturn = field_read(&call, &fields[i]);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
                                         unsigned *kib_per_second)
{
    DEVICE_CALL(DeviceGetPcieThroughput, device);
    if (counter >= NVML_PCIE_UTIL_COUNT)
        return NVML_ERROR_INVALID_ARGUMENT;
    enum meter meter = counter == NVML_PCIE_UTIL_TX_BYTES ? METER_PCIE_TX : METER_PCIE_RX;
    double before = meters_read(call.state, call.index, meter, call.now - 20 * MILLISECOND);
    double bytes = meters_read(call.state, call.index, meter, call.now) - before;
    return REPLY(kib_per_second, round_unsigned(bytes / 0.02 / 1024));
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *active)
{
    DEVICE_CALL(DeviceGetNvLinkState, device);
    if (link >= NVML_NVLINK_MAX_LINKS)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (!gpu_has_nvlink(call.gpu))
        return NVML_ERROR_NOT_SUPPORTED;
    return REPLY(active, NVML_FEATURE_ENABLED);
}

/* PyTorch refuses a library without these two. No scenario says what a link leads to. */
nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *type)
{
    (void)device, (void)link, (void)type;
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link,
                                                 nvmlPciInfo_t *pci)
{
    (void)device, (void)link, (void)pci;
    return NVML_ERROR_NOT_SUPPORTED;
}
