/* Keys for a role, from AWS's Security Token Service. */
#ifndef GPUTIME_EXPORT_AWS_ROLES_H
#define GPUTIME_EXPORT_AWS_ROLES_H

#include "export/aws/profile.h"
#include "export/aws/signature.h"

#define AWS_TIMEOUT (10 * SECOND)

/* What every request to AWS depends on. */
struct aws_setup {
    struct aws_profile profile; /* the chosen one */
    char region[64];
    int64_t clock_error; /* what to add to our time of day */
};

struct aws_role {
    const char *arn, *session_name, *external_id, *duration; /* all but the first may be NULL */
    /* One of these proves the right to it. */
    const struct aws_keys *keys;
    const char *token_file;
};

bool aws_assume_role(const struct aws_setup *setup, const struct aws_role *role,
                     struct aws_keys *keys, struct error *err);

#endif
