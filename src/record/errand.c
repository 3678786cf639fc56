#include "record/errand.h"

#include "os/os.h"

#define FIRST_PAUSE (20 * MICROSECOND)

static void run_and_tell(void *context)
{
    struct errand *errand = context;
    errand->run(errand->context);
    atomic_store(&errand->is_done, true);
}

bool errand_start(struct errand *errand, void (*run)(void *context), void *context)
{
    errand->run = run;
    errand->context = context;
    atomic_store(&errand->is_done, false);
    errand->thread = os_thread_start(run_and_tell, errand);
    return errand->thread != NULL;
}

bool errand_await(struct errand *errand, int64_t deadline)
{
    /* A timed wait would follow the wall clock on older systems. */
    for (int64_t pause = FIRST_PAUSE; deadline != NEVER && !atomic_load(&errand->is_done);
         pause += pause / 2) {
        int64_t left = deadline - os_now();
        if (left <= 0)
            return false;
        os_sleep(MIN(pause, left));
    }
    os_thread_join(errand->thread);
    errand->thread = NULL;
    return true;
}
