/* AWS's Signature Version 4. libcurl has its own, but gets it wrong before 7.86. */
#ifndef GPUTIME_EXPORT_AWS_SIGNATURE_H
#define GPUTIME_EXPORT_AWS_SIGNATURE_H

#include "net/client.h"

struct aws_keys {
    char *id, *secret, *token; /* the last may be NULL */
    int64_t expires;           /* Unix time, or NEVER */
};

void aws_keys_free(struct aws_keys *keys);

/*
 * Signs the request with all its headers, whose names must be lower case, and adds the rest. Its
 * address has no query.
 */
bool aws_sign(struct client_request *request, const struct aws_keys *keys, const char *service,
              const char *region, int64_t unix_time, struct error *err);

#endif
