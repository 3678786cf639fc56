/* gzip by the host's zlib, loaded when first needed. */
#ifndef GPUTIME_NET_GZIP_H
#define GPUTIME_NET_GZIP_H

#include "base/buffer.h"
#include "base/byte_source.h"

#define GZIP_MAGIC "\x1F\x8B"

enum gzip_direction { GZIP_UNPACK, GZIP_PACK };

/* NULL where there is no zlib. */
struct gzip *gzip_open(struct byte_source source, enum gzip_direction direction);

/* A byte_source's function, whose context is the gzip. Data that is cut off just ends, and damage
 * is EILSEQ. */
int64_t gzip_read(void *context, void *bytes, size_t size);

/* False if the packed data has ended before its checksum. It takes NULL. */
bool gzip_close(struct gzip *gzip);

/* Fills an empty buffer. False where there is no zlib. */
bool gzip_compress(struct buffer *out, const struct buffer *plain);

#endif
