/* What a run's records amount to. It points into the tally from which it was computed. */
#ifndef GPUTIME_SUMMARY_SUMMARY_H
#define GPUTIME_SUMMARY_SUMMARY_H

#include "summary/gpu_summary.h"

/* Why no GPU shows the job. */
enum absence {
    ABSENCE_NONE,      /* one does */
    ABSENCE_CERTAIN,   /* it used none */
    ABSENCE_OUTSIDE,   /* its work may have run outside its process tree, or after its end */
    ABSENCE_UNWATCHED, /* it may have used a GPU that --gpus left out */
    ABSENCE_UNMEASURED,
    ABSENCE_NO_JOB, /* the recording is of a whole machine, or an imported log */
};

struct summary {
    const struct tally *tally;
    struct extent extent;
    struct gpu_summary *gpus; /* by the driver's index; in a job, all of its nodes' */
    size_t gpu_count, used_gpu_count;
    enum absence absence;
    enum attribution attribution;
    bool job_went_on; /* its processes worked on after its command had ended */
    bool lacks_part;  /* of the job's use of GPUs: a run or a GPU is missing, or the job went on */
    struct measure peak_memory, peak_single_memory, energy;
    struct measure host_peak_memory, host_cpu_time, disk_read, disk_written;

    /* Only in the summary of a whole job, which merge/merge.h makes. */
    const struct merge *merge;
    const struct summary **nodes;
    size_t node_count;
    const struct summary *first_run;
    bool lacks_runs; /* one is missing, or was cut short while others may have gone on */

    struct gpu_summary own_gpus[MAX_GPUS];
};

#define FOR_EACH_GPU(gpu, summary) \
    for (const struct gpu_summary *(gpu) = (summary)->gpus; \
         (gpu) < (summary)->gpus + (summary)->gpu_count; (gpu)++)

void summary_compute(struct summary *summary, const struct tally *tally);

/* Computes the totals anew from the GPUs. */
void summary_conclude(struct summary *summary);

/* A run that was not merged is its own only node. */
static inline size_t summary_node_count(const struct summary *summary)
{
    return summary->nodes ? summary->node_count : 1;
}

static inline const struct summary *summary_node(const struct summary *summary, size_t place)
{
    return summary->nodes ? summary->nodes[place] : summary;
}

/* Whether it is known which GPUs the job used, even if that is none. */
static inline bool summary_knows_use(const struct summary *summary)
{
    return summary->absence == ABSENCE_NONE || summary->absence == ABSENCE_CERTAIN;
}

/* Whether the recording is about this GPU: the job used it, or there is no job. */
static inline bool summary_is_about(const struct summary *summary, const struct gpu_summary *gpu)
{
    return gpu->use == GPU_USED || summary->absence == ABSENCE_NO_JOB;
}

/* What the job's peaks are at most, where they are lower bounds; NAN if nothing limits them. */
struct peak_limits {
    double on_all, on_one;
};

struct peak_limits summary_peak_limits(const struct summary *summary);

/* Of a merged job, those of its first run, since all run the same script. The caller frees it. */
static inline struct stage_summary *summary_stages(const struct summary *summary, size_t *count)
{
    summary = summary->first_run ? summary->first_run : summary;
    return stages_compute(&summary->tally->stages, summary->extent.seconds, summary->peak_memory,
                          count);
}

/* The name of a known program in it that hands the work to a daemon or another machine, or NULL. */
const char *summary_delegating_launcher(const struct text_list *command);

/* Makes the job's host figures lower bounds. */
void summary_bound_host(struct summary *summary, bool lacks_part);

/* A metric's mean over the GPUs that the recording is about, or the job's instances on them. */
struct measure summary_device_mean(const struct summary *summary, enum metric_id metric);

/* The job's highest peak on any one GPU or instance. */
double summary_highest_device_peak(const struct summary *summary);

/* "GPU 3" or "GPUs 0-2, 5". Bit N of places stands for summary->gpus[N]. Returns how many. */
size_t summary_list_gpus(struct buffer *out, const struct summary *summary, uint64_t places);

/* For a GPU number of the recording, or a UUID; all unknown if there is no such GPU. */
const struct gpu_record *summary_gpu_facts(const struct summary *summary, int64_t number);
const struct gpu_record *summary_gpu_with(const struct summary *summary, const char *uuid);

#endif
