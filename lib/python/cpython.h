/*
 * What the library uses of CPython, all of it in the stable ABI. It is looked up by name, so the
 * build needs no headers and serves every version.
 *
 * Throughout this directory, NULL and false mean that an exception is set unless a comment says
 * otherwise. builtins.c lists what Python calls, and _probe/library.py gives the types.
 */
#ifndef GPUTIME_LIB_PYTHON_CPYTHON_H
#define GPUTIME_LIB_PYTHON_CPYTHON_H

#include "system.h"

typedef struct python_object object;

/* PyMethodDef, for METH_FASTCALL */
struct method {
    const char *name;
    object *(*function)(object *self, object *const *args, ptrdiff_t count);
    int flags;
    const char *doc;
};
enum { FASTCALL = 0x80 };

#define PYTHON_FUNCTIONS(X) \
    X(object *, PyBool_FromLong, (long)) \
    X(char *, PyBytes_AsString, (object *)) \
    X(object *, PyCFunction_NewEx, (const struct method *, object *, object *)) \
    X(int, PyCallable_Check, (object *)) \
    X(int, PyDict_Contains, (object *, object *)) \
    X(object *, PyDict_GetItem, (object *, object *)) \
    X(int, PyDict_SetItemString, (object *, const char *, object *)) \
    X(int, PyErr_BadArgument, (void)) \
    X(void, PyErr_Fetch, (object **, object **, object **)) \
    X(void, PyErr_NormalizeException, (object **, object **, object **)) \
    X(object *, PyErr_Occurred, (void)) \
    X(int, PyException_SetTraceback, (object *, object *)) \
    X(void *, PyInterpreterState_Get, (void)) \
    X(int64_t, PyInterpreterState_GetID, (void *)) \
    X(unsigned long long, PyLong_AsUnsignedLongLongMask, (object *)) \
    X(object *, PyLong_FromLongLong, (long long)) \
    X(object *, PyLong_FromVoidPtr, (void *)) \
    X(object *, PyObject_CallFunctionObjArgs, (object *, ...)) \
    X(object *, PyObject_GetAttr, (object *, object *)) \
    X(object *, PyObject_GetAttrString, (object *, const char *)) \
    X(int, PyObject_IsTrue, (object *)) \
    X(int, PySet_Add, (object *, object *)) \
    X(int, PySet_Clear, (object *)) \
    X(int, PySet_Contains, (object *, object *)) \
    X(object *, PySet_New, (object *)) \
    X(unsigned long, PyThread_get_thread_ident, (void)) \
    X(object *, PyTuple_GetItem, (object *, ptrdiff_t)) \
    X(ptrdiff_t, PyTuple_Size, (object *)) \
    X(object *, PyUnicode_InternFromString, (const char *)) \
    X(object *, Py_BuildValue, (const char *, ...)) \
    X(void, Py_DecRef, (object *)) \
    X(int, Py_EnterRecursiveCall, (const char *)) \
    X(void, Py_IncRef, (object *)) \
    X(void, Py_LeaveRecursiveCall, (void))

/* Of PyTorch's dictionaries and keyword arguments, and of code objects. */
#define PYTHON_KEYS(X) \
    X(_is_compiling_flag) \
    X(_worker_info) \
    X(accumulate_grad) \
    X(all) \
    X(allocated_bytes) \
    X(closure) \
    X(co_filename) \
    X(compile_context) \
    X(current) \
    X(num_alloc_retries) \
    X(optimizer) \
    X(peak) \
    X(reserved_bytes)

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations */
extern struct python {
    object *none;
#define X(result, name, parameters) result(*name) parameters;
    PYTHON_FUNCTIONS(X)
#undef X
    struct {
#define X(name) object *name;
        PYTHON_KEYS(X)
#undef X
    } keys;
} python;
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fills in the above but for the keys. False, without an exception, if this is no CPython. */
bool python_find(void);
bool python_make_keys(void);

/* Sets the pointer at place, which may be a function pointer. False if there is no such symbol. */
bool python_look_up(void *place, const char *name);

static inline object *python_copy(object *value)
{
    python.Py_IncRef(value);
    return value;
}

static inline object *python_none_if(bool has_succeeded)
{
    return has_succeeded ? python_copy(python.none) : NULL;
}

/* Borrowed. NULL, without an exception, for a missing key and for what is no dictionary. */
static inline object *python_entry(object *dictionary, object *key)
{
    return dictionary ? python.PyDict_GetItem(dictionary, key) : NULL;
}

static inline bool python_number(int64_t *number, object *value)
{
    *number = (int64_t)python.PyLong_AsUnsignedLongLongMask(value);
    return *number != -1 || !python.PyErr_Occurred();
}

bool python_numbers(int64_t *numbers, object *tuple, ptrdiff_t count);

/* Calls function with one argument, or none for NULL. The result's truth, or -1. */
int python_ask(object *function, object *argument);

/* Clears the exception that is set, and returns it with its traceback. */
object *python_catch(void);

/* Keeps a reference to value, which may be NULL, at place. */
void python_keep(object **place, object *value);

#endif
