/* As posix.c. Besides errno, each function keeps the thread's last Windows error as it was. */
#include <windows.h>

#include <errno.h>
#include <psapi.h>
#include <stdlib.h>

#include "system.h"

#define MOST_MODULES 1024
#define MOST_RETIRED 64

/* A thread that was writing to a channel as it was retired has long finished by then. */
#define UNMAP_DELAY (2 * SECOND)

static SRWLOCK lock = SRWLOCK_INIT;
static DWORD thread_key = FLS_OUT_OF_INDEXES;
static void (*end_thread)(void *thread);

static struct {
    struct channel *channel;
    int64_t since;
} retired_channels[MOST_RETIRED];

static void WINAPI at_thread_end(void *thread)
{
    /* As the process ends, the others have been killed, and one of them may have held the lock. */
    static BOOLEAN(WINAPI * is_ending)(void);
    if (!is_ending)
        is_ending = (BOOLEAN(WINAPI *)(void))(void (*)(void))GetProcAddress(
            GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
    if (thread && is_ending && !is_ending())
        end_thread(thread);
}

bool system_start(void (*on_thread_end)(void *thread), void (*on_fork)(void))
{
    (void)on_fork;
    /* Threads that end call into this library, so it is never unloaded. */
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                       (const wchar_t *)&thread_key, &module);
    end_thread = on_thread_end;
    thread_key = FlsAlloc(at_thread_end);
    return true;
}

void system_watch_thread(void *thread)
{
    DWORD error = GetLastError();
    FlsSetValue(thread_key, thread);
    SetLastError(error);
}

/* Windows tells the recorder itself. */
void system_watch_exit(void (*listener)(int status, void *unused))
{
    (void)listener;
}

void system_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void system_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

void *system_allocate(size_t size)
{
    DWORD error = GetLastError();
    int reason = errno;
    void *memory = calloc(1, size);
    errno = reason;
    SetLastError(error);
    return memory;
}

/* Only while the library is loaded, and valid until the next call. */
const char *system_variable(const char *name)
{
    static char value[1024];
    DWORD size = GetEnvironmentVariableA(name, value, sizeof value);
    return size > 0 && size < sizeof value ? value : NULL;
}

void *system_symbol(const char *name)
{
    static HMODULE last_source;
    HMODULE modules[MOST_MODULES];
    DWORD error = GetLastError(), size = 0;
    FARPROC symbol = last_source ? GetProcAddress(last_source, name) : NULL;
    if (!symbol)
        EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
    for (size_t i = 0; i < MIN(size / sizeof(HMODULE), MOST_MODULES) && !symbol; i++) {
        symbol = GetProcAddress(modules[i], name);
        last_source = symbol ? modules[i] : last_source;
    }
    SetLastError(error);
    void *address;
    memcpy((void *)&address, (const void *)&symbol, sizeof address);
    return address;
}

int64_t system_now(void)
{
    LARGE_INTEGER count, rate;
    QueryPerformanceFrequency(&rate);
    QueryPerformanceCounter(&count);
    return count.QuadPart / rate.QuadPart * SECOND +
           count.QuadPart % rate.QuadPart * SECOND / rate.QuadPart;
}

int32_t system_pid(void)
{
    return (int32_t)GetCurrentProcessId();
}

int32_t system_thread(void)
{
    return (int32_t)GetCurrentThreadId();
}

int64_t system_resident_bytes(void)
{
    DWORD error = GetLastError();
    PROCESS_MEMORY_COUNTERS memory;
    bool is_known = GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    SetLastError(error);
    return is_known ? (int64_t)memory.WorkingSetSize : -1;
}

static bool is_of_our_version(struct channel *channel)
{
    MEMORY_BASIC_INFORMATION region;
    if (channel->magic != CHANNEL_MAGIC)
        return false;
    if (channel->version != CHANNEL_VERSION) {
        channel->other_version = CHANNEL_VERSION;
        return false;
    }
    return VirtualQuery(&channel->lanes[LANE_COUNT - 1], &region, sizeof region) &&
           region.AllocationBase == channel;
}

/* Windows cannot replace a mapping atomically, so a retired one stays mapped for a while. */
static void release_retired_channels(void)
{
    for (size_t i = 0; i < MOST_RETIRED; i++) {
        if (retired_channels[i].channel && system_now() - retired_channels[i].since > UNMAP_DELAY) {
            UnmapViewOfFile(retired_channels[i].channel);
            retired_channels[i].channel = NULL;
        }
    }
}

struct channel *system_channel_open(const char *path, struct channel *retired)
{
    (void)retired;
    DWORD error = GetLastError();
    release_retired_channels();
    HANDLE section = strncmp(path, CHANNEL_NAME, strlen(CHANNEL_NAME)) == 0
                         ? OpenFileMappingA(FILE_MAP_WRITE, FALSE, path)
                         : NULL;
    struct channel *channel = section ? MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (section)
        CloseHandle(section);
    if (channel && !is_of_our_version(channel)) {
        UnmapViewOfFile(channel);
        channel = NULL;
    }
    SetLastError(error);
    return channel;
}

void system_channel_retire(struct channel *channel)
{
    size_t i = 0;
    while (i + 1 < MOST_RETIRED && retired_channels[i].channel)
        i++;
    retired_channels[i].channel = channel;
    retired_channels[i].since = system_now();
}

/* Address space has no limit here, so the whole channel is mapped with its head. */
void system_channel_map(const char *path, const struct channel_part *mapped,
                        struct channel_part *wanted)
{
    (void)path;
    wanted->bytes = mapped->bytes + (wanted->offset - mapped->offset);
}

void system_channel_unmap(const struct channel_part *part, bool is_retired)
{
    /* This takes pages that are not locked out of the process's resident memory. */
    DWORD error = GetLastError();
    if (!is_retired)
        VirtualUnlock(part->bytes, part->size);
    SetLastError(error);
}
