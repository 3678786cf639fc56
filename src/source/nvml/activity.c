/* SM, tensor and DRAM activity through GPM, on Hopper and later. It gives exact traffic too. */
#include "os/os.h"
#include "source/nvml/device.h"

/* NVML wants its two samples more than 100 ms apart. */
#define SHORTEST_SPAN (110 * MILLISECOND)
#define RETRY_SUPPORT_PERIOD (600 * SECOND)
#define FASTEST_MIB_PER_SECOND 1e8

/* The driver's quotient of two counters can come out a hair over 100. */
#define LARGEST_PERCENT 100.5

static const struct {
    unsigned id;
    enum metric_id metric;
} wanted[] = {
    {NV_GPM_SM, METRIC_GPU_SM_ACTIVITY},      {NV_GPM_TENSOR, METRIC_GPU_TENSOR_ACTIVITY},
    {NV_GPM_DRAM, METRIC_GPU_DRAM_ACTIVITY},  {NV_GPM_PCIE_TX, METRIC_GPU_PCIE_TX},
    {NV_GPM_PCIE_RX, METRIC_GPU_PCIE_RX},     {NV_GPM_NVLINK_TX, METRIC_GPU_NVLINK_TX},
    {NV_GPM_NVLINK_RX, METRIC_GPU_NVLINK_RX},
};

static bool prepare(struct nv_device *device)
{
    struct gpm_reader *gpm = &device->gpm;
    struct nv_gpm_support support = {.version = NV_GPM_VERSION};
    if (gpm->earlier && gpm->later)
        return true;
    return NV_CALL(gpm_support, device->handle, &support) == NV_OK && support.is_supported &&
           NV_CALL(gpm_allocate, &gpm->earlier) == NV_OK &&
           NV_CALL(gpm_allocate, &gpm->later) == NV_OK;
}

static void send_metrics(struct nv_device *device, const struct outlet *outlet, int64_t now)
{
    static struct nv_gpm_query query;
    struct gpm_reader *gpm = &device->gpm;
    query.version = NV_GPM_VERSION;
    query.count = COUNT_OF(wanted);
    query.earlier = gpm->earlier;
    query.later = gpm->later;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        query.metrics[i] = (struct nv_gpm_metric){.id = wanted[i].id};
    bool ok = nv_succeeded(device, outlet, NV_CALL(gpm_metrics, &query));

    struct sample activity = {.group = GROUP_ACTIVITY, .start = gpm->earlier_time, .end = now};
    struct sample traffic = {.group = GROUP_TRAFFIC, .start = gpm->earlier_time, .end = now};
    for (size_t i = 0; ok && i < COUNT_OF(wanted); i++) {
        double value = query.metrics[i].status == NV_OK ? query.metrics[i].value : (double)NAN;
        if (metrics[wanted[i].metric].group == GROUP_ACTIVITY)
            sample_set(&activity, wanted[i].metric, nv_plausible(device, value, LARGEST_PERCENT));
        else
            sample_set(&traffic, wanted[i].metric,
                       nv_plausible(device, value, FASTEST_MIB_PER_SECOND) * MIB);
    }
    gpm->gives_traffic = !isnan(sample_get(&traffic, METRIC_GPU_PCIE_TX));
    if (activity.present)
        outlet->sample(outlet->context, &activity);
    if (gpm->gives_traffic)
        outlet->sample(outlet->context, &traffic);
}

struct task_result nv_read_activity(struct nv_device *device, const struct task_request *request)
{
    struct gpm_reader *gpm = &device->gpm;
    if (!prepare(device))
        return (struct task_result){.period = RETRY_SUPPORT_PERIOD};
    if (gpm->earlier_time && os_now() - gpm->earlier_time < SHORTEST_SPAN)
        return (struct task_result){0};
    if (!nv_succeeded(device, request->outlet, NV_CALL(gpm_sample, device->handle, gpm->later))) {
        gpm->gives_traffic = false;
        return (struct task_result){0};
    }

    int64_t now = os_now();
    if (gpm->earlier_time)
        send_metrics(device, request->outlet, now);
    else
        gpm->gives_traffic = true; /* until the first answer says otherwise */
    *gpm = (struct gpm_reader){gpm->later, gpm->earlier, now, gpm->gives_traffic};
    return (struct task_result){0};
}
