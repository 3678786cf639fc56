/*
 * Python functions that follow the loop's steps and phases while a profile needs them. Until one is
 * asked for, a step only reads the requests in the channel.
 */
#ifndef GPUTIME_LIB_PYTHON_OBSERVERS_H
#define GPUTIME_LIB_PYTHON_OBSERVERS_H

#include "cpython.h"
#include "model/phase.h"

/* In place of a kind of steps, for the calls of a model that takes none. */
#define STEPS_OF_CALLS (STEPS_BATCH + 1)

/* It gets the recorder's id, the ticket, the ranks that are wanted, and this process's rank. */
void observers_await_requests(object *on_request);

/* The first gets the kind of each step, and the second a kind, a name and whether it begins. */
void observers_set(object *on_step, object *on_boundary); /* either may be None */
void observers_restart(void);

bool observers_end_step(int kind);
bool observers_pass_boundary(enum phase_kind kind, const char *name, bool is_begin);

#endif
