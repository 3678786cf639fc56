/*
 * The loader workers of the processes on the GPUs, which use most of a trainer's CPU and often of
 * its RAM. A worker is a descendant that is on no GPU itself, and is a fork or another Python. So
 * a desktop's shell, which is on a GPU too, is not charged for the programs that it starts.
 */
#ifndef GPUTIME_COLLECT_GPU_WORKERS_H
#define GPUTIME_COLLECT_GPU_WORKERS_H

#include "collect/gpu/gpu_process.h"
#include "collect/host/new_pids.h"

/* A zeroed one is ready. */
struct workers {
    bool sees_some_gpus; /* so a process that is not listed may yet be on one */
    struct family *families;
    size_t count;
    struct new_pids pids;
    int64_t looked_at; /* Unix time */
};

/* Sets workers_cpu_time and workers_memory of the processes. Call it every second or two. */
void workers_sample(struct workers *workers, struct gpu_process *all, size_t count);

#endif
