/* The raw traces of a run's profiles, which lie beside its recording and begin with its name. */
#ifndef GPUTIME_STORE_TRACES_H
#define GPUTIME_STORE_TRACES_H

#include "base/common.h"

#define TRACE_SUFFIX ".trace.json.gz"

/* NULL unless the recording is a file. The caller frees it. */
char *store_trace_path(const char *recording, const char *id, int64_t rank, int64_t number);

/*
 * Copies a trace to such a path, packed. Without zlib it stays plain, and loses the name's ".gz".
 * Returns the name, which the caller frees, or NULL after a failure.
 */
char *store_keep_trace(const char *from, const char *to);

/* Whether a file's name is that of a trace, of any run. */
bool store_names_trace(const char *name);

/* By the id in its name, which a trace keeps when the recording is renamed. */
bool store_trace_is_of(const char *name, const char *id);

#endif
