#include "machine/noise.h"

static uint64_t scramble(int gpu, enum channel channel, int64_t key)
{
    uint64_t bits = (uint64_t)key * 1024 + (uint64_t)gpu * 32 + channel + 1;
    for (int round = 0; round < 3; round++) {
        bits *= UINT64_C(0x9e3779b97f4a7c15);
        bits ^= bits >> 29;
    }
    return bits;
}

int64_t noise_last_tick(const struct state *state, int gpu, enum channel channel, int64_t period,
                        int64_t time)
{
    /* Whole microseconds, the resolution of a sample's stamp. */
    uint64_t seed = scramble(gpu, channel, state->created / MILLISECOND);
    int64_t phase = (int64_t)(seed % (uint64_t)(period / MICROSECOND)) * MICROSECOND;
    return time - (time - phase) % period;
}

double noise_at(const struct state *state, int gpu, enum channel channel, int64_t key)
{
    if (!state_option(state, MACHINE_NOISE))
        return 0;
    return (double)(scramble(gpu, channel, key) % 20001) / 10000 - 1;
}

double noise_drift(const struct state *state, int gpu, enum channel channel, int64_t time)
{
    int64_t second = time / SECOND;
    double fraction = (double)(time % SECOND) / SECOND;
    double before = noise_at(state, gpu, channel, second);
    double after = noise_at(state, gpu, channel, second + 1);
    return 0.1 * (before + (after - before) * fraction);
}
