/* Event sets. Each has its own place in the machine's ring of events. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "nvml/call.h"

struct nvmlEventSet_st {
    uint32_t next;
    struct {
        unsigned long long types;
        uint32_t since; /* there is no history: earlier events are never delivered */
    } gpus[MAX_GPUS];
};

static unsigned long long events_supported(const struct gpu *gpu)
{
    unsigned long long types =
        nvmlEventTypeXidCriticalError | nvmlEventTypePState | nvmlEventTypeClock;
    if (gpu_option(gpu, GPU_ECC))
        types |= nvmlEventTypeSingleBitEccError | nvmlEventTypeDoubleBitEccError;
    return types;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *types)
{
    DEVICE_CALL(DeviceGetSupportedEventTypes, device);
    return REPLY(types, events_supported(call.gpu));
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    SYSTEM_CALL(EventSetCreate);
    if (!set)
        return NVML_ERROR_INVALID_ARGUMENT;
    *set = calloc(1, sizeof **set);
    if (!*set)
        return NVML_ERROR_MEMORY;
    (*set)->next = call.state->event_count;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
    SYSTEM_CALL(EventSetFree);
    if (!set)
        return NVML_ERROR_INVALID_ARGUMENT;
    free(set);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set)
{
    DEVICE_CALL(DeviceRegisterEvents, device);
    if (!set)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (types & ~events_supported(call.gpu))
        return NVML_ERROR_NOT_SUPPORTED;
    if (!set->gpus[call.index].types)
        set->gpus[call.index].since = call.state->event_count;
    set->gpus[call.index].types |= types;
    return NVML_SUCCESS;
}

/* The caller holds the lock. Pending events come before the news that a GPU is lost. */
static nvmlReturn_t events_take(const struct state *state, nvmlEventSet_t set,
                                nvmlEventData_t *data)
{
    if (state->event_count - set->next > MAX_EVENTS)
        set->next = state->event_count - MAX_EVENTS;
    while (set->next != state->event_count) {
        uint32_t number = set->next++;
        const struct event *event = &state->events[number % MAX_EVENTS];
        if (!(set->gpus[event->gpu].types & event->type) || number < set->gpus[event->gpu].since)
            continue;
        data->device = handle_for(event->gpu, NO_INSTANCE);
        data->eventType = event->type;
        data->eventData = event->data;
        return NVML_SUCCESS;
    }
    for (int gpu = 0; gpu < state->gpu_count; gpu++)
        if (set->gpus[gpu].types && gpu_option(&state->gpus[gpu], GPU_LOST))
            return NVML_ERROR_GPU_IS_LOST;
    return NVML_ERROR_TIMEOUT;
}

static nvmlReturn_t events_wait(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeout_ms)
{
    SYSTEM_CALL(EventSetWait);
    if (!set || !data)
        return NVML_ERROR_INVALID_ARGUMENT;
    int64_t deadline = call.now + timeout_ms * MILLISECOND;
    for (;;) {
        state_lock(call.state);
        nvmlReturn_t status = events_take(call.state, set, data);
        uint32_t seen = set->next;
        state_unlock(call.state);

        int64_t rest = deadline - state_now(call.state);
        if (status != NVML_ERROR_TIMEOUT || rest <= 0)
            return status;
        struct timespec timeout = {rest / SECOND, rest % SECOND};
        if (syscall(SYS_futex, &call.state->event_count, FUTEX_WAIT, seen, &timeout, NULL, 0) &&
            errno == EINTR)
            return NVML_ERROR_TIMEOUT;
    }
}

/* Callers of this version may pass a structure that ends before the instance IDs. */
nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeout_ms)
{
    return events_wait(set, data, timeout_ms);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeout_ms)
{
    nvmlReturn_t status = events_wait(set, data, timeout_ms);
    if (status == NVML_SUCCESS)
        data->gpuInstanceId = data->computeInstanceId = UINT32_MAX;
    return status;
}
