#include "summary/summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In a recording without an end, the slowest readings trail the newest by this much. */
#define USUAL_LAG_S 2.5
#define OTHERS_GROWTH (64.0 * MIB)

const struct gpu_record *summary_gpu_facts(const struct summary *summary, int64_t number)
{
    static const struct gpu_record nobody = {.index = UNKNOWN};
    const struct gpu_tally *gpu = tally_gpu(summary->tally, number);
    return gpu ? &gpu->facts : &nobody;
}

const struct gpu_record *summary_gpu_with(const struct summary *summary, const char *uuid)
{
    FOR_EACH_GPU (gpu, summary)
        if (uuid && text_is_same(gpu->tally->facts.uuid, uuid))
            return &gpu->tally->facts;
    return summary_gpu_facts(summary, NOBODY);
}

size_t summary_list_gpus(struct buffer *out, const struct summary *summary, uint64_t places)
{
    int64_t indices[MAX_GPUS];
    size_t count = 0;
    for (size_t i = 0; i < summary->gpu_count; i++)
        if (places >> i & 1)
            indices[count++] = CLAMP(summary->gpus[i].tally->facts.index, -1, INT32_MAX);
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && indices[last + 1] == indices[last] + 1;)
            last++;
        buffer_add_text(out, first > 0 ? ", " : "");
        if (first == 0)
            buffer_add_text(out, count > 1 ? "GPUs " : "GPU ");
        buffer_printf(out, indices[first] < 0 ? "?" : "%" PRId64, indices[first]);
        if (last > first)
            buffer_printf(out, "-%" PRId64, indices[last]);
    }
    return count;
}

static int by_index(const void *left, const void *right)
{
    const struct gpu_record *a = &((const struct gpu_summary *)left)->tally->facts;
    const struct gpu_record *b = &((const struct gpu_summary *)right)->tally->facts;
    int order = ORDER_OF(a->index, b->index);
    return order ? order : ORDER_OF(a->number, b->number);
}

static void compute_gpus(struct summary *summary)
{
    bool job_was_listed = false;
    for (size_t number = 0; number < MAX_GPUS; number++) {
        const struct gpu_tally *tally = summary->tally->gpus[number];
        if (tally) {
            summary->gpus[summary->gpu_count++] =
                (struct gpu_summary){tally, summary->tally, summary->extent, (int64_t)number};
            job_was_listed |= tally->attribution_at_peak != ATTRIBUTION_NONE;
        }
    }
    qsort(summary->gpus, summary->gpu_count, sizeof *summary->gpus, by_index);
    for (struct gpu_summary *gpu = summary->gpus; gpu < summary->gpus + summary->gpu_count; gpu++) {
        gpu_summary_compute(gpu, job_was_listed);
        if (gpu->use == GPU_USED && summary->job_went_on) {
            measure_bound_if(&gpu->peak_memory, true);
            gpu->peak_at_most = (double)NAN;
        }
    }
}

const char *summary_delegating_launcher(const struct text_list *command)
{
    static const char *const launchers[] = {
        "docker", "docker-compose", "nerdctl", "podman", "kubectl",     "sbatch", "srun",
        "salloc", "qsub",           "bsub",    "ssh",    "systemd-run", NULL};
    for (size_t word = 0; word < command->count; word++) {
        const char *name = text_file_name(command->items[word]);
        if (text_is_among(name, launchers))
            return name;
        if (word == 0 && strcmp(name, "sudo") != 0 && strcmp(name, "env") != 0)
            break;
    }
    return NULL;
}

/* A GPU that could never be opened was not the job's to use either. */
static bool could_hide_job(const struct gpu_summary *gpu)
{
    return gpu->tally->facts.uuid && isnan(gpu->peak_memory.value);
}

