/* What a user may do to a recording afterwards: tag it, or delete it. */
#ifndef GPUTIME_STORE_CHANGES_H
#define GPUTIME_STORE_CHANGES_H

#include "base/buffer.h"
#include "base/error.h"

/*
 * Each change is KEY=VALUE, or KEY= to remove that tag. Fills in all the tags that the recording
 * then has, which the caller frees. Hold store_lock().
 */
bool store_tag(const char *path, const struct text_list *changes, struct text_list *tags,
               struct error *err);

/* Deletes the recording, which may be behind a link, with its links, traces and later tags. */
bool store_delete(const char *path, int64_t *bytes, struct error *err);

#endif
