#include "export/prometheus/job.h"

#include <stdlib.h>

#include "export/prometheus/series.h"
#include "findings/findings.h"
#include "summary/summary.h"
#include "summary/training.h"

/* A recorder writes every second. */
#define SILENT_AFTER (5 * SECOND)

/* The automatic ones. */
#define MOST_PHASES ((size_t)COMPILE)

#define GAUGE(name, help) {"gputime_job_" name, FAMILY_GAUGE, help}
#define COUNTER(name, help) {"gputime_job_" name "_total", FAMILY_COUNTER, help}

static const struct family info = GAUGE("info", "1, with the job's command");
static const struct family start_time = GAUGE("start_time_seconds", "When the job started");
static const struct family memory_peak =
    GAUGE("gpu_memory_peak_bytes", "The job's most memory on one GPU since it started");
static const struct family instance_memory_peak =
    GAUGE("mig_memory_peak_bytes", "The job's most memory on one MIG instance since it started");
static const struct family memory_estimated =
    GAUGE("gpu_memory_estimated", "1 if the job's memory on this GPU or its peak is an estimate");
static const struct family energy =
    COUNTER("gpu_energy_joules", "Energy that a GPU of the job has drawn since the job started");
static const struct family allocated_peak =
    GAUGE("allocated_peak_bytes", "The most memory in tensors, in any one allocator");
static const struct family reserved_peak =
    GAUGE("reserved_peak_bytes", "The most memory that any one allocator has held");
static const struct family steps = COUNTER("steps", "Steps of the rank that has the most");
static const struct family step_median =
    GAUGE("step_median_seconds", "The median of that rank's step times so far");
static const struct family phase_time =
    COUNTER("phase_seconds", "Host time of one rank in a phase of the training loop");
static const struct family finding =
    GAUGE("finding", "1 for what the summary would find if the job ended now");
static const struct family ended_family = {"gputime_jobs_ended_total", FAMILY_COUNTER,
                                           "Jobs that were seen to end with an exit status"};

/* Of a GPU or MIG instance, which may be NULL. Returns whether its readings are fresh. */
static bool add_share(struct labels labels, const struct feed *job, const struct device *device)
{
    if (!device)
        return false;
    struct scraped_gpu scraped = scraped_gpu_of(job, device, feed_now(job));
    prometheus_add_gpu_metrics(labels, &scraped, SCOPE_JOB_GPU);
    return !scraped.is_stale;
}

static void add_gpu(struct labels labels, const struct feed *job, const struct gpu_summary *gpu)
{
    const struct gpu_record *facts = &gpu->tally->facts;
    const struct device *present = gpu_catalog_gpu(&job->state.catalog, facts->number);
    labels = labels_with_gpu(labels, facts);
    if (add_share(labels, job, present))
        exposition_add(labels, &energy, statistic_sum(&gpu->tally->of[METRIC_GPU_ENERGY]));
    exposition_add(labels, &memory_peak, gpu->peak_memory.value);
    exposition_add(labels, &memory_estimated,
                   gpu->peak_memory.is_estimate || gpu->attribution != ATTRIBUTION_PROCESS);

    for (size_t place = 0; place < gpu->tally->instance_count; place++) {
        const struct mig_record *mig = &gpu->tally->instances[place]->mig;
        struct gpu_summary instance = gpu_summary_instance(gpu, place);
        if (instance.use != GPU_USED)
            continue;
        struct labels own = labels_with_instance(labels, mig);
        add_share(own, job, gpu_catalog_instance(&job->state.catalog, facts->number, mig->number));
        exposition_add(own, &instance_memory_peak, instance.peak_memory.value);
    }
}

/* A better way to count steps, or a lower rank, may appear later. Its label starts a new series. */
static void add_training(struct labels labels, const struct tally *tally)
{
    struct allocator_summary allocator = training_memory(tally, ALL_RANKS);
    exposition_add(labels, &allocated_peak, allocator.allocated.value);
    exposition_add(labels, &reserved_peak, allocator.reserved.value);

    struct steps_summary lead = training_steps(tally, ALL_RANKS);
    exposition_add(labels_with(labels, "counted_by", phase_kind_name(lead.kind)), &steps,
                   lead.count.value);
    exposition_add(labels, &step_median, lead.median.value);

    size_t count;
    struct phase_summary *phases = training_phases(tally, ALL_RANKS, &count);
    for (size_t i = 0; i < MIN(count, MOST_PHASES) && phases[i].facts->kind == PHASE_AUTOMATIC;
         i++) {
        struct labels own = labels_with_number(labels, "rank", phases[i].facts->rank);
        exposition_add(labels_with(own, "phase", phases[i].facts->name), &phase_time,
                       phases[i].time.value);
    }
    free(phases);
}

static void add_findings(struct labels labels, const struct summary *summary)
{
    struct findings findings = findings_compute(summary);
    bool is_told[FINDING_COUNT] = {0};
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *at = &findings.items[i];
        if (is_told[at->id])
            continue;
        is_told[at->id] = true;
        struct labels own = labels_with(labels, "finding", finding_ids[at->id]);
        exposition_add(labels_with(own, "severity", severity_names[at->severity]), &finding, 1);
    }
    findings_free(&findings);
}

static void add_measurements(struct labels labels, const struct feed *job, int64_t now)
{
    const struct summary *summary = feed_summary(job);
    for (size_t i = 0; i < summary->gpu_count; i++)
        if (summary->gpus[i].use == GPU_USED)
            add_gpu(labels, job, &summary->gpus[i]);
    prometheus_add_host_metrics(labels, job, SCOPE_JOB, now);
    add_training(labels, job->tally);
    add_findings(labels, summary);
}

void prometheus_add_job(struct labels labels, const struct feed *job)
{
    const struct run_record *run = &job->tally->run;
    int64_t now = feed_now(job);
    labels = labels_with(labels, "job_id", run->id);
    exposition_add(labels, &start_time, seconds_of(run->started_at));
    if (now - job->state.newest_time <= SILENT_AFTER + 2 * job->state.interval)
        add_measurements(labels, job, now);
    exposition_add(labels_with_command(labels, &run->command), &info, 1);
}

/* An OOM that the job caught, or that came long before its end, is not an error finding. */
static bool died_of_gpu_memory(const struct feed *job)
{
    struct findings findings = findings_compute(feed_summary(job));
    bool has_died = false;
    for (size_t i = 0; i < findings.count; i++)
        has_died |= findings.items[i].severity == SEVERITY_ERROR &&
                    text_starts_with(finding_ids[findings.items[i].id], "oom-");
    findings_free(&findings);
    return has_died;
}

void prometheus_count_if_ended(struct ended_jobs *ended, struct feed *job)
{
    if (!feed_is_of_a_job(job) || !job->tally->has_end || job->end_is_counted)
        return;
    const struct end_record *end = &job->tally->end;
    job->end_is_counted = true;
    if (end->exit_code == 0)
        ended->counts[JOB_SUCCEEDED]++;
    else if (end->exit_code != UNKNOWN || end->signal != UNKNOWN)
        ended->counts[died_of_gpu_memory(job) ? JOB_OUT_OF_GPU_MEMORY : JOB_FAILED]++;
}

void prometheus_add_ended_jobs(struct labels labels, const struct ended_jobs *ended)
{
    static const char *const names[JOB_OUTCOME_COUNT] = {"succeeded", "failed",
                                                         "out_of_gpu_memory"};
    for (size_t i = 0; i < JOB_OUTCOME_COUNT; i++)
        exposition_add(labels_with(labels, "outcome", names[i]), &ended_family,
                       (double)ended->counts[i]);
}
