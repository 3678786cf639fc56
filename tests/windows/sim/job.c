/* As tests/sim/client/job.c. A process that is killed is not noticed, and keeps its memory. */
#include <errno.h>
#include <stdlib.h>

#include "client/gpusim.h"
#include "machine/holders.h"
#include "machine/loads.h"

static struct state *state;
static int process = NO_PROCESS;

static void leave(void)
{
    state->processes[process].life.__data.__lock = FUTEX_OWNER_DIED;
    holders_notice_deaths(state);
}

/* On success the state is locked. */
static bool enter(int gpu)
{
    const char *path = getenv("GPUSIM_STATE");
    state = state || !path ? state : state_open(path);
    if (!state || gpu < 0 || gpu >= state->gpu_count)
        return false;
    state_lock(state);
    if (process == NO_PROCESS) {
        process = holders_add_process(state);
        atexit(leave);
    }
    return true;
}

int gpusim_hold(int gpu, int instance, uint64_t bytes, unsigned lists)
{
    if (!enter(gpu))
        return ENODEV;
    bool has_room = holders_set(
        state, &(struct holding){true, gpu, instance, bytes, process, (unsigned)getpid(), lists});
    state_unlock(state);
    return has_room ? 0 : ENOSPC;
}

int gpusim_release(int gpu)
{
    if (!enter(gpu))
        return ENODEV;
    holders_remove(state, gpu, process, (unsigned)getpid());
    state_unlock(state);
    return 0;
}

int gpusim_queue(int gpu, int64_t nanoseconds)
{
    if (!enter(gpu))
        return ENODEV;
    loads_queue(state, gpu, process, nanoseconds);
    state_unlock(state);
    return 0;
}

int gpusim_load(int gpu, double duty, double period_s)
{
    if (!enter(gpu))
        return ENODEV;
    loads_set(state, gpu, process, (int64_t)(period_s * duty * SECOND),
              (int64_t)(period_s * SECOND));
    state_unlock(state);
    return 0;
}
