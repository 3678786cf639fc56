#include "model/gpu_catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static void append(struct device ***list, size_t *count, struct device *device)
{
    *list = (struct device **)alloc_one_more((void *)*list, *count, sizeof(void *));
    (*list)[(*count)++] = device;
}

static void remove_from(struct device **list, size_t *count, const struct device *device)
{
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (list[i] != device)
            list[kept++] = list[i];
    *count = kept;
}

static struct device *find_in(struct device *const *list, size_t count, const char *uuid)
{
    for (size_t i = 0; uuid && i < count; i++)
        if (text_is_same(list[i]->facts.uuid, uuid))
            return list[i];
    return NULL;
}

/* NULL if there is no room. */
static struct device *add_device(struct gpu_catalog *catalog, struct device *parent)
{
    size_t most = catalog->scope == CATALOG_PRESENT ? MAX_MIG_INSTANCES : MAX_KEPT_INSTANCES;
    if (catalog->scope == CATALOG_BY_UUID ? catalog->count == MAX_KEPT_DEVICES
                                          : parent && parent->instance_count == most)
        return NULL;
    struct device *device = alloc_zeroed(sizeof *device);
    device->facts.index = UNKNOWN;
    device->parent = parent;
    append(&catalog->all, &catalog->count, device);
    if (parent)
        append(&parent->instances, &parent->instance_count, device);
    return device;
}

static void free_device(struct device *device)
{
    text_list_free(&device->texts);
    free((void *)device->instances);
    free(device->data);
    free(device);
}

static void describe(struct device *device, const struct gpu_record *facts)
{
    text_list_free(&device->texts);
    device->facts = *facts;
    text_list_keep(&device->texts, &device->facts.uuid);
    text_list_keep(&device->texts, &device->facts.name);
    text_list_keep(&device->texts, &device->facts.pci_bus_id);
    text_list_keep(&device->texts, &device->facts.driver_version);
    text_list_keep(&device->texts, &device->facts.vendor);
}

static struct device *take_gpu_by_uuid(struct gpu_catalog *catalog, const struct gpu_record *facts)
{
    struct device *gpu = gpu_catalog_find(catalog, facts->uuid);
    struct device **numbered = &catalog->gpus[facts->number];
    if (!gpu || gpu->parent)
        gpu = *numbered && !(*numbered)->facts.uuid ? *numbered : add_device(catalog, NULL);
    if (gpu)
        describe(gpu, facts);
    return *numbered = gpu;
}

/* A GPU's record is repeated throughout, and completed if the GPU could not be opened at first. */
static struct device *take_gpu(struct gpu_catalog *catalog, const struct gpu_record *facts)
{
    if (!catalog->gpus[facts->number])
        catalog->gpus[facts->number] = add_device(catalog, NULL);
    struct device *gpu = catalog->gpus[facts->number];
    if (!gpu->facts.uuid && (facts->uuid || gpu->facts.index == UNKNOWN)) {
        describe(gpu, facts);
        return gpu;
    }
    /* These change with its MIG instances. */
    if (catalog->scope == CATALOG_PRESENT && (facts->uuid || !gpu->facts.uuid)) {
        gpu->facts.memory_total = facts->memory_total;
        gpu->facts.mig_instances = facts->mig_instances;
    }
    return NULL;
}

static void describe_instance(struct device *instance, const struct mig_record *mig)
{
    struct gpu_record facts = instance->parent->facts;
    char *name = text_format("%s MIG %s", facts.name ? facts.name : "GPU",
                             mig->profile ? mig->profile : "instance");
    facts.uuid = mig->uuid;
    facts.name = name;
    facts.memory_total = mig->memory_total;
    facts.mig_instances = UNKNOWN;
    describe(instance, &facts);
    free(name);
    instance->mig = *mig;
    instance->mig.uuid = instance->facts.uuid;
    text_list_keep(&instance->texts, &instance->mig.profile);
}

static void sort_last_instance(struct device *gpu)
{
    struct device **at = &gpu->instances[gpu->instance_count - 1], *last = *at;
    for (; at > gpu->instances && at[-1]->mig.index > last->mig.index; at--)
        *at = at[-1];
    *at = last;
}

