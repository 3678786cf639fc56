#include "posix.h"

#include <errno.h>
#include <io.h>
#include <stdbool.h>
#include <windows.h>

#define SECOND INT64_C(1000000000)
#define TICKS_UNTIL_1970 INT64_C(116444736000000000)

static bool has_died(DWORD pid)
{
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
    bool is_over = !process || WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return is_over;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    for (unsigned owner = 0;; Sleep(0)) {
        unsigned expected = owner && has_died(owner) ? owner : 0;
        owner = __sync_val_compare_and_swap(&mutex->__data.__lock, expected, (unsigned)getpid());
        if (owner == expected)
            return expected ? EOWNERDEAD : 0;
    }
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    __atomic_store_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE);
    return 0;
}

int pthread_once(pthread_once_t *once, void (*run)(void))
{
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
    return 0;
}

void *mmap(void *place, size_t size, int access, int flags, int file, int64_t offset)
{
    (void)flags;
    if (access == PROT_NONE)
        return VirtualAlloc(place, size, MEM_RESERVE, PAGE_NOACCESS);
    HANDLE backing = file < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(file);
    HANDLE section = CreateFileMappingW(backing, NULL, PAGE_READWRITE, 0, (DWORD)size, NULL);
    void *view = MapViewOfFile(section, FILE_MAP_WRITE, 0, (DWORD)offset, size);
    CloseHandle(section);
    return view;
}

int munmap(void *view, size_t size)
{
    (void)size;
    return UnmapViewOfFile(view) ? 0 : -1;
}

int posix_clock(int clock, struct timespec *time)
{
    LARGE_INTEGER count, rate = {.QuadPart = 10000000};
    if (clock == CLOCK_REALTIME) {
        GetSystemTimePreciseAsFileTime((FILETIME *)&count);
        count.QuadPart -= TICKS_UNTIL_1970;
    } else {
        QueryPerformanceFrequency(&rate);
        QueryPerformanceCounter(&count);
    }
    *time = (struct timespec){count.QuadPart / rate.QuadPart,
                              (long)(count.QuadPart % rate.QuadPart * SECOND / rate.QuadPart)};
    return 0;
}

int posix_sleep(const struct timespec *duration)
{
    Sleep((DWORD)(duration->tv_sec * 1000 + duration->tv_nsec / 1000000));
    return 0;
}
