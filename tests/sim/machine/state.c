#include "machine/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "machine/meters.h"

static int64_t clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t monotonic_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

int64_t state_now(const struct state *state)
{
    return state->boot + monotonic_now();
}

void state_init_robust_mutex(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

void state_lock(struct state *state)
{
    if (pthread_mutex_lock(&state->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&state->lock);
}

void state_unlock(struct state *state)
{
    pthread_mutex_unlock(&state->lock);
}

static void state_init(struct state *state, int gpu_count, int64_t uptime)
{
    state->gpu_count = gpu_count;
    state->boot = clock_read(CLOCK_REALTIME) - monotonic_now();
    state->created = state->boot + uptime;
    state_init_robust_mutex(&state->lock);
    for (int id = 0; id < MACHINE_SETTING_COUNT; id++)
        state->setting[id] = machine_settings[id].initial;
    for (int gpu = 0; gpu < gpu_count; gpu++) {
        for (int id = 0; id < GPU_SETTING_COUNT; id++)
            state->gpus[gpu].setting[id] = gpu_settings[id].initial;
        strcpy(state->gpus[gpu].name, "Simulated H100 80GB");
        meters_init(state, gpu);
    }
    state->size = sizeof *state;
}

static struct state *state_map(int fd, int flags)
{
    struct state *state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (state == MAP_FAILED)
        return NULL;
    /* Read-ahead would fill the holes of the sparse file and inflate the reader's memory. */
    madvise(state, sizeof *state, MADV_RANDOM);
    return state;
}

struct state *state_create(const char *path, int gpu_count)
{
    /* A new inode, so that survivors of an earlier scenario keep theirs. */
    unlink(path);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return NULL;
    /* Tests may run the monitor or the job as another user. */
    bool ready = fchmod(fd, 0666) == 0 && ftruncate(fd, sizeof(struct state)) == 0;
    struct state *state = ready ? state_map(fd, MAP_SHARED) : NULL;
    close(fd);
    if (state)
        state_init(state, gpu_count, monotonic_now());
    return state;
}

struct state *state_create_default(void)
{
    struct state *state = state_map(-1, MAP_PRIVATE | MAP_ANONYMOUS);
    /* Dating it from boot makes the counters of separate processes agree. */
    if (state)
        state_init(state, 1, 0);
    return state;
}

struct state *state_open(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct state *state = NULL;
    uint64_t size = 0;
    if (read(fd, &size, sizeof size) == sizeof size && size == sizeof *state)
        state = state_map(fd, MAP_SHARED);
    else
        errno = EPROTO;
    close(fd);
    return state;
}

void state_close(struct state *state)
{
    munmap(state, sizeof *state);
}

int state_option(const struct state *state, enum machine_setting id)
{
    return (int)state->setting[id];
}

int gpu_option(const struct gpu *gpu, enum gpu_setting id)
{
    double value = gpu->setting[id];
    return isnan(value) ? 0 : (int)value;
}

unsigned state_minor_number(const struct state *state, int gpu)
{
    double minor = state->gpus[gpu].setting[GPU_MINOR];
    return isnan(minor) ? (unsigned)gpu : (unsigned)minor;
}

void state_format_uuid(int gpu, int instance, char uuid[TEXT_SIZE])
{
    /* They differ from the first digits on, as real ones do, so a short prefix is unique. */
    unsigned serial = (unsigned)(gpu + 1 + (instance + 1) * MAX_GPUS);
    snprintf(uuid, TEXT_SIZE, "%s-%08x-5151-4000-8000-%012x",
             instance == NO_INSTANCE ? "GPU" : "MIG", serial * 0x9e3779b1u, serial);
}
