/*
 * The metric table. A new metric is a row here and a sample_set() in its source. The row also says
 * which views show it, so no view needs to name it.
 *
 * Names are public: add new ones, never repurpose old ones. Recordings store each name with its
 * unit and step, so rows may move and steps may change. The metrics of a group are measured
 * together and must stand together. A name's start says whose the metric is: see enum metric_scope.
 */
#ifndef GPUTIME_MODEL_METRIC_H
#define GPUTIME_MODEL_METRIC_H

#include "base/units.h"

/* How values are combined over time. The numbers are part of the recording format. */
enum reduction {
    REDUCE_MEAN = 1,  /* weighted by time; keeps the minimum and the maximum */
    REDUCE_LEVEL = 2, /* the maximum; keeps the minimum */
    REDUCE_MAX = 3,
    REDUCE_SUM = 4,
    REDUCE_BITS = 5, /* bitwise or */
};

/* Weaker kinds have higher numbers, which are part of the recording format. */
enum attribution {
    ATTRIBUTION_NONE = 0, /* the job was not on the GPU */
    ATTRIBUTION_PROCESS = 1,
    ATTRIBUTION_INFERRED = 2,
    ATTRIBUTION_DEVICE = 3,
    /* As DEVICE, for a rise that no list explained. Void once a list shows the job. */
    ATTRIBUTION_UNLISTED = 4,
};

/* No process that uses a GPU holds less of its memory. */
#define SMALLEST_CONTEXT (64 * MIB)

enum group {
    GROUP_MEMORY,
    GROUP_SHARE,
    GROUP_TOTAL,
    GROUP_UTILIZATION,
    GROUP_JOB_UTILIZATION,
    GROUP_POWER,
    GROUP_ENERGY,
    GROUP_SENSORS,
    GROUP_ACTIVITY,
    GROUP_TRAFFIC,
    GROUP_PROCESS_MEMORY,
    GROUP_PROCESS_UTILIZATION,
    GROUP_TREE,
    GROUP_DISK,
    GROUP_MACHINE,
    GROUP_ALLOCATOR,
    GROUP_PHASE,
    GROUP_STEPS,
    GROUP_STEP_TIMES,
    GROUP_PROBES,
    GROUP_MACHINE_CPU,
    GROUP_PROCESS_HOST,
    GROUP_MIG_MEMORY,
    GROUP_MIG_SHARE,
    GROUP_MIG_ACTIVITY,
    GROUP_COUNT
};

#define GROUP_MAX_METRICS 12

/*
 * The views that show a metric from its row alone. A view whose own code gives the metric a place
 * is not named, or it would show it twice. Recordings and file exports have every metric.
 * Live views and exporters show a MIG instance as the rows of a GPU's metrics say.
 */
enum metric_views {
    NOWHERE = 0,
    IN_REPORT = 1,    /* as a line in a chart; a sum is shown as a rate, here and in the next two */
    IN_DASHBOARD = 2, /* its present value */
    IN_TOP = 4,       /* its present value */
    IN_PROMETHEUS = 8, /* as a gauge, or a sum as a counter */
    IN_PUSHES = 16,    /* OpenTelemetry and CloudWatch's --metric, which take only a GPU's */
    IN_OWN_CHART = 32, /* the report has its series, for a chart that web/ composes */
    IN_EXPORTS = IN_PROMETHEUS | IN_PUSHES,
    EVERYWHERE = IN_REPORT | IN_DASHBOARD | IN_TOP | IN_EXPORTS,
};

/* clang-format off */
/*
 * id, name, group, unit, step (the stored resolution), reduction, views, meaning,
 * and optionally the fields of struct metric that follow those
 */
