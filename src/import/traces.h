/* Turns traces of torch.profiler into the records of one run. Several are one job's ranks. */
#ifndef GPUTIME_IMPORT_TRACES_H
#define GPUTIME_IMPORT_TRACES_H

#include "import/import.h"
#include "import/input.h"

/* The caller sets the first two, and zeroes the rest. */
struct trace_import {
    const struct import_plan *plan; /* without a source */
    struct record_sink sink;

    struct profile_record *earlier; /* each file's first, with that file for its trace */
    size_t file_count;
    int64_t profile_count, duration, rank_count;
};

/* The path must outlast the import. After a failure, the records are to be thrown away. */
bool trace_import_add(struct trace_import *import, const struct input *input, const char *path,
                      struct error *err);

/* Sends the end, and frees it. */
void trace_import_finish(struct trace_import *import);

#endif
