/* Offers Python the calls of every step as built-in functions, since ctypes is far slower. */
#include "automatic.h"
#include "line_trace.h"
#include "observers.h"
#include "probe.h"
#include "progress.h"
#include "readings.h"
#include "step_work.h"
#include "unread.h"

static object *mark(object *text)
{
    struct allocator_levels reading;
    const char *name = python.PyBytes_AsString(text);
    if (!name || !readings_take(&reading))
        return NULL;
    gputime_mark_memory(name, reading.allocated, reading.reserved);
    return python_copy(python.none);
}

static object *bound_unread(object *const *args)
{
    int64_t boundaries, peak;
    if (!python_number(&boundaries, args[0]) || !python_number(&peak, args[1]))
        return NULL;
    unread_bound_phases(boundaries, peak);
    return python_copy(python.none);
}

static object *add_batch(object *size, bool is_trained_on)
{
    int64_t amounts[2];
    if (!python_numbers(amounts, size, COUNT_OF(amounts)))
        return NULL;
    step_work_add_batch(amounts[0], amounts[1], is_trained_on);
    return python_copy(python.none);
}

#define NONE_AFTER(call) ((call), python_copy(python.none))

/* name, number of arguments, result */
#define BUILT_INS(X) \
    X(mark, 1, mark(args[0])) \
    X(begin, 1, progress_begin_or_end_manual(args[0], true)) \
    X(end, 1, progress_begin_or_end_manual(args[0], false)) \
    X(end_step, 1, progress_end_manual_step(args[0])) \
    X(restart, 1, progress_restart(args[0])) \
    X(note_new_recorder, 0, NONE_AFTER(progress_note_new_recorder())) \
    X(current_step, 0, python.PyLong_FromLongLong(progress_current_step())) \
    X(own_position, 0, progress_own_position()) \
    X(loop_position, 0, progress_loop_position()) \
    X(call_after_steps, 2, progress_call_after_steps(args[0], args[1])) \
    X(count_request, 0, python_none_if(progress_count_request())) \
    X(trains, 0, python.PyBool_FromLong(progress_trains())) \
    X(is_evaluating, 0, python.PyBool_FromLong(progress_is_evaluating())) \
    X(add_arrived_batch, 1, add_batch(args[0], false)) \
    X(add_trained_batch, 1, add_batch(args[0], true)) \
    X(use_reader, 2, NONE_AFTER(readings_use_reader(args[0], args[1]))) \
    X(delegate, 6, readings_delegate(args)) \
    X(collect, 0, readings_collect()) \
    X(allow_unread, 0, NONE_AFTER(unread_allow())) \
    X(count_unread, 0, python.PyLong_FromLongLong(unread_boundaries())) \
    X(bound_unread, 2, bound_unread(args)) \
    X(now, 0, python.PyLong_FromLongLong(system_now())) \
    X(await_requests, 1, NONE_AFTER(observers_await_requests(args[0]))) \
    X(observe, 2, NONE_AFTER(observers_set(args[0], args[1]))) \
    X(leave_out_steps, 1, \
      NONE_AFTER(progress_leave_out_steps(python.PyObject_IsTrue(args[0]) == 1))) \
    X(trace_lines, 4, line_trace_start(args)) \
    X(end_line_trace, 2, line_trace_stop(args[0], args[1])) \
    X(use_helpers, 1, automatic_use_helpers(args[0])) \
    X(before_data, 2, automatic_before_data(args[0])) \
    X(after_data, 3, automatic_after_data(args[0], args[1], args[2])) \
    X(before_forward, 2, automatic_before_forward(args[0], args[1])) \
    X(before_checkpoint, 0, automatic_before_checkpoint()) \
    X(after_call, 3, automatic_after_call(args[1])) \
    X(begin_compiling, 2, python_none_if(progress_begin_compiling())) \
    X(end_compiling, 2, python_none_if(progress_end_compiling())) \
    X(before_backward, 2, automatic_before_backward(args[1])) \
    X(after_backward, 3, automatic_after_backward(args[0], args[1])) \
    X(before_optimizer, 2, automatic_before_optimizer(args, 0)) \
    X(before_scaler, 2, automatic_before_optimizer(args, 1)) \
    X(after_optimizer, 3, automatic_after_optimizer(args[0], args[1])) \
    X(before_replay, 2, NONE_AFTER(automatic_before_replay())) \
    X(enter_inner, 0, automatic_enter_inner()) \
    X(leave_inner, 0, automatic_leave_inner()) \
    X(abandon, 0, NONE_AFTER(automatic_abandon())) \
    X(note_new_optimizer, 0, NONE_AFTER(automatic_note_new_optimizer()))

#define X(name, expected, result) \
    static object *call_##name(object *self, object *const *args, ptrdiff_t count) \
    { \
        (void)self, (void)args; \
        return count == (expected) || python.PyErr_BadArgument() ? (result) : NULL; \
    }
BUILT_INS(X)
#undef X

int gputime_probe_export(void *dictionary)
{
    static const struct method methods[] = {
#define X(name, expected, result) {#name, call_##name, FASTCALL},
        BUILT_INS(X)
#undef X
    };
    if (!python_find())
        return 0;
    /* Our state is the process's, and holds objects that no other interpreter may touch. */
    if (python.PyInterpreterState_GetID(python.PyInterpreterState_Get()) != 0)
        return -1;
    bool is_whole = python_make_keys();
    for (size_t i = 0; is_whole && i < COUNT_OF(methods); i++) {
        object *function = python.PyCFunction_NewEx(&methods[i], NULL, NULL);
        is_whole =
            function && python.PyDict_SetItemString(dictionary, methods[i].name, function) == 0;
        python.Py_DecRef(function);
    }
    return is_whole;
}
