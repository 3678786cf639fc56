/*
 * Where a job's runs belong: on which node, from when, and which of the job's GPUs theirs are. It
 * is the merge of what has been read of them at some time, and does not change afterwards.
 */
#ifndef GPUTIME_LIVE_JOB_LAYOUT_H
#define GPUTIME_LIVE_JOB_LAYOUT_H

#include "live/run_reader.h"
#include "summary/merge/merge.h"
#include "summary/merge/part_records.h"

struct run_place {
    struct part_role role;
    size_t node, place_on_node;
    int64_t gpus[MAX_GPUS]; /* the job's number for each of its own, or NOBODY */
};

/* The job's GPUs are numbered as its summary lists them, as far as MAX_GPUS goes. */
struct job_layout {
    struct merge merge;
    struct run_place *places; /* for each run */
    size_t known_facts;
};

/* Takes the tallies out of the runs' feeds, which are then fit only to be freed. */
struct job_layout *job_layout_new(const struct run_reader *runs, size_t count);
void job_layout_free(struct job_layout *layout);

/* Whether the runs have told of devices since. */
bool job_layout_lacks_devices(const struct job_layout *layout, const struct run_reader *runs);

/* Whether a merge of all the runs aligns their clocks alike. */
bool job_layout_has_clocks_of(const struct job_layout *layout, const struct merge *merge);

static inline int64_t run_place_start(const struct run_place *place)
{
    return place->role.part->start;
}

static inline int64_t run_place_gpu(const struct run_place *place, int64_t own_number)
{
    return (uint64_t)own_number < MAX_GPUS ? place->gpus[own_number] : NOBODY;
}

#endif
