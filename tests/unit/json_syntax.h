#ifndef GPUTIME_TESTS_JSON_SYNTAX_H
#define GPUTIME_TESTS_JSON_SYNTAX_H

#include <stdbool.h>

/* Whether text is one JSON value in valid UTF-8. Of numbers, only plain decimals are accepted. */
bool json_is_well_formed(const char *text);

#endif
