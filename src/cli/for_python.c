/*
 * `gputime --for-python ...`: the Python package's way into the core. It is not public, since the
 * two are always installed together.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/plans.h"
#include "export/tables/tables.h"
#include "format/reader.h"
#include "jobs/exported_job.h"
#include "live/machine.h"
#include "session/python_caller.h"
#include "view/dashboard/status_json.h"

static int record_caller(const struct settings *settings, int64_t pid)
{
    static struct session session;
    struct error err;
    plan_session(&session, settings, RUN_SELF);
    session.options.summary = "/dev/stdout";
    session.options.is_quiet = true;
    if (!session_prepare(&session, &err))
        return command_fail(EXIT_USAGE, "%s", err.text);
    return python_caller_record(&session, pid, &err) ? EXIT_OK
                                                     : command_fail(EXIT_FAILED, "%s", err.text);
}

static int print_table(const struct export_format *table, const char *name,
                       struct text_list devices)
{
    struct error err;
    struct exported_job job;
    struct export_file file = export_file_start(table);
    file.state = &devices;
    bool ok =
        exported_job_open(&job, name, &err) && exported_job_write(&job, &file, "/dev/stdout", &err);
    export_file_free(&file);
    exported_job_close(&job);
    return ok ? EXIT_OK : command_fail(EXIT_FAILED, "%s", err.text);
}

static const struct export_format *table_named(const char *name)
{
    static const struct export_format *const tables[] = {&table_of_metrics, &table_of_spans,
                                                         &table_of_marks,   &table_of_samples,
                                                         &table_of_memory,  &table_of_ranges};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (strcmp(tables[i]->name, name) == 0)
            return tables[i];
    return NULL;
}

/* One that stays this job's: its id, after its directory unless its ranks wrote to several. */
static char *lasting_name(const struct job_files *files)
{
    struct outline outline;
    struct job_files beside;
    reader_outline(files->paths.items[0], &outline);
    char *name = os_path_beside(files->paths.items[0], outline.id);
    if (!resolve_job(name, &beside, &(struct error){0}) || beside.paths.count < files->paths.count)
        text_copy(name, strlen(name) + 1, outline.id);
    text_list_free(&beside.paths);
    outline_free(&outline);
    return name;
}

/* Prints the first recording's path, a NUL, and a name for the job if it is one to merge. */
static int print_job(const char *name)
{
    struct error err;
    struct job_files files;
    struct buffer out = {0};
    if (!resolve_job(name, &files, &err))
        return command_fail(EXIT_FAILED, "%s", err.text);
    char *job = files.is_launched ? lasting_name(&files) : NULL;
    buffer_printf(&out, "%s%c%s", files.paths.items[0], 0, job ? job : "");
    free(job);
    text_list_free(&files.paths);
    return command_print(&out, EXIT_OK);
}

static int print_gpus(void)
{
    static struct state state;
    struct buffer out = {0};
    struct error err;
    int64_t now;
    if (!live_machine_snapshot(&state, NULL, false, &now, &err))
        return command_fail(EXIT_FAILED, "%s", err.text);
    status_json(&(struct json){.out = &out}, NULL, &state, now);
    return command_print(&out, EXIT_OK);
}

int command_for_python(const struct settings *settings)
{
    char **words = settings->operands;
    size_t count = settings->operand_count;
    if (strcmp(words[0], "record") == 0 && count == 2)
        return record_caller(settings, strtoll(words[1], NULL, 10));
    if (strcmp(words[0], "table") == 0 && count > 2 && table_named(words[1]))
        return print_table(table_named(words[1]), words[2],
                           (struct text_list){words + 3, count - 3});
    if (strcmp(words[0], "gpus") == 0)
        return print_gpus();
    if (strcmp(words[0], "find") == 0)
        return print_job(words[1]);
    return command_fail(EXIT_USAGE, "the Python package and this program are of different "
                                    "releases; install gputime again");
}
