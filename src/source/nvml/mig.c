/* MIG instances: which there are, and how busy each is. */
#include <string.h>

#include "os/os.h"
#include "source/nvml/device.h"

/* NVML wants its two samples more than 100 ms apart. */
#define SHORTEST_SPAN (110 * MILLISECOND)
#define LARGEST_PERCENT 100.5

static void identify(void *handle, unsigned index, struct mig_facts *facts)
{
    char name[96] = "";
    unsigned id;
    *facts = (struct mig_facts){index, UNKNOWN, UNKNOWN, UNKNOWN};
    if (NV_CALL(mig_gpu_instance, handle, &id) == NV_OK)
        facts->gpu_instance = id;
    if (NV_CALL(mig_compute_instance, handle, &id) == NV_OK)
        facts->compute_instance = id;
    if (NV_CALL(uuid, handle, name, sizeof name - 1) == NV_OK)
        text_copy(facts->uuid, sizeof facts->uuid, name);
    /* As in "NVIDIA H100 80GB HBM3 MIG 3g.40gb". */
    if (NV_CALL(name, handle, name, sizeof name - 1) == NV_OK && strstr(name, "MIG "))
        text_copy(facts->profile, sizeof facts->profile, strstr(name, "MIG ") + strlen("MIG "));
}

/* Returns how many there are, or UNKNOWN outside MIG mode. */
static int64_t list_instances(void *gpu, void **handles, struct mig_facts *instances)
{
    unsigned mode = 0, pending, capacity = 0;
    int64_t count = 0;
    if (NV_CALL(mig_mode, gpu, &mode, &pending) != NV_OK || mode != NV_MIG_ENABLED ||
        NV_CALL(mig_capacity, gpu, &capacity) != NV_OK)
        return UNKNOWN;
    for (unsigned index = 0; index < MIN(capacity, MAX_MIG_INSTANCES); index++) {
        if (NV_CALL(mig_handle, gpu, index, &handles[count]) != NV_OK)
            continue;
        identify(handles[count], index, &instances[count]);
        count++;
    }
    return count;
}

static void take_parts(struct nv_device *device, void *const *handles, struct device_facts *facts)
{
    size_t count = device_instance_count(facts);
    device->mig.has_instances = count > 0;
    device->parts[0] = (struct nv_part){device->handle};
    device->part_count = MAX(count, 1);
    for (size_t i = 0; i < count; i++) {
        int64_t id = facts->instances[i].gpu_instance;
        device->parts[i] = (struct nv_part){handles[i], id};
        for (size_t earlier = 0; earlier < i && id != UNKNOWN; earlier++)
            device->parts[i].repeats_memory |= device->parts[earlier].gpu_instance == id;
        device->mig.gpm[i].earlier_time = 0;
    }
    nv_read_memory_facts(device, facts);
}

void nv_find_parts(struct nv_device *device, struct device_facts *facts)
{
    void *handles[MAX_MIG_INSTANCES] = {0};
    facts->mig_instances = list_instances(device->handle, handles, facts->instances);
    take_parts(device, handles, facts);
}

bool nv_instances_have_changed(void *state, struct device_facts *facts)
{
    struct nv_device *device = state;
    void *handles[MAX_MIG_INSTANCES];
    struct mig_facts found[MAX_MIG_INSTANCES];
    int64_t count = list_instances(device->handle, handles, found);
    bool is_same = count == facts->mig_instances;
    for (int64_t i = 0; is_same && i < count; i++) {
        is_same = found[i].index == facts->instances[i].index &&
                  strcmp(found[i].uuid, facts->instances[i].uuid) == 0;
        /* One that was destroyed and made again has its old UUID, but not its old handle. */
        device->parts[i].handle = handles[i];
    }
    if (is_same || count == UNKNOWN)
        return false;
    nv_find_parts(device, facts);
    return true;
}

void nv_keep_instances(void *state, unsigned places, struct device_facts *facts)
{
    struct nv_device *device = state;
    void *handles[MAX_MIG_INSTANCES] = {0};
    int64_t kept = 0;
    for (size_t i = 0; i < device_instance_count(facts); i++) {
        if (places >> i & 1) {
            handles[kept] = device->parts[i].handle;
            facts->instances[kept++] = facts->instances[i];
        }
    }
    facts->mig_instances = kept;
    take_parts(device, handles, facts);
}

void nv_tell_mig_memory(struct nv_device *device, const struct outlet *outlet)
{
    if (!device->mig.has_instances || !outlet->mig_memory)
        return;
    int64_t used[MAX_MIG_INSTANCES] = {0};
    for (size_t i = 0; i < device->part_count; i++)
        used[i] = device->parts[i].used;
    outlet->mig_memory(outlet->context, used);
}

static struct sample activity_between(struct nv_device *device, const struct gpm_reader *gpm,
                                      int64_t now)
{
    static const struct {
        unsigned id;
        enum metric_id metric;
    } wanted[] = {
        {NV_GPM_BUSY, METRIC_MIG_UTILIZATION},
        {NV_GPM_SM, METRIC_MIG_SM_ACTIVITY},
        {NV_GPM_TENSOR, METRIC_MIG_TENSOR_ACTIVITY},
        {NV_GPM_DRAM, METRIC_MIG_DRAM_ACTIVITY},
    };
    static struct nv_gpm_query query;
    query.version = NV_GPM_VERSION;
    query.count = COUNT_OF(wanted);
    query.earlier = gpm->earlier;
    query.later = gpm->later;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        query.metrics[i] = (struct nv_gpm_metric){.id = wanted[i].id};
    bool ok = NV_CALL(gpm_metrics, &query) == NV_OK;

    struct sample sample = {.group = GROUP_MIG_ACTIVITY, .start = gpm->earlier_time, .end = now};
    for (size_t i = 0; ok && i < COUNT_OF(wanted); i++)
        if (query.metrics[i].status == NV_OK)
            sample_set(&sample, wanted[i].metric,
                       nv_plausible(device, query.metrics[i].value, LARGEST_PERCENT));
    return sample;
}

static bool has_buffer(void **buffer)
{
    return *buffer || NV_CALL(gpm_allocate, buffer) == NV_OK;
}

void nv_read_mig_activity(struct nv_device *device, const struct outlet *outlet)
{
    for (unsigned i = 0; device->mig.has_instances && i < device->part_count; i++) {
        struct gpm_reader *gpm = &device->mig.gpm[i];
        int64_t id = device->parts[i].gpu_instance;
        if (id == UNKNOWN || os_now() - gpm->earlier_time < SHORTEST_SPAN ||
            !has_buffer(&gpm->earlier) || !has_buffer(&gpm->later) ||
            NV_CALL(gpm_mig_sample, device->handle, (unsigned)id, gpm->later) != NV_OK)
            continue;
        int64_t now = os_now();
        struct sample sample =
            gpm->earlier_time ? activity_between(device, gpm, now) : (struct sample){0};
        if (sample.present && outlet->mig_sample)
            outlet->mig_sample(outlet->context, i, &sample);
        *gpm = (struct gpm_reader){gpm->later, gpm->earlier, now};
    }
}
