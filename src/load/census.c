#include "load/census.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "collect/driver_link.h"

#define SUPERVISION_PERIOD (250 * MILLISECOND)
#define LONGEST_CENSUS (60 * SECOND)

/* Less than any process's context. An old driver counts its own reserve as used. */
#define IDLE_MEMORY (64 * MIB)
#define IDLE_MEMORY_WITH_RESERVE GIB

#define UNKNOWN_CHOICE "no-such-gpu"

static void take_message(void *context, struct message *message)
{
    struct census *census = context;
    bool is_first = !census->problem.id[0];
    if (message->kind == MESSAGE_PROBLEM &&
        (is_first || strcmp(message->problem.id, UNKNOWN_CHOICE) == 0))
        census->problem = message->problem;
    census->has_lists |= message->kind == MESSAGE_LISTS_DONE;
    if (message->gpu < 0 || message->gpu >= MAX_GPUS)
        return;

    struct census_gpu *gpu = &census->gpus[message->gpu];
    if (message->kind == MESSAGE_DEVICE) {
        *gpu = (struct census_gpu){true, message->device, UNKNOWN, UNKNOWN, UNKNOWN};
    } else if (message->kind == MESSAGE_MEMORY) {
        gpu->used_memory = message->memory.used;
    } else if (message->kind == MESSAGE_LIST && message->list.is_supported) {
        const struct process_values *processes = &message->list.bytes;
        gpu->process_count = (int64_t)processes->count;
        gpu->first_pid = processes->count > 0 ? processes->items[0].pid : UNKNOWN;
    }
}

static void ignore_interruption(void *context)
{
    (void)context;
}

static bool has_gpus(const struct census *census)
{
    for (size_t i = 0; i < MAX_GPUS; i++)
        if (census->gpus[i].exists)
            return true;
    return false;
}

bool census_take(struct census *census, const char *chosen, struct error *err)
{
    static struct driver_link link;
    int64_t start = os_now();
    link.orders.watches_all = true;
    driver_link_open(&link, start, chosen,
                     (struct driver_listener){take_message, ignore_interruption, census});
    while (link.process.channel >= 0 && !census->has_lists && os_now() < start + LONGEST_CENSUS) {
        if (os_wait_readable(&link.process.channel, 1, os_now() + SUPERVISION_PERIOD))
            driver_link_receive(&link);
        else if (census->problem.id[0] && !has_gpus(census))
            break;
        else
            driver_link_supervise(&link);
    }
    driver_link_stop(&link, &(struct driver_stop){.run_end = os_now()});
    driver_link_close(&link, os_now() + SECOND);

    if (has_gpus(census) && strcmp(census->problem.id, UNKNOWN_CHOICE) != 0)
        return true;
    return error_set(err, "%s", census->problem.id[0] ? census->problem.text : "found no GPU");
}

bool census_is_free(const struct census_gpu *gpu, struct error *why)
{
    int64_t idle = gpu->facts.memory_includes_reserve ? IDLE_MEMORY_WITH_RESERVE : IDLE_MEMORY;
    if (gpu->process_count == 1)
        return error_set(why, "is in use by PID %" PRId64, gpu->first_pid);
    if (gpu->process_count > 1)
        return error_set(why, "is in use by PID %" PRId64 " and %" PRId64 " more", gpu->first_pid,
                         gpu->process_count - 1);
    /* In a container the driver hides the processes of others, but not their memory. */
    if (gpu->used_memory > idle)
        return error_set(why, "is in use: %s of its memory is taken",
                         units_bytes((double)gpu->used_memory).text);
    if (gpu->process_count == UNKNOWN && gpu->used_memory == UNKNOWN)
        return error_set(why,
                         "may be in use: the driver tells neither its processes nor its memory");
    return true;
}
