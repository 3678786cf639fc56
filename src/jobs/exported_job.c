#include "jobs/exported_job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "export/files/formats.h"
#include "format/reader.h"
#include "os/os.h"

bool exported_job_open(struct exported_job *job, const char *name, struct error *err)
{
    *job = (struct exported_job){0};
    if (!resolve_job(name, &job->files, err))
        return false;
    job->source.path = job->files.paths.items[0];
    if (job->files.paths.count == 1)
        return true;
    /* Only the merge knows the clocks' offsets, and which run stands for what. */
    job->merged = loaded_job_open(name, UNKNOWN, false, err);
    if (!job->merged)
        return false;
    job->source.path = job->merged->files.paths.items[0];
    job->source.merge = job->merged->files.is_launched ? &job->merged->merge : NULL;
    return true;
}

void exported_job_close(struct exported_job *job)
{
    loaded_job_close(job->merged);
    text_list_free(&job->files.paths);
}

static bool starts_export(const char *start)
{
    for (const struct export_format *const *format = export_formats; *format; format++)
        if ((*format)->signature && text_starts_with(start, (*format)->signature))
            return true;
    return false;
}

/* A name that the format has chosen is nobody else's. */
static bool may_replace(const struct export_file *file, const char *path, struct error *err)
{
    return file->format->file_name || output_may_replace(path, "export", starts_export, err);
}

static bool write_file(struct exported_job *job, struct export_file *file, const char *path,
                       struct error *err)
{
    struct output output;
    if (!output_open(&output, path, false, err))
        return false;
    file->output = &output;
    bool ok = export_source_read(&job->source, file, err);
    file->output = NULL;
    if (ok)
        output_write(&output, &file->out);
    /* Checked again, since another program may have taken the name during a long export. */
    ok = ok && may_replace(file, path, err) && output_finish(&output, path, err);
    os_draft_discard(&output.draft);
    return ok;
}

/* Each run has a folder of its own, or a viewer would join their curves. */
static bool write_in_folder(struct exported_job *job, struct export_file *file,
                            const char *directory, struct error *err)
{
    struct outline outline;
    reader_outline(job->source.path, &outline);
    int id_size = (int)MIN(strspn(outline.id, "0123456789abcdef"), 8);
    char *folder = text_format("%s/gputime-%.*s", directory, id_size, outline.id);
    char *path = text_format("%s/%s", folder, file->format->file_name);
    bool ok = os_directory_make(folder)
                  ? write_file(job, file, path, err)
                  : error_set(err, "cannot make %s: %s; name a directory that can be written",
                              folder, strerror(errno));
    outline_free(&outline);
    free(folder);
    free(path);
    return ok;
}

bool exported_job_write(struct exported_job *job, struct export_file *file, const char *path,
                        struct error *err)
{
    const struct export_format *format = file->format;
    if (!may_replace(file, path, err) ||
        (format->prepare && !format->prepare(file, &job->source, err)))
        return false;
    return (format->file_name ? write_in_folder : write_file)(job, file, path, err);
}
