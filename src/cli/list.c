#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cli/command.h"
#include "jobs/job_list.h"
#include "os/os.h"
#include "store/changes.h"

/* A job is deleted whole or not at all, although its ranks end at different times. */
static bool has_ended_before(const struct stored_job *job, double age)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->runs[i]->outline.is_being_written ||
            seconds_of(os_unix_time() - job->runs[i]->modified) < age)
            return false;
    return true;
}

static int delete_old(struct buffer *out, const struct text_list *tags, double age)
{
    int status = EXIT_OK;
    size_t deleted = 0, kept_elsewhere = 0, unreadable = 0;
    struct deletion deletion = {0};
    struct error err;
    struct stored_runs runs = store_list(NULL);
    struct stored_jobs jobs = stored_jobs_group(&runs);
    for (const struct stored_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        bool is_old = has_ended_before(job, age) && stored_job_has_tags(job, tags);
        for (size_t i = 0; is_old && i < job->count; i++) {
            const struct stored_run *run = job->runs[i];
            if (run->is_unreadable) {
                unreadable++;
            } else if (!run->is_ours) {
                kept_elsewhere++;
            } else if (!store_delete(&deletion, run->path, &err)) {
                status = command_fail(EXIT_FAILED, "%s", err.text);
            } else {
                deleted++;
            }
        }
    }
    buffer_printf(out, "Deleted %zu %s (%s).", deleted, deleted == 1 ? "run" : "runs",
                  units_bytes((double)deletion.bytes).text);
    deletion_free(&deletion);
    if (kept_elsewhere > 0)
        buffer_printf(out, " Kept %zu that you placed or named; remove those yourself.",
                      kept_elsewhere);
    if (unreadable > 0)
        buffer_printf(out, " Kept %zu that cannot be read; `gputime list` has the paths.",
                      unreadable);
    buffer_add_text(out, "\n");
    stored_jobs_free(&jobs);
    stored_runs_free(&runs);
    return status;
}

static int list_jobs(struct buffer *out, const struct settings *settings, struct job_query query)
{
    struct stored_runs runs = store_list(NULL);
    struct stored_jobs jobs = stored_jobs_group(&runs);
    struct job_rows rows;
    struct error err;
    int status = EXIT_OK;
    if (!job_rows_select(&rows, &runs, &jobs, query, &err))
        status = command_fail(EXIT_USAGE, "%s", err.text);
    else if (settings->given[OPTION_JSON])
        job_list_json(&(struct json){.out = out}, &rows);
    else if (runs.count == 0)
        buffer_add_text(out, "No runs yet. Record one with `gputime COMMAND`.\n");
    else if (rows.count == 0)
        buffer_printf(out, "No run has %s. `gputime list` shows the tags that there are.\n",
                      query.tags->count > 1 ? "all of those tags" : "that tag");
    else
        job_list_text(out, &rows);
    free(rows.items);
    stored_jobs_free(&jobs);
    stored_runs_free(&runs);
    return status;
}

int command_list(const struct settings *settings)
{
    const char *limit = settings->given[OPTION_LIMIT];
    struct job_query query = {&settings->tags, settings->given[OPTION_SORT],
                              limit ? (size_t)strtoull(limit, NULL, 10) : SIZE_MAX};
    if (limit && (limit[strspn(limit, "0123456789")] || query.limit == 0))
        return command_fail(EXIT_USAGE, "-n needs a number of runs, at least 1, not \"%s\"", limit);
    struct buffer out = {0};
    if (!settings->given[OPTION_DELETE_OLDER_THAN])
        return command_print(&out, list_jobs(&out, settings, query));
    if (limit || query.sort)
        return command_fail(EXIT_USAGE, "-n and --sort do not choose what --delete-older-than "
                                        "deletes; leave them out, or use `gputime delete`");
    int status = delete_old(&out, &settings->tags, settings->age);
    if (settings->given[OPTION_JSON]) {
        buffer_resize(&out, 0);
        list_jobs(&out, settings, query);
    }
    return command_print(&out, status);
}
