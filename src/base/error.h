#ifndef GPUTIME_BASE_ERROR_H
#define GPUTIME_BASE_ERROR_H

#include "base/common.h"

/* What failed, on what, why, and where known the remedy. */
struct error {
    char text[768];
};

/* Formats err->text and returns false. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
