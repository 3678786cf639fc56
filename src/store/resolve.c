#include "store/resolve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/os.h"
#include "os/traits.h"
#include "store/jobs.h"
#include "store/origin.h"
#include "store/store.h"

#define SHORTEST_ID_PREFIX 4
#define LATEST "latest"

/* When a run ended, or started if it goes on. For an import or a wrong clock, the file's time. */
static int64_t last_event(const struct stored_run *run)
{
    const struct outline *outline = &run->outline;
    int64_t start = outline->started_at, now = os_unix_time();
    if (start < 0 || start > now || outline->is_imported)
        return run->modified;
    if (outline->is_being_written)
        return start;
    if (!outline->has_end)
        return start + CLAMP(run->modified - start, 0, now - start);
    /* Less the delay in noticing the end, so that a job that started after it counts as later. */
    int64_t duration = CLAMP(outline->end.duration, 0, now - start);
    return start + duration - CLAMP(outline->end.longest_delay, 0, duration);
}

struct listing {
    struct stored_runs runs;
    struct stored_jobs jobs;
};

static bool keeps_listing;
static struct listing *kept;

void resolve_keep_listing(void)
{
    keeps_listing = true;
}

/* Of a directory, or with NULL of the store. */
static struct listing *listing_open(const char *directory)
{
    if (kept && !directory)
        return kept;
    struct listing *listing = alloc_zeroed(sizeof *listing);
    listing->runs = store_list(directory);
    listing->jobs = stored_jobs_group(&listing->runs);
    if (keeps_listing && !directory)
        kept = listing;
    return listing;
}

static void listing_close(struct listing *listing)
{
    if (listing == kept)
        return;
    stored_jobs_free(&listing->jobs);
    stored_runs_free(&listing->runs);
    free(listing);
}

/* A job, by the run of it that ended last. */
struct recent {
    const struct stored_run *run;
    int64_t last_event;
};

/* An agent's recording is the latest only where there is no job's. */
static int latest_first(const void *left, const void *right)
{
    const struct recent *a = left, *b = right;
    if (a->run->is_agents != b->run->is_agents)
        return a->run->is_agents ? 1 : -1;
    int order = ORDER_OF(b->last_event, a->last_event);
    return order ? order : ORDER_OF(b->run, a->run);
}

/* The latest job, or one so many before it; NULL if there is none. Sets how many there are. */
static const struct stored_run *latest_run(const struct listing *listing, size_t back,
                                           size_t *count)
{
    const struct stored_runs *runs = &listing->runs;
    const char *origin = origin_of_this_process();
    bool has_own = false;
    for (size_t i = 0; origin && i < runs->count; i++)
        has_own |= !runs->items[i].is_planted &&
                   text_is_same(runs->items[i].outline.launch.origin, origin);

    struct recent *recents = NULL;
    *count = 0;
    for (size_t at = 0; at < listing->jobs.count; at++) {
        const struct stored_job *job = &listing->jobs.items[at];
        struct recent last = {0};
        for (size_t i = 0; i < job->count; i++) {
            struct recent own = {job->runs[i], last_event(job->runs[i])};
            const char *theirs = own.run->outline.launch.origin;
            bool counts =
                !own.run->is_planted && !(has_own && theirs && !text_is_same(theirs, origin));
            if (counts && (!last.run || latest_first(&own, &last) < 0))
                last = own;
        }
        if (last.run)
            *ARRAY_APPEND(recents, *count) = last;
    }
    ARRAY_SORT(recents, *count, latest_first);
    const struct stored_run *run = back < *count ? recents[back].run : NULL;
    free(recents);
    return run;
}

/* The caller frees it. NULL without a slash. */
static char *directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? text_format("%.*s", (int)MAX(slash - path, 1), path) : NULL;
}

/*
 * Whether the name is latest or latest~N, perhaps after a directory. Training scripts often make
 * a file or a link called latest, so one counts only if it holds a recording.
 */
static bool names_latest(const char *name, size_t *back)
{
    const char *word = os_path_last_part(name);
    if (!text_starts_with(word, LATEST))
        return false;
    const char *rest = word + strlen(LATEST);
    if (*rest && (*rest != '~' || !rest[1] || rest[1 + strspn(rest + 1, "0123456789")]))
        return false;
    *back = *rest ? (size_t)strtoull(rest + 1, NULL, 10) : 0;
    struct os_file_status status = os_file_status(name);
    if (!status.is_directory)
        return !status.is_regular || status.size == 0 || reader_is_foreign(name);
    struct stored_runs runs = store_list(name);
    bool is_empty = runs.count == 0;
    stored_runs_free(&runs);
    return is_empty && word == name;
}

