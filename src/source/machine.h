/* The machine around the job: its RAM, its network, and the job's cgroup. */
#ifndef GPUTIME_SOURCE_MACHINE_H
#define GPUTIME_SOURCE_MACHINE_H

#include "model/sample.h"
#include "os/os.h"

struct known_interface {
    struct os_network_interface counters;
    bool is_physical;
};

/* A zeroed one is ready. */
struct machine {
    struct known_interface *interfaces;
    size_t interface_count;
    int64_t last_read;
};

/* pid is any live process in the job's cgroup. */
struct sample machine_read(struct machine *machine, int64_t pid);

#endif
