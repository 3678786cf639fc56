/* Which GPUs there are and who is on them, asked once of a driver process. */
#ifndef GPUTIME_LOAD_CENSUS_H
#define GPUTIME_LOAD_CENSUS_H

#include "base/error.h"
#include "model/record.h"
#include "source/backend.h"

struct census_gpu {
    bool exists;
    struct device_facts facts;
    int64_t used_memory, process_count, first_pid; /* each may be UNKNOWN */
};

struct census {
    struct census_gpu gpus[MAX_GPUS]; /* as the driver process numbers them */
    struct problem problem;           /* the one that matters most; its id is empty without any */
    bool has_lists;
};

/* chosen is as for --gpus, or NULL. Fails if it names a GPU that is not there, or there is none. */
bool census_take(struct census *census, const char *chosen, struct error *err);

/* False, with the reason, if somebody is using it or that cannot be ruled out. */
bool census_is_free(const struct census_gpu *gpu, struct error *why);

#endif