#define METRICS(X) \
    X(GPU_MEMORY, "gpu.memory.used", MEMORY, "B", 1, LEVEL, IN_OWN_CHART | IN_EXPORTS, \
      "Device memory in use by all processes, without the driver's reserve") \
    X(GPU_MEMORY_PERIOD, "gpu.memory.poll_period", MEMORY, "s", 0.01, MAX, IN_PROMETHEUS, \
      "Time between readings of device memory") \
    X(JOB_MEMORY, "job.gpu.memory", SHARE, "B", 1, LEVEL, IN_OWN_CHART | IN_PROMETHEUS, \
      "The job's memory on one GPU") \
    X(JOB_MEMORY_AT_LEAST, "job.gpu.memory.at_least", SHARE, "B", 1048576, MAX, NOWHERE, \
      "What the process lists prove of job.gpu.memory") \
    X(JOB_MEMORY_AT_MOST, "job.gpu.memory.at_most", SHARE, "B", 1048576, MAX, NOWHERE, \
      "What the process lists leave possible") \
    X(JOB_ATTRIBUTION, "job.gpu.attribution", SHARE, "1", 1, MAX, NOWHERE, \
      "0 not on the GPU, 1 process, 2 inferred, 3 device, 4 device for want of any listing") \
    X(OTHERS_MEMORY, "gpu.others.memory", SHARE, "B", 1048576, MAX, NOWHERE, \
      "Device memory that is not the job's") \
    X(OTHERS_COUNT, "gpu.others.processes", SHARE, "1", 1, MAX, NOWHERE, \
      "Other processes on the GPU; those that the driver hides count as one") \
    X(TOTAL_MEMORY, "job.gpus.memory", TOTAL, "B", 1, LEVEL, NOWHERE, \
      "The job's memory on all GPUs at one instant") \
    X(TOTAL_AT_LEAST, "job.gpus.memory.at_least", TOTAL, "B", 1048576, MAX, NOWHERE, \
      "What the process lists prove of job.gpus.memory") \
    X(TOTAL_AT_MOST, "job.gpus.memory.at_most", TOTAL, "B", 1048576, MAX, NOWHERE, \
      "What the process lists leave possible") \
    X(TOTAL_ATTRIBUTION, "job.gpus.attribution", TOTAL, "1", 1, MAX, NOWHERE, \
      "The weakest job.gpu.attribution in the sum") \
    X(GPU_UTILIZATION, "gpu.utilization", UTILIZATION, "%", 1, MEAN, IN_OWN_CHART | IN_EXPORTS, \
      "Time with a kernel running", .counter = {"gpu_busy_seconds"}) \
    X(GPU_MEMORY_ACTIVITY, "gpu.memory.activity", UTILIZATION, "%", 1, MEAN, EVERYWHERE, \
      "Time in which memory was read or written; not how full it is", \
      .line = {"Memory reads and writes", 0, "Share of the time"}) \
    X(GPU_UTILIZATION_POLLED, "gpu.utilization.polled", UTILIZATION, "1", 1, MAX, IN_PROMETHEUS, \
      "1 where a point reading stands in for the driver's sample ring") \
    X(JOB_UTILIZATION, "job.gpu.utilization", JOB_UTILIZATION, "%", 1, MEAN, NOWHERE, \
      "The utilization that the driver credits to the job's processes") \
    X(GPU_POWER, "gpu.power", POWER, "W", 1, MEAN, IN_OWN_CHART | IN_EXPORTS, \
      "Board power draw") \
    X(GPU_ENERGY, "gpu.energy", ENERGY, "J", 0.1, SUM, IN_PUSHES, \
      "Energy drawn") \
    X(GPU_ENERGY_INTEGRATED, "gpu.energy.integrated", ENERGY, "J", 0.1, SUM, IN_PUSHES, \
      "The part of gpu.energy that comes from power readings, not from the counter") \
    X(GPU_TEMPERATURE, "gpu.temperature", SENSORS, "Cel", 1, MEAN, IN_REPORT | IN_EXPORTS, \
      "Temperature of the chip", .line = {"Temperature", 0, "Chip", "temperature_max_c"}) \
    X(GPU_MEMORY_TEMPERATURE, "gpu.memory.temperature", SENSORS, "Cel", 1, MEAN, \
      EVERYWHERE & ~IN_TOP, "Temperature of the memory", \
      .line = {"Temperature", 1, "Memory", "memory_temperature_max_c"}) \
    X(GPU_SM_CLOCK, "gpu.clock.sm", SENSORS, "MHz", 1, MEAN, EVERYWHERE & ~IN_TOP, \
      "Clock of the multiprocessors", .line = {"Clocks", 0, "SM", "sm_clock_mean_mhz"}) \
    X(GPU_THROTTLE_REASONS, "gpu.throttle_reasons", SENSORS, "1", 1, BITS, \
      IN_OWN_CHART | IN_PROMETHEUS, "Why clocks were held down, as NVML's clock event bits", \
      .counter = {"gpu_throttled_seconds", \
                  "Time in which the clocks were held down for this reason"}) \
    X(GPU_MEMORY_CLOCK, "gpu.clock.memory", SENSORS, "MHz", 1, MEAN, EVERYWHERE & ~IN_TOP, \
      "Clock of the memory", .line = {"Clocks", 1, "Memory", "memory_clock_mean_mhz"}) \
    X(GPU_FAN, "gpu.fan", SENSORS, "%", 1, MEAN, EVERYWHERE & ~IN_TOP, \
      "Fan speed", .line = {"Fan", 0, "Speed"}) \
    X(GPU_POWER_LIMIT, "gpu.power.limit", SENSORS, "W", 1, LEVEL, \
      IN_OWN_CHART | IN_DASHBOARD | IN_EXPORTS, "The power limit in force") \
    X(GPU_ECC_CORRECTED, "gpu.ecc.corrected", SENSORS, "1", 1, LEVEL, EVERYWHERE & ~IN_TOP, \
      "Corrected memory errors since the driver loaded", .counter = {"gpu_ecc_corrected"}, \
      .line = {"Memory errors since the driver loaded", 0, "Corrected"}) \
    X(GPU_ECC_UNCORRECTED, "gpu.ecc.uncorrected", SENSORS, "1", 1, LEVEL, EVERYWHERE & ~IN_TOP, \
      "Uncorrected memory errors since the driver loaded", .counter = {"gpu_ecc_uncorrected"}, \
      .line = {"Memory errors since the driver loaded", 1, "Uncorrected"}) \
    X(GPU_REJECTED, "gpu.rejected_readings", SENSORS, "1", 1, SUM, IN_PUSHES, \
      "Impossible readings that were dropped") \
    X(GPU_SM_ACTIVITY, "gpu.sm.activity", ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART | IN_DASHBOARD | IN_EXPORTS, "Share of the multiprocessors that were busy", \
      .counter.help = "Busy time of the average multiprocessor") \
    X(GPU_TENSOR_ACTIVITY, "gpu.tensor.activity", ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART | IN_DASHBOARD | IN_EXPORTS, "Time in which the tensor cores worked") \
    X(GPU_DRAM_ACTIVITY, "gpu.dram.activity", ACTIVITY, "%", 1, MEAN, EVERYWHERE & ~IN_TOP, \
      "Share of the memory bandwidth in use", .line = {"Memory bandwidth", 0, "Share in use"}, \
      .counter.help = "Memory traffic, as time at the full bandwidth") \
    X(GPU_PCIE_TX, "gpu.pcie.tx", TRAFFIC, "B/s", 1000000, MEAN, EVERYWHERE & ~IN_TOP, \
      "PCIe traffic from the GPU", \
      .line = {"PCIe and NVLink", 1, "PCIe from GPU", "pcie_tx_mean_bytes_per_s"}) \
    X(GPU_PCIE_RX, "gpu.pcie.rx", TRAFFIC, "B/s", 1000000, MEAN, EVERYWHERE & ~IN_TOP, \
      "PCIe traffic to the GPU", \
      .line = {"PCIe and NVLink", 0, "PCIe to GPU", "pcie_rx_mean_bytes_per_s"}) \
    X(GPU_NVLINK_TX, "gpu.nvlink.tx", TRAFFIC, "B/s", 10000000, MEAN, EVERYWHERE & ~IN_TOP, \
      "NVLink traffic from the GPU", \
      .line = {"PCIe and NVLink", 3, "NVLink from GPU", "nvlink_tx_mean_bytes_per_s"}) \
    X(GPU_NVLINK_RX, "gpu.nvlink.rx", TRAFFIC, "B/s", 10000000, MEAN, EVERYWHERE & ~IN_TOP, \
      "NVLink traffic to the GPU", \
      .line = {"PCIe and NVLink", 2, "NVLink to GPU", "nvlink_rx_mean_bytes_per_s"}) \
    X(GPU_PCIE_SAMPLED, "gpu.pcie.sampled", TRAFFIC, "1", 1, MAX, IN_PROMETHEUS, \
      "1 where a 20 ms look stands in for the whole time") \
    X(PROCESS_MEMORY, "process.gpu.memory", PROCESS_MEMORY, "B", 1, LEVEL, NOWHERE, \
      "One process's memory on one GPU, as last listed") \
    X(PROCESS_UTILIZATION, "process.gpu.utilization", PROCESS_UTILIZATION, "%", 1, MEAN, NOWHERE, \
      "The utilization that the driver credits to one process") \
    X(PROCESS_CPU, "process.cpu.time", PROCESS_HOST, "s", 0.001, SUM, NOWHERE, \
      "One process's CPU time; only when the whole machine is watched") \
    X(PROCESS_RESIDENT, "process.host.memory", PROCESS_HOST, "B", 65536, LEVEL, NOWHERE, \
      "Its resident RAM, shared pages included") \
    X(TREE_CPU, "job.cpu.time", TREE, "s", 0.001, SUM, IN_OWN_CHART | IN_PROMETHEUS, \
      "CPU time of the job's processes", .counter = {"job_cpu_seconds"}) \
    X(TREE_MEMORY, "job.host.memory", TREE, "B", 65536, LEVEL, IN_OWN_CHART | IN_PROMETHEUS, \
      "RAM of the job's processes, shared pages counted once") \
    X(TREE_ANONYMOUS, "job.host.memory.anonymous", TREE, "B", 1048576, LEVEL, NOWHERE, \
      "The most memory of any one of the job's processes that no file backs") \
    X(LOADER_WORKERS, "job.loader.workers", TREE, "1", 1, MAX, NOWHERE, \
      "The job's DataLoader workers, which PyTorch names since 2.4") \
    X(LOADER_RUNNING, "job.loader.running", TREE, "%", 1, MEAN, NOWHERE, \
      "Those that are running or waiting for a core, and not for storage or for work") \
    X(TREE_PROCESSES, "job.processes", TREE, "1", 1, MAX, NOWHERE, \
      "The job's live processes") \
    X(DISK_READ, "job.disk.read", DISK, "B", 512, SUM, IN_REPORT, \
      "What the job's processes fetched from storage, not from the page cache", \
      .line = {"Disk and network", 0, "Disk read"}) \
    X(DISK_WRITTEN, "job.disk.written", DISK, "B", 512, SUM, IN_REPORT, \
      "What the job's processes sent to storage", .line = {"Disk and network", 1, "Disk written"}) \
    X(MACHINE_MEMORY, "host.memory.used", MACHINE, "B", 1048576, LEVEL, IN_OWN_CHART, \
      "The machine's RAM that is not available") \
    X(NETWORK_RECEIVED, "host.network.received", MACHINE, "B", 1, SUM, IN_REPORT, \
      "Network traffic to the machine or container", .line = {"Disk and network", 2, "Received"}) \
    X(NETWORK_SENT, "host.network.sent", MACHINE, "B", 1, SUM, IN_REPORT, \
      "Network traffic from the machine or container", .line = {"Disk and network", 3, "Sent"}) \
    X(CGROUP_MEMORY, "cgroup.memory.used", MACHINE, "B", 1048576, LEVEL, NOWHERE, \
      "Usage of the cgroup with the tightest limit, page cache included") \
    X(CGROUP_LIMIT, "cgroup.memory.limit", MACHINE, "B", 1, LEVEL, NOWHERE, \
      "The tightest memory limit of the job's cgroup and its ancestors") \
    X(CGROUP_OOM_KILLS, "cgroup.oom_kills", MACHINE, "1", 1, LEVEL, NOWHERE, \
      "Processes in the job's cgroup that the kernel has killed for memory") \
    X(MACHINE_OOM_KILLS, "host.oom_kills", MACHINE, "1", 1, LEVEL, NOWHERE, \
      "The same for the whole machine, where the cgroup does not count them") \
    X(MACHINE_CPU, "host.cpu.utilization", MACHINE_CPU, "%", 0.1, MEAN, NOWHERE, \
      "Busy time of all the machine's cores; only when the whole machine is watched") \
    X(ALLOCATED, "allocator.allocated", ALLOCATOR, "B", 1, LEVEL, IN_OWN_CHART, \
      "Memory in tensors: the most and the least that it certainly reached") \
    X(ALLOCATED_AT_MOST, "allocator.allocated.at_most", ALLOCATOR, "B", 1, MAX, NOWHERE, \
      "The allocator's own peak counter for allocator.allocated") \
    X(RESERVED, "allocator.reserved", ALLOCATOR, "B", 1, LEVEL, IN_OWN_CHART, \
      "Memory that the allocator holds, in use or not") \
    X(RESERVED_AT_MOST, "allocator.reserved.at_most", ALLOCATOR, "B", 1, MAX, NOWHERE, \
      "The allocator's own peak counter for allocator.reserved") \
    X(ALLOCATOR_RETRIES, "allocator.retries", ALLOCATOR, "1", 1, SUM, NOWHERE, \
      "Allocations that were tried again after emptying the cache") \
    X(ALLOCATOR_FINAL, "allocator.final", ALLOCATOR, "1", 1, MAX, NOWHERE, \
      "1 for the reading at the process's exit, or at the end of gputime.record()") \
    X(PHASE_COUNT, "phase.count", PHASE, "1", 1, SUM, NOWHERE, \
      "Turns of the phase that ended") \
    X(PHASE_TIME, "phase.time", PHASE, "s", 0.000001, SUM, NOWHERE, \
      "Their host time") \
    X(PHASE_PEAK, "phase.allocated.peak", PHASE, "B", 1, MAX, NOWHERE, \
      "The most that was certainly allocated in any turn so far") \
    X(PHASE_PEAK_AT_MOST, "phase.allocated.peak.at_most", PHASE, "B", 1, MAX, NOWHERE, \
      "The most that the allocator's peak counter leaves possible") \
    X(PHASE_MEDIAN, "phase.time.median", PHASE, "s", 0.000000001, MAX, NOWHERE, \
      "The median host time of a turn so far; only for the forward of a rank that does not train") \
    X(PHASE_P99, "phase.time.tail", PHASE, "s", 0.000000001, MAX, NOWHERE, \
      "Its 99th percentile") \
    X(STEP_COUNT, "step.count", STEPS, "1", 1, SUM, NOWHERE, \
      "Steps that ended") \
    X(STEP_SAMPLES, "step.samples", STEPS, "1", 1, SUM, NOWHERE, \
      "The samples that they processed") \
    X(STEP_TIME, "step.time", STEPS, "s", 0.000001, MEAN, IN_OWN_CHART, \
      "Host time from one step's end to the next") \
    X(STEP_MEDIAN, "step.time.median", STEPS, "s", 0.000000001, MAX, NOWHERE, \
      "The median of step.time so far") \
    X(STEP_THROUGHPUT, "step.throughput", STEPS, "1/s", 0.001, MAX, NOWHERE, \
      "Samples a second of training, from the end of the first step so far") \
    X(STEP_UNTIMED, "step.untimed", STEPS, "1", 1, SUM, NOWHERE, \
      "Steps that came too fast to be timed one by one, and are not in the median") \
    X(STEP_TOKENS, "step.tokens", STEPS, "1", 1, SUM, NOWHERE, \
      "The tokens that the steps processed, with their padding") \
    X(STEP_TOKEN_THROUGHPUT, "step.tokens.throughput", STEPS, "1/s", 0.001, MAX, NOWHERE, \
      "Tokens a second of training, from the end of the first step so far") \
    X(STEP_BATCH_SIZE, "step.batch_size", STEPS, "1", 1, MAX, NOWHERE, \
      "The most samples in one batch so far") \
    X(STEP_UNKNOWN, "step.unknown", STEPS, "1", 1, MAX, NOWHERE, \
      "What some batch so far did not show: 1 its samples, 2 its tokens, 3 both") \
    X(STEP_STARTUP, "step.startup", STEP_TIMES, "s", 0.000001, MAX, NOWHERE, \
      "The time before the first step, without evaluation, checkpoints and compilation") \
    X(STEP_TRAINING_TIME, "step.training", STEP_TIMES, "s", 0.000001, SUM, NOWHERE, \
      "Host time in the steps that ended, without evaluation, checkpoints and compilation") \
    X(STEP_DATA_TIME, "step.training.data", STEP_TIMES, "s", 0.000001, SUM, NOWHERE, \
      "The part of step.training in the phase data") \
    X(STEP_FORWARD_TIME, "step.training.forward", STEP_TIMES, "s", 0.000001, SUM, NOWHERE, \
      "The part in forward") \
    X(STEP_BACKWARD_TIME, "step.training.backward", STEP_TIMES, "s", 0.000001, SUM, NOWHERE, \
      "The part in backward") \
    X(STEP_OPTIMIZER_TIME, "step.training.optimizer", STEP_TIMES, "s", 0.000001, SUM, NOWHERE, \
      "The part in the optimizer") \
    X(MARKS_DROPPED, "probe.marks.dropped", PROBES, "1", 1, SUM, NOWHERE, \
      "Marks that were only counted") \
    X(SPANS_AGGREGATED, "probe.spans.aggregated", PROBES, "1", 1, SUM, NOWHERE, \
      "Phases and steps that are in the totals, but not kept one by one") \
    X(SPANS_DROPPED, "probe.spans.dropped", PROBES, "1", 1, SUM, NOWHERE, \
      "Phases and steps that are in no total, because there were too many threads") \
    X(PHASES_UNNAMED, "probe.phases.unnamed", PROBES, "1", 1, SUM, NOWHERE, \
      "Phases that were added up under one name, because there were too many names") \
    X(PHASES_UNBALANCED, "probe.phases.unbalanced", PROBES, "1", 1, SUM, NOWHERE, \
      "Phases that never ended or were nested too deeply, and ends without a phase") \
    X(OOMS_DROPPED, "probe.ooms.dropped", PROBES, "1", 1, SUM, NOWHERE, \
      "Out-of-memory events that were only counted") \
    X(MIG_MEMORY, "mig.memory.used", MIG_MEMORY, "B", 1, LEVEL, IN_OWN_CHART, \
      "A MIG instance's memory in use by all processes") \
    X(MIG_JOB_MEMORY, "job.mig.memory", MIG_SHARE, "B", 1, LEVEL, IN_OWN_CHART, \
      "The job's memory on one MIG instance") \
    X(MIG_JOB_AT_LEAST, "job.mig.memory.at_least", MIG_SHARE, "B", 1048576, MAX, NOWHERE, \
      "What the process lists prove of job.mig.memory") \
    X(MIG_JOB_AT_MOST, "job.mig.memory.at_most", MIG_SHARE, "B", 1048576, MAX, NOWHERE, \
      "What the process lists leave possible") \
    X(MIG_ATTRIBUTION, "job.mig.attribution", MIG_SHARE, "1", 1, MAX, NOWHERE, \
      "As job.gpu.attribution, for one MIG instance") \
    X(MIG_OTHERS_MEMORY, "mig.others.memory", MIG_SHARE, "B", 1048576, MAX, NOWHERE, \
      "The instance's memory that is not the job's") \
    X(MIG_OTHERS_COUNT, "mig.others.processes", MIG_SHARE, "1", 1, MAX, NOWHERE, \
      "Other processes on the instance") \
    X(MIG_UTILIZATION, "mig.utilization", MIG_ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART, "Time with a kernel running on the instance") \
    X(MIG_SM_ACTIVITY, "mig.sm.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART, "Share of the instance's multiprocessors that were busy") \
    X(MIG_TENSOR_ACTIVITY, "mig.tensor.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART, "Time in which the instance's tensor cores worked") \
    X(MIG_DRAM_ACTIVITY, "mig.dram.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      IN_OWN_CHART, "Share of the instance's memory bandwidth in use")
