/* Reads a trace of torch.profiler, in Chrome's JSON format, as a stream. */
#ifndef GPUTIME_IMPORT_TRACE_FILE_H
#define GPUTIME_IMPORT_TRACE_FILE_H

#include "base/byte_source.h"
#include "base/error.h"
#include "profile/trace.h"

/* Whether a file that starts so is JSON, and so no log. */
bool trace_file_may_be(const char *start);

/* The caller frees the trace either way. */
bool trace_file_read(struct trace *trace, struct byte_source source, struct error *err);
void trace_free(struct trace *trace);

#endif
