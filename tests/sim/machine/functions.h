/* The NVML functions that can be counted and made to fail. All versions share one name. */
#ifndef SIM_FUNCTIONS_H
#define SIM_FUNCTIONS_H

enum function_flag {
    TAKES_MIG = 1, /* accepts the handle of a MIG instance */
    LOCK_FREE = 2, /* runs without the state's lock */
};

/* X(name without "nvml", latency in microseconds, flags). README.md says which are guesses. */
#define FUNCTIONS(X) \
    X(Init, 0, 0) \
    X(Shutdown, 0, 0) \
    X(SystemGetDriverVersion, 0, 0) \
    X(SystemGetNVMLVersion, 0, 0) \
    X(SystemGetCudaDriverVersion, 0, 0) \
    X(DeviceGetCount, 0, 0) \
    X(DeviceGetHandleByIndex, 0, 0) \
    X(DeviceGetHandleByUUID, 0, 0) \
    X(DeviceGetHandleByPciBusId, 0, 0) \
    X(DeviceGetName, 0, TAKES_MIG) \
    X(DeviceGetUUID, 0, TAKES_MIG) \
    X(DeviceGetIndex, 0, TAKES_MIG) \
    X(DeviceGetSerial, 0, 0) \
    X(DeviceGetMinorNumber, 0, 0) \
    X(DeviceGetPciInfo, 0, 0) \
    X(DeviceGetArchitecture, 0, 0) \
    X(DeviceGetCudaComputeCapability, 0, 0) \
    X(DeviceGetComputeMode, 0, 0) \
    X(DeviceGetPersistenceMode, 0, 0) \
    X(DeviceGetDisplayActive, 0, 0) \
    X(DeviceGetDisplayMode, 0, 0) \
    X(DeviceGetDriverModel, 0, 0) \
    X(DeviceGetCurrPcieLinkGeneration, 0, 0) \
    X(DeviceGetMaxPcieLinkGeneration, 0, 0) \
    X(DeviceGetCurrPcieLinkWidth, 0, 0) \
    X(DeviceGetMaxPcieLinkWidth, 0, 0) \
    X(DeviceGetNvLinkState, 0, 0) \
    X(DeviceGetNumaNodeId, 0, 0) \
    X(DeviceGetMemoryInfo, 12, TAKES_MIG | LOCK_FREE) \
    X(DeviceGetBAR1MemoryInfo, 12, TAKES_MIG) \
    X(DeviceGetConfComputeMemSizeInfo, 12, 0) \
    X(DeviceGetComputeRunningProcesses, 4500, TAKES_MIG) \
    X(DeviceGetGraphicsRunningProcesses, 4500, TAKES_MIG) \
    X(DeviceGetMPSComputeRunningProcesses, 4500, TAKES_MIG) \
    X(DeviceGetRunningProcessDetailList, 4500, TAKES_MIG) \
    X(DeviceGetProcessUtilization, 100, 0) \
    X(DeviceGetUtilizationRates, 2.5, 0) \
    X(DeviceGetEncoderUtilization, 2.5, 0) \
    X(DeviceGetDecoderUtilization, 2.5, 0) \
    X(DeviceGetSamples, 100, 0) \
    X(DeviceGetPowerUsage, 360, 0) \
    X(DeviceGetTotalEnergyConsumption, 100, 0) \
    X(DeviceGetEnforcedPowerLimit, 100, 0) \
    X(DeviceGetPowerManagementLimit, 100, 0) \
    X(DeviceGetTemperature, 100, 0) \
    X(DeviceGetTemperatureV, 100, 0) \
    X(DeviceGetTemperatureThreshold, 100, 0) \
    X(DeviceGetFanSpeed, 137, 0) \
    X(DeviceGetClockInfo, 100, 0) \
    X(DeviceGetMaxClockInfo, 100, 0) \
    X(DeviceGetPerformanceState, 100, 0) \
    X(DeviceGetCurrentClocksEventReasons, 100, 0) \
    X(DeviceGetCurrentClocksThrottleReasons, 100, 0) \
    X(DeviceGetViolationStatus, 100, 0) \
    X(DeviceGetTotalEccErrors, 100, 0) \
    X(DeviceGetPcieThroughput, 0, 0) \
    X(DeviceGetFieldValues, 100, 0) \
    X(DeviceGetMigMode, 0, 0) \
    X(DeviceGetMaxMigDeviceCount, 0, 0) \
    X(DeviceGetMigDeviceHandleByIndex, 0, 0) \
    X(DeviceIsMigDeviceHandle, 0, TAKES_MIG) \
    X(DeviceGetDeviceHandleFromMigDeviceHandle, 0, TAKES_MIG) \
    X(DeviceGetGpuInstanceId, 0, TAKES_MIG) \
    X(DeviceGetComputeInstanceId, 0, TAKES_MIG) \
    X(GpmQueryDeviceSupport, 0, TAKES_MIG) \
    X(GpmSampleAlloc, 0, 0) \
    X(GpmSampleFree, 0, 0) \
    X(GpmSampleGet, 100, TAKES_MIG) \
    X(GpmMigSampleGet, 100, 0) \
    X(GpmMetricsGet, 100, 0) \
    X(EventSetCreate, 0, 0) \
    X(EventSetFree, 0, 0) \
    X(EventSetWait, 0, LOCK_FREE) \
    X(DeviceGetSupportedEventTypes, 0, 0) \
    X(DeviceRegisterEvents, 0, 0)

enum function {
#define X(name, latency_us, flags) FN_##name,
    FUNCTIONS(X)
#undef X
        FUNCTION_COUNT
};

#endif
