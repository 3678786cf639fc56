/*
 * The GPU times the bursts and the host only starts them. A host that wakes late therefore shifts
 * a burst, but changes neither its length nor the mean.
 */
#include "load/wave.h"

#include "load/cuda.h"
#include "os/os.h"

/* Display watchdogs allow 2 s. This also lets a desktop draw between two kernels. */
#define LONGEST_KERNEL (10 * MILLISECOND)
#define LONGEST_NAP (50 * MILLISECOND)

/* Periods missed for longer, as during Ctrl+Z, are not made up for. */
#define LONGEST_CATCH_UP (500 * MILLISECOND)

static bool await_event(struct cuda_event *event, struct error *err)
{
    return cuda_check(cuda.event_await(event), "finish a kernel", err);
}

static bool queue_kernel(struct wave_player *player, int64_t length, struct error *err)
{
    struct cuda_event *end = player->ends[player->launched++ % QUEUED_KERNELS];
    if (!await_event(end, err) || !kernel_launch(&player->kernel, length, err) ||
        !cuda_check(cuda.event_record(end, NULL), "follow a kernel", err))
        return false;
    /* Windows holds launches back until somebody asks after them. */
    int status = cuda.event_query(end);
    return status == CUDA_NOT_READY || cuda_check(status, "finish a kernel", err);
}

bool wave_drain(struct wave_player *player, struct error *err)
{
    return cuda_check(cuda.event_record(player->ends[0], NULL), "follow a kernel", err) &&
           await_event(player->ends[0], err);
}

bool wave_prepare(struct wave_player *player, int device, struct error *err)
{
    for (size_t i = 0; i < QUEUED_KERNELS; i++)
        if (!cuda_check(cuda.event_create(&player->ends[i], CUDA_EVENT_SLEEPS | CUDA_EVENT_UNTIMED),
                        "create an event", err))
            return false;
    /* The first launch is slow, and may take memory. */
    return kernel_compile(&player->kernel, device, err) && queue_kernel(player, 0, err) &&
           wave_drain(player, err);
}

static void sleep_until(int64_t time, const atomic_bool *stop)
{
    for (int64_t left; !atomic_load(stop) && (left = time - os_now()) > 0;)
        os_sleep(MIN(left, LONGEST_NAP));
}

bool wave_play(struct wave_player *player, const struct wave *wave, const atomic_bool *stop,
               struct wave_outcome *outcome, struct error *err)
{
    int64_t start = os_now(), end = start + wave->duration;
    int64_t burst = nearest_integer(wave->duty * (double)wave->period);
    int64_t queue_end = start;
    bool ok = true;
    *outcome = (struct wave_outcome){.start = start};
    for (int64_t due = start; ok && due < end && !atomic_load(stop); due += wave->period) {
        sleep_until(due, stop);
        for (int64_t given = 0; ok && given < burst && !atomic_load(stop);) {
            int64_t now = os_now(), late = now - (due + given);
            if (late > LONGEST_CATCH_UP) {
                /* Joins the wave where it is by now. */
                due += (now - due) / wave->period * wave->period;
                given = now - due;
                continue;
            }
            queue_end = MAX(queue_end, now);
            int64_t length = MIN(MIN(burst - given, LONGEST_KERNEL), end - queue_end);
            if (length <= 0)
                break;
            ok = queue_kernel(player, length, err);
            given += length;
            queue_end += length;
            outcome->busy += ok ? length : 0;
        }
    }
    if (ok)
        sleep_until(end, stop);
    ok = ok && wave_drain(player, err);
    outcome->end = os_now();
    return ok;
}

double wave_busy_percent(const struct wave_outcome *outcome)
{
    int64_t length = outcome->end - outcome->start;
    return length > 0 ? 100 * (double)outcome->busy / (double)length : (double)NAN;
}
