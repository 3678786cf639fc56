/* SHA-256 from the system's own library. */
#ifndef GPUTIME_OS_HASH_H
#define GPUTIME_OS_HASH_H

#include "base/error.h"

struct hash {
    unsigned char bytes[32];
};

/* Before the others. */
bool hash_load(struct error *err);

struct hash hash_of(const void *bytes, size_t size);
struct hash hash_keyed(const void *key, size_t key_size, const char *text); /* HMAC */

#endif
