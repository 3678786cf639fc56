#include "collect/driver_devices.h"

#include <string.h>

#include "base/alloc.h"
#include "collect/gpu_choice.h"
#include "os/os.h"

#define REOPEN_PERIOD (30 * SECOND)

int64_t driver_begin_step(struct driver *driver, int step, int64_t gpu)
{
    struct driver_board *board = driver->orders->board;
    driver->outbox.gpu = gpu;
    atomic_store_explicit(&board->gpu, (int)gpu, memory_order_relaxed);
    atomic_store_explicit(&board->step, step, memory_order_relaxed);
    atomic_fetch_add_explicit(&board->calls_begun, 1, memory_order_release);
    return os_now();
}

int64_t driver_end_step(struct driver *driver, int64_t began)
{
    atomic_store_explicit(&driver->orders->board->step, STEP_NONE, memory_order_relaxed);
    return os_now() - began;
}

static void report(struct driver *driver, int64_t gpu, const struct problem *problem)
{
    outbox_add(&driver->outbox, MESSAGE_PROBLEM, gpu, os_now(), problem, sizeof *problem);
}

/* Opening a GPU can wake it and take seconds, so one that is certainly not wanted is left alone. */
static bool may_be_chosen(const struct text_list *chosen, const struct device_facts *facts)
{
    for (size_t i = 0; i < chosen->count; i++)
        if (text_starts_with(chosen->items[i], "GPU-"))
            return true;
    return chosen->count == 0 || gpu_choice_includes(chosen, facts);
}

static void open_device(struct driver *driver, struct polled_device *device)
{
    const struct text_list *chosen = &driver->orders->chosen_gpus;
    struct device_facts *facts = &device->facts;
    const int64_t *avoid_until = driver->orders->avoid_until[facts->index];
    struct problem problem = {0};
    void *state = NULL;
    device->open_due = avoid_until[STEP_OPEN_DEVICE];
    if (os_now() >= device->open_due && may_be_chosen(chosen, facts)) {
        outbox_flush(&driver->outbox);
        int64_t began = driver_begin_step(driver, STEP_OPEN_DEVICE, facts->index);
        state = driver->backend->open_device((size_t)facts->index, facts, &problem);
        driver_end_step(driver, began);
        device->open_due = state ? NEVER : began + REOPEN_PERIOD;
    }
    if (chosen->count > 0 && !gpu_choice_includes(chosen, facts))
        return;

    device->state = state;
    for (enum task task = 0; task < TASK_COUNT; task++)
        device->tasks[task].due = avoid_until[task];
    if (driver->request.is_for_view)
        device->tasks[TASK_ENERGY].due = NEVER;
    outbox_add(&driver->outbox, MESSAGE_DEVICE, facts->index, os_now(), facts, sizeof *facts);
    if (problem.id[0])
        report(driver, facts->index, &problem);
}

void driver_open_devices(struct driver *driver)
{
    struct polled_device *first = driver->devices, *end = first + driver->device_count;
    bool cards_are_alike = true, opened_any = false;
    for (struct polled_device *device = first; device < end; device++) {
        bool is_due = os_now() >= device->open_due;
        if (is_due)
            open_device(driver, device);
        opened_any |= is_due && device->state;
        cards_are_alike &= strcmp(device->facts.name, first->facts.name) == 0;
    }
    for (struct polled_device *device = first; opened_any && device < end; device++)
        device->cuda_may_use =
            driver->orders->watches_all || gpu_choice_cuda_may_use(&device->facts, cards_are_alike);
}

static void report_unknown_choices(struct driver *driver)
{
    const struct text_list *chosen = &driver->orders->chosen_gpus;
    for (size_t i = 0; i < chosen->count; i++) {
        bool exists = false;
        for (size_t n = 0; n < driver->device_count; n++)
            exists |= gpu_choice_names(chosen->items[i], &driver->devices[n].facts);
        if (exists)
            continue;
        struct problem problem;
        problem_set(&problem, "no-such-gpu",
                    "--gpus: there is no GPU %.100s among this machine's %zu. `gputime doctor` "
                    "lists them.",
                    chosen->items[i], driver->device_count);
        report(driver, NOBODY, &problem);
    }
}

bool driver_open(struct driver *driver)
{
    struct problem problem = {0};
    int64_t began = driver_begin_step(driver, STEP_OPEN_DRIVER, NOBODY);
    bool is_open = backend_nvml.open(&driver->device_count, &problem);
    driver_end_step(driver, began);
    if (!is_open) {
        report(driver, NOBODY, &problem);
        return false;
    }

    driver->devices = alloc_zeroed(driver->device_count * sizeof *driver->devices);
    for (size_t i = 0; i < driver->device_count; i++) {
        struct polled_device *device = &driver->devices[i];
        device->backend = driver->backend = &backend_nvml;
        device->facts.index = (int64_t)i;
        device->facts.minor = device->facts.memory_total = device->facts.mig_instances = UNKNOWN;
        device->used = device->lists.level = UNKNOWN;
    }
    driver_open_devices(driver);
    report_unknown_choices(driver);
    return true;
}