bool resolve_names_directory(const char *name)
{
    return os_file_status(name).is_directory && !names_latest(name, &(size_t){0});
}

bool resolve_check_latest(const char *name, struct error *err)
{
    size_t back = 0, count;
    if (name && (strchr(name, '/') || !names_latest(name, &back)))
        return true;
    struct listing *listing = listing_open(NULL);
    const struct stored_run *latest = latest_run(listing, back, &count);
    bool is_there = !latest || listing->runs.newest_broken_link <= last_event(latest);
    listing_close(listing);
    if (is_there)
        return true;
    if (back > 0)
        return error_set(err,
                         "a recent job's recording was moved or deleted, so %s would be an "
                         "earlier job than you mean; name the recording",
                         name);
    return error_set(err, "the latest job's recording was moved or deleted, so an earlier job "
                          "would be taken for it; name the recording");
}

static char *resolve_latest(const char *directory, size_t back, struct error *err)
{
    size_t count;
    struct listing *listing = listing_open(directory);
    const struct stored_run *latest = latest_run(listing, back, &count);
    char *path = latest ? alloc_text(latest->path) : NULL, *usual = store_directory();
    listing_close(listing);
    if (count == 0)
        error_set(err, "there are no recordings in %s; make one with `gputime COMMAND`",
                  directory ? directory : usual);
    else if (!path)
        error_set(err, "the runs in %s go back only to " LATEST "~%zu",
                  directory ? directory : usual, count - 1);
    free(usual);
    return path;
}

static char *resolve_id(const char *prefix, int why_no_file, struct error *err)
{
    struct listing *listing = listing_open(NULL);
    const struct stored_run *match = NULL;
    bool is_ambiguous = false;
    size_t size = strlen(prefix);
    for (size_t i = 0; i < listing->runs.count && size >= SHORTEST_ID_PREFIX; i++) {
        const struct stored_run *run = &listing->runs.items[i];
        if (strncmp(run->outline.id, prefix, size) != 0)
            continue;
        is_ambiguous |= match && strcmp(match->outline.id, run->outline.id) != 0;
        match = run;
    }
    char *path = match && !is_ambiguous ? alloc_text(match->path) : NULL;
    if (is_ambiguous)
        error_set(err, "several ids start with %s; `gputime list --json` has them whole", prefix);
    else if (!path)
        error_set(err, "cannot read %s: %s, and no run in `gputime list` has that id", prefix,
                  strerror(why_no_file));
    listing_close(listing);
    return path;
}

char *resolve_file(const char *name, struct error *err)
{
    size_t back = 0;
    if (!name || names_latest(name, &back)) {
        char *directory = name ? directory_of(name) : NULL;
        char *path = resolve_latest(directory, back, err);
        free(directory);
        return path;
    }
    struct os_file_status status = os_file_status(name);
    if (!status.exists)
        return resolve_id(name, errno, err);
    return status.is_directory ? resolve_latest(name, 0, err) : alloc_text(name);
}

/* "4242" stands for any step of that job. */
static bool is_called(const struct outline *outline, const char *name)
{
    const char *job = outline->launch.job;
    size_t size = strlen(name);
    return strcmp(outline->id, name) == 0 ||
           (job && size > 0 && strncmp(job, name, size) == 0 && (!job[size] || job[size] == '.'));
}

/* The latest job in a directory, or in the store, with a whole id or Slurm's name for it. */
static bool find_job(const char *directory, const char *name, struct job_files *files)
{
    struct listing *listing = listing_open(directory);
    const struct stored_job *found = NULL;
    for (size_t at = listing->jobs.count; at-- > 0 && !found;) {
        const struct stored_job *job = &listing->jobs.items[at];
        for (size_t i = 0; i < job->count; i++)
            if (is_called(&job->runs[i]->outline, name) && !job->runs[i]->is_planted)
                found = job;
    }
    for (size_t i = 0; found && i < found->count; i++)
        text_list_add(&files->paths, found->runs[i]->path, strlen(found->runs[i]->path));
    files->is_launched = found && found->is_launched;
    listing_close(listing);
    return found;
}

static bool find_by_name(const char *name, struct job_files *files)
{
    char *directory = directory_of(name);
    bool is_found = find_job(directory, os_path_last_part(name), files);
    free(directory);
    return is_found;
}

