/* A recorded run, or all the runs of a job, written in one of the formats of export/files. */
#ifndef GPUTIME_JOBS_EXPORTED_JOB_H
#define GPUTIME_JOBS_EXPORTED_JOB_H

#include "export/files/source.h"
#include "jobs/loaded_job.h"

struct exported_job {
    struct export_source source;
    struct job_files files;
    struct loaded_job *merged; /* NULL unless it has several recordings */
};

/* name is as for resolve_job(). Close it either way. */
bool exported_job_open(struct exported_job *job, const char *name, struct error *err);
void exported_job_close(struct exported_job *job);

/*
 * The path is a file or a stream, or for a format with a name for its file, a directory. A file
 * replaces only an earlier export, and only once it is whole. The caller frees the export file.
 */
bool exported_job_write(struct exported_job *job, struct export_file *file, const char *path,
                        struct error *err);

#endif
