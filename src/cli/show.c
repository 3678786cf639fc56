#include "cli/command.h"
#include "cli/gates.h"
#include "jobs/loaded_job.h"
#include "os/os.h"
#include "store/resolve.h"
#include "summary/json/summary_json.h"
#include "view/markdown_file.h"
#include "view/summary/profile_text.h"
#include "view/summary/summary_text.h"

static void explain_no_profile(const struct profiles *profiles, struct error *err)
{
    error_set(err, "the run has no profile; make one with `gputime --profile COMMAND`, or with "
                   "`gputime profile` while it runs");
    for (size_t i = 0; i < profiles->ending_count; i++)
        if (profiles->endings[i].facts.news == PROFILE_FAILED)
            error_set(err, "the run has no profile: %s", profiles->endings[i].facts.text);
}

static bool add_summary(struct buffer *out, const struct settings *settings, const char *name,
                        struct gates *gates, struct buffer *markdown, struct error *err)
{
    struct text_style style = text_style_for(OS_STDOUT);
    if (gates->count > 0 && !resolve_check_latest(name, err))
        return false;
    struct loaded_job *job = loaded_job_open(name, settings->price, false, err);
    if (!job)
        return false;
    if (settings->given[OPTION_PROFILE] && job->summary->tally->profiles.count == 0) {
        explain_no_profile(&job->summary->tally->profiles, err);
        loaded_job_close(job);
        return false;
    }
    if (settings->given[OPTION_JSON]) {
        summary_json(&(struct json){.out = out, .one_line = !os_terminal_width(OS_STDOUT)},
                     job->summary);
    } else {
        buffer_add_text(out, out->size > 0 ? "\n" : "");
        if (settings->given[OPTION_PROFILE])
            profile_text_with_findings(out, &style, job->summary);
        else
            summary_text(out, &style, job->summary, NULL);
    }
    const char *source = job->files.is_launched ? name : job->files.paths.items[0];
    if (gates->count > 0 || markdown)
        gates_judge_alone(gates, job->summary, settings->operand_count > 1 ? source : NULL,
                          markdown);
    loaded_job_close(job);
    return true;
}

int command_show(const struct settings *settings)
{
    struct buffer out = {0}, section = {0};
    struct gates gates;
    struct markdown_file markdown;
    struct error err;
    int status = EXIT_OK;
    if (!gates_open(&gates, settings, false))
        return gates_close(&gates, EXIT_USAGE);
    if (!markdown_file_open(&markdown, settings->given[OPTION_MARKDOWN], &err))
        return gates_close(&gates, command_fail(EXIT_FAILED, "%s", err.text));
    markdown_file_clear(&markdown);
    resolve_keep_listing();
    /* Without operands, the NULL that ends them stands for the latest job. */
    for (size_t i = 0; i < MAX(settings->operand_count, 1); i++)
        if (!add_summary(&out, settings, settings->operands[i], &gates,
                         markdown.path ? &section : NULL, &err))
            status = command_fail(EXIT_FAILED, "%s", err.text);
    if (section.size > 0 && !markdown_file_add(&markdown, section.data, NULL, &err))
        status = command_fail(EXIT_FAILED, "%s", err.text);
    buffer_free(&section);
    return gates_close(&gates, command_print(&out, status));
}
