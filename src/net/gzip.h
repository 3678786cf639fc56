/* gzip by the host's zlib, loaded when first needed. */
#ifndef GPUTIME_NET_GZIP_H
#define GPUTIME_NET_GZIP_H

#include "base/buffer.h"

/* Fills an empty buffer. False where there is no zlib. */
bool gzip_compress(struct buffer *out, const struct buffer *plain);

#endif
