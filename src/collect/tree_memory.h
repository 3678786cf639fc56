/* The RAM of a process tree, with shared pages counted once. */
#ifndef GPUTIME_COLLECT_TREE_MEMORY_H
#define GPUTIME_COLLECT_TREE_MEMORY_H

#include "collect/tree.h"

/* A zeroed one is ready. */
struct tree_memory {
    int64_t time_spent, first_look;
    int64_t survey_allowed;
    size_t surveyed;           /* members done in the survey that is underway */
    unsigned surveyed_changes; /* the tree's count when the last survey began */
    int64_t surveyed_faults, surveyed_mapped;
    bool is_surveying;
};

/* Call after tree_refresh(). UNKNOWN if no process is alive. */
int64_t tree_memory_read(struct tree_memory *memory, struct tree *tree);

#endif
