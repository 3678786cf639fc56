#include "store/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* torchrun starts its workers one by one, and the first may be done by then. */
#define LONGEST_STAGGER_S 1.0

static bool has_same_command(const struct outline *a, const struct outline *b)
{
    bool is_same = a->command.count == b->command.count;
    for (size_t i = 0; is_same && i < a->command.count; i++)
        is_same = text_is_same(a->command.items[i], b->command.items[i]);
    return is_same;
}

/* Nodes that meet by rendezvous do not know their ranks yet, so their labels are compared. */
static bool has_same_place(const struct outline *a, const struct outline *b)
{
    return a->launch.rank == b->launch.rank &&
           (a->launch.rank != UNKNOWN || text_is_same(a->launch.label, b->launch.label));
}

static double end_of(const struct stored_run *run)
{
    const struct outline *outline = &run->outline;
    if (outline->has_end)
        return seconds_of(outline->started_at) + seconds_of(outline->end.duration);
    return outline->is_being_written ? (double)INFINITY : seconds_of(run->modified);
}

/*
 * Slurm's key is that of one step, but torchrun's is the same whenever the command is. Its runs
 * wait for each other at the start, so those of one job overlap.
 */
static bool has_room_for(const struct stored_job *job, const struct outline *outline,
                         bool by_command)
{
    bool overlaps = false;
    for (size_t i = 0; i < job->count; i++) {
        if (has_same_place(&job->runs[i]->outline, outline))
            return false;
        overlaps |= end_of(job->runs[i]) + LONGEST_STAGGER_S >= seconds_of(outline->started_at);
    }
    if (text_is_same(outline->launch.launcher, "slurm"))
        return !by_command || has_same_command(&job->runs[0]->outline, outline);
    return overlaps;
}

static void add_run(struct stored_job *job, const struct stored_run *run)
{
    /* NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion) */
    *ARRAY_APPEND(job->runs, job->count) = run;
}

static void add_job(struct stored_jobs *jobs, const struct stored_run *run)
{
    struct stored_job *job = ARRAY_APPEND(jobs->items, jobs->count);
    job->is_launched = launch_has_peers(&run->outline.launch);
    add_run(job, run);
}

/* A task may run gputime several times, and then only the same command is the same job. */
static void group_same_key(struct stored_jobs *jobs, const struct stored_run *const *runs,
                           size_t count)
{
    bool has_repeats = false;
    for (size_t i = 0; i < count && !has_repeats; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            has_repeats |= has_same_place(&runs[i]->outline, &runs[earlier]->outline);
    size_t first = jobs->count;
    for (size_t i = 0; i < count; i++) {
        const struct outline *outline = &runs[i]->outline;
        bool only_latest = jobs->count > first && !text_is_same(outline->launch.launcher, "slurm");
        size_t at = only_latest ? jobs->count - 1 : first;
        while (at < jobs->count && !has_room_for(&jobs->items[at], outline, has_repeats))
            at++;
        if (at < jobs->count)
            add_run(&jobs->items[at], runs[i]);
        else
            add_job(jobs, runs[i]);
    }
}

/* Runs are stored oldest first, so their addresses are in the order of their starts. */
static int by_key_then_start(const void *left, const void *right)
{
    const struct stored_run *a = *(const struct stored_run *const *)left;
    const struct stored_run *b = *(const struct stored_run *const *)right;
    int order = strcmp(a->outline.launch.key, b->outline.launch.key);
    return order ? order : ORDER_OF(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct stored_run *a = *(const struct stored_run *const *)left;
    const struct stored_run *b = *(const struct stored_run *const *)right;
    int order = ORDER_OF(a->outline.launch.rank, b->outline.launch.rank);
    return order ? order : ORDER_OF(a, b);
}

static int by_latest_start(const void *left, const void *right)
{
    const struct stored_job *a = left, *b = right;
    return ORDER_OF(a->runs[a->count - 1], b->runs[b->count - 1]);
}

struct stored_jobs stored_jobs_group(const struct stored_runs *runs)
{
    struct stored_jobs jobs = {0};
    struct stored_job launched = {0};
    for (const struct stored_run *run = runs->items; run < runs->items + runs->count; run++) {
        const struct stored_run **last = launched.count ? &launched.runs[launched.count - 1] : NULL;
        if (!launch_has_peers(&run->outline.launch) || run->is_planted)
            add_job(&jobs, run);
        else if (!last || strcmp((*last)->outline.id, run->outline.id) != 0)
            add_run(&launched, run);
        else if (run->size > (*last)->size)
            *last = run;
    }
    ARRAY_SORT(launched.runs, launched.count, by_key_then_start);
    for (size_t first = 0, end = 0; first < launched.count; first = end) {
        const char *key = launched.runs[first]->outline.launch.key;
        while (end < launched.count && strcmp(launched.runs[end]->outline.launch.key, key) == 0)
            end++;
        group_same_key(&jobs, launched.runs + first, end - first);
    }
    free((void *)launched.runs);
    ARRAY_SORT(jobs.items, jobs.count, by_latest_start);
    for (size_t i = 0; i < jobs.count; i++)
        qsort((void *)jobs.items[i].runs, jobs.items[i].count, sizeof(void *), by_rank);
    return jobs;
}

void stored_jobs_free(struct stored_jobs *jobs)
{
    for (size_t i = 0; i < jobs->count; i++)
        free((void *)jobs->items[i].runs);
    free(jobs->items);
}

bool stored_job_has_tags(const struct stored_job *job, const struct text_list *tags)
{
    for (size_t i = 0; i < tags->count; i++)
        if (!text_list_has(&job->runs[0]->outline.tags, tags->items[i]))
            return false;
    return true;
}
