#include "base/histogram.h"

#include <stdlib.h>

#include "check.h"

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

TEST(a_few_durations_give_the_exact_median)
{
    struct histogram median = {0};
    assert_true(isnan(histogram_median(&median)));
    histogram_add(&median, INT64_MAX);
    histogram_add(&median, 0);
    histogram_add(&median, 204000001);
    assert_exactly(histogram_median(&median), 204000001);
    histogram_add(&median, 255);
    assert_exactly(histogram_median(&median), 102000128);
    histogram_free(&median);
}

TEST(any_number_of_durations_give_it_to_four_in_a_thousand)
{
    static int64_t durations[5001];
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round;
        struct histogram median = {0};
        for (size_t i = 0; i < COUNT_OF(durations); i++) {
            durations[i] = (int64_t)(random_next(&seed) >> (10 + round + random_below(&seed, 4)));
            histogram_add(&median, durations[i]);
        }
        qsort(durations, COUNT_OF(durations), sizeof *durations, ascending);
        assert_near(histogram_median(&median), durations[2500], 0.004 * (double)durations[2500]);
        histogram_free(&median);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_durations_give_the_exact_median),
        cmocka_unit_test(any_number_of_durations_give_it_to_four_in_a_thousand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
