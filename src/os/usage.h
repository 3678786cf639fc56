/* Who uses the machine, and how much. Only a monitor of the whole machine asks. */
#ifndef GPUTIME_OS_USAGE_H
#define GPUTIME_OS_USAGE_H

#include "base/common.h"

/* A name, or the number if it has none; NULL if hidden. May wait for a directory service. */
char *os_process_user(int64_t pid);

/* Of all cores since boot, in the same unit. */
bool os_machine_cpu_ticks(int64_t *busy, int64_t *total);

#endif
