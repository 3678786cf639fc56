/* Finding devices, and the facts about them that never change. */
#include <stdio.h>
#include <string.h>

#include "nvml/call.h"

static unsigned device_pci_bus(int index)
{
    return 0x18 + 8 * (unsigned)index;
}

static nvmlReturn_t device_get_count(unsigned *count)
{
    SYSTEM_CALL(DeviceGetCount);
    return REPLY(count, (unsigned)call.state->gpu_count);
}

nvmlReturn_t nvmlDeviceGetCount(unsigned *count)
{
    return device_get_count(count);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    return device_get_count(count);
}

static nvmlReturn_t device_attach(struct call *call, int index, int instance, nvmlDevice_t *device)
{
    if (!call_admit(call, index, instance))
        return call->status;
    return REPLY(device, handle_for(index, instance));
}

static nvmlReturn_t device_find_by_index(unsigned index, nvmlDevice_t *device)
{
    CALL_ENTER(DeviceGetHandleByIndex);
    if (index >= (unsigned)call.state->gpu_count)
        return NVML_ERROR_INVALID_ARGUMENT;
    return device_attach(&call, (int)index, NO_INSTANCE, device);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device)
{
    return device_find_by_index(index, device);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    return device_find_by_index(index, device);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    CALL_ENTER(DeviceGetHandleByUUID);
    if (!uuid)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int index = 0; index < call.state->gpu_count; index++) {
        int instance_count = gpu_option(&call.state->gpus[index], GPU_MIG);
        for (int instance = NO_INSTANCE; instance < instance_count; instance++) {
            char candidate[TEXT_SIZE];
            state_format_uuid(index, instance, candidate);
            if (strcmp(candidate, uuid) == 0)
                return device_attach(&call, index, instance, device);
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvmlDevice_t *device)
{
    CALL_ENTER(DeviceGetHandleByPciBusId);
    unsigned domain, bus, slot;
    if (!bus_id || sscanf(bus_id, "%8x:%2x:%2x", &domain, &bus, &slot) != 3)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int index = 0; index < call.state->gpu_count; index++)
        if (domain == 0 && bus == device_pci_bus(index) && slot == 0)
            return device_attach(&call, index, NO_INSTANCE, device);
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    DEVICE_CALL(DeviceGetName, device);
    if (call.instance == NO_INSTANCE)
        return reply_text(name, length, call.gpu->name);
    struct mig_shape shape = mig_shape(call.gpu, call.instance);
    char text[2 * TEXT_SIZE];
    snprintf(text, sizeof text, "%s MIG %dg.%dgb", call.gpu->name, shape.slices, shape.gigabytes);
    return reply_text(name, length, text);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    DEVICE_CALL(DeviceGetUUID, device);
    char text[TEXT_SIZE];
    state_format_uuid(call.index, call.instance, text);
    return reply_text(uuid, length, text);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned length)
{
    DEVICE_CALL(DeviceGetSerial, device);
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%013d", call.index + 1);
    return reply_text(serial, length, text);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *minor)
{
    DEVICE_CALL(DeviceGetMinorNumber, device);
    return REPLY(minor, state_minor_number(call.state, call.index));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    DEVICE_CALL(DeviceGetPciInfo, device);
    nvmlPciInfo_t info = {.bus = device_pci_bus(call.index), .pciDeviceId = 0x233010de};
    snprintf(info.busIdLegacy, sizeof info.busIdLegacy, "0000:%02X:00.0", info.bus & 0xff);
    snprintf(info.busId, sizeof info.busId, "00000000:%02X:00.0", info.bus);
    return REPLY(pci, info);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    DEVICE_CALL(DeviceGetCudaComputeCapability, device);
    if (!major)
        return NVML_ERROR_INVALID_ARGUMENT;
    *major = 9;
    return REPLY(minor, 0);
}

/* Only Windows has driver models. */
nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t device, nvmlDriverModel_t *current,
                                      nvmlDriverModel_t *pending)
{
    DEVICE_CALL(DeviceGetDriverModel, device);
    return current || pending ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
}

#define CONSTANT(name, type, value) \
    nvmlReturn_t nvml##name(nvmlDevice_t device, type *output) \
    { \
        DEVICE_CALL(name, device); \
        return REPLY(output, value); \
    }

CONSTANT(DeviceGetArchitecture, nvmlDeviceArchitecture_t, NVML_DEVICE_ARCH_HOPPER)
CONSTANT(DeviceGetComputeMode, nvmlComputeMode_t, NVML_COMPUTEMODE_DEFAULT)
CONSTANT(DeviceGetPersistenceMode, nvmlEnableState_t, NVML_FEATURE_ENABLED)
CONSTANT(DeviceGetDisplayActive, nvmlEnableState_t, NVML_FEATURE_DISABLED)
CONSTANT(DeviceGetDisplayMode, nvmlEnableState_t, NVML_FEATURE_DISABLED)
CONSTANT(DeviceGetCurrPcieLinkGeneration, unsigned, 5)
CONSTANT(DeviceGetMaxPcieLinkGeneration, unsigned, 5)
CONSTANT(DeviceGetCurrPcieLinkWidth, unsigned, 16)
CONSTANT(DeviceGetMaxPcieLinkWidth, unsigned, 16)
