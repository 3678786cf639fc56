cmake_minimum_required(VERSION 3.15)
project(gputime VERSION 0.1.0 LANGUAGES C)

option(GPUTIME_WERROR "Treat warnings as errors" OFF)
option(GPUTIME_SANITIZE "Build with ASan and UBSan" OFF)
option(GPUTIME_UNIT_TESTS "Build the C tests, which need cmocka" OFF)
set(NVML_INCLUDE_DIR "" CACHE PATH "Where nvml.h is; only the stand-in and the tests need it")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "gputime runs on Linux only.")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                    -Wno-missing-field-initializers)
if(GPUTIME_WERROR)
    add_compile_options(-Werror)
endif()
if(GPUTIME_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    add_compile_options(${sanitizers} -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
endif()

find_package(Threads REQUIRED)
include(cmake/web.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/cli/main\\.c$|/src/os/windows/")
file(GLOB os_sources CONFIGURE_DEPENDS src/os/posix/*.c)
set_source_files_properties(${os_sources} PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)

add_library(gputime_core STATIC ${core_sources} "${web_source}")
target_include_directories(gputime_core PUBLIC src)
target_compile_definitions(gputime_core PUBLIC GPUTIME_VERSION="${PROJECT_VERSION}"
                                               _FILE_OFFSET_BITS=64)
target_link_libraries(gputime_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(gputime src/cli/main.c)
target_link_libraries(gputime PRIVATE gputime_core)
# Symbols are then bound once, not again in each of the three processes.
target_link_options(gputime PRIVATE LINKER:-z,now)

if(SKBUILD)
    install(TARGETS gputime DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
    install(TARGETS gputime)
endif()

include(cmake/manual.cmake)
add_subdirectory(lib)

if(NVML_INCLUDE_DIR)
    add_subdirectory(tests/sim)
    add_executable(made_up_training tests/made_up/training.c)
    target_link_libraries(made_up_training PRIVATE gputime_core)
endif()
if(GPUTIME_UNIT_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
