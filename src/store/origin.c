#include "store/origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/variables.h"
#include "model/hash.h"

/* CI comes first, since the jobs that it submits to Slurm inherit its variables. */
static const char *const systems[][4] = {
    {"GITHUB_RUN_ID", "GITHUB_JOB", "RUNNER_NAME"},
    {"CI_JOB_ID"},
    {"BUILDKITE_JOB_ID"},
    {"BUILD_TAG"},
    {"SLURM_JOB_ID"},
};

const char *origin_of_this_process(void)
{
    static _Thread_local char origin[24];
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        if (!variable(systems[i][0]))
            continue;
        uint64_t hash = i;
        for (const char *const *name = systems[i]; *name; name++) {
            const char *value = variable_or(*name, "");
            hash = hash_bytes(hash, value, strlen(value) + 1);
        }
        snprintf(origin, sizeof origin, "%016" PRIx64, hash);
        return origin;
    }
    return NULL;
}
