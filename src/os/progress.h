/*
 * One line on standard error that says what a slow command is doing. It appears only on a terminal,
 * after half a second, and only for the thread that enabled it.
 */
#ifndef GPUTIME_OS_PROGRESS_H
#define GPUTIME_OS_PROGRESS_H

#include "base/common.h"

void progress_enable(void);

/* Cheap enough for every turn of a loop. The share that is done is from 0 to 1, or NAN. */
void progress_tell(const char *activity, double share);
void progress_reading(const char *path, int64_t bytes_read);

/* Before anything else is printed. */
void progress_clear(void);

#endif
