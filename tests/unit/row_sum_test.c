/* The sum of several runs' rows, which are cut in different places and arrive in any order. */
#include "check.h"

#include "live/row_sum.h"

struct sent {
    struct row_record rows[16];
    size_t count;
};

static void keep(void *context, const struct record *record)
{
    struct sent *sent = context;
    assert_in_range(sent->count, 0, COUNT_OF(sent->rows) - 1);
    sent->rows[sent->count++] = record->row;
}

static struct feed running, ended = {.is_over = true};

static void add(struct row_sum *sum, size_t term, const struct feed *source, int start, int end,
                double value, enum attribution attribution)
{
    struct point own = {sum->metric, value, value, value};
    struct point how = {METRIC_JOB_ATTRIBUTION, attribution, attribution, attribution};
    row_sum_add(sum, term, source,
                &(struct row_record){0, NOBODY, start * SECOND, end * SECOND, 2, {own, how}});
}

static void assert_row(const struct sent *sent, size_t place, int start, int end, double value)
{
    assert_true(place < sent->count);
    assert_int_equal(sent->rows[place].start, start * SECOND);
    assert_int_equal(sent->rows[place].end, end * SECOND);
    assert_near(sent->rows[place].points[0].value, value, 1e-9);
}

TEST(an_amount_keeps_its_total_and_waits_for_the_slowest_run)
{
    struct sent sent = {0};
    struct record_sink sink = {keep, &sent};
    struct row_sum sum = {METRIC_TREE_CPU, NOBODY, NOBODY};
    add(&sum, 0, &running, 0, 4, 8, ATTRIBUTION_NONE);
    add(&sum, 1, &running, 1, 2, 5, ATTRIBUTION_NONE);
    row_sum_send(&sum, 4 * SECOND, &sink);
    assert_int_equal(sent.count, 2);
    add(&sum, 1, &running, 2, 4, 1, ATTRIBUTION_NONE);
    row_sum_send(&sum, 4 * SECOND, &sink);
    assert_row(&sent, 0, 0, 1, 2);
    assert_row(&sent, 1, 1, 2, 7);
    assert_row(&sent, 2, 2, 4, 5);
    row_sum_clear(&sum);
}

TEST(a_gap_in_one_run_is_a_gap_in_the_sum_but_its_end_is_not)
{
    struct sent sent = {0};
    struct row_sum sum = {METRIC_JOB_MEMORY, 0, NOBODY};
    add(&sum, 0, &ended, 0, 9, 10, ATTRIBUTION_PROCESS);
    add(&sum, 1, &ended, 0, 2, 1, ATTRIBUTION_PROCESS);
    add(&sum, 1, &ended, 4, 6, 2, ATTRIBUTION_PROCESS);
    row_sum_send(&sum, NEVER, &(struct record_sink){keep, &sent});
    assert_int_equal(sent.count, 3);
    assert_row(&sent, 0, 0, 2, 11);
    assert_row(&sent, 1, 4, 6, 12);
    assert_row(&sent, 2, 6, 9, 10);
    row_sum_clear(&sum);
}

TEST(the_rise_of_a_device_counts_once_and_a_guess_only_alone)
{
    struct sent sent = {0};
    struct row_sum sum = {METRIC_JOB_MEMORY, 0, NOBODY};
    for (size_t term = 0; term < 2; term++) {
        add(&sum, term, &ended, 0, 1, 7, ATTRIBUTION_DEVICE);
        add(&sum, term, &ended, 1, 2, 8, ATTRIBUTION_UNLISTED);
        add(&sum, term, &ended, 2, 3, term ? 9 : 3,
            term ? ATTRIBUTION_UNLISTED : ATTRIBUTION_PROCESS);
    }
    row_sum_send(&sum, NEVER, &(struct record_sink){keep, &sent});
    assert_row(&sent, 0, 0, 1, 7);
    assert_row(&sent, 1, 1, 2, 8);
    assert_exactly(row_value(&sent.rows[1], METRIC_JOB_ATTRIBUTION), ATTRIBUTION_UNLISTED);
    assert_row(&sent, 2, 2, 3, 3);
    row_sum_clear(&sum);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_amount_keeps_its_total_and_waits_for_the_slowest_run),
        cmocka_unit_test(a_gap_in_one_run_is_a_gap_in_the_sum_but_its_end_is_not),
        cmocka_unit_test(the_rise_of_a_device_counts_once_and_a_guess_only_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
