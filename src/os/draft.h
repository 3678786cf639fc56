/* A file that is written bit by bit, and takes its name only once it is whole. */
#ifndef GPUTIME_OS_DRAFT_H
#define GPUTIME_OS_DRAFT_H

#include "base/common.h"

struct os_draft {
    int handle;
    char *path; /* NULL while it has none, so that a kill leaves nothing behind */
};

/* Where writing to the path leads, also through a link to no file yet. The caller frees it. */
char *os_draft_target(const char *path);

/* Whether a draft must be private to have the permissions of this file. */
bool os_file_is_private(const char *path);

/* The draft lies beside that path. A private one is for its owner only. */
bool os_draft_open(struct os_draft *draft, const char *beside, bool is_private);

/* Sets the time of its last change and forces it to disk, before it replaces an only copy. */
bool os_draft_sync(const struct os_draft *draft, int64_t modified);

/* Replaces what is at the path, and takes over its permissions. Both end the draft. */
bool os_draft_publish(struct os_draft *draft, const char *path);
void os_draft_discard(struct os_draft *draft);

/* Ends the draft too, but fails with EEXIST if the name is taken. */
bool os_draft_publish_new(struct os_draft *draft, const char *path);

#endif
