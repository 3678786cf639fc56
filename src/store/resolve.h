/*
 * Which recordings a user means by a name. Without a name it is the latest job: the one that ended
 * last, or that started later still and is running. Inside a CI or Slurm job that has runs of its
 * own, those of other such jobs do not count.
 */
#ifndef GPUTIME_STORE_RESOLVE_H
#define GPUTIME_STORE_RESOLVE_H

#include "base/buffer.h"
#include "base/error.h"

/*
 * The file that a user means by a path, a directory (its latest job), the start of an id, "latest"
 * or NULL (the latest job), or "latest~1" (the one before). The caller frees it.
 */
char *resolve_file(const char *name, struct error *err);

struct job_files {
    struct text_list paths;
    bool is_launched; /* and so to be merged */
};

/*
 * As resolve_file(), but a whole job unless the name is that of a file. It may also be the -o that
 * several ranks were given, Slurm's name for the job, or such a name or an id after a directory.
 */
bool resolve_job(const char *name, struct job_files *files, struct error *err);

/* As resolve_job(), but it refuses a name that leaves any doubt about which job is meant. */
bool resolve_job_to_change(const char *name, struct job_files *files, struct error *err);

/* Names for the stored jobs that have all of these tags, the oldest first. */
struct text_list resolve_tagged(const struct text_list *tags);

/*
 * For a command that takes many names and then ends: from now on the store is listed only once.
 * This also keeps latest and latest~1 apart if a job ends meanwhile.
 */
void resolve_keep_listing(void);

/*
 * Before a gate or a change: false if the name counts back from the latest job, and a recording
 * that it should count was moved or deleted.
 */
bool resolve_check_latest(const char *name, struct error *err);

/* Whether the name stands for the latest job of a directory. */
bool resolve_names_directory(const char *name);

/* Whether the file is the recording of a rank that was given this name with -o. */
bool rank_file_was_given(const char *given, const char *file);

/* Whether the path is the link that a rank left under the name that it was given. */
bool rank_file_is_link(const char *path);

#endif
