/* The line of a Python stack that a user would look at first. */
#ifndef GPUTIME_SUMMARY_SOURCE_LINE_H
#define GPUTIME_SUMMARY_SOURCE_LINE_H

#include "base/buffer.h"

struct source_line {
    char file[512], function[128]; /* empty if the stack has no frame */
    int64_t line;
};

/* The innermost frame that is not in a library, or else the innermost. stack may be NULL. */
struct source_line stack_own_line(const char *stack, bool is_innermost_first);

/* Adds "train.py:42 (in step)" for that frame, or nothing if there is none. */
void stack_add_own_line(struct buffer *out, const char *stack, bool is_innermost_first);

#endif
