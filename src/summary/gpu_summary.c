#include "summary/gpu_summary.h"

#include "summary/allocator_floor.h"

#define LONGEST_SAFE_POLL_PERIOD_S 0.045
#define QUICKEST_CONTEXT_S 0.25
#define JITTER_SHARE 0.02

/*
 * Users check a log's mean in a spreadsheet, where each reading counts once, so that mean is given.
 * If it differs from the time-weighted one by more than jitter, the log is uneven and that is used.
 */
static double mean_of_log(const struct statistic *readings, double weighted)
{
    double plain = readings->sum / (double)MAX(readings->rows, 1);
    return fabs(plain - weighted) <= JITTER_SHARE * weighted ? plain : weighted;
}

struct measure gpu_summary_mean(const struct gpu_summary *gpu, enum metric_id metric)
{
    const struct statistic *of = gpu->tally->of;
    struct measure mean = statistic_mean(&of[metric], gpu->extent);
    if (gpu->run->run.mode == RUN_IMPORTED)
        mean.value = mean_of_log(&of[metric], mean.value);
    /* Point readings of an idle GPU miss nothing. */
    if (metrics[metric].group == GROUP_UTILIZATION && of[METRIC_GPU_UTILIZATION].bin.max > 0)
        mean.is_estimate |= of[METRIC_GPU_UTILIZATION_POLLED].bin.weight > gpu->extent.seconds / 20;
    if (metric == METRIC_GPU_PCIE_TX || metric == METRIC_GPU_PCIE_RX)
        mean.is_estimate |= of[METRIC_GPU_PCIE_SAMPLED].rows > 0;
    return mean;
}

static void compute_energy(struct gpu_summary *gpu)
{
    const struct statistic *energy = &gpu->tally->of[METRIC_GPU_ENERGY];
    const struct statistic *integrated = &gpu->tally->of[METRIC_GPU_ENERGY_INTEGRATED];
    gpu->energy = statistic_total(energy, gpu->extent);
    /* The first and last moments of any run are integrated from power. More makes an estimate. */
    gpu->energy.is_estimate |=
        integrated->sum > energy->sum * (integrated->nonzero_time > 0.5 ? 0.02 : 0.25);
    /*
     * Power readings cover a quarter of the time on some cards. The counter covers all of it, but
     * its steps of 100 ms are too coarse for a short run.
     */
    if (energy->bin.weight >= 5) {
        gpu->power = (struct measure){energy->sum / energy->bin.weight, gpu->energy.is_estimate};
    } else {
        gpu->power = gpu_summary_mean(gpu, METRIC_GPU_POWER);
        /* Without the rings, a reading of power is the mean of the second before, and so lags. */
        gpu->power.is_estimate |= isnan(gpu->utilization.value) || gpu->utilization.is_estimate;
    }
    const struct statistic *power = &gpu->tally->of[METRIC_GPU_POWER];
    if (gpu->run->run.mode == RUN_IMPORTED && power->bin.weight > 0)
        gpu->energy = (struct measure){power->bin.sum, true};
}

/* A list can show the job while device memory is unreadable, or between two readings of it. */
static void raise_to_listed(const struct tally *tally, struct gpu_summary *gpu)
{
    for (size_t i = 0; i < tally->process_count; i++) {
        const struct process_tally *process = &tally->processes[i];
        double listed = statistic_max(&process->memory);
        if (process->facts.gpu != gpu->tally->facts.number || process->facts.owner != OWNER_JOB ||
            isnan(listed) || listed <= gpu->peak_memory.value)
            continue;
        gpu->peak_memory.is_estimate |= gpu->attribution == ATTRIBUTION_NONE;
        gpu->peak_memory.value = listed;
        gpu->attribution = MAX(gpu->attribution, ATTRIBUTION_PROCESS);
        if (listed > gpu->peak_device_memory.value)
            gpu->peak_device_memory = (struct measure){listed, true, true};
    }
}

