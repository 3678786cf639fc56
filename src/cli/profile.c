#include "cli/command.h"
#include "cli/plans.h"
#include "jobs/profile_request.h"
#include "os/os.h"
#include "store/store.h"
#include "summary/json/summary_json.h"
#include "view/summary/profile_text.h"

int command_profile(const struct settings *settings)
{
    struct error err;
    struct loaded_job *job = loaded_job_open(settings->operands[0], UNKNOWN, false, &err);
    if (!job)
        return command_fail(EXIT_FAILED, "%s", err.text);
    const struct run_record *run = &job->summary->tally->run;
    /* Another job may have become the latest by the end. */
    const char *whole_id = run->id ? run->id : "?";
    struct buffer name = {0};
    buffer_add_text(&name, settings->operands[0] ? settings->operands[0] : whole_id);
    struct quantity id = units_format("%.*s", SHORT_ID_LENGTH, whole_id);
    if (job->summary->tally->is_running && os_terminal_width(OS_STDERR))
        notice_print("tracing a few steps of run %s", id.text);
    bool ok = profile_request(job, plan_ranks(settings), &err);
    loaded_job_close(job);
    job = ok ? loaded_job_open(name.data, UNKNOWN, false, &err) : NULL;
    buffer_free(&name);
    if (!job)
        return command_fail(EXIT_FAILED, "cannot profile run %s: %s", id.text, err.text);

    struct buffer out = {0};
    struct text_style style = text_style_for(OS_STDOUT);
    if (settings->given[OPTION_JSON])
        summary_json(&(struct json){.out = &out, .one_line = !os_terminal_width(OS_STDOUT)},
                     job->summary);
    else
        profile_text_with_findings(&out, &style, job->summary);
    loaded_job_close(job);
    return command_print(&out, EXIT_OK);
}
