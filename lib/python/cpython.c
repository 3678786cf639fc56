#include "cpython.h"

#include "system.h"

struct python python;

bool python_look_up(void *place, const char *name)
{
    void *symbol = system_symbol(name);
    memcpy(place, (void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

bool python_find(void)
{
    bool is_whole = python_look_up((void *)&python.none, "_Py_NoneStruct");
#define X(result, name, parameters) is_whole &= python_look_up((void *)&python.name, #name);
    PYTHON_FUNCTIONS(X)
#undef X
    return is_whole;
}

bool python_make_keys(void)
{
    bool is_whole = true;
#define X(name) \
    is_whole = is_whole && (python.keys.name = python.PyUnicode_InternFromString(#name)) != NULL;
    PYTHON_KEYS(X)
#undef X
    return is_whole;
}

bool python_numbers(int64_t *numbers, object *tuple, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        object *item = python.PyTuple_GetItem(tuple, i);
        if (!item || !python_number(&numbers[i], item))
            return false;
    }
    return true;
}

int python_ask(object *function, object *argument)
{
    object *answer = python.PyObject_CallFunctionObjArgs(function, argument, NULL);
    int truth = answer ? python.PyObject_IsTrue(answer) : -1;
    python.Py_DecRef(answer);
    return truth;
}

object *python_catch(void)
{
    object *type, *error, *traceback;
    python.PyErr_Fetch(&type, &error, &traceback);
    python.PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback)
        python.PyException_SetTraceback(error, traceback);
    python.Py_DecRef(type);
    python.Py_DecRef(traceback);
    return error;
}

void python_keep(object **place, object *value)
{
    object *old = *place;
    *place = python_copy(value);
    python.Py_DecRef(old);
}