/* Readings that are below what the allocator held have missed the peak. */
static void raise_to_allocator(struct gpu_summary *gpu, struct allocator_floor floor)
{
    gpu->peak_memory.is_estimate |= floor.likely > gpu->peak_memory.value;
    if (isnan(floor.held) || floor.certain <= gpu->peak_memory.value)
        return;
    double peak = floor.held + larger_known(floor.outside, 0);
    gpu->peak_memory = (struct measure){peak, true, !floor.is_whole || isnan(floor.outside)};
    gpu->peak_at_most = (double)NAN;
    gpu->is_peak_from_allocator = true;
    gpu->use = GPU_USED;
    gpu->attribution = MAX(gpu->attribution, ATTRIBUTION_PROCESS);
    if (peak > gpu->peak_device_memory.value)
        gpu->peak_device_memory = (struct measure){peak, true, true};
}

/* Tells whether the job's peak is exact, an estimate or a lower bound. */
static void mark_doubt_of_peak(struct gpu_summary *gpu, struct allocator_floor floor)
{
    const struct statistic *of = gpu->tally->of;
    struct measure *peak = &gpu->peak_memory;
    bool is_slow = !isnan(gpu->memory_period);
    peak->is_estimate |=
        is_slow || gpu->attribution != ATTRIBUTION_PROCESS ||
        of[METRIC_JOB_MEMORY_AT_MOST].bin.max > of[METRIC_JOB_MEMORY_AT_LEAST].bin.max;
    /* The allocator's counter would have told of a spike that the readings missed. */
    bool may_lack_spike = (peak->is_lower_bound || is_slow) && !floor.is_whole;
    peak->is_lower_bound = may_lack_spike;
    measure_bound_if(peak, gpu->memory_doubt > DOUBT_WORTH_SAYING);
    if (peak->is_lower_bound && !may_lack_spike)
        gpu->peak_at_most = peak->value + gpu->memory_doubt;

    double proven = larger_known(of[METRIC_JOB_MEMORY_AT_LEAST].bin.max,
                                 floor.held + larger_known(floor.outside, 0));
    gpu->may_be_visitors =
        gpu->attribution < ATTRIBUTION_DEVICE && of[METRIC_JOB_MEMORY].bin.max >= peak->value &&
        peak->value > MAX(proven, gpu->tally->summed_listed_peaks) + SMALLEST_CONTEXT;
    /* A lower bound cannot rest on a spike that a neighbour may well have made. */
    if (peak->is_lower_bound && gpu->may_be_visitors && gpu->is_shared && proven > 0) {
        peak->value = proven;
        gpu->may_be_visitors = false;
    }
}

static void compute_memory(struct gpu_summary *gpu, bool job_was_listed)
{
    const struct statistic *of = gpu->tally->of;
    gpu->peak_device_memory = statistic_peak(&of[METRIC_GPU_MEMORY], gpu->extent);
    gpu->peak_at_most = (double)NAN;
    measure_bound_if(&gpu->peak_device_memory, !isnan(gpu->memory_period));
    if (!run_has_job(gpu->run->run.mode)) {
        measure_bound_if(&gpu->peak_device_memory,
                         tally_has_event(gpu->run, EVENT_PROBLEM, PROBLEM_ONLY_PROCESSES));
        gpu->peak_memory = MEASURE_UNKNOWN;
        return;
    }
    gpu->peak_memory = statistic_peak(&of[METRIC_JOB_MEMORY], gpu->extent);
    gpu->attribution = gpu->tally->attribution_at_peak;
    if (!job_was_listed && gpu->tally->unlisted_peak > 0) {
        gpu->peak_memory.value = gpu->tally->unlisted_peak;
        gpu->attribution = ATTRIBUTION_DEVICE;
    }
    /* A process's rows are of the whole GPU, not of one MIG instance. */
    if (!gpu->tally->is_instance)
        raise_to_listed(gpu->run, gpu);
    gpu->is_shared = of[METRIC_OTHERS_COUNT].bin.max > 0;
    gpu->memory_doubt = of[METRIC_JOB_MEMORY_AT_MOST].bin.max - gpu->peak_memory.value;

    struct allocator_floor floor = allocator_floor_of(gpu->run, gpu->tally);
    if (gpu->attribution != ATTRIBUTION_NONE) {
        gpu->use = GPU_USED;
        mark_doubt_of_peak(gpu, floor);
        /* The job was listed, but never with its memory. The zeros are from before it started. */
        if (gpu->peak_memory.value == 0)
            gpu->peak_memory = MEASURE_UNKNOWN;
    } else {
        bool was_brief = gpu->extent.seconds < QUICKEST_CONTEXT_S && of[METRIC_GPU_MEMORY].rows;
        if (gpu->peak_memory.is_estimate || of[METRIC_JOB_MEMORY_AT_MOST].bin.max > 0)
            gpu->peak_memory = MEASURE_UNKNOWN;
        gpu->use = was_brief || !isnan(gpu->peak_memory.value) ? GPU_UNUSED : GPU_USE_UNKNOWN;
        /* After so short a run, the recorder did not wait for the energy counter's next step. */
        gpu->energy.is_estimate |= gpu->extent.seconds < 2;
    }
    raise_to_allocator(gpu, floor);
}

