#include "hosts/vacancy.h"

#define MOST_IDLE_PERCENT 5

/* A display server takes a few MiB of each GPU, and the smallest CUDA context takes more than this.
 */
#define SMALLEST_JOB (64 * MIB)

/* More than this is in use by somebody, also if the list hides them, as in a container. */
#define MOST_IDLE_MEMORY (256 * MIB)

bool vacancy_is_occupant(const struct status_process *process)
{
    /* Some drivers give 0 for every process. */
    return !(process->memory > 0 && process->memory < SMALLEST_JOB);
}

static enum vacancy of_gpu(const struct status_gpu *gpu)
{
    if (gpu->is_stale || isnan(gpu->age))
        return VACANCY_UNKNOWN;
    bool is_taken = gpu->instances.count > 0 || gpu->memory > MOST_IDLE_MEMORY ||
                    gpu->utilization > MOST_IDLE_PERCENT;
    FOR_EACH_LISTED (status_process, process, gpu->processes)
        is_taken |= vacancy_is_occupant(process);
    if (is_taken)
        return VACANCY_TAKEN;
    bool is_measured = !isnan(gpu->utilization) && (!isnan(gpu->memory) || gpu->has_unified_memory);
    return is_measured && gpu->processes.is_known && gpu->instances.is_known ? VACANCY_FREE
                                                                             : VACANCY_UNKNOWN;
}

/* Before Hopper an instance has no utilization. */
static enum vacancy of_instance(const struct status_gpu *gpu,
                                const struct status_instance *instance)
{
    if (gpu->vacancy == VACANCY_UNKNOWN)
        return VACANCY_UNKNOWN;
    bool is_taken =
        instance->memory > MOST_IDLE_MEMORY || instance->utilization > MOST_IDLE_PERCENT;
    bool is_known = gpu->processes.is_known && !isnan(instance->memory);
    FOR_EACH_LISTED (status_process, process, gpu->processes) {
        if (!process->mig_uuid || !instance->uuid)
            is_known = false;
        else
            is_taken |= text_is_same(process->mig_uuid, instance->uuid);
    }
    if (is_taken)
        return VACANCY_TAKEN;
    return is_known ? VACANCY_FREE : VACANCY_UNKNOWN;
}

static void add_to(struct vacancies *count, enum vacancy vacancy)
{
    count->free += vacancy == VACANCY_FREE;
    count->unknown += vacancy == VACANCY_UNKNOWN;
    count->all++;
}

struct vacancies vacancy_judge(struct host_status *status)
{
    struct vacancies count = {0};
    FOR_EACH_LISTED (status_gpu, gpu, status->gpus) {
        gpu->vacancy = of_gpu(gpu);
        if (gpu->instances.count == 0)
            add_to(&count, gpu->vacancy);
        FOR_EACH_LISTED (status_instance, instance, gpu->instances) {
            instance->vacancy = of_instance(gpu, instance);
            add_to(&count, instance->vacancy);
        }
    }
    return count;
}
