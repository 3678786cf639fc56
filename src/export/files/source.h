/* The recordings that an export is made of: one, or all those of a merged job. */
#ifndef GPUTIME_EXPORT_FILES_SOURCE_H
#define GPUTIME_EXPORT_FILES_SOURCE_H

#include "export/files/file.h"
#include "summary/merge/merge.h"

struct export_source {
    const char *path;          /* of the only recording, or of the first */
    const struct merge *merge; /* NULL unless there are several */
    bool met_damage;
};

/* Sends the file all the records, one recording after the other, and finishes it. */
bool export_source_read(struct export_source *source, struct export_file *file, struct error *err);

#endif
