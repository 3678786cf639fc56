/*
 * The part of NVML that we use, declared here so that building needs no CUDA toolkit.
 * tests/unit/nvml_abi_test.c holds these declarations against NVIDIA's header.
 */
#ifndef GPUTIME_SOURCE_NVML_API_H
#define GPUTIME_SOURCE_NVML_API_H

#include "source/backend.h"

enum nv_status {
    NV_OK = 0,
    NV_NOT_SUPPORTED = 3,
    NV_NO_PERMISSION = 4,
    NV_NOT_FOUND = 6,
    NV_INSUFFICIENT_SIZE = 7,
    NV_DRIVER_NOT_LOADED = 9,
    NV_FUNCTION_NOT_FOUND = 13,
    NV_GPU_LOST = 15,
    NV_RESET_REQUIRED = 16,
    NV_BLOCKED_BY_OS = 17,
    NV_VERSION_MISMATCH = 18,
    NV_UNKNOWN_ERROR = 999,
};

enum { NV_RING_POWER = 0, NV_RING_GPU = 1, NV_RING_MEMORY = 2 };
enum { NV_CLOCK_SM = 1, NV_CLOCK_MEMORY = 2 };
enum { NV_PCIE_TX = 0, NV_PCIE_RX = 1 };
enum { NV_SENSOR_GPU = 0 };
enum { NV_MIG_ENABLED = 1 };
enum { NV_EVENT_XID = 8 };
enum { NV_DOUBLE, NV_UINT, NV_ULONG, NV_ULONGLONG, NV_LONGLONG, NV_INT, NV_USHORT };

enum {
    NV_FIELD_ECC_CORRECTED = 3,
    NV_FIELD_ECC_UNCORRECTED = 4,
    NV_FIELD_MEMORY_TEMPERATURE = 82,
    NV_FIELD_NVLINK_TX = 138,
    NV_FIELD_NVLINK_RX = 139,
    NV_FIELD_PCIE_TX = 197,
    NV_FIELD_PCIE_RX = 198,
};

enum {
    NV_GPM_BUSY = 1,
    NV_GPM_SM = 2,
    NV_GPM_TENSOR = 5,
    NV_GPM_DRAM = 10,
    NV_GPM_PCIE_TX = 20,
    NV_GPM_PCIE_RX = 21,
    NV_GPM_NVLINK_RX = 60,
    NV_GPM_NVLINK_TX = 61,
    NV_GPM_VERSION = 1,
    /* The header's array has grown from 98 to 333, and a library may touch all of its own. */
    NV_GPM_ROOM = 1024,
};

#define NV_VERSION(type, number) ((unsigned)sizeof(type) | (unsigned)(number) << 24)
#define NV_ALL_LINKS UINT32_MAX

union nv_value {
    double as_double;
    int as_int;
    unsigned as_uint;
    unsigned long as_ulong;
    unsigned long long as_ulonglong;
    long long as_longlong;
    unsigned short as_ushort;
};

struct nv_memory_v1 {
    uint64_t total, free, used;
};

struct nv_memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

/* How every version of a process entry starts. */
struct nv_process {
    unsigned pid;
    uint64_t memory;
};

enum { NV_PROCESS_V1_SIZE = 16, NV_PROCESS_V2_SIZE = 24, NV_PROCESS_R535_SIZE = 32 };

struct nv_pci {
    char legacy_bus_id[16];
    unsigned numbers[5];
    char bus_id[32];
};

struct nv_sample {
    uint64_t stamp;
    union nv_value value;
};

struct nv_utilization {
    unsigned gpu, memory;
};

struct nv_process_sample {
    unsigned pid;
    uint64_t stamp;
    unsigned sm, memory, encoder, decoder;
};

struct nv_temperature {
    unsigned version;
    int sensor, celsius;
};

struct nv_field {
    unsigned id, scope;
    int64_t stamp, latency;
    int type, status;
    union nv_value value;
};

struct nv_event {
    void *device;
    uint64_t type, data;
    unsigned gpu_instance, compute_instance;
};

struct nv_gpm_support {
    unsigned version, is_supported;
};

struct nv_gpm_metric {
    unsigned id;
    int status;
    double value;
    char *names[3];
};

struct nv_gpm_query {
    unsigned version, count;
    void *earlier, *later;
    struct nv_gpm_metric metrics[NV_GPM_ROOM];
};

