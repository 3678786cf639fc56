/* Where a long result goes: a stream, or a file that appears only once it is whole. */
#ifndef GPUTIME_STORE_OUTPUT_H
#define GPUTIME_STORE_OUTPUT_H

#include "base/buffer.h"
#include "base/error.h"
#include "os/draft.h"

struct output {
    struct os_draft draft; /* only its handle, for a stream */
    bool is_stream;
    int failure; /* errno of the first write that failed */
};

/* Whether the path names a pipe, a device or an open handle, and not a file. */
bool output_names_stream(const char *path);

/* Returns a handle for writing to such a path, or -1 with errno. */
int output_open_stream(const char *path);

/* Neither need exist yet, and the other may be NULL. */
bool output_is_same_file(const char *path, const char *other);

/* Refuses a directory, and a file whose first bytes are not those of gputime's own of this kind. */
bool output_may_replace(const char *path, const char *noun, bool (*is_ours)(const char *start),
                        struct error *err);

bool output_open(struct output *output, const char *path, bool is_private, struct error *err);

/* Empties the bytes. Once a write has failed, the rest is dropped. */
void output_write(struct output *output, struct buffer *bytes);

/* Ends the draft. A file takes this path, which must be in the directory that was opened. */
bool output_finish(struct output *output, const char *path, struct error *err);

#endif
