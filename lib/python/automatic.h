/*
 * PyTorch's automatic phases, and the steps that they imply. On one thread they never overlap.
 *
 * Each pair is the before() and after() of a Hook in _probe/torch_phases.py. They run between
 * stretches of PyTorch's own work, with cold caches, where bytecode takes eight times as long as
 * in a loop. That is why they are in C. _probe/torch_loop.py tells training from evaluation.
 */
#ifndef GPUTIME_LIB_PYTHON_AUTOMATIC_H
#define GPUTIME_LIB_PYTHON_AUTOMATIC_H

#include "cpython.h"

/* Must come before the others. */
object *automatic_use_helpers(object *source);

object *automatic_before_data(object *arguments);
object *automatic_after_data(object *iterator, object *error, object *batch);
object *automatic_before_forward(object *arguments, object *keywords);
object *automatic_before_checkpoint(void);
object *automatic_after_call(object *error); /* for both of those */
object *automatic_before_backward(object *keywords);
object *automatic_after_backward(object *accumulates, object *error);

/* call is the arguments and keywords. The optimizer is at that position, and its closure next. */
object *automatic_before_optimizer(object *const *call, ptrdiff_t position);
object *automatic_after_optimizer(object *optimizer, object *error);
void automatic_before_replay(void); /* of a CUDA graph; it has no after() */

/*
 * True for a module that is called within a phase. Until leave_inner(), its wrapper's frame does
 * not count against Python's recursion limit, so a model may nest as deeply as without the hooks.
 */
object *automatic_enter_inner(void);
object *automatic_leave_inner(void);

void automatic_abandon(void);
void automatic_note_new_optimizer(void);

#endif
