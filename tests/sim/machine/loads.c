#include "machine/loads.h"

#include "machine/meters.h"

static void load_retire(struct state *state, int index, unsigned slot, int64_t now)
{
    struct gpu *gpu = &state->gpus[index];
    struct history *history = &state->histories[index];
    struct load *ended = &history->ended[gpu->ended_count % MAX_ENDED_LOADS];
    if (gpu->ended_count >= MAX_ENDED_LOADS)
        meters_forget(state, index, ended->end);

    *ended = history->running[slot];
    ended->end = now;
    gpu->ended_count++;
    history->running[slot] = history->running[gpu->running_count - 1];
    gpu->running_count--;
}

static int instance_of(const struct state *state, int gpu, int process)
{
    for (const struct holding *at = state->holdings; at < state->holdings + state->holding_count;
         at++)
        if (at->in_use && at->gpu == gpu && at->process == process)
            return at->instance;
    return 0;
}

static void set_at(struct state *state, int gpu, int process, int64_t busy, int64_t period,
                   int64_t now)
{
    struct load *running = state->histories[gpu].running;
    unsigned *count = &state->gpus[gpu].running_count;
    for (unsigned slot = *count; slot-- > 0;)
        if (running[slot].process == process)
            load_retire(state, gpu, slot, now);
    if (busy > 0) {
        running[*count] =
            (struct load){now, INT64_MAX, period, busy, process, instance_of(state, gpu, process)};
        ++*count;
    }
}

void loads_set(struct state *state, int gpu, int process, int64_t busy, int64_t period)
{
    set_at(state, gpu, process, busy, period, state_now(state));
}

void loads_queue(struct state *state, int gpu, int process, int64_t length)
{
    /* One burst of a wave with this period is a single stretch of work. */
    const int64_t endless = 1000000 * SECOND;
    int64_t now = state_now(state), left = 0;
    const struct load *running = state->histories[gpu].running;
    for (const struct load *at = running; at < running + state->gpus[gpu].running_count; at++)
        if (at->process == process)
            left = MAX(at->start + at->busy - now, 0);
    set_at(state, gpu, process, left + length, endless, now);
}

void loads_end_all(struct state *state, int process)
{
    for (int gpu = 0; gpu < state->gpu_count; gpu++)
        loads_set(state, gpu, process, 0, 0);
}

/* What the loads are doing at one instant, and for how long that is certain. */
struct outlook {
    int64_t time;
    int64_t next_change; /* a load begins or ends */
    int64_t next_burst;
    int64_t busy_until;
    int active_count;
    const struct load *active;
};

struct filter {
    int process, instance;
};

static void outlook_add(struct outlook *outlook, const struct load *load, struct filter filter)
{
    if ((filter.process != EVERY_PROCESS && load->process != filter.process) ||
        (filter.instance != NO_INSTANCE && load->instance != filter.instance) ||
        load->end <= outlook->time)
        return;
    if (load->start > outlook->time) {
        outlook->next_change = MIN(outlook->next_change, load->start);
        return;
    }
    int64_t burst = outlook->time - (outlook->time - load->start) % load->period;
    outlook->next_change = MIN(outlook->next_change, load->end);
    outlook->next_burst = MIN(outlook->next_burst, burst + load->period);
    outlook->busy_until = MAX(outlook->busy_until, burst + load->busy);
    outlook->active = load;
    outlook->active_count++;
}

static int64_t load_busy_before(const struct load *load, int64_t time)
{
    int64_t age = time - load->start;
    return age / load->period * load->busy + MIN(age % load->period, load->busy);
}

static double busy_share(const struct state *state, int gpu, struct filter filter, int64_t start,
                         int64_t end)
{
    const struct history *history = &state->histories[gpu];
    unsigned last = state->gpus[gpu].ended_count, first = last;
    while (first > 0 && last - first < MAX_ENDED_LOADS &&
           history->ended[(first - 1) % MAX_ENDED_LOADS].end > start)
        first--;

    int64_t busy = 0;
    for (int64_t time = start, next; time < end; time = next) {
        struct outlook outlook = {.time = time, .next_change = end, .next_burst = end};
        for (unsigned i = first; i < last; i++)
            outlook_add(&outlook, &history->ended[i % MAX_ENDED_LOADS], filter);
        for (unsigned i = 0; i < state->gpus[gpu].running_count; i++)
            outlook_add(&outlook, &history->running[i], filter);

        /* One wave has a closed form; the union of several is walked edge by edge. */
        next = outlook.next_change;
        if (outlook.active_count == 1) {
            busy += load_busy_before(outlook.active, next) - load_busy_before(outlook.active, time);
        } else if (outlook.busy_until > time) {
            next = MIN(next, outlook.busy_until);
            busy += next - time;
        } else {
            next = MIN(next, outlook.next_burst);
        }
    }
    return end > start ? (double)busy / (double)(end - start) : 0;
}

double loads_busy_share(const struct state *state, int gpu, int process, int64_t start, int64_t end)
{
    return busy_share(state, gpu, (struct filter){process, NO_INSTANCE}, start, end);
}

double loads_instance_busy_share(const struct state *state, int gpu, int instance, int64_t start,
                                 int64_t end)
{
    return busy_share(state, gpu, (struct filter){EVERY_PROCESS, instance}, start, end);
}
