#include "step_work.h"

static struct work {
    int64_t since; /* when the training clock was last read; 0 while it stands */
    enum automatic phase, phase_before;
    bool has_begun_training; /* since the process or its latest optimizer began */
    bool has_worked;         /* since the last step; waiting for a batch is no work */
    int64_t pending[STEP_AMOUNTS];
    int64_t last_step_time;

    int64_t pause_start, pause_end, paused_time;
    int64_t compiling_since;
    bool was_running; /* before the compilation */

    struct step_report of_kind[STEPS_BATCH + 1];
} work;

void step_work_restart(void)
{
    work = (struct work){0};
}

void step_work_note_new_optimizer(void)
{
    work.has_begun_training = false;
}

void step_work_forget(enum phase_kind kind)
{
    work.of_kind[kind] = (struct step_report){0};
}

static void read_clock(int64_t now)
{
    if (work.since == 0 || now < work.since)
        return;
    work.pending[STEP_TRAINING_TIME] += now - work.since;
    if (automatic_is_of_step(work.phase))
        work.pending[step_time_in(work.phase)] += now - work.since;
    work.since = now;
}

/* Gives the pending time to the steps of that kind, and of the poorer ones. */
static void credit(enum phase_kind best)
{
    for (size_t amount = STEP_TRAINING_TIME; amount < STEP_AMOUNTS; amount++) {
        for (enum phase_kind kind = best; kind <= STEPS_BATCH; kind++)
            work.of_kind[kind].amounts[amount] += work.pending[amount];
        work.pending[amount] = 0;
    }
}

static void begin_pause(int64_t start)
{
    /* After a step the script may still wait for that step's kernels, but not for much longer. */
    if (!work.has_worked) {
        int64_t time = MIN(work.pending[STEP_TRAINING_TIME], work.last_step_time);
        memset(work.pending, 0, sizeof work.pending);
        work.pending[STEP_TRAINING_TIME] = time;
    }
    credit(work.has_begun_training ? STEPS_MANUAL : STEPS_BATCH);
    work.since = work.last_step_time = 0;
    work.pause_start = start;
}

void step_work_begin(enum automatic phase, int64_t start)
{
    read_clock(start);
    work.phase = phase;
    if (!automatic_is_of_step(phase)) {
        begin_pause(start);
        return;
    }
    bool begins_batch = phase == DATA || (phase == FORWARD && work.phase_before != DATA);
    if (begins_batch && !work.has_begun_training)
        credit(STEPS_BATCH);
    work.since = start;
    work.has_worked |= phase != DATA;
    work.has_begun_training |= automatic_trains(phase);
}

void step_work_end(void)
{
    int64_t now = system_now();
    read_clock(now);
    if (work.phase != NO_PHASE && !automatic_is_of_step(work.phase)) {
        work.paused_time += now - work.pause_start;
        work.pause_end = now;
        /* A script that builds an optimizer and then only evaluates has batches for its steps. */
        if (work.phase == EVALUATION)
            work.of_kind[STEPS_BATCH].amounts[STEP_TRAINING_TIME] += now - work.pause_start;
    }
    work.phase_before = work.phase;
    work.phase = NO_PHASE;
}

void step_work_begin_compiling(void)
{
    work.compiling_since = system_now();
    read_clock(work.compiling_since);
    work.was_running = work.since != 0;
    work.since = 0;
}

void step_work_end_compiling(void)
{
    int64_t now = system_now();
    if (work.compiling_since == 0) /* it began before the recording */
        return;
    work.paused_time += now - work.compiling_since;
    work.compiling_since = 0;
    work.since = work.was_running ? now : 0;
    work.pause_end = work.pause_end ? now : 0;
}

void step_work_add_batch(int64_t samples, int64_t tokens, bool is_trained_on)
{
    enum phase_kind poorest = is_trained_on ? STEPS_BACKWARD : STEPS_BATCH;
    for (enum phase_kind kind = is_trained_on ? STEPS_MANUAL : poorest; kind <= poorest; kind++) {
        struct step_report *report = &work.of_kind[kind];
        report->amounts[STEP_SAMPLES] += CLAMP(samples, 0, MOST_IN_A_STEP);
        report->amounts[STEP_TOKENS] += CLAMP(tokens, 0, MOST_IN_A_STEP);
        report->unknown |= (samples < 0 ? UNKNOWN_SAMPLES : 0) | (tokens < 0 ? UNKNOWN_TOKENS : 0);
        report->batch_size = MAX(report->batch_size, samples);
    }
}

struct step_report step_work_take(enum phase_kind kind)
{
    int64_t now = system_now();
    /* The script's own steps need have no phase that would have started the clock again. */
    if (work.since == 0 && work.phase == NO_PHASE && work.has_begun_training)
        work.since = work.pause_end;
    read_clock(now);
    work.has_begun_training |= kind != STEPS_BATCH;
    credit(work.has_begun_training ? STEPS_MANUAL : STEPS_BATCH);

    struct step_report report = work.of_kind[kind];
    step_work_forget(kind);
    report.paused_time = work.paused_time;
    if (work.has_worked || kind != STEPS_MANUAL)
        work.last_step_time = report.amounts[STEP_TRAINING_TIME];
    work.has_worked = false;
    bool is_evaluating = kind == STEPS_BATCH && work.phase_before == EVALUATION;
    if (!is_evaluating && (work.phase == NO_PHASE || automatic_is_of_step(work.phase)))
        work.since = now;
    return report;
}
