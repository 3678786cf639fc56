#include "os/side_by_side.h"

#include <stdatomic.h>

#include "os/os.h"

/* A login node has many cores, but they are shared with other users. */
#define MOST_THREADS 16

struct work {
    size_t count;
    void (*run)(void *context, size_t index);
    void *context;
    atomic_size_t next;
};

static void run_remaining(void *context)
{
    struct work *work = context;
    for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->run(work->context, i);
}

void run_side_by_side(size_t count, size_t most_threads, void (*run)(void *context, size_t index),
                      void *context)
{
    struct work work = {count, run, context};
    struct os_thread *threads[MOST_THREADS] = {0};
    size_t cores = (size_t)CLAMP(os_cpu_count(), 1, MOST_THREADS);
    size_t thread_count = MIN(cores, MIN(most_threads, count));
    for (size_t i = 1; i < thread_count; i++)
        threads[i] = os_thread_start(run_remaining, &work);
    run_remaining(&work);
    for (size_t i = 1; i < thread_count; i++)
        os_thread_join(threads[i]);
}
