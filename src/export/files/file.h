/* A recording as a file for other tools, written as its records pass: docs/reference/files.md. */
#ifndef GPUTIME_EXPORT_FILES_FILE_H
#define GPUTIME_EXPORT_FILES_FILE_H

#include "export/files/format.h"

/* It has everything, unless the caller changes its selection before the first record. */
struct export_file export_file_start(const struct export_format *format);
void export_file_take(struct export_file *file, const struct record *record);

/*
 * For a job of several recordings, between the job's own run and end records. The records that
 * follow are that part's, as they are stored. An origin without a role ends the last part.
 */
void export_file_turn_to(struct export_file *file, struct export_origin origin);

/* Writes what has gathered to the output, once that is worth a call. */
void export_file_drain(struct export_file *file);

/* Leaves the last of the output in out. */
void export_file_finish(struct export_file *file);
void export_file_free(struct export_file *file);

#endif
