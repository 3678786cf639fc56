/*
 * Which source line the calling thread runs at each moment of a profile.
 *
 * PyTorch's own tracer of Python names functions, not lines, and slows the host far more. This is a
 * trace function in C, which unlike sys.settrace() does not copy a frame's variables. It also
 * bounds the window, which can be ended only on the thread that began it.
 */
#ifndef GPUTIME_LIB_PYTHON_LINE_TRACE_H
#define GPUTIME_LIB_PYTHON_LINE_TRACE_H

#include "cpython.h"

/*
 * The arguments: a dictionary that says whether a file's lines count; a function that adds a file
 * to it; a function that is called now and then, with whether a limit is reached or the thread
 * ends; and the limit in nanoseconds.
 */
object *line_trace_start(object *const *arguments);

/*
 * Ends it, unless a debugger has replaced it. Calls the function, unless that is None, with
 * (start, code or None, line) for each line.
 */
object *line_trace_stop(object *take, object *is_replaced);

#endif
