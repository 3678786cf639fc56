#include <string.h>

#include "cli/command.h"
#include "cli/gates.h"
#include "jobs/loaded_job.h"
#include "os/os.h"
#include "view/comparison/views.h"
#include "view/report/report_file.h"

static struct loaded_job *jobs[2];
static struct comparison comparison;

static bool save_html(const char *path, struct error *err)
{
    struct buffer page = {0};
    comparison_html(&page, &comparison, (struct charts *[]){jobs[0]->charts, jobs[1]->charts});
    return report_write(path, &page, err);
}

static int compare(const struct settings *settings, struct gates *gates)
{
    const char *html = settings->given[OPTION_HTML];
    struct error err;
    for (size_t i = 0; i < 2; i++) {
        jobs[i] = loaded_job_open(settings->operands[i], settings->price, html, &err);
        if (!jobs[i])
            return command_fail(EXIT_FAILED, "%s", err.text);
        comparison.runs[i] = jobs[i]->summary;
    }
    comparison_compute(&comparison);
    if (settings->given[OPTION_FIT])
        fit_compute(&comparison.fit, settings->given[OPTION_FIT], comparison.runs);
    gates_judge(gates, &comparison.trees[1], &comparison.trees[0], NULL);
    comparison.verdicts = gates->verdicts;
    comparison.verdict_count = gates->count;

    /* The page is saved first, since a reader that closes the pipe early would end us. */
    bool is_saved = !html || save_html(html, &err);
    struct buffer out = {0};
    struct text_style style = text_style_for(OS_STDOUT);
    if (settings->given[OPTION_JSON])
        comparison_json(&(struct json){.out = &out, .one_line = !os_terminal_width(OS_STDOUT)},
                        &comparison);
    else
        comparison_text(&out, &style, &comparison);
    int status = command_print(&out, EXIT_OK);
    if (!is_saved)
        status = command_fail(EXIT_FAILED, "%s", err.text);
    if (comparison.fit.refusal)
        status = command_fail(EXIT_FAILED, "cannot fit: %s", comparison.fit.why.text);
    return status;
}

int command_compare(const struct settings *settings)
{
    const char *tag = settings->given[OPTION_FIT];
    if (tag && strchr(tag, '='))
        return command_fail(EXIT_USAGE, "--fit needs the name of a tag, such as batch, not \"%s\"",
                            tag);
    struct gates gates;
    int status = gates_open(&gates, settings, true) ? compare(settings, &gates) : EXIT_USAGE;
    comparison_free(&comparison);
    for (size_t i = 0; i < 2; i++)
        loaded_job_close(jobs[i]);
    return gates_close(&gates, status);
}