static struct device *take_instance(struct gpu_catalog *catalog, struct device *gpu,
                                    const struct mig_record *mig)
{
    struct device *known = gpu_catalog_instance(catalog, mig->gpu, mig->number), *instance = NULL;
    if (catalog->scope == CATALOG_BY_UUID) {
        if (known)
            known->mig.number = UNKNOWN;
        instance = find_in(gpu->instances, gpu->instance_count, mig->uuid);
        if (!instance && mig->uuid)
            instance = add_device(catalog, gpu);
    } else if (catalog->scope == CATALOG_PRESENT && mig->has_left == 1) {
        remove_from(gpu->instances, &gpu->instance_count, known);
        remove_from(catalog->all, &catalog->count, known);
        if (known)
            free_device(known);
    } else if (!known) {
        instance = add_device(catalog, gpu);
    }
    if (instance)
        describe_instance(instance, mig);
    if (instance && catalog->scope == CATALOG_PRESENT)
        sort_last_instance(gpu);
    return instance;
}

struct device *gpu_catalog_take(struct gpu_catalog *catalog, const struct record *record)
{
    if (record->type == RECORD_GPU && record->gpu.number >= 0 && record->gpu.number < MAX_GPUS)
        return catalog->scope == CATALOG_BY_UUID ? take_gpu_by_uuid(catalog, &record->gpu)
                                                 : take_gpu(catalog, &record->gpu);
    struct device *gpu =
        record->type == RECORD_MIG ? gpu_catalog_gpu(catalog, record->mig.gpu) : NULL;
    return gpu ? take_instance(catalog, gpu, &record->mig) : NULL;
}

void gpu_catalog_free(struct gpu_catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        free_device(catalog->all[i]);
    free((void *)catalog->all);
    *catalog = (struct gpu_catalog){catalog->scope};
}

struct device *gpu_catalog_instance(const struct gpu_catalog *catalog, int64_t gpu, int64_t number)
{
    const struct device *parent = gpu_catalog_gpu(catalog, gpu);
    for (size_t i = 0; parent && i < parent->instance_count; i++)
        if (parent->instances[i]->mig.number == number)
            return parent->instances[i];
    return NULL;
}

struct device *gpu_catalog_find(const struct gpu_catalog *catalog, const char *uuid)
{
    return find_in(catalog->all, catalog->count, uuid);
}

struct device *gpu_catalog_of_process(const struct gpu_catalog *catalog,
                                      const struct process_record *process)
{
    struct device *gpu = gpu_catalog_gpu(catalog, process->gpu);
    struct device *instance = gpu_catalog_find(catalog, process->mig_uuid);
    return instance && instance->parent == gpu ? instance : gpu;
}

size_t gpu_catalog_by_index(const struct gpu_catalog *catalog, struct device *sorted[MAX_GPUS])
{
    size_t count = 0;
    for (size_t number = 0; number < MAX_GPUS; number++) {
        struct device *gpu = catalog->gpus[number];
        if (!gpu)
            continue;
        size_t at = count++;
        for (; at > 0 && device_id_of(sorted[at - 1]).gpu > device_id_of(gpu).gpu; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = gpu;
    }
    return count;
}

struct device_id device_id_of(const struct device *device)
{
    if (!device)
        return (struct device_id){UNKNOWN, UNKNOWN};
    const struct device *gpu = device->parent ? device->parent : device;
    return (struct device_id){gpu->node ? gpu->facts.number : device->facts.index,
                              device->parent ? MAX(device->mig.index, -1) : UNKNOWN};
}

struct quantity device_label(struct device_id id)
{
    if (id.gpu == UNKNOWN)
        return (struct quantity){"n/a"};
    return units_format(id.instance == UNKNOWN ? "%d" : "%d:%d", (int)CLAMP(id.gpu, -1, INT32_MAX),
                        (int)CLAMP(id.instance, -1, INT32_MAX));
}

struct quantity device_full_label(const struct device *device)
{
    struct device_id id = device_id_of(device);
    const struct device *gpu = device && device->parent ? device->parent : device;
    if (!gpu || !gpu->node)
        return device_label(id);
    id.gpu = gpu->facts.index;
    return units_format("%.*s/%s", (int)MIN(strcspn(gpu->node, "."), 24), gpu->node,
                        device_label(id).text);
}
