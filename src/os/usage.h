/* Who uses the machine, and how much. Only a monitor of the whole machine asks. */
#ifndef GPUTIME_OS_USAGE_H
#define GPUTIME_OS_USAGE_H

#include "base/common.h"

/* A name, or the number if it has none; NULL if hidden. May wait for a directory service. */
char *os_process_user(int64_t pid);

/* The text of its cgroup file, or NULL. The caller frees it. */
char *os_process_control_groups(int64_t pid);

/* The Unix time for the started of a struct os_process. */
int64_t os_process_start_time(int64_t started);

/* Fails with ESRCH unless the PID still belongs to the process that started then. */
bool os_process_signal(int64_t pid, int64_t started, int signal);

/* Of all cores since boot, in the same unit. kept is as for os_process_reread(). */
bool os_machine_cpu_ticks(int *kept, int64_t *busy, int64_t *total);

#endif
