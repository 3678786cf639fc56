/*
 * The runs of one job as one. Each run is tallied on its own. Those of a node are folded into a
 * tally and a summary like any run's, and the nodes into the job's, which has all that is not
 * about one GPU. These borrow their texts from the runs. docs/reference/ranks.md has the rules.
 */
#ifndef GPUTIME_SUMMARY_MERGE_MERGE_H
#define GPUTIME_SUMMARY_MERGE_MERGE_H

#include "summary/merge/fold.h"
#include "summary/merge/parts.h"

struct merge {
    struct part *parts; /* by rank */
    size_t part_count;
    struct node *nodes;
    size_t node_count, charted_node_count;
    struct buffer missing;                /* such as "3, 8-15" */
    int64_t missing_count, missing_nodes; /* UNKNOWN if the launcher did not say how many */
    struct ending ending;
    struct tally tally;
    struct summary summary;
};

/* A record sink, whose context is a part with its tally and levels started. */
void part_take(void *context, const struct record *record);

/* Once the parts are read. There is at least one. */
void merge_compute(struct merge *merge);

/* Also frees the parts. */
void merge_free(struct merge *merge);

#endif
