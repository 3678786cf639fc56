#include "gauge.h"

#include <string.h>

#include "system.h"

/* As ledger.Reading. */
enum { ALLOCATED, PEAK, RESERVED, RESERVED_PEAK, RETRIES, FIGURE_COUNT };

/* Where those lie in PyTorch's DeviceStats, in words from the first: see torch_counters.py. */
static const size_t places[RETRIES] = {
    [ALLOCATED] = 0, [PEAK] = 1, [RESERVED] = 12, [RESERVED_PEAK] = 13};

/* The sum of all that was ever reserved. A retry adds to it, or else ends in an error. */
#define PLACE_OF_RESERVED_EVER 14

static object *reader, *error_handler; /* NULL until the job starts an allocator */

static struct {
    object *statistics, *device;      /* NULL unless the readings are delegated */
    const volatile int64_t *counters; /* NULL unless they can be read in place */
    int64_t figures[FIGURE_COUNT], most_allocated, reserved_ever, until;
    int64_t count, low, high;
} delegated;

/* This and the next two are false for anything unexpected, with or without an exception. */
static bool parse(int64_t figures[FIGURE_COUNT], object *statistics)
{
    object *used =
        python_entry(python_entry(statistics, python.keys.allocated_bytes), python.keys.all);
    object *held =
        python_entry(python_entry(statistics, python.keys.reserved_bytes), python.keys.all);
    object *values[FIGURE_COUNT] = {
        [ALLOCATED] = python_entry(used, python.keys.current),
        [PEAK] = python_entry(used, python.keys.peak),
        [RESERVED] = python_entry(held, python.keys.current),
        [RESERVED_PEAK] = python_entry(held, python.keys.peak),
        [RETRIES] = python_entry(statistics, python.keys.num_alloc_retries),
    };
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        if (!values[i] || !python_number(&figures[i], values[i]))
            return false;
    return true;
}

static bool fetch(int64_t figures[FIGURE_COUNT])
{
    /* Should the call run bytecode, another thread may end the delegation meanwhile. */
    object *function = python_copy(delegated.statistics), *device = python_copy(delegated.device);
    object *statistics = python.PyObject_CallFunctionObjArgs(function, device, NULL);
    bool is_parsed = parse(figures, statistics);
    python.Py_DecRef(statistics);
    python.Py_DecRef(device);
    python.Py_DecRef(function);
    return is_parsed && delegated.statistics == function;
}

/* Without the allocator's lock. Whatever another thread has half changed counts as news. */
static bool look(int64_t figures[FIGURE_COUNT])
{
    for (size_t i = 0; i < COUNT_OF(places); i++)
        figures[i] = delegated.counters[places[i]];
    figures[RETRIES] = delegated.figures[RETRIES];
    return delegated.counters[PLACE_OF_RESERVED_EVER] == delegated.reserved_ever;
}

static bool read_without_news(struct reading *reading)
{
    int64_t figures[FIGURE_COUNT];
    bool is_read = delegated.counters ? look(figures) : fetch(figures);
    if (!is_read || figures[ALLOCATED] > delegated.most_allocated)
        return false;
    for (size_t i = PEAK; i < FIGURE_COUNT; i++)
        if (figures[i] != delegated.figures[i])
            return false;
    delegated.count++;
    delegated.figures[ALLOCATED] = figures[ALLOCATED];
    delegated.low = MIN(delegated.low, figures[ALLOCATED]);
    delegated.high = MAX(delegated.high, figures[ALLOCATED]);
    *reading = (struct reading){figures[ALLOCATED], figures[RESERVED], figures[PEAK]};
    return true;
}

/* argument may be NULL. The function gives the levels. */
static bool ask(struct reading *reading, object *function, object *argument)
{
    int64_t levels[3];
    object *result = python.PyObject_CallFunctionObjArgs(function, argument, NULL);
    bool is_read = result && python_numbers(levels, result, COUNT_OF(levels));
    python.Py_DecRef(result);
    if (is_read)
        *reading = (struct reading){levels[0], levels[1], levels[2]};
    return is_read;
}

bool gauge_read(struct reading *reading)
{
    *reading = (struct reading){-1, -1, -1};
    if (delegated.statistics && system_now() < delegated.until) {
        if (read_without_news(reading))
            return true;
        if (python.PyErr_Occurred()) {
            object *error = python_catch();
            bool is_handled = ask(reading, error_handler, error);
            python.Py_DecRef(error);
            return is_handled;
        }
    }
    return !reader || ask(reading, reader, NULL);
}

object *gauge_use_reader(object *const *args)
{
    if (!reader) {
        error_handler = python_copy(args[1]);
        reader = python_copy(args[0]);
    }
    return python_copy(python.none);
}

/* They are trusted only from one reading that they agree with to the next. */
static void use_counters(int64_t address)
{
    int64_t figures[FIGURE_COUNT];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    delegated.counters = address > 0 ? (const volatile int64_t *)(intptr_t)address : NULL;
    if (!delegated.counters)
        return;
    delegated.reserved_ever = delegated.counters[PLACE_OF_RESERVED_EVER];
    if (!look(figures) || memcmp(figures, delegated.figures, sizeof figures) != 0)
        delegated.counters = NULL;
}

object *gauge_delegate(object *const *args)
{
    int64_t address, duration;
    if (!python_number(&address, args[2]) ||
        !python_numbers(delegated.figures, args[3], FIGURE_COUNT) ||
        !python_number(&delegated.most_allocated, args[4]) || !python_number(&duration, args[5]))
        return NULL;
    use_counters(address);
    delegated.until = reader ? system_now() + duration : 0;
    delegated.count = 0;
    delegated.low = INT64_MAX;
    delegated.high = INT64_MIN;
    python_keep(&delegated.device, args[1]);
    python_keep(&delegated.statistics, args[0]);
    return python_copy(python.none);
}

object *gauge_collect(object *const *args)
{
    (void)args;
    long long low = delegated.low, high = delegated.high, last = delegated.figures[ALLOCATED];
    bool has_read = delegated.count > 0;
    delegated.count = 0;
    python_keep(&delegated.statistics, NULL);
    return has_read ? python.Py_BuildValue("(LLL)", low, high, last) : python.Py_BuildValue("()");
}
