#include "line_trace.h"

#include <stdlib.h>

/* The size of a trace goes by its operators, and this is about as many in the forward passes. */
#define MOST_LINES 100000
#define SHORTEST_KEPT (5 * MICROSECOND) /* no operator fits in less */
#define CHECK_PERIOD (20 * MILLISECOND)

enum { TRACE_LINE = 2, TRACE_RETURN = 3 };

typedef int trace_function(object *unused, object *frame, int event, object *argument);

/* These are outside the stable ABI, but every CPython since 3.9 has them. */
static struct {
    void (*set_trace)(trace_function *function, object *argument);
    object *(*code_of)(object *frame), *(*caller_of)(object *frame);
    int (*line_of)(object *frame);
} frames;

static struct {
    object *counts_file, *on_check, *files; /* the last has the first's answers */
    int64_t due, next_check;
    struct run_line {
        int64_t start;
        object *code; /* NULL while no line that counts is running */
        int line;
    } *lines;
    size_t count;
} trace;

/* Sets a new reference to the frame's code if its lines count, or else NULL. */
static bool find_code(object *frame, object **code)
{
    *code = frames.code_of(frame);
    object *file = python.PyObject_GetAttr(*code, python.keys.co_filename);
    object *known = file ? python_entry(trace.files, file) : NULL;
    int counts = known ? python.PyObject_IsTrue(known) : -1;
    counts = file && !known ? python_ask(trace.counts_file, file) : counts;
    python.Py_DecRef(file);
    if (counts != 1)
        python_keep(code, NULL);
    return counts >= 0;
}

/* Takes over the reference. */
static void add_line(object *code, int line, int64_t now)
{
    if (!trace.lines) { /* Python code that this has called may have ended the trace */
        python.Py_DecRef(code);
        return;
    }
    struct run_line *last = trace.count > 0 ? &trace.lines[trace.count - 1] : NULL;
    if (last && (now - last->start < SHORTEST_KEPT || trace.count == MOST_LINES))
        python.Py_DecRef(last->code);
    else
        last = &trace.lines[trace.count++];
    *last = (struct run_line){now, code, line};
    trace.due = trace.count == MOST_LINES ? MIN(trace.due, now) : trace.due;
}

/* The line of the nearest caller that counts goes on. */
static bool return_to(object *caller, int64_t now)
{
    object *frame = python_copy(caller), *code = NULL;
    bool is_found = true;
    while (frame && (is_found = find_code(frame, &code)) && !code) {
        object *next = frames.caller_of(frame);
        python.Py_DecRef(frame);
        frame = next;
    }
    add_line(code, code ? frames.line_of(frame) : 0, now);
    python.Py_DecRef(frame);
    return is_found;
}

static int on_event(object *unused, object *frame, int event, object *argument)
{
    (void)unused, (void)argument;
    object *code;
    if (!trace.lines || (event != TRACE_LINE && event != TRACE_RETURN))
        return 0;
    if (!find_code(frame, &code))
        return -1;
    if (!code && event == TRACE_LINE)
        return 0;
    int64_t now = system_now();
    bool is_whole = true;
    if (event == TRACE_LINE) {
        add_line(code, frames.line_of(frame), now);
    } else {
        object *caller = frames.caller_of(frame);
        is_whole = !code || !caller || return_to(caller, now);
        if (!caller)
            trace.due = trace.next_check = now;
        python.Py_DecRef(caller);
        python.Py_DecRef(code);
    }
    if (!is_whole || now < trace.next_check)
        return is_whole ? 0 : -1;
    trace.next_check = now + CHECK_PERIOD;
    object *is_over = python.PyBool_FromLong(now >= trace.due);
    int answer = python_ask(trace.on_check, is_over);
    python.Py_DecRef(is_over);
    return answer < 0 ? -1 : 0;
}

object *line_trace_start(object *const *arguments)
{
    int64_t longest;
    if (!python_number(&longest, arguments[3]))
        return NULL;
    bool is_ready = !trace.lines && python_look_up((void *)&frames.set_trace, "PyEval_SetTrace") &&
                    python_look_up((void *)&frames.code_of, "PyFrame_GetCode") &&
                    python_look_up((void *)&frames.caller_of, "PyFrame_GetBack") &&
                    python_look_up((void *)&frames.line_of, "PyFrame_GetLineNumber") &&
                    (trace.lines = system_allocate(MOST_LINES * sizeof *trace.lines)) != NULL;
    if (!is_ready)
        return python_none_if(python.PyErr_BadArgument());
    python_keep(&trace.files, arguments[0]);
    python_keep(&trace.counts_file, arguments[1]);
    python_keep(&trace.on_check, arguments[2]);
    trace.due = system_now() + longest;
    frames.set_trace(on_event, NULL);
    return python_copy(python.none);
}

object *line_trace_stop(object *take, object *is_replaced)
{
    struct run_line *lines = trace.lines;
    size_t count = lines ? trace.count : 0;
    trace.lines = NULL;
    trace.count = 0;
    if (lines && python.PyObject_IsTrue(is_replaced) == 0)
        frames.set_trace(NULL, NULL);
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        if (is_whole && take != python.none) {
            object *line =
                python.Py_BuildValue("(LOi)", (long long)lines[i].start,
                                     lines[i].code ? lines[i].code : python.none, lines[i].line);
            is_whole = line && python_ask(take, line) >= 0;
            python.Py_DecRef(line);
        }
        python.Py_DecRef(lines[i].code);
    }
    free(lines);
    return python_none_if(is_whole);
}
