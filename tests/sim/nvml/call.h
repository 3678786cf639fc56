/* What every NVML call goes through: checks, faults, latency, locking and accounting. */
#ifndef SIM_CALL_H
#define SIM_CALL_H

/* The real library exports every version of a function under its own name. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop

#include "machine/state.h"

/* The driver release that this build of the library imitates. */
struct variant {
    int release;
    const char *driver_version;
    int cuda_version;
    bool is_stub;
};

extern const struct variant variant;

struct call {
    struct state *state;
    struct gpu *gpu;
    int index, instance; /* NO_GPU and NO_INSTANCE where they do not apply */
    int64_t now;
    nvmlReturn_t status; /* why the call may not go ahead */
    enum function function;
    int64_t entered;
    bool locked;
};

/* The two halves of starting a call. Between them, a handle lookup works out its GPU. */
bool call_enter(struct call *call, enum function function);
bool call_admit(struct call *call, int index, int instance);
bool call_admit_device(struct call *call, nvmlDevice_t device);
void call_leave(struct call *call);

/* Each declares `call`, which ends on every return, and returns early if the call is refused. */
#define CALL_ENTER(name) \
    __attribute__((cleanup(call_leave))) struct call call; \
    if (!call_enter(&call, FN_##name)) \
    return call.status

#define SYSTEM_CALL(name) \
    CALL_ENTER(name); \
    if (!call_admit(&call, NO_GPU, NO_INSTANCE)) \
    return call.status

#define DEVICE_CALL(name, device) \
    CALL_ENTER(name); \
    if (!call_admit_device(&call, device)) \
    return call.status

/* The usual end of a getter. */
#define REPLY(output, value) \
    ((output) ? (*(output) = (value), NVML_SUCCESS) : NVML_ERROR_INVALID_ARGUMENT)

nvmlReturn_t reply_text(char *output, unsigned size, const char *text);

nvmlDevice_t handle_for(int index, int instance);

/* How many nvmlInit calls of this process await their nvmlShutdown. */
extern _Atomic int init_count;

static inline bool call_is_on_mig_parent(const struct call *call)
{
    return call->instance == NO_INSTANCE && gpu_option(call->gpu, GPU_MIG) > 0;
}

struct mig_shape {
    unsigned index, gpu_instance_id; /* neither is the ordinal that scenarios use */
    int slices, gigabytes;           /* as in its profile's name */
    uint64_t total, idle_used;
};

struct mig_shape mig_shape(const struct gpu *gpu, int instance);

#endif
