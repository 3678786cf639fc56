/*
 * A libcuda.so.1 for `gputime load`, which puts its memory and kernels on the simulated machine. It
 * runs no PTX: a kernel keeps its GPU busy for as many nanoseconds as its first parameter says.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "client/gpusim.h"
#include "machine/holders.h"

#define CONTEXT_BYTES (UINT64_C(416) << 20)
#define PAGE_BYTES (UINT64_C(2) << 20)
#define FIRST_ADDRESS (UINT64_C(0x7f) << 40)
#define SM_COUNT 132
#define MAX_CONTEXT_EVENTS 64

/* A display's watchdog allows 2 s. This is stricter, so that every test checks for short kernels.
 */
#define WATCHDOG (50 * MILLISECOND)

struct CUevent_st {
    int64_t done_at;
};

/* One thread at a time uses a context, and it has at most one allocation. */
struct CUctx_st {
    int gpu, instance, retained;
    uint64_t allocated;
    int64_t queue_end;
    const char *image;
    struct CUevent_st events[MAX_CONTEXT_EVENTS];
    size_t event_count;
};

static struct state *state;
static struct CUctx_st contexts[MAX_GPUS]; /* by CUDA's ordinal */
static int device_count;
static _Thread_local CUcontext current;

/* GPUSIM_CUDA_FAULT is FUNCTION:CODE or FUNCTION:hang, and may end with :CALLS to let pass first.
 */
static CUresult injected_fault(const char *function)
{
    static _Atomic long calls;
    const char *fault = getenv("GPUSIM_CUDA_FAULT");
    size_t size = strlen(function);
    if (!fault || strncmp(fault, function, size) != 0 || fault[size] != ':')
        return CUDA_SUCCESS;
    const char *action = fault + size + 1, *spared = strchr(action, ':');
    if (spared && calls++ < strtol(spared + 1, NULL, 10))
        return CUDA_SUCCESS;
    while (strncmp(action, "hang", 4) == 0)
        pause();
    return (CUresult)strtol(action, NULL, 10);
}

#define REQUIRE(condition, status) \
    do { \
        if (!(condition)) \
            return status; \
    } while (0)

#define CALL() \
    CUresult fault = injected_fault(__func__); \
    REQUIRE(fault == CUDA_SUCCESS, fault)

#define DEVICE_CALL(device) \
    CALL(); \
    REQUIRE(state, CUDA_ERROR_NOT_INITIALIZED); \
    REQUIRE((device) >= 0 && (device) < device_count, CUDA_ERROR_INVALID_DEVICE)

#define CONTEXT_CALL() \
    CALL(); \
    REQUIRE(current && current->retained, CUDA_ERROR_INVALID_CONTEXT)

/* CUDA's order need not be NVML's, so here it is the reverse. */
static void find_devices(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (int gpu = state->gpu_count; gpu-- > 0;) {
        int instances = gpu_option(&state->gpus[gpu], GPU_MIG);
        for (int instance = NO_INSTANCE; instance < instances; instance++) {
            char uuid[TEXT_SIZE];
            state_format_uuid(gpu, instance, uuid);
            if (!visible || strstr(visible, uuid)) {
                contexts[device_count++] = (struct CUctx_st){gpu, MAX(instance, 0)};
                break;
            }
        }
    }
}

