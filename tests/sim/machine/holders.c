#include "machine/holders.h"

#include <linux/futex.h>

#include "machine/loads.h"

/*
 * The kernel marks a robust mutex while its owner exits, before it is even a zombie. Reading
 * glibc's futex word, unlike trylock, cannot make a dead process look alive to another reader.
 */
static bool process_has_died(const struct process *process)
{
    return process->in_use &&
           (__atomic_load_n(&process->life.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED);
}

static void process_remove(struct state *state, int process)
{
    loads_end_all(state, process);
    for (int i = 0; i < state->holding_count; i++)
        if (state->holdings[i].process == process)
            state->holdings[i].in_use = false;
    state->processes[process].in_use = false;
}

void holders_notice_deaths(struct state *state)
{
    for (int i = 0; i < state->process_count; i++) {
        if (!process_has_died(&state->processes[i]))
            continue;
        state_lock(state);
        if (process_has_died(&state->processes[i]))
            process_remove(state, i);
        state_unlock(state);
    }
}

int holders_add_process(struct state *state)
{
    for (int i = 0; i < MAX_PROCESSES; i++) {
        struct process *process = &state->processes[i];
        if (process->in_use)
            continue;
        state_init_robust_mutex(&process->life);
        pthread_mutex_lock(&process->life);
        state->process_count = MAX(state->process_count, i + 1);
        process->in_use = true;
        return i;
    }
    return NO_PROCESS;
}

uint64_t holders_used_memory(const struct state *state, int gpu, int instance)
{
    uint64_t used = 0;
    for (int i = 0; i < state->holding_count; i++) {
        const struct holding *holding = &state->holdings[i];
        if (!holding->in_use || holding->gpu != gpu)
            continue;
        uint64_t bytes = holding->bytes;
        if (bytes != UINT64_MAX && (instance == NO_INSTANCE || holding->instance == instance))
            used += bytes;
    }
    return used;
}

static bool holding_belongs_to(const struct holding *holding, int gpu, int process, unsigned pid)
{
    return holding->in_use && holding->gpu == gpu && holding->process == process &&
           holding->pid == pid;
}

bool holders_set(struct state *state, const struct holding *wanted)
{
    int vacant = state->holding_count;
    for (int i = state->holding_count; i-- > 0;) {
        struct holding *holding = &state->holdings[i];
        if (holding_belongs_to(holding, wanted->gpu, wanted->process, wanted->pid) &&
            holding->instance == wanted->instance) {
            holding->lists = wanted->lists | (wanted->process == NO_PROCESS ? 0 : holding->lists);
            holding->bytes = wanted->bytes;
            return true;
        }
        if (!holding->in_use)
            vacant = i;
    }
    if (vacant == MAX_HOLDINGS)
        return false;

    struct holding *holding = &state->holdings[vacant];
    holding->gpu = wanted->gpu;
    holding->instance = wanted->instance;
    holding->bytes = wanted->bytes;
    holding->process = wanted->process;
    holding->pid = wanted->pid;
    holding->lists = wanted->lists;
    state->holding_count = MAX(state->holding_count, vacant + 1);
    holding->in_use = true;
    return true;
}

void holders_remove(struct state *state, int gpu, int process, unsigned pid)
{
    for (int i = 0; i < state->holding_count; i++)
        if (holding_belongs_to(&state->holdings[i], gpu, process, pid))
            state->holdings[i].in_use = false;
}
