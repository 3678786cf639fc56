/*
 * Tags that were given after a run had begun. A finished recording takes them into its run record.
 * One that may still grow has a single writer, so its tags go into ID.tags in its directory, and
 * stand in for the recorded ones wherever the file is read.
 */
#ifndef GPUTIME_FORMAT_LATER_TAGS_H
#define GPUTIME_FORMAT_LATER_TAGS_H

#include "base/buffer.h"

#define LATER_TAGS_SUFFIX ".tags"
#define LARGEST_TAGS (256 * KIB) /* all of a run's together */

/* For the recording's own path, not a link to it. NULL without a usual id. The caller frees it. */
char *later_tags_path(const char *recording, const char *id);

/* Replaces the tags, if there is such a file. */
void later_tags_read(const char *recording, const char *id, struct text_list *tags);

/* Both fail with errno, and then leave everything as it was. The tags must be masked already. */
bool later_tags_write_beside(const char *recording, const char *id, const struct text_list *tags);
bool later_tags_write_into(const char *recording, const struct text_list *tags);

#endif
