/* The facts and words in which the systems differ. */
#ifndef GPUTIME_OS_TRAITS_H
#define GPUTIME_OS_TRAITS_H

#include "base/common.h"

extern const struct os_traits {
    char list_separator;        /* as in PATH */
    const char *probe_library;  /* the file's name */
    bool terminals_are_modern;  /* they have colour and Unicode, and no variable that says so */
    int64_t longest_scan_pause; /* between looks at all processes for a job's new ones */

    /* The reason, or NULL where it works. */
    const char *lacks_exec, *lacks_stacks;
} os_traits;

#endif
