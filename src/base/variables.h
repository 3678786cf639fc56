/* Environment variables. An empty one counts as unset. */
#ifndef GPUTIME_BASE_VARIABLES_H
#define GPUTIME_BASE_VARIABLES_H

#include "base/common.h"

const char *variable(const char *name);
const char *variable_or(const char *name, const char *otherwise);

/* Whether a setting, which may be NULL, is that word in any case. The word is lower case. */
bool setting_is(const char *setting, const char *word);

#endif