static enum absence explain_absence(const struct summary *summary)
{
    if (!run_has_job(summary->tally->run.mode))
        return ABSENCE_NO_JOB;
    bool others_grew = false, any_is_measured = false, any_could_hide = false;
    FOR_EACH_GPU (gpu, summary) {
        const struct statistic *count = &gpu->tally->of[METRIC_OTHERS_COUNT];
        const struct statistic *memory = &gpu->tally->of[METRIC_OTHERS_MEMORY];
        others_grew |=
            count->bin.max > count->first || memory->bin.max > memory->first + OTHERS_GROWTH;
        /* A server that is already loaded may do the job's work, and only get busier. */
        const struct statistic *busy = &gpu->tally->of[METRIC_GPU_UTILIZATION];
        others_grew |= count->rows > 0 && busy->first < 10 && busy->bin.max > 50;
        any_is_measured |= !isnan(gpu->peak_memory.value);
        any_could_hide |= could_hide_job(gpu);
    }
    if (summary->used_gpu_count > 0)
        return ABSENCE_NONE;
    if (summary->gpu_count > 0 &&
        (others_grew || summary_delegating_launcher(&summary->tally->run.command) ||
         summary->job_went_on))
        return ABSENCE_OUTSIDE;
    if (!any_is_measured || any_could_hide)
        return ABSENCE_UNMEASURED;
    return summary->tally->run.gpu_selection ? ABSENCE_UNWATCHED : ABSENCE_CERTAIN;
}

static void compute_totals(struct summary *summary)
{
    const struct tally *tally = summary->tally;
    struct measure single = {0}, energy = {0}, total = {0};
    bool has_missed_peak = false;
    FOR_EACH_GPU (gpu, summary) {
        summary->lacks_part |= gpu->use == GPU_USE_UNKNOWN && could_hide_job(gpu);
        if (gpu->use != GPU_USED)
            continue;
        measure_raise(&single, gpu->peak_memory);
        has_missed_peak |= gpu->is_peak_from_allocator;
        measure_add(&energy, gpu->energy);
        summary->attribution = MAX(summary->attribution, gpu->attribution);
    }
    measure_bound_if(&single, summary->lacks_part);
    measure_bound_if(&energy, summary->lacks_part);
    measure_take_doubt(&total, single);
    /* Nothing tells what the other GPUs held at the moment of a peak that the readings missed. */
    measure_bound_if(&total, has_missed_peak);

    const struct statistic *host = tally->host;
    total.value = host[METRIC_TOTAL_MEMORY].bin.max > 0 ? host[METRIC_TOTAL_MEMORY].bin.max
                                                        : tally->unlisted_peak;
    total.value = total.value > single.value ? total.value : single.value;
    total.is_estimate |= host[METRIC_TOTAL_AT_MOST].bin.max > host[METRIC_TOTAL_AT_LEAST].bin.max;
    summary->peak_memory = summary->used_gpu_count > 1 ? total : single;
    summary->peak_single_memory = single;
    summary->energy = energy;
}

struct peak_limits summary_peak_limits(const struct summary *summary)
{
    struct peak_limits limits = {0}, none = {(double)NAN, (double)NAN};
    FOR_EACH_GPU (gpu, summary) {
        double most = gpu_summary_peak_limit(gpu);
        limits.on_all += gpu->use == GPU_USED ? most : 0;
        limits.on_one = gpu->use == GPU_USED ? MAX(limits.on_one, most) : limits.on_one;
    }
    return summary->lacks_part || isnan(limits.on_all) ? none : limits;
}

struct measure summary_device_mean(const struct summary *summary, enum metric_id metric)
{
    struct gpu_summary devices[MAX_USED_DEVICES];
    struct measure sum = {0};
    size_t total = 0;
    FOR_EACH_GPU (gpu, summary) {
        size_t count = summary_is_about(summary, gpu) ? gpu_summary_devices(gpu, devices) : 0;
        for (size_t i = 0; i < count; i++, total++)
            measure_add(&sum, gpu_summary_mean(&devices[i], metric));
    }
    return total ? (struct measure){sum.value / (double)total, sum.is_estimate} : MEASURE_UNKNOWN;
}

