/* Reads what AWS's services and credential programs answer. */
#ifndef GPUTIME_EXPORT_AWS_ANSWERS_H
#define GPUTIME_EXPORT_AWS_ANSWERS_H

#include "export/aws/signature.h"

/* Each fills zeroed keys, and leaves them so unless it finds an id and a secret. */
bool aws_keys_from_texts(struct aws_keys *keys, const char *id, const char *secret,
                         const char *token, const char *expiration);
bool aws_keys_from_json(struct aws_keys *keys, const char *text);
bool aws_keys_from_xml(struct aws_keys *keys, const char *text);

/* Only letters and digits, so that it can be shown; empty if there is none. */
struct aws_error_code {
    char text[64];
};

struct aws_error_code aws_error_code(const struct client_response *response);

#endif
