/*
 * The build puts this before every file of the program. It replaces the few ISO C functions that
 * on Windows would take text in a legacy code page, or know too few errors.
 */
#ifndef GPUTIME_OS_WINDOWS_PRELUDE_H
#define GPUTIME_OS_WINDOWS_PRELUDE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *windows_getenv(const char *name);
int windows_remove(const char *path);
char *windows_strerror(int reason);

#define getenv windows_getenv
#define remove windows_remove
#define strerror windows_strerror

#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_DIALECT __MINGW_PRINTF_FORMAT
#endif

#if defined _MSC_VER && !defined __clang__
#include <intrin.h>

static inline int __builtin_clzll(unsigned long long value)
{
    unsigned long highest;
    _BitScanReverse64(&highest, value);
    return 63 - (int)highest;
}

static inline int __builtin_ctzll(unsigned long long value)
{
    unsigned long lowest;
    _BitScanForward64(&lowest, value);
    return (int)lowest;
}
#endif

#endif
