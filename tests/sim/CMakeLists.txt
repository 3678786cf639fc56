cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(gpusim C)
endif()

set(NVML_INCLUDE_DIR "" CACHE PATH "Folder that holds NVIDIA's nvml.h")
if(NOT EXISTS "${NVML_INCLUDE_DIR}/nvml.h")
    message(FATAL_ERROR "Set NVML_INCLUDE_DIR to the folder of nvml.h (PyPI: nvidia-nvml-dev)")
endif()
find_package(Threads REQUIRED)

function(sim_configure target)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
    target_include_directories(${target} SYSTEM PRIVATE "${NVML_INCLUDE_DIR}")
    # Python loads these libraries too, and it has no sanitizer runtime.
    target_compile_options(${target} PRIVATE
        -O2 -fno-sanitize=all -Wall -Wextra -Wshadow -Wconversion)
    target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:--no-undefined)
    target_link_libraries(${target} PRIVATE Threads::Threads)
endfunction()

add_library(sim_machine OBJECT
    machine/holders.c machine/loads.c machine/meters.c machine/noise.c machine/settings.c
    machine/state.c)
sim_configure(sim_machine)

add_library(sim_nvml OBJECT
    nvml/call.c nvml/device.c nvml/events.c nvml/fields.c nvml/gpm.c nvml/memory.c nvml/mig.c
    nvml/processes.c nvml/samples.c nvml/sensors.c nvml/system.c)
sim_configure(sim_nvml)

add_library(sim_client SHARED client/control.c client/job.c $<TARGET_OBJECTS:sim_machine>)
sim_configure(sim_client)
set_target_properties(sim_client PROPERTIES
    OUTPUT_NAME gpusim LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim")

# Every variant links the same code and hides the symbols that came after its release.
set(added_after_535 nvmlDeviceGetRunningProcessDetailList nvmlDeviceGetTemperatureV
    nvmlDeviceGetNumaNodeId)
set(added_after_470 ${added_after_535}
    nvmlDeviceGetComputeRunningProcesses_v3 nvmlDeviceGetGraphicsRunningProcesses_v3
    nvmlDeviceGetMPSComputeRunningProcesses_v3 nvmlDeviceGetMemoryInfo_v2
    nvmlDeviceGetConfComputeMemSizeInfo nvmlDeviceGetCurrentClocksEventReasons
    nvmlGpmQueryDeviceSupport nvmlGpmSampleAlloc nvmlGpmSampleFree nvmlGpmSampleGet
    nvmlGpmMigSampleGet nvmlGpmMetricsGet)
set(added_after_418 ${added_after_470}
    nvmlDeviceGetComputeRunningProcesses_v2 nvmlDeviceGetGraphicsRunningProcesses_v2
    nvmlDeviceGetMPSComputeRunningProcesses_v2 nvmlDeviceGetMPSComputeRunningProcesses
    nvmlEventSetWait_v2 nvmlDeviceGetArchitecture
    nvmlDeviceGetMigMode nvmlDeviceGetMaxMigDeviceCount nvmlDeviceGetMigDeviceHandleByIndex
    nvmlDeviceIsMigDeviceHandle nvmlDeviceGetDeviceHandleFromMigDeviceHandle
    nvmlDeviceGetGpuInstanceId nvmlDeviceGetComputeInstanceId)

function(sim_add_variant folder release driver_version cuda_version)
    set(target sim_${folder})
    set(exports "${CMAKE_CURRENT_BINARY_DIR}/${folder}.map")
    set(hidden ${added_after_${release}} *)
    file(GENERATE OUTPUT "${exports}" CONTENT "{ global: nvml*; local: ${hidden}; };\n")

    add_library(${target} SHARED
        nvml/variant.c $<TARGET_OBJECTS:sim_nvml> $<TARGET_OBJECTS:sim_machine>)
    sim_configure(${target})
    target_compile_definitions(${target} PRIVATE
        RELEASE=${release} DRIVER_VERSION="${driver_version}" CUDA_VERSION=${cuda_version}
        IS_STUB=$<STREQUAL:${folder},stubs>)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME nvidia-ml SUFFIX .so.1 LINK_DEPENDS "${exports}"
        LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim/${folder}")
endfunction()

sim_add_variant(current 580 580.65.06 13000)
sim_add_variant(r535 535 535.54.03 12020)
sim_add_variant(r470 470 470.256.02 11040)
sim_add_variant(r418 418 418.87.01 10010)
sim_add_variant(stubs 580 580.65.06 13000)

# In a folder of its own, so that PyTorch never takes it for a driver.
if(EXISTS "${NVML_INCLUDE_DIR}/cuda.h")
    add_library(sim_cuda SHARED cuda/driver.c client/job.c $<TARGET_OBJECTS:sim_machine>)
    sim_configure(sim_cuda)
    set_target_properties(sim_cuda PROPERTIES
        OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim/cuda")
endif()

# With the driver's name, since PyTorch opens that too.
add_library(sim_cudart SHARED cudart/device.c cudart/memory.c cudart/streams.c)
sim_configure(sim_cudart)
target_link_libraries(sim_cudart PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(sim_cudart PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim/cudart")
