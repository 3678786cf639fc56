/* Constants and one-liners that every layer uses. */
#ifndef GPUTIME_BASE_COMMON_H
#define GPUTIME_BASE_COMMON_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

#ifdef __GNUC__
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

/* Times are nanoseconds unless their name says otherwise. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

/* Unknown is never zero: it is this for an integer and NAN for a double. */
#define UNKNOWN INT64_MIN

static inline double number_or_nan(int64_t value)
{
    return value == UNKNOWN ? (double)NAN : (double)value;
}

/* These two spare every start the loading of libm. The value must fit. */
static inline int64_t nearest_integer(double value)
{
    return (int64_t)(value < 0 ? value - 0.5 : value + 0.5);
}

static inline double larger_known(double a, double b)
{
    return isnan(b) || a > b ? a : b;
}

static inline double seconds_of(int64_t nanoseconds)
{
    return number_or_nan(nanoseconds) / (double)SECOND;
}

#endif
