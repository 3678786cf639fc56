/*
 * The records of a job's runs as the job's own. Times move to the job's clock, and a GPU or MIG
 * instance gets its index on the node. What several runs on a node saw alike, such as a GPU's power
 * or the machine's RAM, counts for the one run that the summary takes it from. What is a run's own,
 * such as its share of a GPU's memory, counts for each, so that those rows add up to the job's.
 *
 * The numbers by which records refer to each other stay the run's own.
 */
#ifndef GPUTIME_SUMMARY_MERGE_PART_RECORDS_H
#define GPUTIME_SUMMARY_MERGE_PART_RECORDS_H

#include "summary/merge/parts.h"

/* What one run stands for. The bits are by its own numbers for the GPUs. */
struct part_role {
    const struct part *part;
    uint64_t devices;     /* the readings of the device */
    uint64_t shares;      /* its share of the device */
    uint64_t sole_shares; /* no other run has one, so that its "others" are the job's too */
    bool has_total;       /* job.gpus.memory is the sum of those shares, and nothing else */
    bool has_machine;
};

/* After merge_compute(). */
struct part_role part_role_of(const struct part *part);

/*
 * Changes a record of that run into the job's. Returns false if another run stands for it. A reader
 * may still need such a record if it describes a GPU, an instance or a process.
 */
bool part_record_for_job(const struct part_role *role, struct record *record);

#endif
