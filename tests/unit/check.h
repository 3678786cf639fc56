/* cmocka, and what every test wants beside it. */
#ifndef GPUTIME_TESTS_CHECK_H
#define GPUTIME_TESTS_CHECK_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/buffer.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* cmocka's own compares floats, which cannot tell byte counts apart. */
#define assert_near(actual, expected, tolerance) \
    check_near((double)(actual), (double)(expected), (double)(tolerance), __FILE__, __LINE__)
#define assert_exactly(actual, expected) assert_near(actual, expected, 0)

static inline void check_near(double actual, double expected, double tolerance, const char *file,
                              int line)
{
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

/* Also frees the buffer. */
#define assert_written(out, expected) \
    do { \
        assert_string_equal(buffer_text(out), expected); \
        buffer_free(out); \
    } while (0)

/* A text_list of literals, which is not to be freed. */
#define TEXTS(...) \
    ((struct text_list){(char *[]){__VA_ARGS__}, COUNT_OF(((char *[]){__VA_ARGS__}))})

/* SplitMix64, so that a seed does not depend on the C library. */
static inline uint64_t random_next(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static inline unsigned random_below(uint64_t *seed, size_t limit)
{
    return (unsigned)(random_next(seed) % limit);
}

#endif
