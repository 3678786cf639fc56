/*
 * What each step did: its samples and tokens, and the time that it trained.
 *
 * The time between two steps' ends is not all training. An evaluation, a checkpoint or a
 * compilation stops the training clock, and the next phase of a step starts it again. Before the
 * first backward pass every new batch starts the step anew, since what came before it was start-up.
 * Only the threads that run the loop report their phases here, and the GIL guards it all.
 */
#ifndef GPUTIME_LIB_PYTHON_STEP_WORK_H
#define GPUTIME_LIB_PYTHON_STEP_WORK_H

#include "lanes.h"

void step_work_restart(void);
void step_work_note_new_optimizer(void);

/* Drops what has piled up for a kind of steps that nobody has been counting. */
void step_work_forget(enum phase_kind kind);

/* An evaluation's start may lie in the past. */
void step_work_begin(enum automatic phase, int64_t start);
void step_work_end(void);

/* A compilation lies within another phase, or between two. */
void step_work_begin_compiling(void);
void step_work_end_compiling(void);

/*
 * A negative amount is unknown. A batch that has only arrived counts for STEPS_BATCH, and one that
 * was trained on for the other kinds.
 */
void step_work_add_batch(int64_t samples, int64_t tokens, bool is_trained_on);

/* Ends a step of that kind. */
struct step_report step_work_take(enum phase_kind kind);

#endif
