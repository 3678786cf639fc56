/*
 * Which GPUs are free. One is free only on evidence: its readings are fresh, it is idle, it has
 * next to no memory in use, and its list of processes shows none that could be a job.
 */
#ifndef GPUTIME_HOSTS_VACANCY_H
#define GPUTIME_HOSTS_VACANCY_H

#include "hosts/status.h"

/* A GPU that is split into MIG instances is not counted, but each of them is. */
struct vacancies {
    size_t free, unknown, all;
};

/* Sets the vacancy of each GPU and instance. */
struct vacancies vacancy_judge(struct host_status *status);

/* False for what only keeps the GPU open, such as a display server. */
bool vacancy_is_occupant(const struct status_process *process);

#endif
