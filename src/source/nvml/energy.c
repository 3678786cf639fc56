/*
 * The energy counter steps about every 100 ms, so a reading is up to 100 ms old: at 700 W that is
 * 70 J at each end of a run. The first and the last reading are therefore taken at a step, found
 * by polling, and the recorder bridges from there to the run's ends with the power ring. The
 * readings in between need no such care, since their errors cancel in the sum.
 */
#include "os/os.h"
#include "source/nvml/device.h"

#define SEARCH_PERIOD (10 * MILLISECOND)
#define LONGEST_SEARCH (330 * MILLISECOND)
#define MEAN_AGE (50 * MILLISECOND)

/* The recorder needs power up to any reading that it cannot join to the one before. */
static void send_after_power(struct nv_device *device, const struct task_request *request,
                             int64_t time, int64_t millijoules)
{
    nv_read_power(device, request);
    request->outlet->energy(request->outlet->context, time, millijoules);
}

struct task_result nv_read_energy(struct nv_device *device, const struct task_request *request)
{
    struct energy_reader *reader = &device->energy, before = *reader;
    uint64_t value = 0;
    int status = NV_CALL(energy, device->handle, &value);
    int64_t now = os_now();
    if (!nv_succeeded(device, request->outlet, status) || value > INT64_MAX) {
        *reader = (struct energy_reader){0};
        send_after_power(device, request, now, UNKNOWN);
        return (struct task_result){0};
    }
    reader->last_time = now;
    reader->last_value = value;

    bool is_last = request->run_end != NEVER;
    if (!is_last && before.has_baseline && value >= before.last_value) {
        request->outlet->energy(request->outlet->context, now - MEAN_AGE, (int64_t)value);
        return (struct task_result){0};
    }

    if (!reader->search_started)
        reader->search_started = now;
    bool saw_step = before.search_started && value > before.last_value &&
                    now - before.last_time < 3 * SEARCH_PERIOD;
    bool may_search =
        (!is_last || request->may_wait) && now - reader->search_started < LONGEST_SEARCH;
    reader->has_baseline = saw_step || !may_search;
    if (!reader->has_baseline)
        return (struct task_result){.continue_after = SEARCH_PERIOD};

    reader->search_started = 0;
    send_after_power(device, request, saw_step ? (before.last_time + now) / 2 : now - MEAN_AGE,
                     (int64_t)value);
    return (struct task_result){0};
}
