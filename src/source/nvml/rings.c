/*
 * Utilization and power, from the driver's own sample rings. A point reading describes one bin
 * of 200 ms, so polling sees a fraction of the time and beats against a periodic load; the ring
 * has every bin. A stamp marks the end of its bin. Where a ring is empty or missing, point
 * readings at a short period stand in.
 */
#include <stdlib.h>

#include "os/os.h"
#include "source/nvml/device.h"

#define RING_ROOM 256
#define POLL_PERIOD (100 * MILLISECOND)
#define END_POLL_PERIOD (10 * MILLISECOND)

/* Idle cards have been seen to sample once a second. Anything slower is a pause in the ring. */
#define LONGEST_BIN (1250 * MILLISECOND)

/* Stamps below this (the year 2001) count from boot, not from 1970. */
#define EARLIEST_UNIX_STAMP UINT64_C(1000000000000000)

struct bin {
    int64_t start, end;
    double value;
};

struct bins {
    size_t count;
    struct bin items[RING_ROOM];
};

int64_t nv_stamp_time(uint64_t stamp, int64_t clock_offset)
{
    if (stamp > (uint64_t)(INT64_MAX / 2 / MICROSECOND))
        return NEVER;
    return (int64_t)stamp * MICROSECOND - (stamp >= EARLIEST_UNIX_STAMP ? clock_offset : 0);
}

static int by_stamp(const void *left, const void *right)
{
    uint64_t a = ((const struct nv_sample *)left)->stamp;
    uint64_t b = ((const struct nv_sample *)right)->stamp;
    return (a > b) - (a < b);
}

static void drain(struct nv_device *device, const struct task_request *request, int type,
                  int64_t usual_bin, struct ring_reader *ring, struct bins *bins)
{
    static struct nv_sample samples[RING_ROOM];
    int64_t clock_offset = os_unix_time() - os_now();
    /* After the wall clock has stepped back, the last stamp would hide every new one. */
    if (llabs(clock_offset - ring->clock_offset) > SECOND / 2)
        ring->last_stamp = 0;
    ring->clock_offset = clock_offset;

    int value_type = NV_UINT;
    unsigned count = RING_ROOM;
    int status =
        NV_CALL(samples, device->handle, type, ring->last_stamp, &value_type, &count, samples);
    count = nv_succeeded(device, request->outlet, status) ? MIN(count, RING_ROOM) : 0;
    qsort(samples, count, sizeof *samples, by_stamp);

    int64_t latest_possible = os_now() + usual_bin;
    bins->count = 0;
    for (const struct nv_sample *at = samples; at < samples + count; at++) {
        int64_t end = nv_stamp_time(at->stamp, clock_offset), start = ring->last_bin_end;
        if (at->stamp <= ring->last_stamp || end > latest_possible)
            continue;
        if (start >= end || end - start > LONGEST_BIN)
            start = end - usual_bin;
        ring->last_stamp = at->stamp;
        ring->last_bin_end = end;
        if (end > MAX(request->run_start, ring->covered_until))
            bins->items[bins->count++] = (struct bin){start, end, nv_number(value_type, at->value)};
    }
}

static void send(struct ring_reader *ring, const struct task_request *request,
                 const struct sample *sample)
{
    ring->covered_until = sample->end;
    if (sample->present)
        request->outlet->sample(request->outlet->context, sample);
}

/* Decides, after a drain, whether a point reading must stand in, and for what time. */
static bool needs_point(struct ring_reader *ring, const struct task_request *request,
                        struct sample *sample)
{
    int64_t now = os_now();
    ring->is_polled = ring->last_stamp == 0 || now - ring->last_bin_end > LONGEST_BIN;
    bool is_last_chance = request->run_end != NEVER && !request->may_wait;
    sample->start = MAX(MAX(ring->covered_until, request->run_start), now - 2 * LONGEST_BIN);
    sample->end = now;
    return ring->is_polled || (is_last_chance && ring->covered_until == 0);
}

static struct task_result next_visit(const struct ring_reader *ring,
                                     const struct task_request *request)
{
    if (request->may_wait && ring->covered_until < request->run_end)
        return (struct task_result){.continue_after = END_POLL_PERIOD};
    return (struct task_result){.period = ring->is_polled ? POLL_PERIOD : 0};
}

static double value_near(const struct bins *bins, const struct bin *wanted)
{
    for (size_t i = 0; i < bins->count; i++)
        if (llabs(bins->items[i].end - wanted->end) <= (wanted->end - wanted->start) / 2)
            return bins->items[i].value;
    return (double)NAN;
}

struct task_result nv_read_utilization(struct nv_device *device, const struct task_request *request)
{
    static struct bins busy, memory;
    const int64_t usual_bin = 200 * MILLISECOND;
    struct ring_reader *ring = &device->utilization, memory_ring = *ring;
    drain(device, request, NV_RING_GPU, usual_bin, ring, &busy);
    if (busy.count > 0)
        drain(device, request, NV_RING_MEMORY, usual_bin, &memory_ring, &memory);

    for (const struct bin *bin = busy.items; bin < busy.items + busy.count; bin++) {
        struct sample sample = {.group = GROUP_UTILIZATION, .start = bin->start, .end = bin->end};
        sample_set(&sample, METRIC_GPU_UTILIZATION, nv_plausible(device, bin->value, 100));
        sample_set(&sample, METRIC_GPU_MEMORY_ACTIVITY,
                   nv_plausible(device, value_near(&memory, bin), 100));
        send(ring, request, &sample);
    }

    struct sample sample = {.group = GROUP_UTILIZATION};
    struct nv_utilization point = {0};
    if (needs_point(ring, request, &sample)) {
        int status = NV_CALL(utilization, device->handle, &point);
        if (!nv_succeeded(device, request->outlet, status))
            return (struct task_result){0};
        sample_set(&sample, METRIC_GPU_UTILIZATION, nv_plausible(device, point.gpu, 100));
        sample_set(&sample, METRIC_GPU_MEMORY_ACTIVITY, nv_plausible(device, point.memory, 100));
        sample_set(&sample, METRIC_GPU_UTILIZATION_POLLED, 1);
        send(ring, request, &sample);
    }
    return next_visit(ring, request);
}

static double plausible_watts(struct nv_device *device, double milliwatts)
{
    /* Laptops lower the limit far below their bursts. A running board never draws nothing. */
    double most = isnan(device->power_limit) ? 5000 : MAX(3 * device->power_limit, 300);
    return nv_plausible(device, milliwatts > 0 ? milliwatts / 1000 : -1, most);
}

struct task_result nv_read_power(struct nv_device *device, const struct task_request *request)
{
    static struct bins bins;
    struct ring_reader *ring = &device->power;
    drain(device, request, NV_RING_POWER, 20 * MILLISECOND, ring, &bins);
    for (const struct bin *bin = bins.items; bin < bins.items + bins.count; bin++) {
        struct sample sample = {.group = GROUP_POWER, .start = bin->start, .end = bin->end};
        sample_set(&sample, METRIC_GPU_POWER, plausible_watts(device, bin->value));
        send(ring, request, &sample);
    }

    struct sample sample = {.group = GROUP_POWER};
    unsigned milliwatts = 0;
    if (needs_point(ring, request, &sample)) {
        if (!nv_succeeded(device, request->outlet, NV_CALL(power, device->handle, &milliwatts)))
            return (struct task_result){0};
        sample_set(&sample, METRIC_GPU_POWER, plausible_watts(device, milliwatts));
        send(ring, request, &sample);
    }
    return next_visit(ring, request);
}
