#include "jobs/loaded_jobs.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "os/os.h"

/* A job of several ranks starts threads of its own. */
#define MOST_THREADS 8

struct opening {
    struct loaded_job **jobs;
    const struct text_list *names;
    int64_t price;
    bool with_charts;
    struct error *errors; /* for each name */
    atomic_size_t next;
};

static void open_remaining(void *context)
{
    struct opening *opening = context;
    for (size_t i; (i = atomic_fetch_add(&opening->next, 1)) < opening->names->count;)
        opening->jobs[i] = loaded_job_open(opening->names->items[i], opening->price,
                                           opening->with_charts, &opening->errors[i]);
}

/* This also makes the listing of the store, which the threads then only read. */
static bool can_resolve(const struct text_list *names, struct error *err)
{
    bool ok = true;
    resolve_keep_listing();
    for (size_t i = 0; ok && i < names->count; i++) {
        struct job_files files;
        ok = resolve_job(names->items[i], &files, err);
        text_list_free(&files.paths);
    }
    return ok;
}

bool loaded_jobs_open(struct loaded_job **jobs, const struct text_list *names, int64_t price,
                      bool with_charts, struct error *err)
{
    if (!can_resolve(names, err))
        return false;
    struct opening opening = {jobs, names, price, with_charts,
                              alloc_zeroed((names->count + 1) * sizeof *opening.errors)};
    struct os_thread *threads[MOST_THREADS] = {0};
    size_t count = MIN((size_t)CLAMP(os_cpu_count(), 1, MOST_THREADS), names->count);
    /* This fills a table on its first call, which must not happen in several threads. */
    metric_group(GROUP_MEMORY);
    for (size_t i = 1; i < count; i++)
        threads[i] = os_thread_start(open_remaining, &opening);
    open_remaining(&opening);
    for (size_t i = 1; i < count; i++)
        os_thread_join(threads[i]);

    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = jobs[i] || error_set(err, "%s", opening.errors[i].text);
    free(opening.errors);
    return ok;
}
