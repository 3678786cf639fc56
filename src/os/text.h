/* What the system knows about other programs' text: its encodings and its local times. */
#ifndef GPUTIME_OS_TEXT_H
#define GPUTIME_OS_TEXT_H

#include "base/buffer.h"

/* Moves whole characters from in to out, as UTF-8. Fails at bytes that are not UTF-16. */
bool os_decode_utf16(struct buffer *in, bool is_big_endian, struct buffer *out);

/* How far the local clock is ahead of UTC at a Unix time. */
int64_t os_utc_offset(int64_t unix_time);

#endif
