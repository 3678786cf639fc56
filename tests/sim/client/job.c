/* What a job does to the GPUs, in place of CUDA. */
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/gpusim.h"
#include "machine/holders.h"
#include "machine/loads.h"

static pthread_mutex_t attach_lock = PTHREAD_MUTEX_INITIALIZER;
static struct state *state; /* never unmapped: the kernel writes to it when the process dies */
static int process = NO_PROCESS;
static bool device_is_open[MAX_GPUS];

static void job_forget_parent(void)
{
    attach_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    process = NO_PROCESS;
}

__attribute__((constructor)) static void job_watch_forks(void)
{
    pthread_atfork(NULL, NULL, job_forget_parent);
}

/* Other deaths are dated when somebody notices them. */
__attribute__((destructor)) static void job_end_loads(void)
{
    if (process == NO_PROCESS)
        return;
    state_lock(state);
    loads_end_all(state, process);
    state_unlock(state);
}

static void job_claim_slot(void)
{
    state_lock(state);
    process = holders_add_process(state);
    state_unlock(state);
}

static void *job_keep_slot(void *claimed)
{
    job_claim_slot();
    sem_post(claimed);
    while (process != NO_PROCESS)
        pause();
    return NULL;
}

/* A slot dies with the thread that claimed it, so only the main thread can claim its own. */
static int job_register(void)
{
    if (syscall(SYS_gettid) == getpid()) {
        job_claim_slot();
        return process == NO_PROCESS ? ENOSPC : 0;
    }

    static sem_t claimed;
    sem_init(&claimed, 0, 0);
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t keeper;
    int error = pthread_create(&keeper, NULL, job_keep_slot, &claimed);
    if (!error) {
        pthread_detach(keeper);
        while (sem_wait(&claimed) != 0)
            continue;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return !error && process == NO_PROCESS ? ENOSPC : error;
}

static int job_attach(int gpu)
{
    if (!state) {
        const char *path = getenv("GPUSIM_STATE");
        if (!path)
            return ENOENT;
        state = state_open(path);
        if (!state)
            return errno;
    }
    if (gpu < 0 || gpu >= state->gpu_count)
        return ENODEV;
    holders_notice_deaths(state);
    return process == NO_PROCESS ? job_register() : 0;
}

/* On success the state is locked. */
static int job_enter(int gpu)
{
    pthread_mutex_lock(&attach_lock);
    int error = job_attach(gpu);
    pthread_mutex_unlock(&attach_lock);
    if (!error)
        state_lock(state);
    return error;
}

/* CUDA keeps the device file open, which tells a monitor in a container whose GPU it is. */
static void job_open_device(int gpu)
{
    if (device_is_open[gpu])
        return;
    char path[32];
    snprintf(path, sizeof path, "/dev/nvidia%u", state_minor_number(state, gpu));
    device_is_open[gpu] = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) >= 0;
}

int gpusim_hold(int gpu, int instance, uint64_t bytes, unsigned lists)
{
    int error = job_enter(gpu);
    if (error)
        return error;
    struct holding wanted = {
        .gpu = gpu,
        .instance = instance,
        .bytes = bytes,
        .process = process,
        .pid = (unsigned)getpid(),
        .lists = lists,
    };
    if (instance < 0 || instance >= MAX(1, gpu_option(&state->gpus[gpu], GPU_MIG))) {
        error = ENODEV;
    } else {
        job_open_device(gpu);
        error = holders_set(state, &wanted) ? 0 : ENOSPC;
    }
    state_unlock(state);
    return error;
}

int gpusim_release(int gpu)
{
    int error = job_enter(gpu);
    if (error)
        return error;
    holders_remove(state, gpu, process, (unsigned)getpid());
    state_unlock(state);
    return 0;
}

int gpusim_queue(int gpu, int64_t nanoseconds)
{
    int error = job_enter(gpu);
    if (error)
        return error;
    loads_queue(state, gpu, process, nanoseconds);
    state_unlock(state);
    return 0;
}

int gpusim_load(int gpu, double duty, double period_s)
{
    if (!(duty >= 0 && duty <= 1 && period_s >= 1e-6 && period_s <= 1e9))
        return EINVAL;
    int error = job_enter(gpu);
    if (error)
        return error;
    double period = period_s * SECOND;
    loads_set(state, gpu, process, (int64_t)(period * duty + 0.5), (int64_t)(period + 0.5));
    state_unlock(state);
    return 0;
}
