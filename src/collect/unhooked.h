/* Finds a Python of the job that our hooks did not reach, so that its silence is explained. */
#ifndef GPUTIME_COLLECT_UNHOOKED_H
#define GPUTIME_COLLECT_UNHOOKED_H

#include "collect/tree.h"
#include "model/channel.h"

/* A zeroed one is ready. */
struct unhooked_search {
    int64_t due;
};

/* Whether a process that has loaded a framework never checked in. Looks only now and then. */
bool unhooked_trainer_runs(struct unhooked_search *search, const struct tree *tree,
                           const struct channel *channel, int64_t run_start);

/* For a job that has ended, however soon: whether it was a Python, and none checked in. */
bool unhooked_python_ran(const struct text_list *command, int64_t pid,
                         const struct channel *channel);

#endif
