/* Who the processes on the GPUs are, and what they use of the host. Only a monitor asks. */
#ifndef GPUTIME_COLLECT_GPU_PROCESS_DETAILS_H
#define GPUTIME_COLLECT_GPU_PROCESS_DETAILS_H

#include "collect/gpu/gpu_process.h"

/* Sends the full record of a process whose PID is certain to be local. */
void process_details_send(const struct timeline *timeline, struct gpu_process *listed);

/* Call it every second or two. */
void process_details_sample(const struct timeline *timeline, struct gpu_process *all, size_t count);

/* Sends the RAM of the newly listed once more, when their workers are known. */
void process_details_send_memory(const struct timeline *timeline, struct gpu_process *all,
                                 size_t count);

/* "slurm 4242", "docker 0123456789ab" or NULL, for a cgroup file's text. The caller frees it. */
char *process_details_group_name(const char *control_groups);

#endif
