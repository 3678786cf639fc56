#include <string.h>

#include "cli/command.h"
#include "export/files/formats.h"
#include "jobs/exported_job.h"

#define FORMATS "csv, jsonl, perfetto or tensorboard"

static bool is_meant(const struct export_format *format, const char *name, const char *path)
{
    return name ? strcmp(name, format->name) == 0
                : format->suffix && text_ends_with(path, format->suffix);
}

static const struct export_format *format_for(const char *name, const char *path, struct error *err)
{
    const struct export_format *const *format = export_formats;
    while (*format && !is_meant(*format, name, path))
        format++;
    if (!*format && name)
        error_set(err, "--format needs " FORMATS ", not \"%s\"", name);
    else if (!*format)
        error_set(err, "say what to write with --format " FORMATS);
    else if ((*format)->file_name && output_names_stream(path))
        error_set(err, "--format %s needs a directory, such as -o logs", name);
    else
        return *format;
    return NULL;
}

static void print_remarks(const struct exported_job *job, const struct export_file *file)
{
    const struct merge *merge = job->source.merge;
    if (job->source.met_damage)
        notice_print("%s is damaged; the export has what could be read of it",
                     merge ? "a recording of the job" : job->source.path);
    if (merge && merge->missing_count > 0)
        notice_print("the export lacks %s of the job; gather them all in one directory",
                     units_counted((double)merge->missing_count, "recording", "recordings").text);
    if (file->selection.from > 0 && file->selection.from >= file->newest_time)
        notice_print("--from is after the end of the run, which lasts %s",
                     units_duration(seconds_of(file->newest_time)).text);
    if (file->remark.size > 0)
        notice_print("%s", file->remark.data);
}

int command_export(const struct settings *settings)
{
    const char *const *given = settings->given;
    const char *path = given[OPTION_OUTPUT] ? given[OPTION_OUTPUT] : "/dev/stdout";
    struct error err;
    struct export_selection selection = export_selection_all();
    const struct export_format *format = format_for(given[OPTION_FORMAT], path, &err);
    if (!format || !export_selection_name(&selection, &settings->metrics, &err) ||
        !export_selection_time(&selection, given[OPTION_FROM], given[OPTION_TO],
                               given[OPTION_EVERY], &err))
        return command_fail(EXIT_USAGE, "%s", err.text);

    struct exported_job job;
    struct export_file file = export_file_start(format);
    file.selection = selection;
    bool ok = exported_job_open(&job, settings->operands[0], &err) &&
              exported_job_write(&job, &file, path, &err);
    if (ok)
        print_remarks(&job, &file);
    export_file_free(&file);
    exported_job_close(&job);
    return ok ? EXIT_OK : command_fail(EXIT_FAILED, "%s", err.text);
}
