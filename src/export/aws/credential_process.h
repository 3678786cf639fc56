/* Keys from the program that a profile names. */
#ifndef GPUTIME_EXPORT_AWS_CREDENTIAL_PROCESS_H
#define GPUTIME_EXPORT_AWS_CREDENTIAL_PROCESS_H

#include "export/aws/signature.h"

/* Splits as a shell would, but expands nothing. Empty if a quote is left open. */
struct text_list aws_split_command(const char *line);

bool aws_keys_from_process(struct aws_keys *keys, const char *line, const char *profile_name,
                           struct error *err);

#endif