struct gpu_summary gpu_summary_instance(const struct gpu_summary *gpu, size_t place)
{
    /* The instances of a GPU are read together. */
    struct gpu_summary instance = {gpu->tally->instances[place], gpu->run, gpu->extent,
                                   .memory_period = gpu->memory_period};
    bool job_was_listed = gpu->attribution != ATTRIBUTION_NONE && gpu->tally->unlisted_peak == 0;
    compute_memory(&instance, job_was_listed || gpu->use != GPU_USED);
    instance.utilization = gpu_summary_mean(&instance, METRIC_GPU_UTILIZATION);
    instance.power = instance.energy = MEASURE_UNKNOWN;
    if (gpu->may_work_outside) {
        instance.peak_memory = MEASURE_UNKNOWN;
        instance.use = GPU_USE_UNKNOWN;
    }
    return instance;
}

size_t gpu_summary_devices(const struct gpu_summary *gpu,
                           struct gpu_summary devices[MAX_USED_DEVICES])
{
    size_t count = 0;
    for (size_t place = 0; place < gpu->tally->instance_count; place++) {
        devices[count] = gpu_summary_instance(gpu, place);
        count += devices[count].use == GPU_USED;
    }
    if (count == 0)
        devices[count++] = *gpu;
    return count;
}

/* An instance's readings leave out the neighbours on other instances, so they are more exact. */
static void refine_by_instances(struct gpu_summary *gpu)
{
    struct gpu_summary used[MAX_USED_DEVICES];
    size_t count = gpu_summary_devices(gpu, used);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += used[i].peak_memory.value;
    if (count == 1) {
        gpu->peak_memory = used[0].peak_memory;
        gpu->memory_doubt = used[0].memory_doubt;
        gpu->peak_at_most = used[0].peak_at_most;
        gpu->is_peak_from_allocator = used[0].is_peak_from_allocator;
    } else if (sum < gpu->peak_memory.value) {
        gpu->peak_memory = (struct measure){sum, true, gpu->peak_memory.is_lower_bound};
    }
}

void gpu_summary_compute(struct gpu_summary *gpu, bool job_was_listed)
{
    double period = statistic_mean(&gpu->tally->of[METRIC_GPU_MEMORY_PERIOD], gpu->extent).value;
    gpu->memory_period = period > LONGEST_SAFE_POLL_PERIOD_S ? period : (double)NAN;
    gpu->utilization = gpu_summary_mean(gpu, METRIC_GPU_UTILIZATION);
    compute_energy(gpu);
    compute_memory(gpu, job_was_listed);
    if (gpu->use == GPU_USED)
        refine_by_instances(gpu);
}
