/*
 * The metric table. A new metric is a line here and a sample_set() in its source.
 *
 * Names are public: add new ones, never repurpose old ones. Recordings store each name with its
 * unit and step, so lines may move and steps may change. The metrics of a group are measured
 * together and must stand together. A name that starts with "job." is the job's own share.
 */
#ifndef GPUTIME_MODEL_METRIC_H
#define GPUTIME_MODEL_METRIC_H

#include "base/common.h"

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
    GROUP_PROBES,
    GROUP_MACHINE_CPU,
    GROUP_PROCESS_HOST,
    GROUP_MIG_MEMORY,
    GROUP_MIG_SHARE,
    GROUP_MIG_ACTIVITY,
    GROUP_COUNT
};

#define GROUP_MAX_METRICS 12

/* clang-format off */
/* id, name, group, unit, step (the stored resolution), reduction, meaning */
#define METRICS(X) \
    X(GPU_MEMORY, "gpu.memory.used", MEMORY, "B", 1, LEVEL, \
      "Device memory in use by everyone, without the driver's reserve") \
    X(GPU_MEMORY_PERIOD, "gpu.memory.poll_period", MEMORY, "s", 0.01, MAX, \
      "Time between readings of device memory") \
    X(JOB_MEMORY, "job.gpu.memory", SHARE, "B", 1, LEVEL, \
      "The job's memory on one GPU") \
    X(JOB_MEMORY_AT_LEAST, "job.gpu.memory.at_least", SHARE, "B", 1048576, MAX, \
      "What the process lists prove of job.gpu.memory") \
    X(JOB_MEMORY_AT_MOST, "job.gpu.memory.at_most", SHARE, "B", 1048576, MAX, \
      "What the process lists leave possible") \
    X(JOB_ATTRIBUTION, "job.gpu.attribution", SHARE, "1", 1, MAX, \
      "0 not on the GPU, 1 process, 2 inferred, 3 device, 4 device for want of any listing") \
    X(OTHERS_MEMORY, "gpu.others.memory", SHARE, "B", 1048576, MAX, \
      "Device memory that is not the job's") \
    X(OTHERS_COUNT, "gpu.others.processes", SHARE, "1", 1, MAX, \
      "Other processes on the GPU; those that the driver hides count as one") \
    X(TOTAL_MEMORY, "job.gpus.memory", TOTAL, "B", 1, LEVEL, \
      "The job's memory on all GPUs at one instant") \
    X(TOTAL_AT_LEAST, "job.gpus.memory.at_least", TOTAL, "B", 1048576, MAX, \
      "What the process lists prove of job.gpus.memory") \
    X(TOTAL_AT_MOST, "job.gpus.memory.at_most", TOTAL, "B", 1048576, MAX, \
      "What the process lists leave possible") \
    X(TOTAL_ATTRIBUTION, "job.gpus.attribution", TOTAL, "1", 1, MAX, \
      "The weakest job.gpu.attribution in the sum") \
    X(GPU_UTILIZATION, "gpu.utilization", UTILIZATION, "%", 1, MEAN, \
      "Time with a kernel running") \
    X(GPU_MEMORY_ACTIVITY, "gpu.memory.activity", UTILIZATION, "%", 1, MEAN, \
      "Time in which memory was read or written; not how full it is") \
    X(GPU_UTILIZATION_POLLED, "gpu.utilization.polled", UTILIZATION, "1", 1, MAX, \
      "1 where a point reading stands in for the driver's sample ring") \
    X(JOB_UTILIZATION, "job.gpu.utilization", JOB_UTILIZATION, "%", 1, MEAN, \
      "The utilization that the driver credits to the job's processes") \
    X(GPU_POWER, "gpu.power", POWER, "W", 1, MEAN, \
      "Board power draw") \
    X(GPU_ENERGY, "gpu.energy", ENERGY, "J", 0.1, SUM, \
      "Energy drawn") \
    X(GPU_ENERGY_INTEGRATED, "gpu.energy.integrated", ENERGY, "J", 0.1, SUM, \
      "The part of gpu.energy that comes from power readings, not from the counter") \
    X(GPU_TEMPERATURE, "gpu.temperature", SENSORS, "Cel", 1, MEAN, \
      "Temperature of the chip") \
    X(GPU_MEMORY_TEMPERATURE, "gpu.memory.temperature", SENSORS, "Cel", 1, MEAN, \
      "Temperature of the memory") \
    X(GPU_SM_CLOCK, "gpu.clock.sm", SENSORS, "MHz", 1, MEAN, \
      "Clock of the multiprocessors") \
    X(GPU_THROTTLE_REASONS, "gpu.throttle_reasons", SENSORS, "1", 1, BITS, \
      "Why clocks were held down, as NVML's clock event bits") \
    X(GPU_MEMORY_CLOCK, "gpu.clock.memory", SENSORS, "MHz", 1, MEAN, \
      "Clock of the memory") \
    X(GPU_FAN, "gpu.fan", SENSORS, "%", 1, MEAN, \
      "Fan speed") \
    X(GPU_POWER_LIMIT, "gpu.power.limit", SENSORS, "W", 1, LEVEL, \
      "The power limit in force") \
    X(GPU_ECC_CORRECTED, "gpu.ecc.corrected", SENSORS, "1", 1, LEVEL, \
      "Corrected memory errors since the driver loaded") \
    X(GPU_ECC_UNCORRECTED, "gpu.ecc.uncorrected", SENSORS, "1", 1, LEVEL, \
      "Uncorrected memory errors since the driver loaded") \
    X(GPU_REJECTED, "gpu.rejected_readings", SENSORS, "1", 1, SUM, \
      "Impossible readings that were dropped") \
    X(GPU_SM_ACTIVITY, "gpu.sm.activity", ACTIVITY, "%", 1, MEAN, \
      "Share of the multiprocessors that were busy") \
    X(GPU_TENSOR_ACTIVITY, "gpu.tensor.activity", ACTIVITY, "%", 1, MEAN, \
      "Time in which the tensor cores worked") \
    X(GPU_DRAM_ACTIVITY, "gpu.dram.activity", ACTIVITY, "%", 1, MEAN, \
      "Share of the memory bandwidth in use") \
    X(GPU_PCIE_TX, "gpu.pcie.tx", TRAFFIC, "B/s", 1000000, MEAN, \
      "PCIe traffic from the GPU") \
    X(GPU_PCIE_RX, "gpu.pcie.rx", TRAFFIC, "B/s", 1000000, MEAN, \
      "PCIe traffic to the GPU") \
    X(GPU_NVLINK_TX, "gpu.nvlink.tx", TRAFFIC, "B/s", 10000000, MEAN, \
      "NVLink traffic from the GPU") \
    X(GPU_NVLINK_RX, "gpu.nvlink.rx", TRAFFIC, "B/s", 10000000, MEAN, \
      "NVLink traffic to the GPU") \
    X(GPU_PCIE_SAMPLED, "gpu.pcie.sampled", TRAFFIC, "1", 1, MAX, \
      "1 where a 20 ms look stands in for the whole time") \
    X(PROCESS_MEMORY, "process.gpu.memory", PROCESS_MEMORY, "B", 1, LEVEL, \
      "One process's memory on one GPU, as last listed") \
    X(PROCESS_UTILIZATION, "process.gpu.utilization", PROCESS_UTILIZATION, "%", 1, MEAN, \
      "The utilization that the driver credits to one process") \
    X(PROCESS_CPU, "process.cpu.time", PROCESS_HOST, "s", 0.001, SUM, \
      "One process's CPU time; only when the whole machine is watched") \
    X(PROCESS_RESIDENT, "process.host.memory", PROCESS_HOST, "B", 65536, LEVEL, \
      "Its resident RAM, shared pages included") \
    X(TREE_CPU, "job.cpu.time", TREE, "s", 0.001, SUM, \
      "CPU time of the job's processes") \
    X(TREE_MEMORY, "job.host.memory", TREE, "B", 65536, LEVEL, \
      "RAM of the job's processes, shared pages counted once") \
    X(TREE_ANONYMOUS, "job.host.memory.anonymous", TREE, "B", 1048576, LEVEL, \
      "The most memory of any one of the job's processes that no file backs") \
    X(LOADER_WORKERS, "job.loader.workers", TREE, "1", 1, MAX, \
      "The job's DataLoader workers, which PyTorch names since 2.4") \
    X(LOADER_RUNNING, "job.loader.running", TREE, "%", 1, MEAN, \
      "Those that are running or waiting for a core, and not for storage or for work") \
    X(TREE_PROCESSES, "job.processes", TREE, "1", 1, MAX, \
      "The job's live processes") \
    X(DISK_READ, "job.disk.read", DISK, "B", 512, SUM, \
      "What the job's processes fetched from storage, not from the page cache") \
    X(DISK_WRITTEN, "job.disk.written", DISK, "B", 512, SUM, \
      "What the job's processes sent to storage") \
    X(MACHINE_MEMORY, "host.memory.used", MACHINE, "B", 1048576, LEVEL, \
      "The machine's RAM that is not available") \
    X(NETWORK_RECEIVED, "host.network.received", MACHINE, "B", 1, SUM, \
      "Network traffic to the machine or container") \
    X(NETWORK_SENT, "host.network.sent", MACHINE, "B", 1, SUM, \
      "Network traffic from the machine or container") \
    X(CGROUP_MEMORY, "cgroup.memory.used", MACHINE, "B", 1048576, LEVEL, \
      "Usage of the cgroup with the tightest limit, page cache included") \
    X(CGROUP_LIMIT, "cgroup.memory.limit", MACHINE, "B", 1, LEVEL, \
      "The tightest memory limit of the job's cgroup and its ancestors") \
    X(CGROUP_OOM_KILLS, "cgroup.oom_kills", MACHINE, "1", 1, LEVEL, \
      "Processes in the job's cgroup that the kernel has killed for memory") \
    X(MACHINE_OOM_KILLS, "host.oom_kills", MACHINE, "1", 1, LEVEL, \
      "The same for the whole machine, where the cgroup does not count them") \
    X(MACHINE_CPU, "host.cpu.utilization", MACHINE_CPU, "%", 0.1, MEAN, \
      "Busy time of all the machine's cores; only when the whole machine is watched") \
    X(ALLOCATED, "allocator.allocated", ALLOCATOR, "B", 1, LEVEL, \
      "Memory in tensors: the most and the least that it certainly reached") \
    X(ALLOCATED_AT_MOST, "allocator.allocated.at_most", ALLOCATOR, "B", 1, MAX, \
      "The allocator's own peak counter for allocator.allocated") \
    X(RESERVED, "allocator.reserved", ALLOCATOR, "B", 1, LEVEL, \
      "Memory that the allocator holds, in use or not") \
    X(RESERVED_AT_MOST, "allocator.reserved.at_most", ALLOCATOR, "B", 1, MAX, \
      "The allocator's own peak counter for allocator.reserved") \
    X(ALLOCATOR_RETRIES, "allocator.retries", ALLOCATOR, "1", 1, SUM, \
      "Allocations that were tried again after emptying the cache") \
    X(ALLOCATOR_FINAL, "allocator.final", ALLOCATOR, "1", 1, MAX, \
      "1 for the reading at the process's exit, or at the end of gputime.record()") \
    X(PHASE_COUNT, "phase.count", PHASE, "1", 1, SUM, \
      "Turns of the phase that ended") \
    X(PHASE_TIME, "phase.time", PHASE, "s", 0.000001, SUM, \
      "Their host time") \
    X(PHASE_PEAK, "phase.allocated.peak", PHASE, "B", 1, MAX, \
      "The most that was certainly allocated in any turn so far") \
    X(PHASE_PEAK_AT_MOST, "phase.allocated.peak.at_most", PHASE, "B", 1, MAX, \
      "The most that the allocator's peak counter leaves possible") \
    X(STEP_COUNT, "step.count", STEPS, "1", 1, SUM, \
      "Steps that ended") \
    X(STEP_SAMPLES, "step.samples", STEPS, "1", 1, SUM, \
      "The samples that they processed") \
    X(STEP_TIME, "step.time", STEPS, "s", 0.000001, MEAN, \
      "Host time from one step's end to the next") \
    X(STEP_MEDIAN, "step.time.median", STEPS, "s", 0.000000001, MAX, \
      "The median of step.time so far") \
    X(STEP_THROUGHPUT, "step.throughput", STEPS, "1/s", 0.001, MAX, \
      "Samples a second, from the end of the first step so far") \
    X(STEP_UNTIMED, "step.untimed", STEPS, "1", 1, SUM, \
      "Steps that came too fast to be timed one by one, and are not in the median") \
    X(MARKS_DROPPED, "probe.marks.dropped", PROBES, "1", 1, SUM, \
      "Marks that were only counted") \
    X(SPANS_AGGREGATED, "probe.spans.aggregated", PROBES, "1", 1, SUM, \
      "Phases and steps that are in the totals, but not kept one by one") \
    X(SPANS_DROPPED, "probe.spans.dropped", PROBES, "1", 1, SUM, \
      "Phases and steps that are in no total, because there were too many threads") \
    X(PHASES_UNNAMED, "probe.phases.unnamed", PROBES, "1", 1, SUM, \
      "Phases that were added up under one name, because there were too many names") \
    X(PHASES_UNBALANCED, "probe.phases.unbalanced", PROBES, "1", 1, SUM, \
      "Phases that never ended or were nested too deeply, and ends without a phase") \
    X(OOMS_DROPPED, "probe.ooms.dropped", PROBES, "1", 1, SUM, \
      "Out-of-memory events that were only counted") \
    X(MIG_MEMORY, "mig.memory.used", MIG_MEMORY, "B", 1, LEVEL, \
      "A MIG instance's memory in use by everyone") \
    X(MIG_JOB_MEMORY, "job.mig.memory", MIG_SHARE, "B", 1, LEVEL, \
      "The job's memory on one MIG instance") \
    X(MIG_JOB_AT_LEAST, "job.mig.memory.at_least", MIG_SHARE, "B", 1048576, MAX, \
      "What the process lists prove of job.mig.memory") \
    X(MIG_JOB_AT_MOST, "job.mig.memory.at_most", MIG_SHARE, "B", 1048576, MAX, \
      "What the process lists leave possible") \
    X(MIG_ATTRIBUTION, "job.mig.attribution", MIG_SHARE, "1", 1, MAX, \
      "As job.gpu.attribution, for one MIG instance") \
    X(MIG_OTHERS_MEMORY, "mig.others.memory", MIG_SHARE, "B", 1048576, MAX, \
      "The instance's memory that is not the job's") \
    X(MIG_OTHERS_COUNT, "mig.others.processes", MIG_SHARE, "1", 1, MAX, \
      "Other processes on the instance") \
    X(MIG_UTILIZATION, "mig.utilization", MIG_ACTIVITY, "%", 1, MEAN, \
      "Time with a kernel running on the instance") \
    X(MIG_SM_ACTIVITY, "mig.sm.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      "Share of the instance's multiprocessors that were busy") \
    X(MIG_TENSOR_ACTIVITY, "mig.tensor.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      "Time in which the instance's tensor cores worked") \
    X(MIG_DRAM_ACTIVITY, "mig.dram.activity", MIG_ACTIVITY, "%", 1, MEAN, \
      "Share of the instance's memory bandwidth in use")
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
    const char *help;
};

extern const struct metric metrics[METRIC_COUNT];

/* METRIC_COUNT for a name that this version does not know. */
enum metric_id metric_named(const char *name);

/*
 * A mean or a level of a whole GPU, as opposed to a flag, an amount or a job's share. A view or
 * exporter that has no place of its own for one shows it by its line in the table.
 */
bool metric_is_gpu_reading(enum metric_id id);

/* The group's metrics are first to first + count - 1. */
struct metric_range {
    enum metric_id first;
    unsigned count;
};

struct metric_range metric_group(enum group group);

/* "process", "inferred", "device" or NULL. */
const char *attribution_name(enum attribution attribution);

#endif
