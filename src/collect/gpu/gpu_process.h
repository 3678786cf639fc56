/* One process on one GPU, from the first list that shows it to the first that does not. */
#ifndef GPUTIME_COLLECT_GPU_GPU_PROCESS_H
#define GPUTIME_COLLECT_GPU_GPU_PROCESS_H

#include "os/os.h"
#include "series/timeline.h"

struct gpu_process {
    int64_t gpu, minor, pid;
    int64_t bytes, listed_at;
    bool has_host_pid;    /* we are in a container, where that PID means nothing */
    bool was_there_first; /* in the GPU's first list */
    enum process_owner owner;
    char name[32], mig_uuid[64];
    struct reducer memory, utilization;

    /* For a monitor, and only if the PID is certain to be local. */
    struct os_process seen;
    int64_t seen_at;
    int kept_handle;
    bool has_ended, was_sent_with_workers;
    struct reducer host;
    int64_t workers_cpu_time, workers_memory; /* since seen_at; beyond its own. See workers.h */
};

static inline struct record gpu_process_record(const struct gpu_process *process)
{
    return (struct record){
        .type = RECORD_PROCESS,
        .process = {process->memory.process, process->gpu, process->pid, process->owner,
                    text_or_null(process->name), .has_left = UNKNOWN, .started = UNKNOWN,
                    .started_at = UNKNOWN, .mig_uuid = text_or_null(process->mig_uuid)},
    };
}

#endif
