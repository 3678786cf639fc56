/* What KFD, the driver's compute side, tells of a card. Addresses are as in 0000:03:00.0. */
#ifndef GPUTIME_SOURCE_AMDGPU_TOPOLOGY_H
#define GPUTIME_SOURCE_AMDGPU_TOPOLOGY_H

#include "base/common.h"

#define DRIVER_DIRECTORY "/sys/bus/pci/drivers/amdgpu"

/* An MI300X in CPX mode is eight devices to ROCm. */
#define MAX_PARTITIONS 8

struct amd_compute_side {
    uint64_t serial; /* 0 for none */
    int64_t partition_ids[MAX_PARTITIONS];
    size_t partition_count; /* 0 if ROCm cannot use the card */
};

struct amd_compute_side amd_compute_side(const char *address);

/* 1 or 0, by the caller's environment; UNKNOWN if none of ROCm's variables is set. */
int64_t amd_is_given(const char *address);

#endif
