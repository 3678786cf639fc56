/* Finds the processes that use a framework without our hooks, to tell the user why. */
#ifndef GPUTIME_COLLECT_PROBE_UNHOOKED_H
#define GPUTIME_COLLECT_PROBE_UNHOOKED_H

#include "collect/host/tree.h"
#include "model/channel.h"
#include "series/timeline.h"

/* The rest starts as zeros. */
struct unhooked_search {
    const struct tree *tree;
    const struct timeline *timeline;
    const char *remedy; /* in place of the usual one, or NULL */

    bool has_seen_hooks; /* in a process that imported a framework */
    int64_t due;
    struct examined_process *examined;
    size_t examined_count, reported_count;
    const char *last_remedy;
};

/* Leaves out the processes that there are now, and their forks. */
void unhooked_excuse_present(struct unhooked_search *search);

/* Looks only now and then. */
void unhooked_look(struct unhooked_search *search, const struct channel *channel);

/* The channel may be NULL. command is the job's if it has run to its own end, or else NULL. */
void unhooked_finish(struct unhooked_search *search, const struct channel *channel,
                     const struct text_list *command);

/* Whether the process has checked in with a framework. */
bool unhooked_has_framework(const struct channel *channel, int64_t pid);

#endif
