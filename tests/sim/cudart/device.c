/* The calls that only describe the device, or that have nothing to do here. */
#include <dlfcn.h>

#include "cudart/cudart.h"

/* The start of struct cudaDeviceProp, whose header needs a compiler's own. */
struct properties {
    char name[256];
    unsigned char uuid[16];
    char luid[12];
    size_t memory, shared_memory;
    int registers, warp_size;
    size_t pitch;
    int limits[7];
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
    int processors, texture_limits[41];
    size_t surface_alignment;
    int runs_concurrently, has_ecc, pci_bus, pci_device, pci_domain;
};

int cudartsim_synchronizations, cudartsim_has_context;

/* The UUID and the bus are those of the stand-in driver's first GPU. */
EXPORTED int cudaGetDeviceProperties(struct properties *properties)
{
    *properties = (struct properties){
        .name = "Simulated H100 80GB",
        .uuid = {0x9e, 0x37, 0x79, 0xb1, 0x51, 0x51, 0x40, 0x00, 0x80, 0x00, [15] = 1},
        .memory = CAPACITY,
        .warp_size = 32,
        .major = 9,
        .processors = 132,
        .pci_bus = 0x18,
    };
    return SUCCESS;
}

EXPORTED int cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = *greatest = 0;
    return SUCCESS;
}

#define GIVES(function, value) \
    EXPORTED int function(int *answer) \
    { \
        *answer = (value); \
        return SUCCESS; \
    }
#define SUCCEEDS(function) \
    EXPORTED int function(void) \
    { \
        return SUCCESS; \
    }
#define SYNCHRONIZES(function) \
    EXPORTED int function(void) \
    { \
        cudartsim_synchronizations++; \
        return SUCCESS; \
    }

GIVES(cudaGetDeviceCount, 1)
GIVES(cudaGetDevice, 0)
GIVES(cudaDriverGetVersion, 13000)
GIVES(cuDeviceGet, 0)
GIVES(cuDeviceGetAttribute, 0)
SUCCEEDS(cudaSetDevice)
SUCCEEDS(cudaDeviceSetGraphMemAttribute)
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaDeviceGetDefaultMemPool)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SYNCHRONIZES(cudaDeviceSynchronize)
SYNCHRONIZES(cudaStreamSynchronize)
SYNCHRONIZES(cudaEventSynchronize)

EXPORTED int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active)
{
    (void)device;
    *flags = 0;
    *is_active = cudartsim_has_context;
    return SUCCESS;
}

static int do_nothing(void)
{
    return SUCCESS;
}

/* PyTorch insists on finding many that it never calls, and mapping pages is nothing here. */
EXPORTED int cudaGetDriverEntryPointByVersion(const char *name, int (**function)(void), int version,
                                              uint64_t flags, int *status)
{
    (void)version, (void)flags;
    *(void **)function = dlsym(RTLD_DEFAULT, name);
    *function = *function ? *function : do_nothing;
    *status = 0;
    return SUCCESS;
}
