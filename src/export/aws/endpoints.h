/* Where AWS's services are. These only make addresses, which the caller frees. */
#ifndef GPUTIME_EXPORT_AWS_ENDPOINTS_H
#define GPUTIME_EXPORT_AWS_ENDPOINTS_H

#include "export/aws/profile.h"

enum aws_service { AWS_CLOUDWATCH, AWS_STS };

/* As in its host and in a signature. */
const char *aws_service_name(enum aws_service service);

/* It becomes part of a host's name, so nothing else may pass. */
bool aws_region_is_valid(const char *region);
char *aws_endpoint(const struct aws_profile *profile, enum aws_service service, const char *region);

/* Without a slash at its end. NULL if the instance's metadata service is turned off. */
char *aws_metadata_endpoint(const struct aws_profile *profile);

/* NULL outside a container that has one, and also, with err set, for a forbidden address. */
char *aws_container_endpoint(struct error *err);

#endif
