#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "jobs/loaded_job.h"
#include "store/store.h"
#include "view/report/report_file.h"
#include "view/report/report_html.h"

/* The id comes from a file and is not trusted, so only its leading hex digits are used. */
static char *usual_name(const char *id, bool is_redacted)
{
    size_t size = id ? MIN(strspn(id, "0123456789abcdef"), SHORT_ID_LENGTH) : 0;
    return text_format("gputime%s%.*s%s.html", size ? "-" : "", (int)size, size ? id : "",
                       is_redacted ? "-redacted" : "");
}

int command_report(const struct settings *settings)
{
    if (settings->operand_count > 1)
        return command_fail(EXIT_USAGE,
                            "a report covers one recording, and %zu were given; run `gputime "
                            "report` for each, or give it the directory of one job's ranks",
                            settings->operand_count);
    struct error err;
    const char *name = settings->operands[0];
    bool redacts = settings->given[OPTION_REDACT] != NULL;
    struct loaded_job *job = redacts ? loaded_job_open_redacted(name, settings->price, &err)
                                     : loaded_job_open(name, settings->price, true, &err);
    if (!job)
        return command_fail(EXIT_FAILED, "%s", err.text);

    const char *wanted = settings->given[OPTION_OUTPUT];
    char *usual = usual_name(job->summary->tally->run.id, redacts);
    struct buffer page = {0}, out = {0};
    (redacts ? report_html_redacted : report_html)(&page, job->summary, job->charts);
    bool ok = report_write(wanted ? wanted : usual, &page, &err);
    if (ok && !wanted)
        buffer_printf(&out, "%s\n", usual);
    free(usual);
    loaded_job_close(job);
    return ok ? command_print(&out, EXIT_OK) : command_fail(EXIT_FAILED, "%s", err.text);
}
