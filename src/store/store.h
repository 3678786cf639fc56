/*
 * The store is the directory where recordings live, under names made of their start and their id.
 * A recording that was written elsewhere has a link there.
 */
#ifndef GPUTIME_STORE_STORE_H
#define GPUTIME_STORE_STORE_H

#include "base/buffer.h"

#define RECORDING_SUFFIX ".gputime"
#define UNDATED "undated" /* in place of the start, in the name of a run that has none */
#define AGENT_PREFIX "agent-"
#define ID_LENGTH 16
#define SHORT_ID_LENGTH 8

void store_new_id(char id[ID_LENGTH + 1]);

/* The caller frees these. */
char *store_directory(void);
char *store_path_in(const char *directory, const char *id, int64_t started_at);

/*
 * The temporary directory that takes this store's runs when it cannot be written, and no other
 * store's. NULL unless it is there, or could be made, and is private. The caller frees it.
 */
char *store_fallback(bool makes_it);

/* NAME.LABEL.suffix for NAME.suffix, or a plain copy without a label. The caller frees it. */
char *store_labelled(const char *path, const char *label);

/* An agent's names have its host, since machines may share a directory. The caller frees them. */
char *store_agent_prefix(const char *directory);
char *store_agent_path(const char *directory, const char *id, int64_t started_at);

/* Makes or replaces the store's link to a recording that lies elsewhere. */
void store_link(const char *path, const char *id, int64_t started_at);

/* Where the store has a run, or its link; NULL if nowhere. The caller frees it. */
char *store_find(const char *id, int64_t started_at);

/*
 * Waits until no other of the user's gputimes is changing a file that others may change too, and
 * keeps them out until this process ends. Where there can be no lock it goes on without one.
 */
void store_lock(void);

/* Differs from the last answer if runs may have come or gone. */
int64_t store_revision(void);

/* Renames NAME.suffix to the first free NAME.N.suffix, which the caller frees; or returns NULL. */
char *store_move_aside(const char *path, const char *suffix);

/* The same for a recording, whose link follows it. Adds a notice, unless notices is NULL. */
bool store_move_recording_aside(const char *path, struct text_list *notices);

#endif
