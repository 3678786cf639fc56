#include "jobs/loaded_jobs.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "os/side_by_side.h"

/* A job of several ranks starts threads of its own. */
#define MOST_THREADS 8

struct opening {
    struct loaded_job **jobs;
    const struct text_list *names;
    int64_t price;
    bool with_charts;
    struct error *errors; /* for each name */
};

static void open_one(void *context, size_t at)
{
    const struct opening *opening = context;
    opening->jobs[at] = loaded_job_open(opening->names->items[at], opening->price,
                                        opening->with_charts, &opening->errors[at]);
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
    run_side_by_side(names->count, MOST_THREADS, open_one, &opening);

    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = jobs[i] || error_set(err, "%s", opening.errors[i].text);
    free(opening.errors);
    return ok;
}
