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

#define CUDA_UUID_SIZE 16

struct cuda_uuid;
struct cuda_context;
struct cuda_module;
struct cuda_function;
struct cuda_stream;
struct cuda_event;

/* Member, parameters, and symbols from the newest. */
#define CUDA_FUNCTIONS(X) \
    X(init, (unsigned flags), "cuInit") \
    X(error_text, (unsigned status, const char **text), "cuGetErrorString") \
    X(device_count, (int *count), "cuDeviceGetCount") \
    X(device_at, (int *device, int ordinal), "cuDeviceGet") \
    X(device_uuid, (struct cuda_uuid * uuid, int device), "cuDeviceGetUuid_v2", "cuDeviceGetUuid") \
    X(device_attribute, (int *value, unsigned attribute, int device), "cuDeviceGetAttribute") \
    X(context_retain, (struct cuda_context * *context, int device), "cuDevicePrimaryCtxRetain") \
    X(context_release, (int device), "cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease") \
    X(context_use, (struct cuda_context * context), "cuCtxSetCurrent") \
    X(module_load, (struct cuda_module * *module, const void *image), "cuModuleLoadData") \
    X(module_function, \
      (struct cuda_function * *function, struct cuda_module * module, const char *name), \
      "cuModuleGetFunction") \
    X(memory_info, (size_t *available, size_t *total), "cuMemGetInfo_v2") \
    X(memory_allocate, (unsigned long long *address, size_t size), "cuMemAlloc_v2") \
    X(memory_fill, (unsigned long long address, unsigned char value, size_t size), \
      "cuMemsetD8_v2") \
    X(memory_free, (unsigned long long address), "cuMemFree_v2") \
    X(launch, \
      (struct cuda_function * function, unsigned grid_x, unsigned grid_y, unsigned grid_z, \
       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, \
       struct cuda_stream *stream, void **parameters, void **extra), \
      "cuLaunchKernel") \
    X(event_create, (struct cuda_event * *event, unsigned flags), "cuEventCreate") \
    X(event_record, (struct cuda_event * event, struct cuda_stream * stream), "cuEventRecord") \
    X(event_query, (struct cuda_event * event), "cuEventQuery") \
    X(event_await, (struct cuda_event * event), "cuEventSynchronize")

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
