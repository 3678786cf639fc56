/* A recording as a file for other tools, written as its records pass: docs/reference/files.md. */
#ifndef GPUTIME_EXPORT_FILES_FILE_H
#define GPUTIME_EXPORT_FILES_FILE_H

#include "export/files/format.h"

/* Ends with NULL. */
extern const struct export_format *const export_formats[];

struct export_file export_file_start(const struct export_format *format);
void export_file_take(struct export_file *file, const struct record *record);

/* Frees all but the last of the output. */
void export_file_finish(struct export_file *file);

#endif
