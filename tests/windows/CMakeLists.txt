# The stand-in of tests/sim as DLLs. It needs GCC or Clang, so beside MSVC it is built by itself.
cmake_minimum_required(VERSION 3.16)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(gpusim C)
    add_link_options(-static)
endif()
set(NVML_INCLUDE_DIR "" CACHE PATH "Folder that holds NVIDIA's nvml.h")
set(sim "${CMAKE_CURRENT_SOURCE_DIR}/../sim")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/sim")
set(CMAKE_SHARED_LIBRARY_PREFIX_C "")

# What these would declare is in posix.h.
set(headers "${CMAKE_CURRENT_BINARY_DIR}/headers")
foreach(header linux/futex.h pthread.h sys/mman.h sys/syscall.h)
    file(GENERATE OUTPUT "${headers}/${header}" CONTENT "")
endforeach()
include_directories("${sim}" "${headers}")
include_directories(SYSTEM "${NVML_INCLUDE_DIR}")
# A timespec's nanoseconds have 32 bits here.
add_compile_options("-include${CMAKE_CURRENT_SOURCE_DIR}/sim/posix.h" -Wno-conversion)

file(GLOB machine_sources CONFIGURE_DEPENDS "${sim}/machine/*.c")
file(GLOB nvml_sources CONFIGURE_DEPENDS "${sim}/nvml/*.c")
add_library(sim_machine OBJECT ${machine_sources} sim/posix.c)

add_library(nvml SHARED ${nvml_sources} $<TARGET_OBJECTS:sim_machine>)
target_compile_definitions(nvml PRIVATE
    NVML_LIB_EXPORT RELEASE=580 DRIVER_VERSION="580.88" CUDA_VERSION=13000 IS_STUB=0)

# Under the name that the Python package looks for.
add_library(libgpusim SHARED "${sim}/client/control.c" sim/job.c $<TARGET_OBJECTS:sim_machine>)
set_target_properties(libgpusim PROPERTIES SUFFIX .so)

add_library(nvcuda SHARED "${sim}/cuda/driver.c" sim/job.c $<TARGET_OBJECTS:sim_machine>)
