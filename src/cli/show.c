#include "cli/command.h"
#include "cli/gates.h"
#include "jobs/loaded_job.h"
#include "os/os.h"
#include "store/resolve.h"
#include "summary/json/summary_json.h"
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
                        struct gates *gates, struct error *err)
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
    if (gates->count > 0) {
        struct summary_tree tree = summary_tree(job->summary);
        const char *source = job->files.is_launched ? name : job->files.paths.items[0];
        gates_judge(gates, &tree, NULL, settings->operand_count > 1 ? source : NULL);
        json_tree_free(&tree.root);
    }
    loaded_job_close(job);
    return true;
}

int command_show(const struct settings *settings)
{
    struct buffer out = {0};
    struct gates gates;
    int status = EXIT_OK;
    if (!gates_open(&gates, settings, false))
        return gates_close(&gates, EXIT_USAGE);
    resolve_keep_listing();
    /* Without operands, the NULL that ends them stands for the latest job. */
    for (size_t i = 0; i < MAX(settings->operand_count, 1); i++) {
        struct error err;
        if (!add_summary(&out, settings, settings->operands[i], &gates, &err))
            status = command_fail(EXIT_FAILED, "%s", err.text);
    }
    return gates_close(&gates, command_print(&out, status));
}