/* clang-format off */
/* member, parameters, symbols from newest to oldest */
#define NV_FUNCTIONS(X) \
    X(init, (void), "nvmlInit_v2", "nvmlInit") \
    X(driver_version, (char *, unsigned), "nvmlSystemGetDriverVersion") \
    X(count, (unsigned *), "nvmlDeviceGetCount_v2", "nvmlDeviceGetCount") \
    X(handle, (unsigned, void **), "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex") \
    X(name, (void *, char *, unsigned), "nvmlDeviceGetName") \
    X(uuid, (void *, char *, unsigned), "nvmlDeviceGetUUID") \
    X(minor, (void *, unsigned *), "nvmlDeviceGetMinorNumber") \
    X(pci, (void *, struct nv_pci *), "nvmlDeviceGetPciInfo_v3") \
    X(numa_node, (void *, unsigned *), "nvmlDeviceGetNumaNodeId") \
    X(mig_mode, (void *, unsigned *, unsigned *), "nvmlDeviceGetMigMode") \
    X(mig_capacity, (void *, unsigned *), "nvmlDeviceGetMaxMigDeviceCount") \
    X(mig_handle, (void *, unsigned, void **), "nvmlDeviceGetMigDeviceHandleByIndex") \
    X(mig_gpu_instance, (void *, unsigned *), "nvmlDeviceGetGpuInstanceId") \
    X(mig_compute_instance, (void *, unsigned *), "nvmlDeviceGetComputeInstanceId") \
    X(memory_v1, (void *, struct nv_memory_v1 *), "nvmlDeviceGetMemoryInfo") \
    X(memory_v2, (void *, struct nv_memory_v2 *), "nvmlDeviceGetMemoryInfo_v2") \
    X(samples, (void *, int, uint64_t, int *, unsigned *, struct nv_sample *), \
      "nvmlDeviceGetSamples") \
    X(utilization, (void *, struct nv_utilization *), "nvmlDeviceGetUtilizationRates") \
    X(process_utilization, (void *, struct nv_process_sample *, unsigned *, uint64_t), \
      "nvmlDeviceGetProcessUtilization") \
    X(power, (void *, unsigned *), "nvmlDeviceGetPowerUsage") \
    X(power_limit, (void *, unsigned *), \
      "nvmlDeviceGetEnforcedPowerLimit", "nvmlDeviceGetPowerManagementLimit") \
    X(energy, (void *, uint64_t *), "nvmlDeviceGetTotalEnergyConsumption") \
    X(temperature_v1, (void *, int, unsigned *), "nvmlDeviceGetTemperature") \
    X(temperature_v2, (void *, struct nv_temperature *), "nvmlDeviceGetTemperatureV") \
    X(clock, (void *, int, unsigned *), "nvmlDeviceGetClockInfo") \
    X(throttle_reasons, (void *, uint64_t *), \
      "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons") \
    X(fan, (void *, unsigned *), "nvmlDeviceGetFanSpeed") \
    X(fields, (void *, int, struct nv_field *), "nvmlDeviceGetFieldValues") \
    X(pcie_throughput, (void *, int, unsigned *), "nvmlDeviceGetPcieThroughput") \
    X(events_create, (void **), "nvmlEventSetCreate") \
    X(events_register, (void *, uint64_t, void *), "nvmlDeviceRegisterEvents") \
    X(events_wait, (void *, struct nv_event *, unsigned), \
      "nvmlEventSetWait_v2", "nvmlEventSetWait") \
    X(gpm_support, (void *, struct nv_gpm_support *), "nvmlGpmQueryDeviceSupport") \
    X(gpm_allocate, (void **), "nvmlGpmSampleAlloc") \
    X(gpm_sample, (void *, void *), "nvmlGpmSampleGet") \
    X(gpm_mig_sample, (void *, unsigned, void *), "nvmlGpmMigSampleGet") \
    X(gpm_metrics, (struct nv_gpm_query *), "nvmlGpmMetricsGet")
/* clang-format on */

enum nv_list_kind { NV_LIST_COMPUTE, NV_LIST_GRAPHICS, NV_LIST_MPS, NV_LIST_KINDS };

struct nv_list_call {
    int (*call)(void *, unsigned *, void *);
    size_t entry_size;
};

/* A function that the driver lacks is NULL. */
struct nv_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarations */
#define X(member, parameters, ...) int(*member) parameters;
    NV_FUNCTIONS(X)
#undef X
    struct nv_list_call lists[NV_LIST_KINDS];
    const char *(*error_string)(int);
};

extern struct nv_api nv;

#define NV_CALL(member, ...) (nv.member ? nv.member(__VA_ARGS__) : NV_FUNCTION_NOT_FOUND)

/* Finds, loads and initialises the library. */
bool nv_start(struct problem *problem);
const char *nv_describe(int status);

/* NAN for a type that we do not know. */
double nv_number(int type, union nv_value value);

#endif