/* clang-format on */

enum metric_id {
#define X(id, ...) METRIC_##id,
    METRICS(X)
#undef X
        METRIC_COUNT
};

struct metric {
    const char *name;
    enum group group;
    const char *unit;
    double step;
    enum reduction reduction;
    unsigned views;
    const char *help;
    /* Its line in the report. By default it has a chart to itself, titled with its meaning. */
    struct {
        const char *chart;
        int position;
        const char *label;
        const char *summary_key; /* of a GPU's figure that tells whether the line is an estimate */
    } line;
    /* Its Prometheus counter, gputime_NAME_total. By default both follow from the fields above. */
    struct {
        const char *name, *help;
    } counter;
};

extern const struct metric metrics[METRIC_COUNT];

/* METRIC_COUNT for a name that this version does not know. */
enum metric_id metric_named(const char *name);

enum metric_scope {
    SCOPE_GPU,     /* gpu.* */
    SCOPE_JOB_GPU, /* job.gpu.*: the job's share of one GPU */
    SCOPE_JOB,     /* the rest of job.* */
    SCOPE_HOST,    /* host.* and cgroup.* */
    SCOPE_OTHER,   /* of a MIG instance, a process, an allocator or a phase */
};

enum metric_scope metric_scope(enum metric_id id);

static inline bool metric_is_in(enum metric_id id, enum metric_views view, enum metric_scope scope)
{
    return (metrics[id].views & view) && metric_scope(id) == scope;
}

/* A present value with its unit. That of a sum is its rate. */
struct quantity metric_text(enum metric_id id, double value);

/* The group's metrics are first to first + count - 1. */
struct metric_range {
    enum metric_id first;
    unsigned count;
};

struct metric_range metric_group(enum group group);

#endif
