# Cross-compiles with clang and lld for conda-forge's sysroot of CentOS 7, so that nothing of this
# machine's C library gets in. SYSROOTS is the environment that packaging/suite.mk makes.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SYSROOTS ARCHITECTURE)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${ARCHITECTURE})
set(target ${ARCHITECTURE}-conda-linux-gnu)
set(CMAKE_SYSROOT "${SYSROOTS}/${target}/sysroot")

set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET ${target})
set(CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN "${SYSROOTS}")
# Fused multiplications would round a summary differently on Arm.
set(CMAKE_C_FLAGS_INIT -ffp-contract=off)

# Stripped here, since this machine's strip knows only its own architecture.
foreach(kind EXE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld -static-libgcc -s")
endforeach()

# For ctest.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${ARCHITECTURE} -L "${CMAKE_SYSROOT}")
