/* The little of the CUDA driver API that a load needs. cuda_abi_test holds it against cuda.h. */
#ifndef GPUTIME_LOAD_CUDA_H
#define GPUTIME_LOAD_CUDA_H

#include "base/error.h"

enum {
    CUDA_OK = 0,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_DEVICE_UNAVAILABLE = 46,
    CUDA_NO_DEVICE = 100,
    CUDA_NO_JIT_COMPILER = 221,
    CUDA_JIT_DISABLED = 223,
    CUDA_NOT_READY = 600,
    CUDA_SYSTEM_NOT_READY = 802,
    CUDA_DRIVER_MISMATCH = 803,
};

enum { CUDA_ATTRIBUTE_SM_COUNT = 16 };
enum { CUDA_EVENT_SLEEPS = 1, CUDA_EVENT_UNTIMED = 2 };

struct cuda_uuid {
    unsigned char bytes[16];
};

/*
 * Member, parameters, and symbols from the newest. Devices are ints, device addresses have 64
 * bits, and all other handles are pointers.
 */
#define CUDA_FUNCTIONS(X) \
    X(init, (unsigned flags), "cuInit") \
    X(error_text, (int status, const char **text), "cuGetErrorString") \
    X(device_count, (int *count), "cuDeviceGetCount") \
    X(device_at, (int *device, int ordinal), "cuDeviceGet") \
    X(device_uuid, (struct cuda_uuid * uuid, int device), "cuDeviceGetUuid_v2", "cuDeviceGetUuid") \
    X(device_attribute, (int *value, int attribute, int device), "cuDeviceGetAttribute") \
    X(context_retain, (void **context, int device), "cuDevicePrimaryCtxRetain") \
    X(context_release, (int device), "cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease") \
    X(context_use, (void *context), "cuCtxSetCurrent") \
    X(module_load, (void **module, const void *image), "cuModuleLoadData") \
    X(module_function, (void **function, void *module, const char *name), "cuModuleGetFunction") \
    X(memory_info, (size_t *available, size_t *total), "cuMemGetInfo_v2") \
    X(memory_allocate, (uint64_t *address, size_t size), "cuMemAlloc_v2") \
    X(memory_fill, (uint64_t address, unsigned char value, size_t size), "cuMemsetD8_v2") \
    X(memory_free, (uint64_t address), "cuMemFree_v2") \
    X(launch, \
      (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters, \
       void **extra), \
      "cuLaunchKernel") \
    X(event_create, (void **event, unsigned flags), "cuEventCreate") \
    X(event_record, (void *event, void *stream), "cuEventRecord") \
    X(event_query, (void *event), "cuEventQuery") \
    X(event_await, (void *event), "cuEventSynchronize")

struct cuda_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define X(member, parameters, ...) int(*member) parameters;
    CUDA_FUNCTIONS(X)
#undef X
};

extern struct cuda_api cuda;

/* Loads the library and starts it, for the rest of this process's life. */
bool cuda_start(struct error *err);

/* True for CUDA_OK. Otherwise says "cannot DOING", why, and where known the remedy. */
bool cuda_check(int status, const char *doing, struct error *err);

/* Finds a device by the UUID that NVML gives it. False if CUDA does not show it. */
bool cuda_find_device(const char *uuid, int *device);

#endif