double summary_highest_device_peak(const struct summary *summary)
{
    struct gpu_summary devices[MAX_USED_DEVICES];
    double highest = 0;
    FOR_EACH_GPU (gpu, summary)
        for (size_t i = gpu_summary_devices(gpu, devices); i-- > 0;)
            highest = larger_known(highest, devices[i].peak_memory.value);
    return MIN(highest, summary->peak_single_memory.value);
}

void summary_bound_host(struct summary *summary, bool lacks_part)
{
    measure_bound_if(&summary->host_peak_memory, lacks_part);
    measure_bound_if(&summary->host_cpu_time, lacks_part);
    measure_bound_if(&summary->disk_read, lacks_part);
    measure_bound_if(&summary->disk_written, lacks_part);
}

static void compute_host(struct summary *summary)
{
    const struct tally *tally = summary->tally;
    /* The kernel's figure for the largest process, and marks, catch what falls between samples. */
    double sampled = statistic_max(&tally->host[METRIC_TREE_MEMORY]);
    double exact = number_or_nan(tally->end.largest_process_size);
    if (tally->probes.most_resident > 0)
        exact = larger_known(exact, (double)tally->probes.most_resident);
    summary->host_peak_memory = (struct measure){larger_known(sampled, exact),
                                                 tally->host[METRIC_TREE_PROCESSES].bin.max > 1};
    summary->host_cpu_time = statistic_total(&tally->host[METRIC_TREE_CPU], summary->extent);
    summary->disk_read = statistic_total(&tally->host[METRIC_DISK_READ], summary->extent);
    summary->disk_written = statistic_total(&tally->host[METRIC_DISK_WRITTEN], summary->extent);
    /* Only a parent learns what a process used after the last look at it. */
    if (tally->run.mode != RUN_WRAPPED)
        summary->host_peak_memory.is_estimate = summary->host_cpu_time.is_estimate =
            summary->disk_read.is_estimate = summary->disk_written.is_estimate = true;
    summary_bound_host(summary, summary->job_went_on);
}

void summary_compute(struct summary *summary, const struct tally *tally)
{
    memset(summary, 0, offsetof(struct summary, own_gpus));
    summary->tally = tally;
    summary->gpus = summary->own_gpus;
    summary->job_went_on = tally_has_event(tally, EVENT_PROBLEM, PROBLEM_LEFT_RUNNING) ||
                           tally_has_event(tally, EVENT_SURVIVOR, NULL);
    bool has_duration = tally->end.duration >= 0;
    summary->extent.seconds = seconds_of(has_duration ? tally->end.duration : tally->newest_time);
    /* Rows are in whole milliseconds. */
    summary->extent.lag =
        has_duration ? 0.001 : USUAL_LAG_S + MAX(seconds_of(tally->run.interval), 0);

    compute_gpus(summary);
    compute_host(summary);
    summary_conclude(summary);
}

void summary_conclude(struct summary *summary)
{
    summary->used_gpu_count = 0;
    summary->lacks_part = summary->job_went_on;
    summary->attribution = ATTRIBUTION_NONE;
    for (size_t i = 0; i < summary->gpu_count; i++)
        summary->used_gpu_count += summary->gpus[i].use == GPU_USED;
    summary->absence = explain_absence(summary);
    if (summary_knows_use(summary))
        compute_totals(summary);
    else
        summary->peak_memory = summary->peak_single_memory = summary->energy = MEASURE_UNKNOWN;
    for (size_t i = 0; i < summary->gpu_count && summary->absence == ABSENCE_OUTSIDE; i++) {
        summary->gpus[i].peak_memory = MEASURE_UNKNOWN;
        summary->gpus[i].use = GPU_USE_UNKNOWN;
        summary->gpus[i].may_work_outside = true;
    }
}
