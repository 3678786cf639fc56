#include "summary/training_mean.h"

#include "check.h"

#define TICK (200 * MILLISECOND)

/* Steps of that many ticks at 90 %, with a pause at 0 % after each ten. Readings lag by so many. */
static double mean_of_run(int64_t ticks_a_step, int64_t ticks_a_pause, int64_t lag)
{
    const struct phase_record steps = {.kind = STEPS_OPTIMIZER};
    struct stretches stretches = {0};
    struct training_mean mean = {0};
    int64_t period = 10 * ticks_a_step + ticks_a_pause, last_end = 0, trained = 0;
    for (int64_t tick = MIN(lag, 0); tick < 8 * period + MAX(lag, 0); tick++) {
        int64_t within = tick % period, read = tick - lag;
        if (tick >= 0 && tick < 8 * period && within < 10 * ticks_a_step &&
            (within + 1) % ticks_a_step == 0) {
            double time = seconds_of(ticks_a_step * TICK);
            struct row_record row = {
                NOBODY, 0, last_end, (tick + 1) * TICK, 1, {{METRIC_STEP_TRAINING_TIME, time}}};
            stretches_take(&stretches, &steps, &row);
            last_end = row.end;
            trained += ticks_a_step * TICK;
        }
        if (read >= 0)
            training_mean_add(&stretches, &mean, read % period < 10 * ticks_a_step ? 90 : 0,
                              &(struct row_record){.start = read * TICK, .end = (read + 1) * TICK});
    }
    return training_mean(&stretches, &mean, seconds_of(trained));
}

TEST(pauses_are_left_out_whichever_rows_come_first)
{
    for (int64_t lag = -5; lag <= 10; lag += 5) {
        assert_true(fabs(mean_of_run(1, 7, lag) - 90) < 1e-6);
        assert_true(fabs(mean_of_run(2, 500, lag) - 90) < 1e-6);
        assert_true(fabs(mean_of_run(100, 300, lag) - 90) < 1e-6);
    }
}

TEST(without_steps_there_is_no_mean)
{
    struct training_mean mean = {0};
    training_mean_add(&(struct stretches){0}, &mean, 50, &(struct row_record){.end = SECOND});
    assert_true(isnan(training_mean(&(struct stretches){0}, &mean, 1)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pauses_are_left_out_whichever_rows_come_first),
        cmocka_unit_test(without_steps_there_is_no_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
