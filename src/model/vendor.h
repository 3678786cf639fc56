/* Records name only the vendors other than NVIDIA. */
#ifndef GPUTIME_MODEL_VENDOR_H
#define GPUTIME_MODEL_VENDOR_H

/* Without a UUID, as in some logs, nothing says whose the GPU is, and the result is NULL. */
static inline const char *gpu_vendor_name(const char *recorded, const char *uuid)
{
    return recorded || !uuid ? recorded : "NVIDIA";
}

#endif
