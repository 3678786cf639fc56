/* Where the job is: each thread's automatic phase, and the steps that the job has made. */
#ifndef GPUTIME_LIB_PYTHON_PROGRESS_H
#define GPUTIME_LIB_PYTHON_PROGRESS_H

#include "cpython.h"
#include "phases.h"

struct position {
    unsigned long thread_id; /* Python's; 0 until the first use */
    enum automatic automatic;
    size_t manual_within; /* open phases that began after the automatic one */
    bool is_unread;       /* the automatic phase has no readings: see unread.h */
    bool is_main;
    bool runs_loop;   /* it trains; other threads' phases would overlap with its own */
    bool is_busy;     /* within a hooked call; what that calls belongs to its phase */
    bool is_stepping; /* within optimizer.step */
    int compile_depth;
    bool was_evaluating;    /* when the compilation began */
    bool is_profiled;       /* when the last automatic phase began */
    object *compiler_state; /* of the main thread, once known */
};

/* The calling thread's. Only is_busy and is_profiled are valid before progress_position(). */
extern _Thread_local struct position progress_own;
struct position *progress_position(void);

/*
 * Added to a phase that goes on where the last one of its name ended. An evaluation then includes
 * the time in between. A forward is the next token of a generation, whose growing cache is no leak,
 * so its span does not say how much was allocated before it.
 */
#define CONTINUED 16

/* These read the allocators, and the first ends an automatic phase that is still open. */
bool progress_begin(struct position *own, unsigned turn, int64_t *allocated);
bool progress_end(struct position *own);

/* Ends the phase without a reading, after a hook has failed. */
void progress_abandon(struct position *own);

/* A compilation lies within the phase that set it off, but interrupts an evaluation. */
bool progress_begin_compiling(void);
bool progress_end_compiling(void);

/* With negative samples, the step has those of the batches that it trained on. */
bool progress_end_step(enum phase_kind kind, int64_t samples);

/*
 * Calls the function once, at the end of the last of so many steps; 0 cancels that. Those are the
 * optimizer's if there is one, as the gradients then still exist. Without steps, requests count.
 */
object *progress_call_after_steps(object *count, object *function);
bool progress_count_request(void);

/* While this is on, the steps that end are counted, but their times are not. */
void progress_leave_out_steps(bool is_on);
enum phase_kind progress_best_kind(void);
void progress_note_optimizer(void);

/* Whether the process has shown an optimizer or a backward pass. */
bool progress_trains(void);

/* Whether the last phase was an evaluation, and has only just ended. */
bool progress_is_evaluating(void);

object *progress_begin_or_end_manual(object *text, bool is_begin);
object *progress_end_manual_step(object *sample_count);
object *progress_restart(object *main_thread);
void progress_note_new_recorder(void);
int64_t progress_current_step(void);
object *progress_own_position(void);
object *progress_loop_position(void);

#endif
