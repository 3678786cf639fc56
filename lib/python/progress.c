#include "progress.h"

#include "observers.h"
#include "probe.h"
#include "readings.h"
#include "step_work.h"
#include "unread.h"

/* Calls of the model that follow each other this closely belong to one evaluation. */
#define LONGEST_GAP_IN_EVALUATION SECOND

_Thread_local struct position progress_own;

/* Of the thread that last began an automatic phase. A copy, since that thread may be gone. */
static struct position loop;
static unsigned long main_thread_id;
static object *step_listener;
static int64_t steps_until_call;
static int64_t evaluation_end; /* 0 if another phase has come since */

static struct steps {
    int64_t counts[STEPS_BATCH + 1];
    enum phase_kind best_kind;
    bool has_optimizer, has_backward, are_left_out;
} steps = {.best_kind = STEPS_BATCH};

struct position *progress_position(void)
{
    struct position *own = &progress_own;
    if (own->thread_id == 0) {
        own->thread_id = python.PyThread_get_thread_ident();
        own->runs_loop = own->is_main = own->thread_id == main_thread_id;
    }
    return own;
}

static void update_loop(const struct position *own)
{
    if (loop.thread_id == own->thread_id)
        loop = *own;
}

static bool take_timed_reading(struct allocator_levels *reading)
{
    int64_t start = system_now();
    bool is_read = readings_take(reading);
    unread_add_reading_time(system_now() - start);
    return is_read;
}

bool progress_is_evaluating(void)
{
    return evaluation_end != 0 && system_now() - evaluation_end < LONGEST_GAP_IN_EVALUATION;
}

static int64_t start_of(unsigned turn)
{
    bool goes_on =
        turn == (EVALUATION | CONTINUED) || (turn == EVALUATION && progress_is_evaluating());
    int64_t start = goes_on && evaluation_end != 0 ? evaluation_end : system_now();
    evaluation_end = 0;
    return start;
}

static bool pass_boundary(const struct position *own, enum automatic phase, bool is_begin)
{
    return phase == NO_PHASE || !own->runs_loop ||
           observers_pass_boundary(PHASE_AUTOMATIC, automatic_phase_name(phase), is_begin);
}

bool progress_begin(struct position *own, unsigned turn, int64_t *allocated)
{
    enum automatic phase = (enum automatic)(turn % CONTINUED);
    struct allocator_levels reading = {-1, -1, -1};
    if (!progress_end(own))
        return false;
    bool is_unread = unread_begin(phase);
    if (!is_unread && !take_timed_reading(&reading))
        return false;
    struct phase_name name = automatic_name(phase);
    int64_t start = start_of(turn);
    lanes_begin(&name, name.hash, start, is_unread ? NULL : &reading);
    if (turn == (FORWARD | CONTINUED))
        lanes_omit_levels();
    if (own->runs_loop)
        step_work_begin(phase, start);
    steps.has_backward |= phase == BACKWARD;
    own->automatic = phase;
    own->is_unread = is_unread;
    own->manual_within = 0;
    loop = *own;
    *allocated = reading.allocated;
    return pass_boundary(own, phase, true);
}

static void end_at(struct position *own, const struct allocator_levels *reading)
{
    if (own->automatic == NO_PHASE)
        return;
    if (own->is_unread)
        unread_end(own->automatic);
    lanes_end(automatic_name(own->automatic).hash, reading);
    if (own->runs_loop)
        step_work_end();
    evaluation_end = own->automatic == EVALUATION ? system_now() : 0;
    own->automatic = NO_PHASE;
    update_loop(own);
}

bool progress_end(struct position *own)
{
    struct allocator_levels reading = {-1, -1, -1};
    if (own->automatic != NO_PHASE && !own->is_unread && !take_timed_reading(&reading))
        return false;
    enum automatic phase = own->automatic;
    end_at(own, &reading);
    return pass_boundary(own, phase, false);
}

void progress_abandon(struct position *own)
{
    end_at(own, NULL);
}

bool progress_begin_compiling(void)
{
    struct position *own = progress_position();
    if (own->compile_depth++ > 0)
        return true;
    own->was_evaluating = own->automatic == EVALUATION;
    bool is_ended = !own->was_evaluating || progress_end(own);
    struct phase_name name = automatic_name(COMPILE);
    lanes_begin(&name, name.hash, start_of(COMPILE), NULL);
    step_work_begin_compiling();
    return is_ended && pass_boundary(own, COMPILE, true);
}

bool progress_end_compiling(void)
{
    struct position *own = progress_position();
    int64_t allocated;
    bool is_outermost = own->compile_depth == 1;
    own->compile_depth -= own->compile_depth > 0;
    if (!is_outermost)
        return true;
    lanes_end(automatic_name(COMPILE).hash, NULL);
    step_work_end_compiling();
    return pass_boundary(own, COMPILE, false) &&
           (!own->was_evaluating || progress_begin(own, EVALUATION, &allocated));
}

