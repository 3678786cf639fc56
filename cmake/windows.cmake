# What every target needs to build for Windows 10 and later.
add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI NOMINMAX
                        _CRT_SECURE_NO_WARNINGS)
if(MSVC)
    if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
        if(MSVC_VERSION LESS 1935)
            message(FATAL_ERROR "C11's atomics need Visual Studio 2022 17.5 or later.")
        endif()
        add_compile_options(/experimental:c11atomics)
        # Not every release that has the atomics knows this keyword.
        add_compile_options("/D_Thread_local=__declspec(thread)")
    endif()
    # The runtime is linked in, so that nothing has to be installed beside the program.
    set(CMAKE_MSVC_RUNTIME_LIBRARY "MultiThreaded$<$<CONFIG:Debug>:Debug>")
    add_compile_options(/utf-8)
    # Otherwise NAN is no constant in some releases of the SDK.
    add_compile_definitions(_UCRT_NOISY_NAN)
    set(include_first /FI)
    set(linux_sized_stack /STACK:8388608)
else()
    add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
    # Its isnan() mentions a float for every type.
    add_compile_options(-Wno-float-conversion)
    add_link_options(-static)
    set(include_first -include)
    set(linux_sized_stack --stack,8388608)
endif()
