#include "live/snapshot.h"

#include "collect/monitor.h"

/* Without persistence mode, each GPU takes 1.5 s to open. */
#define LONGEST_START (20 * SECOND)

/* For the first round of each kind of reading. One that a GPU lacks never comes. */
#define LONGEST_READING (2500 * MILLISECOND)

/* Less than any context takes. */
#define EMPTY_GPU (64.0 * MIB)

struct snapshot {
    struct state *state;
    struct monitor_plan plan;
    int64_t deadline;
};

static void take(void *context, const struct record *record)
{
    struct snapshot *snapshot = context;
    state_take(snapshot->state, record);
    if (record->type == RECORD_GPU)
        snapshot->deadline = os_now() + LONGEST_READING;
}

static bool is_read(const struct state *state, const struct gpu_state *gpu)
{
    static const enum metric_id wanted[] = {METRIC_GPU_MEMORY, METRIC_GPU_UTILIZATION,
                                            METRIC_GPU_POWER, METRIC_GPU_TEMPERATURE};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (!gpu->of[wanted[i]].exists)
            return false;
    bool is_listed = gpu->of[METRIC_GPU_MEMORY].value < EMPTY_GPU;
    for (size_t i = 0; i < state->process_count; i++) {
        if (state->processes[i].gpu == gpu->number && !state->processes[i].memory.exists)
            return false;
        is_listed |= state->processes[i].gpu == gpu->number;
    }
    return is_listed;
}

static void check(void *context)
{
    struct snapshot *snapshot = context;
    const struct gpu_state *gpus[MAX_GPUS];
    size_t count = state_gpus_by_index(snapshot->state, gpus);
    bool is_done = count > 0 || snapshot->state->problem_count > 0;
    for (size_t i = 0; i < count; i++)
        is_done &= is_read(snapshot->state, gpus[i]);
    snapshot->plan.is_done = is_done || os_now() >= snapshot->deadline;
}

int64_t snapshot_take(struct state *state, const char *gpus)
{
    struct snapshot snapshot = {
        .state = state,
        .plan = {.gpus = gpus, .start = os_now(), .started_at = os_unix_time()},
        .deadline = os_now() + LONGEST_START,
    };
    monitor_run(&snapshot.plan, -1, &(struct recorder_output){{take, &snapshot}, check});
    state_end_period(state);
    return os_now() - snapshot.plan.start;
}
