/* The tally's part for one GPU or one MIG instance. An instance has a GPU's metrics. */
#ifndef GPUTIME_SUMMARY_GPU_TALLY_H
#define GPUTIME_SUMMARY_GPU_TALLY_H

#include "model/gpu_catalog.h"
#include "series/statistic.h"
#include "summary/loop.h"
#include "summary/training_mean.h"

/* What the findings need to know of a GPU beyond its totals; evidence.h gathers it. */
struct gpu_evidence {
    struct loop_mean utilization, sm_activity, tensor_activity;
    /* The clock while it was slowed down and while it was not, weighted by its busy seconds. */
    struct bin slowed_clock, free_clock;
    uint32_t slowdown_reasons;
    int64_t first_ecc_error; /* 0 if there was none */
};

struct gpu_tally {
    /* Copies from the catalog, since a merge numbers the devices anew. */
    struct gpu_record facts;
    struct mig_record mig; /* of an instance */
    bool is_instance;
    struct gpu_tally **instances; /* all that a GPU ever had */
    size_t instance_count;

    struct statistic of[METRIC_COUNT];
    enum attribution attribution_at_peak;
    double unlisted_peak;             /* see model/unlisted.h */
    double summed_listed_peaks;       /* of the runs that shared it, in a merged instance */
    int64_t oom_time;                 /* of the job's latest OOM on any device */
    double others_at_oom;             /* the memory of other processes then; NAN if unknown */
    struct training_mean in_training; /* its utilization */
    struct gpu_evidence evidence;
};

/* For two GPUs of a node, or two instances of a GPU: by their UUIDs, or else by their indices. */
static inline bool gpu_tally_is_same(const struct gpu_tally *a, const struct gpu_tally *b)
{
    if (a->facts.uuid || b->facts.uuid)
        return text_is_same(a->facts.uuid, b->facts.uuid);
    return a->is_instance ? a->mig.index == b->mig.index : a->facts.index == b->facts.index;
}

/* A row of GROUP_SHARE, which divides the memory between the job and others. */
void gpu_tally_add_share(struct gpu_tally *gpu, const struct row_record *row);

/* Keeps the peak of a row with unlisted memory aside, and adds the row as if it had none. */
void statistics_add_unlisted(struct statistic *statistics, const struct row_record *row,
                             enum metric_id memory, double *unlisted_peak);

#endif
