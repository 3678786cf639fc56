#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "cli/gates.h"
#include "jobs/loaded_jobs.h"
#include "os/os.h"
#include "store/output.h"
#include "view/comparison/views.h"
#include "view/markdown_file.h"
#include "view/report/report_file.h"

struct comparing {
    const struct settings *settings;
    struct gates gates;
    struct markdown_file markdown;
    struct text_list names;
    struct loaded_job **jobs;
    struct comparison comparison;
};

/* The named runs come first, so that one of them can be the baseline of the tagged ones. */
static struct text_list names_of(const struct settings *settings)
{
    struct text_list names =
        text_list_copy(&(struct text_list){settings->operands, settings->operand_count});
    struct text_list tagged =
        settings->tags.count > 0 ? resolve_tagged(&settings->tags) : (struct text_list){0};
    for (size_t i = 0; i < tagged.count; i++)
        text_list_printf(&names, "%s", tagged.items[i]);
    text_list_free(&tagged);
    return names;
}

static bool was_named(const struct comparing *comparing, const struct summary *run)
{
    for (size_t i = 0; i < comparing->settings->operand_count; i++)
        if (text_is_same(comparing->comparison.runs[i]->tally->run.id, run->tally->run.id))
            return true;
    return false;
}

static bool load_runs(struct comparing *comparing, struct error *err)
{
    const struct settings *settings = comparing->settings;
    for (size_t i = 0; i < settings->operand_count && comparing->gates.count > 0; i++)
        if (!resolve_check_latest(settings->operands[i], err))
            return false;
    if (!loaded_jobs_open(comparing->jobs, &comparing->names, settings->price,
                          settings->given[OPTION_HTML], err))
        return false;
    for (size_t i = 0; i < comparing->names.count; i++) {
        struct loaded_job *job = comparing->jobs[i];
        if (i < settings->operand_count || !was_named(comparing, job->summary)) {
            comparison_add_run(&comparing->comparison, job->summary);
        } else {
            loaded_job_close(job);
            comparing->jobs[i] = NULL;
        }
    }
    bool has_tagged = settings->tags.count == 0 || comparing->names.count > settings->operand_count;
    return (has_tagged && comparing->comparison.count >= 2) ||
           error_set(err, "%s has %s, so there is nothing to compare; see `gputime list`",
                     has_tagged ? "only one run" : "no run",
                     settings->tags.count > 1 ? "all of those tags" : "that tag");
}

static bool save_html(const struct comparing *comparing, const char *path, struct error *err)
{
    struct buffer page = {0};
    struct charts **charts =
        (struct charts **)alloc_zeroed(comparing->names.count * sizeof *charts);
    for (size_t i = 0, count = 0; i < comparing->names.count; i++)
        if (comparing->jobs[i])
            charts[count++] = comparing->jobs[i]->charts;
    comparison_html(&page, &comparing->comparison, charts);
    free((void *)charts);
    return report_write(path, &page, err);
}

static bool save_markdown(const struct comparing *comparing, struct error *err)
{
    struct buffer section = {0};
    comparison_markdown(&section, &comparing->comparison);
    bool ok = markdown_file_add(&comparing->markdown, section.data, NULL, err);
    buffer_free(&section);
    return ok;
}

static int compare(struct comparing *comparing)
{
    const char *const *given = comparing->settings->given;
    struct comparison *comparison = &comparing->comparison;
    struct error err, markdown_err;
    if (!markdown_file_open(&comparing->markdown, given[OPTION_MARKDOWN], &err))
        return command_fail(EXIT_FAILED, "%s", err.text);
    markdown_file_clear(&comparing->markdown);
    if (!load_runs(comparing, &err))
        return command_fail(EXIT_FAILED, "%s", err.text);
    comparison_compute(comparison);
    if (given[OPTION_FIT])
        fit_compute(&comparison->fit, given[OPTION_FIT], comparison->runs, comparison->count);
    gates_judge(&comparing->gates, comparison, NULL);

    /* The files are saved first, since a reader that closes the pipe early would end us. */
    bool has_html = !given[OPTION_HTML] || save_html(comparing, given[OPTION_HTML], &err);
    bool has_markdown = !given[OPTION_MARKDOWN] || save_markdown(comparing, &markdown_err);
    struct buffer out = {0};
    struct text_style style = text_style_for(OS_STDOUT);
    if (given[OPTION_JSON])
        comparison_json(&(struct json){.out = &out, .one_line = !os_terminal_width(OS_STDOUT)},
                        comparison);
    else
        comparison_text(&out, &style, comparison);
    int status = command_print(&out, EXIT_OK);
    if (!has_html)
        status = command_fail(EXIT_FAILED, "%s", err.text);
    if (!has_markdown)
        status = command_fail(EXIT_FAILED, "%s", markdown_err.text);
    if (comparison->fit.refusal)
        status = command_fail(EXIT_FAILED, "cannot fit: %s", comparison->fit.why.text);
    return status;
}

int command_compare(const struct settings *settings)
{
    const char *tag = settings->given[OPTION_FIT];
    if (settings->operand_count < 2 && settings->tags.count == 0)
        return command_fail(EXIT_USAGE,
                            "a recording to compare is missing; name two or more, such as "
                            "`gputime compare latest~1 latest`, or choose them with --tag");
    if (tag && strchr(tag, '='))
        return command_fail(EXIT_USAGE, "--fit needs the name of a tag, such as batch, not \"%s\"",
                            tag);
    const char *markdown = settings->given[OPTION_MARKDOWN];
    if (markdown && output_is_same_file(markdown, settings->given[OPTION_HTML]))
        return command_fail(EXIT_USAGE,
                            "--markdown and --html both name %s; give each its own file", markdown);
    static struct comparing comparing;
    comparing.settings = settings;
    if (!gates_open(&comparing.gates, settings, true))
        return gates_close(&comparing.gates, EXIT_USAGE);
    /* The first run of a sweep is the baseline only by chance. */
    comparing.gates.spares_baseline = settings->operand_count > 0;
    resolve_keep_listing();
    comparing.names = names_of(settings);
    comparing.jobs =
        (struct loaded_job **)alloc_zeroed((comparing.names.count + 1) * sizeof *comparing.jobs);
    int status = compare(&comparing);
    comparison_free(&comparing.comparison);
    for (size_t i = 0; i < comparing.names.count; i++)
        loaded_job_close(comparing.jobs[i]);
    free((void *)comparing.jobs);
    text_list_free(&comparing.names);
    return gates_close(&comparing.gates, status);
}
