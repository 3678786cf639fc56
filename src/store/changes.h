/* What a user may do to a recording afterwards: tag it, or delete it. */
#ifndef GPUTIME_STORE_CHANGES_H
#define GPUTIME_STORE_CHANGES_H

#include "base/buffer.h"
#include "base/error.h"
#include "store/runs.h"

/*
 * Each change is KEY=VALUE, or KEY= to remove that tag. Fills in all the tags that the recording
 * then has, which the caller frees. Hold store_lock().
 */
bool store_tag(const char *path, const struct text_list *changes, struct text_list *tags,
               struct error *err);

/* Starts zeroed. It lets a directory be read once, however many of its recordings are deleted. */
struct deletion {
    int64_t bytes; /* that the deleted files took */
    char *directory;
    struct text_list traces; /* the names of those in it */
    bool has_runs;
    struct stored_runs runs; /* those in it, once they were needed */
};

/*
 * Deletes the recording, which may be behind a link, with its links. Its traces and later tags go
 * too, unless a copy of it stays beside them.
 */
bool store_delete(struct deletion *deletion, const char *path, struct error *err);
void deletion_free(struct deletion *deletion);

#endif
