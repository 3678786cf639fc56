/*
 * Why a job died or was slow. docs/reference/findings.md has each rule's thresholds and limits.
 *
 * A finding is one row of the table below, and two functions in the file of its family:
 * - The rule adds the finding if the run shows it, and is otherwise silent. The rules run from the
 *   top down, so one can keep quiet about what an earlier one explains. Adjacent rows may share it.
 * - The lack says why the rule could not judge the run, or gives NULL; signals.h has the usual
 *   reasons. A gate on the finding fails on a lack, instead of passing because nothing was found.
 */
#ifndef GPUTIME_FINDINGS_FINDING_H
#define GPUTIME_FINDINGS_FINDING_H

#include "summary/summary.h"

/* Where a rule is applied in a job of several runs: to the part that has its evidence whole. */
enum finding_scope {
    ABOUT_RUN,      /* about processes */
    ABOUT_NODE,     /* about the use of GPUs, which several runs may share */
    ABOUT_HARDWARE, /* like ABOUT_NODE, but it needs no job, and several GPUs are named */
    ABOUT_JOB,      /* about how ranks compare, and which failed first */
    ABOUT_PROFILES, /* like ABOUT_JOB, but imported traces will do */
};

/* The ids are public. The columns are: name, id, scope, rule, lack. */
#define FINDINGS(X) \
    X(OOM_CAPACITY, "oom-capacity", RUN, find_gpu_oom, lack_of_oom_events) \
    X(OOM_FRAGMENTATION, "oom-fragmentation", RUN, find_gpu_oom, lack_of_oom_events) \
    X(OOM_LEAK, "oom-leak", RUN, find_gpu_oom, lack_of_oom_events) \
    X(OOM_NEIGHBOUR, "oom-neighbour", RUN, find_gpu_oom, lack_of_oom_events) \
    X(HOST_OOM, "host-oom", RUN, find_host_oom, lack_of_kill_count) \
    X(GPU_FAULT, "gpu-fault", HARDWARE, find_faults, lack_of_xids) \
    X(EXCEPTION, "exception", JOB, find_exception, lack_of_exceptions) \
    X(HANG, "hang", RUN, find_hang, lack_of_hang_watch) \
    X(GPU_LEAK, "gpu-leak", RUN, find_gpu_leak, lack_for_gpu_leak) \
    X(HOST_LEAK, "host-leak", RUN, find_host_leak, lack_for_host_leak) \
    X(STRAGGLER, "straggler", PROFILES, find_straggler, lack_for_straggler) \
    X(INPUT_BOUND, "input-bound", RUN, find_input_bound, lack_for_input_bound) \
    X(SYNC_BOUND, "sync-bound", PROFILES, find_sync_bound, lack_of_gpu_profile) \
    X(LAUNCH_BOUND, "launch-bound", PROFILES, find_launch_bound, lack_of_gpu_profile) \
    X(SLOW_COPIES, "slow-copies", PROFILES, find_slow_copies, lack_of_gpu_profile) \
    X(EXPOSED_COMMUNICATION, "exposed-communication", PROFILES, find_exposed_communication, \
      lack_of_profile) \
    X(FULL_PRECISION, "full-precision", PROFILES, find_full_precision, lack_of_gpu_profile) \
    X(RECOMPILING, "recompiling", RUN, find_recompiling, lack_of_pytorch_phases) \
    X(SLOW_CHECKPOINTS, "slow-checkpoints", RUN, find_slow_checkpoints, lack_for_slow_checkpoints) \
    X(SLOW_START, "slow-start", RUN, find_slow_start, lack_for_slow_start) \
    X(THROTTLED, "throttled", HARDWARE, find_throttling, lack_of_throttle_reasons) \
    X(IDLE_GPU, "idle-gpu", NODE, find_idle_gpus, lack_for_idle_gpu) \
    X(LOW_UTILIZATION, "low-utilization", NODE, find_low_utilization, lack_for_low_utilization)

enum finding_id {
#define X(name, id, scope, rule, lack) FINDING_##name,
    FINDINGS(X)
#undef X
        FINDING_COUNT
};

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR };

struct finding {
    enum finding_id id;
    enum severity severity;
    struct buffer message, advice;
    int64_t time, rank, gpu; /* a time of the run and the driver's index; UNKNOWN if none applies */
    const char *hostname;    /* only in a merged job */
};

struct findings {
    struct finding *items; /* the gravest first */
    size_t count;
};

#define X(name, id, scope, rule, lack) \
    void rule(struct findings *findings, const struct summary *summary); \
    const char *lack(const struct summary *summary);
FINDINGS(X)
#undef X

#endif
