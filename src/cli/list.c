#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cli/command.h"
#include "jobs/job_list.h"
#include "os/os.h"
#include "store/traces.h"

/* A job is deleted whole or not at all, although its ranks end at different times. */
static bool has_ended_before(const struct stored_job *job, double age)
{
    for (size_t i = 0; i < job->count; i++)
        if (job->runs[i]->outline.is_being_written ||
            seconds_of(os_unix_time() - job->runs[i]->modified) < age)
            return false;
    return true;
}

static int delete_old(struct buffer *out, const struct stored_runs *runs, double age)
{
    int status = EXIT_OK;
    size_t deleted = 0, kept_elsewhere = 0, unreadable = 0;
    int64_t bytes = 0;
    struct stored_jobs jobs = stored_jobs_group(runs);
    for (const struct stored_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
        bool is_old = has_ended_before(job, age);
        for (size_t i = 0; is_old && i < job->count; i++) {
            const struct stored_run *run = job->runs[i];
            if (run->is_unreadable) {
                unreadable++;
            } else if (!run->is_ours) {
                kept_elsewhere++;
            } else if (remove(run->path) != 0) {
                status =
                    command_fail(EXIT_FAILED, "cannot delete %s: %s", run->path, strerror(errno));
            } else {
                deleted++;
                bytes += run->size + store_delete_traces(run->path);
            }
        }
    }
    buffer_printf(out, "Deleted %zu %s (%s).", deleted, deleted == 1 ? "run" : "runs",
                  units_bytes((double)bytes).text);
    if (kept_elsewhere > 0)
        buffer_printf(out, " Kept %zu that you placed or named; remove those yourself.",
                      kept_elsewhere);
    if (unreadable > 0)
        buffer_printf(out, " Kept %zu that cannot be read; `gputime list` has the paths.",
                      unreadable);
    buffer_add_text(out, "\n");
    stored_jobs_free(&jobs);
    return status;
}

int command_list(const struct settings *settings)
{
    struct buffer out = {0};
    struct stored_runs runs = store_list(NULL);
    int status = EXIT_OK;
    if (settings->given[OPTION_DELETE_OLDER_THAN]) {
        status = delete_old(&out, &runs, settings->age);
        stored_runs_free(&runs);
        runs = store_list(NULL);
    }
    struct stored_jobs jobs = stored_jobs_group(&runs);
    if (settings->given[OPTION_JSON]) {
        buffer_resize(&out, 0);
        job_list_json(&(struct json){.out = &out}, &jobs);
    } else if (out.size == 0 && runs.count == 0) {
        buffer_add_text(&out, "No runs yet. Record one with `gputime COMMAND`.\n");
    } else if (out.size == 0) {
        job_list_text(&out, &jobs);
    }
    stored_jobs_free(&jobs);
    stored_runs_free(&runs);
    return command_print(&out, status);
}