bool rank_file_was_given(const char *given, const char *file)
{
    struct outline outline = {0};
    bool has_label =
        reader_outline(file, &outline) && launch_has_peers(&outline.launch) && outline.launch.label;
    char *labelled =
        has_label ? store_labelled(os_path_last_part(given), outline.launch.label) : NULL;
    bool is_from = labelled && strcmp(labelled, os_path_last_part(file)) == 0;
    free(labelled);
    outline_free(&outline);
    return is_from;
}

bool rank_file_is_link(const char *path)
{
    struct os_file_status status = os_file_status(path);
    if (!status.is_link || !status.is_regular)
        return false;
    char *target = os_path_resolved(path);
    bool is_theirs = rank_file_was_given(path, target);
    free(target);
    return is_theirs;
}

/* A name that only one rank was given stands for that rank. */
static void find_job_by_link(const char *link, const char *id, struct job_files *files)
{
    char *target = os_path_resolved(link), *beside = directory_of(target);
    size_t ranks_given = 0;
    find_job(beside, id, files);
    for (size_t i = 0; i < files->paths.count && ranks_given < 2; i++)
        ranks_given += rank_file_was_given(link, files->paths.items[i]);
    if (ranks_given < 2) {
        text_list_free(&files->paths);
        *files = (struct job_files){0};
    }
    free(beside);
    free(target);
}

/* Where to look for the other ranks of the run that a name led to. The caller frees it. */
static char *directory_searched(const char *name, bool is_latest)
{
    if (is_latest)
        return name ? directory_of(name) : NULL;
    return os_file_status(name).exists ? alloc_text(name) : NULL;
}

bool resolve_job(const char *name, struct job_files *files, struct error *err)
{
    bool is_latest = !name || names_latest(name, &(size_t){0});
    struct os_file_status status = is_latest ? (struct os_file_status){0} : os_file_status(name);
    *files = (struct job_files){0};
    if (!is_latest && !status.exists && find_by_name(name, files))
        return true;
    char *path = resolve_file(name, err);
    if (!path)
        return false;

    struct outline outline = {0};
    bool is_link = status.exists && rank_file_is_link(name);
    if ((!status.exists || status.is_directory || is_link) && reader_outline(path, &outline) &&
        launch_has_peers(&outline.launch)) {
        char *directory = directory_searched(name, is_latest);
        if (is_link)
            find_job_by_link(name, outline.id, files);
        else
            find_job(directory, outline.id, files);
        free(directory);
    }
    if (files->paths.count == 0)
        text_list_add(&files->paths, path, strlen(path));
    outline_free(&outline);
    free(path);
    return true;
}

/* Slurm's number may stand for several steps, and also be the start of an id. */
static size_t count_jobs_called(const char *name)
{
    char *directory = directory_of(name);
    const char *word = os_path_last_part(name);
    bool may_be_prefix = !directory && strlen(word) >= SHORTEST_ID_PREFIX;
    struct listing *listing = listing_open(directory);
    size_t count = 0;
    for (size_t at = 0; at < listing->jobs.count; at++) {
        const struct stored_job *job = &listing->jobs.items[at];
        bool is_meant = false;
        for (size_t i = 0; i < job->count && !job->runs[i]->is_planted; i++)
            is_meant |= is_called(&job->runs[i]->outline, word) ||
                        (may_be_prefix && text_starts_with(job->runs[i]->outline.id, word));
        count += is_meant;
    }
    listing_close(listing);
    free(directory);
    return count;
}

bool resolve_job_to_change(const char *name, struct job_files *files, struct error *err)
{
    *files = (struct job_files){0};
    bool is_looked_up = !names_latest(name, &(size_t){0}) && !os_file_status(name).exists;
    size_t count = is_looked_up ? count_jobs_called(name) : 1;
    if (count > 1)
        return error_set(err,
                         "%s could mean any of %zu runs; name one by its id or its path, which "
                         "`gputime list --json` has",
                         name, count);
    return resolve_check_latest(name, err) && resolve_job(name, files, err);
}

struct text_list resolve_tagged(const struct text_list *tags)
{
    struct text_list names = {0};
    struct listing *listing = listing_open(NULL);
    for (size_t i = 0; i < listing->jobs.count; i++) {
        const struct stored_job *job = &listing->jobs.items[i];
        if (!job->runs[0]->is_planted && stored_job_has_tags(job, tags))
            text_list_printf(&names, "%s",
                             job->is_launched ? job->runs[0]->outline.id : job->runs[0]->path);
    }
    listing_close(listing);
    return names;
}
