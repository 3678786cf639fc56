/* Holds our own declarations of the CUDA driver API against NVIDIA's header. */
#include <cuda.h>

#include "check.h"

/* With our opaque types under NVIDIA's names, the compiler can compare whole prototypes. */
#define cuda_uuid CUuuid_st
#define cuda_context CUctx_st
#define cuda_module CUmod_st
#define cuda_function CUfunc_st
#define cuda_stream CUstream_st
#define cuda_event CUevent_st
#include "load/cuda.h"

TEST(constants_match)
{
    assert_int_equal(CUDA_OK, CUDA_SUCCESS);
    assert_int_equal(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
    assert_int_equal(CUDA_DEVICE_UNAVAILABLE, CUDA_ERROR_DEVICE_UNAVAILABLE);
    assert_int_equal(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
    assert_int_equal(CUDA_NO_JIT_COMPILER, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
    assert_int_equal(CUDA_JIT_DISABLED, CUDA_ERROR_JIT_COMPILATION_DISABLED);
    assert_int_equal(CUDA_NOT_READY, CUDA_ERROR_NOT_READY);
    assert_int_equal(CUDA_SYSTEM_NOT_READY, CUDA_ERROR_SYSTEM_NOT_READY);
    assert_int_equal(CUDA_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    assert_int_equal(CUDA_ATTRIBUTE_SM_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    assert_int_equal(CUDA_EVENT_SLEEPS, CU_EVENT_BLOCKING_SYNC);
    assert_int_equal(CUDA_EVENT_UNTIMED, CU_EVENT_DISABLE_TIMING);
    assert_int_equal(CUDA_UUID_SIZE, sizeof(CUuuid));
    assert_int_equal(sizeof(int), sizeof(CUresult));
}

/* What each member is meant to be. The header's macros turn these into the newest symbols. */
#define MEANT_init cuInit
#define MEANT_error_text cuGetErrorString
#define MEANT_device_count cuDeviceGetCount
#define MEANT_device_at cuDeviceGet
#define MEANT_device_uuid cuDeviceGetUuid
#define MEANT_device_attribute cuDeviceGetAttribute
#define MEANT_context_retain cuDevicePrimaryCtxRetain
#define MEANT_context_release cuDevicePrimaryCtxRelease
#define MEANT_context_use cuCtxSetCurrent
#define MEANT_module_load cuModuleLoadData
#define MEANT_module_function cuModuleGetFunction
#define MEANT_memory_info cuMemGetInfo
#define MEANT_memory_allocate cuMemAlloc
#define MEANT_memory_fill cuMemsetD8
#define MEANT_memory_free cuMemFree
#define MEANT_launch cuLaunchKernel
#define MEANT_event_create cuEventCreate
#define MEANT_event_record cuEventRecord
#define MEANT_event_query cuEventQuery
#define MEANT_event_await cuEventSynchronize

#define QUOTED(symbol) #symbol
#define SYMBOL_OF(function) QUOTED(function)

TEST(every_function_has_the_symbol_and_the_parameters_of_the_header)
{
    /* NOLINTBEGIN(bugprone-macro-parentheses): parameters is part of a type */
#define X(member, parameters, ...) \
    assert_string_equal(((const char *const[]){__VA_ARGS__})[0], SYMBOL_OF(MEANT_##member)); \
    assert_true(_Generic(&MEANT_##member, CUresult(*) parameters: true, default: false));
    CUDA_FUNCTIONS(X)
#undef X
    /* NOLINTEND(bugprone-macro-parentheses) */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_match),
        cmocka_unit_test(every_function_has_the_symbol_and_the_parameters_of_the_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