object *progress_begin_or_end_manual(object *text, bool is_begin)
{
    struct position *own = progress_position();
    struct allocator_levels now;
    const char *name = python.PyBytes_AsString(text);
    if (!name || !readings_take(&now))
        return NULL;
    if (is_begin) {
        gputime_probe_begin(PHASE_MANUAL, name, now.allocated, now.reserved, now.peak);
        own->manual_within++;
    } else {
        gputime_probe_end(PHASE_MANUAL, name, now.allocated, now.reserved, now.peak);
        own->manual_within -= own->manual_within > 0;
    }
    update_loop(own);
    return python_none_if(!own->runs_loop || observers_pass_boundary(PHASE_MANUAL, name, is_begin));
}

object *progress_call_after_steps(object *count, object *function)
{
    python_keep(&step_listener, function);
    return python_none_if(python_number(&steps_until_call, count));
}

static bool count_down(void)
{
    bool is_due = steps_until_call == 1;
    steps_until_call -= steps_until_call > 0;
    if (!is_due)
        return true;
    object *listener = python_copy(step_listener); /* it may replace itself */
    bool has_run = python_ask(listener, NULL) >= 0;
    python.Py_DecRef(listener);
    return has_run;
}

bool progress_count_request(void)
{
    return steps.counts[steps.best_kind] > 0 ||
           (count_down() &&
            (!progress_position()->runs_loop || observers_end_step(STEPS_OF_CALLS)));
}

void progress_leave_out_steps(bool is_on)
{
    steps.are_left_out = is_on;
}

/* The first step may accumulate many batches before its optimizer shows itself. */
static enum phase_kind counted_kind(void)
{
    return steps.has_optimizer ? MIN(steps.best_kind, STEPS_OPTIMIZER) : steps.best_kind;
}

bool progress_end_step(enum phase_kind kind, int64_t samples)
{
    steps.best_kind = MIN(steps.best_kind, kind);
    steps.counts[kind]++;
    evaluation_end = 0;
    struct step_report report = step_work_take(kind);
    if (samples >= 0) {
        report.amounts[STEP_SAMPLES] = samples;
        report.unknown &= ~UNKNOWN_SAMPLES;
    }
    report.is_left_out = steps.are_left_out;
    lanes_step(kind, &report);
    if (kind == steps.best_kind)
        unread_end_step();
    /* A script that has built an optimizer may still only evaluate. */
    bool is_observed = kind == (steps.has_backward ? counted_kind() : steps.best_kind) &&
                       progress_position()->runs_loop;
    return (kind != (steps.has_optimizer ? STEPS_OPTIMIZER : steps.best_kind) || count_down()) &&
           (!is_observed || observers_end_step((int)kind));
}

object *progress_end_manual_step(object *sample_count)
{
    int64_t samples;
    struct allocator_levels reading;
    if (!python_number(&samples, sample_count) || !readings_take(&reading))
        return NULL;
    return python_none_if(progress_end_step(STEPS_MANUAL, samples));
}

enum phase_kind progress_best_kind(void)
{
    return steps.best_kind;
}

void progress_note_optimizer(void)
{
    steps.has_optimizer = true;
}

bool progress_trains(void)
{
    return steps.has_optimizer || steps.has_backward;
}

object *progress_restart(object *main_thread)
{
    int64_t main_id;
    if (!python_number(&main_id, main_thread))
        return NULL;
    main_thread_id = (unsigned long)main_id;
    python_keep(&progress_own.compiler_state, NULL);
    progress_own = (struct position){0};
    loop = *progress_position();
    steps = (struct steps){.best_kind = STEPS_BATCH};
    evaluation_end = steps_until_call = 0;
    observers_restart();
    step_work_restart();
    unread_restart_steps();
    unread_forget_phases();
    return python_copy(python.none);
}

/* It has seen none of the better kinds of steps, so the poorer ones count again. */
void progress_note_new_recorder(void)
{
    for (enum phase_kind kind = STEPS_MANUAL; kind <= STEPS_BATCH; kind++)
        if (kind != steps.best_kind)
            step_work_forget(kind);
    steps.best_kind = STEPS_BATCH;
    unread_restart_steps();
}

int64_t progress_current_step(void)
{
    enum phase_kind kind = counted_kind();
    if (kind == STEPS_BATCH && steps.counts[kind] > 0) /* counted as the batch arrives */
        return steps.counts[kind];
    bool has_begun = loop.automatic != NO_PHASE;
    for (size_t i = 0; i < COUNT_OF(steps.counts); i++)
        has_begun |= steps.counts[i] > 0;
    return has_begun ? steps.counts[kind] + 1 : -1;
}

static object *describe(const struct position *position)
{
    const char *name = position->automatic ? automatic_name(position->automatic).text : NULL;
    return python.Py_BuildValue("(kyNN)", position->thread_id, name,
                                python.PyBool_FromLong(position->manual_within > 0),
                                python.PyBool_FromLong(position->runs_loop));
}

object *progress_own_position(void)
{
    return describe(progress_position());
}

object *progress_loop_position(void)
{
    return describe(&loop);
}
