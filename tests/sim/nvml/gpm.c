/* GPU performance monitoring: rates between two samples. */
#include <stdlib.h>

#include "machine/loads.h"
#include "machine/meters.h"
#include "machine/noise.h"
#include "nvml/readings.h"

#define MIN_SAMPLE_DISTANCE (100 * MILLISECOND)

struct nvmlGpmSample_st {
    int index, instance;
    int64_t time; /* 0 until it is filled */
    double meter[METER_COUNT];
};

static const struct gpm_metric {
    unsigned id;
    char *name;
    double share; /* of utilization */
    bool is_traffic;
    enum meter meter;
} gpm_metrics[] = {
    {NVML_GPM_METRIC_GRAPHICS_UTIL, "graphics", .share = 1},
    {NVML_GPM_METRIC_SM_UTIL, "sm", .share = 0.8},
    {NVML_GPM_METRIC_SM_OCCUPANCY, "occupancy", .share = 0.35},
    {NVML_GPM_METRIC_INTEGER_UTIL, "integer", .share = 0.05},
    {NVML_GPM_METRIC_ANY_TENSOR_UTIL, "tensor", .share = 0.5},
    {NVML_GPM_METRIC_DRAM_BW_UTIL, "dram", .share = 0.3},
    {NVML_GPM_METRIC_FP64_UTIL, "fp64", .share = 0},
    {NVML_GPM_METRIC_FP32_UTIL, "fp32", .share = 0.1},
    {NVML_GPM_METRIC_FP16_UTIL, "fp16", .share = 0.02},
    {NVML_GPM_METRIC_PCIE_TX_PER_SEC, "pcie_tx", .is_traffic = true, METER_PCIE_TX},
    {NVML_GPM_METRIC_PCIE_RX_PER_SEC, "pcie_rx", .is_traffic = true, METER_PCIE_RX},
    {NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, "nvlink_rx", .is_traffic = true, METER_NVLINK_RX},
    {NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, "nvlink_tx", .is_traffic = true, METER_NVLINK_TX},
};

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
    DEVICE_CALL(GpmQueryDeviceSupport, device);
    if (!support)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (support->version != NVML_GPM_SUPPORT_VERSION)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    support->isSupportedDevice = gpu_option(call.gpu, GPU_GPM) != 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
    SYSTEM_CALL(GpmSampleAlloc);
    if (!sample)
        return NVML_ERROR_INVALID_ARGUMENT;
    *sample = calloc(1, sizeof **sample);
    return *sample ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample)
{
    SYSTEM_CALL(GpmSampleFree);
    if (!sample)
        return NVML_ERROR_INVALID_ARGUMENT;
    free(sample);
    return NVML_SUCCESS;
}

static nvmlReturn_t gpm_fill_sample(const struct call *call, int instance, nvmlGpmSample_t sample)
{
    if (!sample)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (!gpu_option(call->gpu, GPU_GPM))
        return NVML_ERROR_NOT_SUPPORTED;
    sample->index = call->index;
    sample->instance = instance;
    sample->time = call->now;
    for (enum meter meter = 0; meter < METER_COUNT; meter++)
        sample->meter[meter] = meters_read(call->state, call->index, meter, call->now);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    DEVICE_CALL(GpmSampleGet, device);
    return gpm_fill_sample(&call, call.instance, sample);
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance_id, nvmlGpmSample_t sample)
{
    DEVICE_CALL(GpmMigSampleGet, device);
    for (int instance = 0; instance < gpu_option(call.gpu, GPU_MIG); instance++)
        if (mig_shape(call.gpu, instance).gpu_instance_id == instance_id)
            return gpm_fill_sample(&call, instance, sample);
    return NVML_ERROR_INVALID_ARGUMENT;
}

static const struct gpm_metric *gpm_find_metric(unsigned id)
{
    for (size_t i = 0; i < sizeof gpm_metrics / sizeof *gpm_metrics; i++)
        if (gpm_metrics[i].id == id)
            return &gpm_metrics[i];
    return NULL;
}

static nvmlReturn_t gpm_compute(const struct call *call, nvmlGpmSample_t first,
                                nvmlGpmSample_t second, double busy_share, nvmlGpmMetric_t *output)
{
    const struct gpm_metric *metric = gpm_find_metric(output->metricId);
    if (!metric)
        return NVML_ERROR_NOT_SUPPORTED;
    output->metricInfo.shortName = output->metricInfo.longName = metric->name;
    output->metricInfo.unit = metric->is_traffic ? "MiB/sec" : "%";

    if (metric->is_traffic) {
        if (metric->meter >= METER_NVLINK_TX && !gpu_has_nvlink(call->gpu))
            return NVML_ERROR_NOT_SUPPORTED;
        double bytes = second->meter[metric->meter] - first->meter[metric->meter];
        output->value = bytes / MIB * SECOND / (double)(second->time - first->time);
    } else {
        double jitter = noise_at(call->state, call->index, CHANNEL_GPM, second->time + metric->id);
        bool is_time = metric->id == NVML_GPM_METRIC_GRAPHICS_UTIL;
        double share = metric->share * (is_time ? 1 : call->gpu->setting[GPU_KERNEL_WIDTH]);
        output->value = MIN(100, 100 * busy_share * share * (1 + 0.05 * jitter));
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request)
{
    CALL_ENTER(GpmMetricsGet);
    if (!request)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (request->version != NVML_GPM_METRICS_GET_VERSION)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    /* The array was shorter in the headers of these releases than in today's. */
    unsigned max_count = variant.release > 535 ? 210 : 98;
    nvmlGpmSample_t first = request->sample1, second = request->sample2;
    if (request->numMetrics == 0 || request->numMetrics > max_count || !first || !second ||
        !first->time || first->index != second->index || first->instance != second->instance ||
        second->time - first->time <= MIN_SAMPLE_DISTANCE)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (!call_admit(&call, first->index, first->instance))
        return call.status;

    double busy = loads_instance_busy_share(call.state, call.index, first->instance, first->time,
                                            second->time);
    for (unsigned i = 0; i < request->numMetrics; i++) {
        nvmlGpmMetric_t *metric = &request->metrics[i];
        metric->nvmlReturn = gpm_compute(&call, first, second, busy, metric);
    }
    return NVML_SUCCESS;
}
