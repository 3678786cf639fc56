/* Samples the job's process tree and its machine. */
#ifndef GPUTIME_COLLECT_HOST_H
#define GPUTIME_COLLECT_HOST_H

#include "collect/timeline.h"
#include "collect/tree_memory.h"
#include "source/machine.h"

struct host {
    const struct timeline *timeline;
    struct tree *tree;
    struct tree_memory memory;
    struct machine machine;
    struct track tree_track, disk_track, machine_track;
    struct usage reported;
    int64_t due, slow_due, sampled_at, slow_sampled_at;
    int64_t cost; /* of a recent look at the tree */
};

void host_start(struct host *host, const struct timeline *timeline, struct tree *tree);

/* When host->due has come. */
void host_sample(struct host *host);

/* exact_cpu_time is the kernel's own total for the job, or UNKNOWN. */
void host_finish(struct host *host, int64_t exact_cpu_time);

#endif
