cmake_minimum_required(VERSION 3.15)
project(gputime VERSION 0.1.0 LANGUAGES C)

option(GPUTIME_WERROR "Treat warnings as errors" OFF)
option(GPUTIME_SANITIZE "Build with ASan and UBSan" OFF)
option(GPUTIME_UNIT_TESTS "Build the C tests, which need cmocka" OFF)
set(NVML_INCLUDE_DIR "" CACHE PATH "Where nvml.h is; only the stand-in and the tests need it")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT (WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 8))
    message(FATAL_ERROR "gputime runs on Linux and 64-bit Windows only.")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT MSVC)
    add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes
                        -Wvla -Wno-missing-field-initializers $<$<BOOL:${GPUTIME_WERROR}>:-Werror>)
endif()
if(GPUTIME_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    add_compile_options(${sanitizers} -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
endif()

if(WIN32)
    include(cmake/windows.cmake)
    set(other_system posix)
else()
    find_package(Threads REQUIRED)
    set(other_system windows)
endif()
include(cmake/web.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/cli/main\\.c$|/src/os/${other_system}/")
file(GLOB os_sources CONFIGURE_DEPENDS src/os/posix/*.c)
set_source_files_properties(${os_sources} PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)

add_library(gputime_core STATIC ${core_sources} "${web_source}")
target_include_directories(gputime_core PUBLIC src)
target_compile_definitions(gputime_core PUBLIC GPUTIME_VERSION="${PROJECT_VERSION}"
                                               _FILE_OFFSET_BITS=64)

add_executable(gputime src/cli/main.c)
target_link_libraries(gputime PRIVATE gputime_core)
if(WIN32)
    target_compile_options(gputime_core PUBLIC
                           "${include_first}${PROJECT_SOURCE_DIR}/src/os/windows/prelude.h")
    target_link_libraries(gputime_core PUBLIC advapi32 bcrypt iphlpapi ntdll winhttp ws2_32)
    target_link_options(gputime PRIVATE "LINKER:${linux_sized_stack}")
    # Beside lib/gputime, also under Visual Studio, which would add a directory.
    set_target_properties(gputime PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
else()
    target_link_libraries(gputime_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
    # Symbols are then bound once, not again in each of the three processes.
    target_link_options(gputime PRIVATE LINKER:-z,now)
endif()

if(SKBUILD)
    install(TARGETS gputime DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
    install(TARGETS gputime)
endif()

include(cmake/manual.cmake)
add_subdirectory(lib)

if(NVML_INCLUDE_DIR AND WIN32)
    add_subdirectory(tests/windows)
elseif(NVML_INCLUDE_DIR)
    add_subdirectory(tests/sim)
    add_executable(made_up_training tests/made_up/training.c)
    target_link_libraries(made_up_training PRIVATE gputime_core)
endif()
if(GPUTIME_UNIT_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
