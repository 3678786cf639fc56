/* Finds keys where AWS's own tools look, in their order, and keeps them fresh. */
#ifndef GPUTIME_EXPORT_AWS_CREDENTIALS_H
#define GPUTIME_EXPORT_AWS_CREDENTIALS_H

#include "export/aws/metadata.h"
#include "export/aws/roles.h"

/* Zeroed, it is ready. */
struct aws_credentials {
    struct aws_keys keys;
    bool are_the_instances;
    int64_t refresh_due; /* Unix time; set it to 0 when the keys are refused */
};

/* Does nothing until a refresh is due. If that fails, keys that may still work are kept. */
bool aws_credentials_refresh(struct aws_credentials *credentials, const struct aws_setup *setup,
                             struct aws_metadata *instance, struct error *err);

#endif
