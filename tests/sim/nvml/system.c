/* Initialization, versions and error texts. */
#include <stdio.h>

#include "nvml/call.h"

static nvmlReturn_t system_init(void)
{
    SYSTEM_CALL(Init);
    nvmlReturn_t status = (nvmlReturn_t)state_option(call.state, MACHINE_INIT_ERROR);
    if (status == NVML_SUCCESS) {
        call.state->observed = true;
        init_count++;
    }
    return status;
}

nvmlReturn_t nvmlInit(void)
{
    return system_init();
}

nvmlReturn_t nvmlInit_v2(void)
{
    return system_init();
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return system_init();
}

nvmlReturn_t nvmlShutdown(void)
{
    SYSTEM_CALL(Shutdown);
    init_count--;
    return NVML_SUCCESS;
}

static const char *system_driver_version(const struct state *state)
{
    return state->driver_version[0] ? state->driver_version : variant.driver_version;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    SYSTEM_CALL(SystemGetDriverVersion);
    return reply_text(version, length, system_driver_version(call.state));
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char *version, unsigned length)
{
    SYSTEM_CALL(SystemGetNVMLVersion);
    char text[2 * TEXT_SIZE];
    snprintf(text, sizeof text, "%d.%s", variant.cuda_version / 1000,
             system_driver_version(call.state));
    return reply_text(version, length, text);
}

static nvmlReturn_t system_get_cuda_version(int *version)
{
    SYSTEM_CALL(SystemGetCudaDriverVersion);
    return REPLY(version, variant.cuda_version);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version)
{
    return system_get_cuda_version(version);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    return system_get_cuda_version(version);
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    static const char *const texts[] = {
        [NVML_SUCCESS] = "Success",
        [NVML_ERROR_UNINITIALIZED] = "Uninitialized",
        [NVML_ERROR_INVALID_ARGUMENT] = "Invalid Argument",
        [NVML_ERROR_NOT_SUPPORTED] = "Not Supported",
        [NVML_ERROR_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_ERROR_NOT_FOUND] = "Not Found",
        [NVML_ERROR_INSUFFICIENT_SIZE] = "Insufficient Size",
        [NVML_ERROR_DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [NVML_ERROR_TIMEOUT] = "Timeout",
        [NVML_ERROR_FUNCTION_NOT_FOUND] = "Function Not Found",
        [NVML_ERROR_GPU_IS_LOST] = "GPU is lost",
        [NVML_ERROR_RESET_REQUIRED] = "GPU requires reset",
        [NVML_ERROR_OPERATING_SYSTEM] = "GPU access blocked by the operating system",
        [NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "Driver/library version mismatch",
        [NVML_ERROR_MEMORY] = "Insufficient Memory",
        [NVML_ERROR_ARGUMENT_VERSION_MISMATCH] = "Argument version mismatch",
        [NVML_ERROR_DEPRECATED] = "Requested functionality has been deprecated",
    };
    bool known = (size_t)result < sizeof texts / sizeof *texts && texts[result];
    return known ? texts[result] : "Unknown Error";
}
