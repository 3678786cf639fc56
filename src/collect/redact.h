/* Keeps credentials on a command line out of the recording. */
#ifndef GPUTIME_COLLECT_REDACT_H
#define GPUTIME_COLLECT_REDACT_H

#include "base/buffer.h"

#define REDACTED_MAX_SIZE (128 * KIB)

/*
 * A copy in which the values of token, key, secret and password arguments are "***", also inside
 * a shell command or URL. What is past REDACTED_MAX_SIZE becomes one "..." argument.
 */
struct text_list redact_arguments(const struct text_list *arguments);

#endif
