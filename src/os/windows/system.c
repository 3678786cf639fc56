#include <time.h>

#include "os/socket.h"
#include "os/windows/win32.h"

#include <bcrypt.h>

const char *const os_nvml_paths[] = {"nvml.dll",
                                     "%ProgramW6432%\\NVIDIA Corporation\\NVSMI\\nvml.dll", NULL};
const char *const os_cuda_paths[] = {"nvcuda.dll", NULL};
const char *const os_zlib_names[] = {"zlib1.dll", NULL};

static DWORD library_error;

char **os_init(int argc, char **argv)
{
    /* These have been through a legacy code page. */
    (void)argc;
    (void)argv;
    static const DWORD standard[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    for (int number = 0; number <= OS_STDERR; number++) {
        HANDLE system = GetStdHandle(standard[number]);
        win32_handle_place(number, win32_stream_kind(system), system);
    }
    char *line = win32_narrow(GetCommandLineW());
    struct text_list arguments = win32_split_arguments(line);
    free(line);
    win32_become_helper(arguments.items);
    return arguments.items;
}

int64_t os_now(void)
{
    LARGE_INTEGER count, rate;
    QueryPerformanceFrequency(&rate);
    QueryPerformanceCounter(&count);
    return count.QuadPart / rate.QuadPart * SECOND +
           count.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

int64_t win32_duration(FILETIME time)
{
    return (int64_t)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * TICK;
}

int64_t win32_unix_time(FILETIME time)
{
    static const uint64_t ticks_until_1970 = UINT64_C(116444736000000000);
    uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    return (int64_t)((ticks - ticks_until_1970) * TICK);
}

int64_t os_unix_time(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return win32_unix_time(now);
}

/* A thread's own time steps by 16 ms, far more than the durations that this is used for. */
int64_t os_cpu_time(void)
{
    return os_now();
}

void os_sleep(int64_t duration)
{
    os_wait_readable(NULL, 0, os_now() + duration);
}

void os_format_time(char *out, size_t size, const char *format, int64_t unix_time, bool local)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    wchar_t text[128], *wide_format = win32_wide(format);
    bool ok = (local ? localtime_s(&parts, &seconds) : gmtime_s(&parts, &seconds)) == 0 &&
              wcsftime(text, COUNT_OF(text), wide_format, &parts);
    char *narrow = win32_narrow(ok ? text : L"");
    text_copy(out, size, narrow);
    free(narrow);
    free(wide_format);
}

int64_t os_utc_offset(int64_t unix_time)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    return localtime_s(&parts, &seconds) == 0 ? (_mkgmtime(&parts) - seconds) * SECOND : 0;
}

bool os_secret_bytes(void *bytes, size_t size)
{
    errno = EIO;
    return BCRYPT_SUCCESS(
        BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG));
}

uint64_t os_random(void)
{
    uint64_t number = 0;
    os_secret_bytes(&number, sizeof number);
    return number ^ (uint64_t)os_unix_time();
}

int64_t os_own_pid(void)
{
    return GetCurrentProcessId();
}

const char *os_hostname(void)
{
    static _Thread_local char *name;
    wchar_t wide[256];
    if (!name && GetComputerNameExW(ComputerNameDnsHostname, wide, &(DWORD){COUNT_OF(wide)}))
        name = win32_narrow(wide);
    return name;
}

struct text_list os_variables(void)
{
    struct text_list variables = {0};
    wchar_t *block = GetEnvironmentStringsW();
    if (!block)
        return variables;
    for (const wchar_t *at = block; *at; at += wcslen(at) + 1) {
        char *variable = win32_narrow(at);
        text_list_add(&variables, variable, strlen(variable));
        free(variable);
    }
    FreeEnvironmentStringsW(block);
    return variables;
}

void os_set_variable(const char *name, const char *value)
{
    wchar_t *wide_name = win32_wide(name), *wide_value = win32_wide(value);
    SetEnvironmentVariableW(wide_name, wide_value);
    free(wide_name);
    free(wide_value);
}

/* Callers keep what they get, so each different value is kept for good. */
static char *keep(char *value)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static struct text_list values;
    AcquireSRWLockExclusive(&lock);
    size_t i = 0;
    while (i < values.count && strcmp(values.items[i], value) != 0)
        i++;
    if (i == values.count)
        text_list_add(&values, value, strlen(value));
    free(value);
    value = values.items[i];
    ReleaseSRWLockExclusive(&lock);
    return value;
}

char *windows_getenv(const char *name)
{
    wchar_t *wide_name = win32_wide(name);
    DWORD count = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *wide = alloc_zeroed((count + 1) * sizeof *wide);
    GetEnvironmentVariableW(wide_name, wide, count);
    char *value = count ? keep(win32_narrow(wide)) : NULL;
    free(wide_name);
    free(wide);
    return value;
}

char *os_program_directory(void)
{
    wchar_t *wide = win32_module_path(NULL);
    char *given = win32_path_text(wide), *path = os_path_resolved(given);
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    free(wide);
    free(given);
    return path;
}

/* Beside the program and in System32, never in the working directory or on PATH. */
void *os_library_open(const char *name)
{
    wchar_t path[2 * MAX_PATH] = L"", *wide = win32_wide(name);
    ExpandEnvironmentStringsW(wide, path, COUNT_OF(path));
    free(wide);
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    HMODULE library =
        path[0] == L'%' ? NULL : LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    library_error = path[0] == L'%' ? ERROR_MOD_NOT_FOUND : GetLastError();
    SetThreadErrorMode(mode, NULL);
    return library;
}

void os_library_close(void *library)
{
    FreeLibrary(library);
}

void (*os_library_function(void *library, const char *name))(void)
{
    return (void (*)(void))GetProcAddress(library, name);
}

const char *os_library_error(void)
{
    return strerror(win32_reason(library_error));
}

const char *os_library_path(void *library, const char *function)
{
    (void)function;
    wchar_t *wide = win32_module_path(library);
    char *path = keep(win32_path_text(wide));
    free(wide);
    return path;
}

/* Windows shows a command line only to its own user and to administrators. */
void os_hide_arguments(const char *name)
{
    (void)name;
}
