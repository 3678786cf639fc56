/* Where a long result goes: a stream, or a file that appears only once it is whole. */
#ifndef GPUTIME_CLI_OUTPUT_H
#define GPUTIME_CLI_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"
#include "os/draft.h"

struct output {
    struct os_draft draft; /* only its handle, for a stream */
    bool is_stream;
    int failure; /* errno of the first write that failed */
};

/* A pipe or a device, rather than a file that there is or may be. */
bool output_names_stream(const char *path);
bool output_open(struct output *output, const char *path, bool is_private, struct error *err);

/* Empties the bytes. Once a write has failed, the rest is dropped. */
void output_write(struct output *output, struct buffer *bytes);

/* Both end the output. A file takes this path, which must be in the directory that was opened. */
bool output_finish(struct output *output, const char *path, struct error *err);
void output_discard(struct output *output);

#endif
