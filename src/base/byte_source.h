/* Bytes that are read in turn, from a file, a pipe or a filter. */
#ifndef GPUTIME_BASE_BYTE_SOURCE_H
#define GPUTIME_BASE_BYTE_SOURCE_H

#include "base/slice.h"

struct byte_source {
    /* Returns the count, 0 at the end, or -1 with errno. */
    int64_t (*read)(void *context, void *bytes, size_t size);
    void *context;
};

/* For bytes in memory. Its context is a struct slice, which it uses up. */
static inline int64_t byte_source_read_slice(void *context, void *bytes, size_t size)
{
    struct slice *rest = context;
    size = MIN(size, rest->size);
    memcpy(bytes, rest->at, size);
    *rest = (struct slice){rest->at + size, rest->size - size};
    return (int64_t)size;
}

#endif
