/* The MIG instances that a GPU has at present. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "live/state.h"

struct instance_state *instance_state_numbered(const struct gpu_state *gpu, int64_t number)
{
    for (size_t i = 0; gpu && i < gpu->instance_count; i++)
        if (gpu->instances[i].as_gpu.number == number)
            return &gpu->instances[i];
    return NULL;
}

const struct instance_state *instance_state_named(const struct gpu_state *gpu, const char *uuid)
{
    for (size_t i = 0; gpu && uuid && i < gpu->instance_count; i++)
        if (gpu->instances[i].as_gpu.uuid && strcmp(gpu->instances[i].as_gpu.uuid, uuid) == 0)
            return &gpu->instances[i];
    return NULL;
}

static void remove_instance(struct gpu_state *gpu, struct instance_state *instance)
{
    free(instance->as_gpu.uuid);
    free(instance->as_gpu.name);
    gpu->instance_count--;
    memmove(instance, instance + 1,
            (size_t)(gpu->instances + gpu->instance_count - instance) * sizeof *instance);
}

void instance_state_take(struct gpu_state *gpu, const struct mig_record *facts)
{
    struct instance_state *known = instance_state_numbered(gpu, facts->number);
    if (known && facts->has_left == 1)
        remove_instance(gpu, known);
    if (!gpu || known || facts->has_left == 1 || gpu->instance_count == MAX_MIG_INSTANCES)
        return;
    struct instance_state *at = ARRAY_APPEND(gpu->instances, gpu->instance_count);
    for (; at > gpu->instances && at[-1].as_gpu.index > facts->index; at--)
        *at = at[-1];
    *at = (struct instance_state){
        facts->gpu_instance,
        facts->compute_instance,
        {facts->number, facts->index, facts->memory_total, alloc_text(facts->uuid),
         alloc_text(facts->profile), .is_instance = true},
    };
}

void instance_state_free_all(struct gpu_state *gpu)
{
    while (gpu && gpu->instance_count > 0)
        remove_instance(gpu, &gpu->instances[gpu->instance_count - 1]);
    if (gpu)
        free(gpu->instances);
}
