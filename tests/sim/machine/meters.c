#include "machine/meters.h"

#include "machine/loads.h"
#include "machine/noise.h"

/* Weeks of running. In millijoules this needs more than 32 bits. */
#define INITIAL_ENERGY_J 123456789.0
/* Close enough to 2^32 that a 32-bit PCIe counter wraps soon after traffic starts. */
#define INITIAL_TRAFFIC_BYTES 4.2e9

enum { POWER_CAP_BITS = 0x4, THERMAL_BITS = 0x20 | 0x40 };

void meters_init(struct state *state, int index)
{
    struct gpu *gpu = &state->gpus[index];
    gpu->energy_j = INITIAL_ENERGY_J;
    gpu->energy_at = noise_last_tick(state, index, CHANNEL_ENERGY, ENERGY_STEP, state->created);
    gpu->meters_at = state->created;
    for (int meter = METER_PCIE_TX; meter <= METER_NVLINK_RX; meter++)
        gpu->meter[meter] = INITIAL_TRAFFIC_BYTES;
    meters_record_power_level(state, index);
}

double meters_read(const struct state *state, int index, enum meter meter, int64_t now)
{
    const struct gpu *gpu = &state->gpus[index];
    double elapsed = (double)(now - gpu->meters_at);
    if (meter == METER_POWER_THROTTLE || meter == METER_THERMAL_THROTTLE) {
        int bits = meter == METER_POWER_THROTTLE ? POWER_CAP_BITS : THERMAL_BITS;
        return gpu->meter[meter] + (gpu_option(gpu, GPU_THROTTLE_REASONS) & bits ? elapsed : 0);
    }

    static const enum gpu_setting rates[] = {
        [METER_PCIE_TX] = GPU_PCIE_TX,
        [METER_PCIE_RX] = GPU_PCIE_RX,
        [METER_NVLINK_TX] = GPU_NVLINK_TX,
        [METER_NVLINK_RX] = GPU_NVLINK_RX,
    };
    double rate = gpu->setting[rates[meter]];
    enum channel channel = CHANNEL_TRAFFIC + (unsigned)meter;
    double seconds = elapsed / SECOND + noise_drift(state, index, channel, now) -
                     noise_drift(state, index, channel, gpu->meters_at);
    return gpu->meter[meter] + (isnan(rate) ? 0 : rate * seconds);
}

void meters_settle(struct state *state, int gpu)
{
    int64_t now = state_now(state);
    for (enum meter meter = 0; meter < METER_COUNT; meter++)
        state->gpus[gpu].meter[meter] = meters_read(state, gpu, meter, now);
    state->gpus[gpu].meters_at = now;
}

void meters_record_power_level(struct state *state, int index)
{
    struct gpu *gpu = &state->gpus[index];
    struct power_level *levels = state->histories[index].levels;
    /* Until somebody has looked, the past can change too: a scenario starts without a ramp. */
    if (!state->observed)
        gpu->level_count = 0;
    if (gpu->level_count >= MAX_POWER_LEVELS)
        meters_forget(state, index, levels[(gpu->level_count + 1) % MAX_POWER_LEVELS].since);
    levels[gpu->level_count % MAX_POWER_LEVELS] = (struct power_level){
        .since = gpu->level_count ? state_now(state) : 0,
        .idle_w = gpu->setting[GPU_IDLE_W],
        .busy_w = gpu->setting[GPU_BUSY_W],
    };
    gpu->level_count++;
}

void meters_forget(struct state *state, int index, int64_t until)
{
    struct gpu *gpu = &state->gpus[index];
    if (until > gpu->energy_at)
        meters_step_energy(state, index, state_now(state));
    gpu->forgotten_until = MAX(gpu->forgotten_until, until);
}

double meters_true_energy(const struct state *state, int gpu, int64_t start, int64_t end)
{
    unsigned count = state->gpus[gpu].level_count;
    double joules = 0;
    for (unsigned age = 1; age <= MIN(count, MAX_POWER_LEVELS) && start < end; age++) {
        const struct power_level *level =
            &state->histories[gpu].levels[(count - age) % MAX_POWER_LEVELS];
        int64_t from = MAX(start, level->since);
        if (from >= end)
            continue;
        double share = loads_busy_share(state, gpu, EVERY_PROCESS, from, end);
        double watts = level->idle_w + (level->busy_w - level->idle_w) * share;
        joules += watts * (double)(end - from) / SECOND;
        end = from;
    }
    return joules;
}

void meters_step_energy(struct state *state, int index, int64_t now)
{
    struct gpu *gpu = &state->gpus[index];
    int64_t step = noise_last_tick(state, index, CHANNEL_ENERGY, ENERGY_STEP, now);
    if (step > gpu->energy_at) {
        gpu->energy_j += meters_true_energy(state, index, gpu->energy_at, step);
        gpu->energy_at = step;
    }
}
