/*
 * What a run amounts to on one GPU or one MIG instance. The driver's readings are the basis of the
 * job's peak. A process list or an allocator can prove a higher one, and gaps, slow polling or
 * neighbours make it an estimate or a lower bound. docs/reference/summary.md explains each case.
 */
#ifndef GPUTIME_SUMMARY_GPU_SUMMARY_H
#define GPUTIME_SUMMARY_GPU_SUMMARY_H

#include "summary/tally.h"

/* A neighbour's jitter leaves the job's peak an estimate; more than this makes it a lower bound. */
#define DOUBT_WORTH_SAYING (256.0 * MIB)

enum gpu_use { GPU_USE_UNKNOWN, GPU_UNUSED, GPU_USED };

struct gpu_summary {
    const struct gpu_tally *tally;
    const struct tally *run; /* in a merged job, that of its node */
    struct extent extent;
    int64_t chart_number; /* UNKNOWN if it is not in the charts */
    enum gpu_use use;
    enum attribution attribution;
    bool is_shared;
    bool may_work_outside;       /* the job may have used it from outside its process tree */
    bool may_be_visitors;        /* the peak is a spike that neither a list nor an allocator saw */
    bool is_peak_from_allocator; /* the driver's readings missed it */
    double memory_period;        /* seconds, if short spikes could slip through; else NAN */
    double memory_doubt;         /* bytes beyond its peak that may have been the job's too */
    struct measure peak_memory, peak_device_memory;
    double peak_at_most; /* the job's, if that is a lower bound; NAN if nothing limits it */
    struct measure utilization, power, energy;
};

/* Fills in all that follows chart_number. job_was_listed is about any of the run's GPUs. */
void gpu_summary_compute(struct gpu_summary *gpu, bool job_was_listed);

/* The mean of any of its metrics. */
struct measure gpu_summary_mean(const struct gpu_summary *gpu, enum metric_id metric);

/* What the job's peak on it is at most; NAN if nothing limits it. */
static inline double gpu_summary_peak_limit(const struct gpu_summary *gpu)
{
    return gpu->peak_memory.is_lower_bound ? gpu->peak_at_most : gpu->peak_memory.value;
}

/* For the instance at that place among the GPU's. It has no power or energy. */
struct gpu_summary gpu_summary_instance(const struct gpu_summary *gpu, size_t place);

/*
 * What the job's work had to fit into on a GPU: the instances that it used, or else the GPU.
 * Returns how many.
 */
#define MAX_USED_DEVICES MAX_KEPT_INSTANCES
size_t gpu_summary_devices(const struct gpu_summary *gpu,
                           struct gpu_summary devices[MAX_USED_DEVICES]);

#endif