CUresult cuInit(unsigned flags)
{
    CALL();
    const char *path = getenv("GPUSIM_STATE");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    if (!state && path) {
        state = state_open(path);
        if (state)
            find_devices();
    }
    return device_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_SUCCESS ? "no error" : "simulated failure";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    DEVICE_CALL(0);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DEVICE_CALL(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

/* As in the real one, a GPU in MIG mode answers for an instance: the first, or a named one. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    DEVICE_CALL(device);
    char text[TEXT_SIZE];
    int gpu = contexts[device].gpu, instance = contexts[device].instance;
    state_format_uuid(gpu, gpu_option(&state->gpus[gpu], GPU_MIG) ? instance : NO_INSTANCE, text);
    const char *at = strchr(text, '-');
    for (size_t i = 0; i < sizeof uuid->bytes; i++, at += 2) {
        at += *at == '-';
        uuid->bytes[i] = (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    DEVICE_CALL(device);
    REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CUDA_ERROR_INVALID_VALUE);
    *value = SM_COUNT;
    return CUDA_SUCCESS;
}

static CUresult publish_memory(CUcontext context)
{
    uint64_t pages = (context->allocated + PAGE_BYTES - 1) / PAGE_BYTES;
    int error = gpusim_hold(context->gpu, context->instance, CONTEXT_BYTES + pages * PAGE_BYTES,
                            LIST_COMPUTE);
    return error ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DEVICE_CALL(device);
    *context = &contexts[device];
    contexts[device].retained++;
    return publish_memory(*context);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    DEVICE_CALL(device);
    CUcontext context = &contexts[device];
    REQUIRE(context->retained, CUDA_ERROR_INVALID_CONTEXT);
    if (--context->retained == 0) {
        gpusim_load(context->gpu, 0, 1);
        gpusim_release(context->gpu);
        *context = (struct CUctx_st){context->gpu, context->instance};
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    CALL();
    current = context;
    return CUDA_SUCCESS;
}

/* GPUSIM_CUDA_PTX names a file that gets the image, for ptxas to check. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CONTEXT_CALL();
    const char *path = getenv("GPUSIM_CUDA_PTX");
    FILE *copy = path ? fopen(path, "w") : NULL;
    if (copy) {
        fputs(image, copy);
        fclose(copy);
    }
    current->image = image;
    *module = (CUmodule)current;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CONTEXT_CALL();
    char entry[128];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    REQUIRE(module == (CUmodule)current, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(strstr(current->image, entry), CUDA_ERROR_NOT_FOUND);
    *function = (CUfunction)current;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    CONTEXT_CALL();
    *total = (size_t)state->gpus[current->gpu].setting[GPU_MEMORY_TOTAL];
    *available = *total - MIN(*total, holders_used_memory(state, current->gpu, NO_INSTANCE));
    return CUDA_SUCCESS;
}

/* Like Windows, it grants more than is free. */
CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    CONTEXT_CALL();
    REQUIRE(size > 0 && current->allocated == 0, CUDA_ERROR_INVALID_VALUE);
    current->allocated = size;
    *address = FIRST_ADDRESS;
    return publish_memory(current);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t size)
{
    CONTEXT_CALL();
    (void)value;
    bool is_within =
        address >= FIRST_ADDRESS && address + size <= FIRST_ADDRESS + current->allocated;
    return is_within ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr address)
{
    CONTEXT_CALL();
    REQUIRE(address == FIRST_ADDRESS && current->allocated > 0, CUDA_ERROR_INVALID_VALUE);
    current->allocated = 0;
    return publish_memory(current);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    CONTEXT_CALL();
    unsigned blocks = grid_x * grid_y * grid_z, threads = block_x * block_y * block_z;
    REQUIRE(function == (CUfunction)current && !stream, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(blocks > 0 && blocks <= SM_COUNT && threads > 0 && threads <= 1024 && !shared_bytes &&
                parameters && !extra,
            CUDA_ERROR_INVALID_VALUE);
    uint64_t length = *(const uint64_t *)parameters[0];
    REQUIRE(length <= WATCHDOG, CUDA_ERROR_LAUNCH_TIMEOUT);

    int error = gpusim_queue(current->gpu, (int64_t)length);
    /* Read afterwards, so that no event is done before its kernels are. */
    int64_t now = monotonic_now();
    current->queue_end = MAX(current->queue_end, now) + (int64_t)length;
    return error ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    CONTEXT_CALL();
    REQUIRE(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(current->event_count < MAX_CONTEXT_EVENTS, CUDA_ERROR_OUT_OF_MEMORY);
    *event = &current->events[current->event_count++];
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    CONTEXT_CALL();
    REQUIRE(!stream, CUDA_ERROR_INVALID_HANDLE);
    event->done_at = current->queue_end;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    CONTEXT_CALL();
    return monotonic_now() >= event->done_at ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    CONTEXT_CALL();
    struct timespec until = {event->done_at / SECOND, event->done_at % SECOND};
    while (monotonic_now() < event->done_at)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return CUDA_SUCCESS;
}
