/* What no test can wait for: days of history, and the way back into a long recording. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "export/prometheus/page.h"
#include "format/encoder.h"
#include "format/wire.h"
#include "json_syntax.h"
#include "live/player.h"
#include "os/os.h"
#include "view/dashboard/dashboard.h"

#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define ROW (200 * MILLISECOND)

static const struct record a_gpu = {RECORD_GPU, .gpu = {0, 3, "GPU-1", "A", .memory_total = GIB}};

static struct record row_of(enum metric_id metric, int64_t start, int64_t end, double value)
{
    return (struct record){RECORD_ROW,
                           .row = {0, NOBODY, start, end, 1, {{metric, value, value, value}}}};
}

static struct feed *machine_feed(void)
{
    struct feed *feed = feed_new(false, CURVES_OF_ALL, TIERS_OF_A_DAY);
    feed_take(feed, &(struct record){RECORD_RUN, .run = {.mode = RUN_MACHINE}});
    feed_take(feed, &a_gpu);
    return feed;
}

static void add_row(struct feed *feed, enum metric_id metric, int64_t start, int64_t end,
                    double value)
{
    struct record record = row_of(metric, start, end, value);
    feed_take(feed, &record);
}

static struct bin total_of(const struct series *series)
{
    struct bin total = series->bins[0];
    for (const struct bin *bin = series->bins + 1; bin < series->bins + series->count; bin++)
        total = (struct bin){total.start,
                             bin->end,
                             MIN(total.min, bin->min),
                             MAX(total.max, bin->max),
                             total.sum + bin->sum,
                             total.weight + bin->weight};
    return total;
}

TEST(every_window_keeps_its_extremes_after_three_days)
{
    static const int64_t windows[] = {60 * SECOND, 900 * SECOND, HOUR, 6 * HOUR, DAY};
    const int64_t end = 3 * DAY, length = 20 * MILLISECOND;
    struct feed *feed = machine_feed();
    /* Each window has a spike and a dip of its own at its very start; the oldest have expired. */
    add_row(feed, METRIC_GPU_POWER, 0, length, 9999);
    int64_t time = length;
    for (size_t i = COUNT_OF(windows); i-- > 0;) {
        for (int64_t next; time < end - windows[i]; time = next) {
            next = MIN(time + 7 * SECOND, end - windows[i]);
            add_row(feed, METRIC_GPU_POWER, time, next, 100);
        }
        add_row(feed, METRIC_GPU_POWER, time, time + length, 110 + (double)i);
        add_row(feed, METRIC_GPU_POWER, time + length, time + 2 * length, 90 - (double)i);
        time += 2 * length;
    }
    add_row(feed, METRIC_GPU_POWER, time, end, 100);

    const struct curve *curve = &feed->history.curves[0];
    assert_int_equal(curve->owner, 3);
    for (size_t i = 0; i < COUNT_OF(windows); i++) {
        size_t tier = history_tier_for(&feed->history, windows[i]);
        struct series cells = history_cells(curve, tier, end - windows[i], NEVER);
        struct bin total = total_of(&cells);
        assert_in_range(cells.count, 300, 900);
        assert_exactly(total.max, 110 + i);
        assert_exactly(total.min, 90 - i);
        assert_near(bin_mean(&total), 100, 1e-9);
        assert_near(total.weight, seconds_of(windows[i]), 1e-6);
        series_free(&cells);
    }
    struct series all = history_cells(curve, TIERS_OF_A_DAY - 1, 0, NEVER);
    assert_exactly(total_of(&all).max, 114);
    series_free(&all);
    feed_free(feed);
}

TEST(a_gap_stays_empty_when_the_ring_comes_round)
{
    struct feed *feed = machine_feed();
    add_row(feed, METRIC_GPU_POWER, 0, 900 * SECOND, 50);
    add_row(feed, METRIC_GPU_POWER, 1700 * SECOND, 1701 * SECOND, 60);
    struct series cells = history_cells(&feed->history.curves[0], 1, 895 * SECOND, NEVER);
    assert_int_equal(cells.count, 6);
    assert_int_equal(cells.bins[4].end, 900 * SECOND);
    assert_int_equal(cells.bins[5].start, 1700 * SECOND);
    series_free(&cells);
    feed_free(feed);
}

TEST(the_present_is_the_mean_since_the_last_look_and_expires)
{
    struct feed *feed = machine_feed();
    const struct device *gpu = feed->state.catalog.gpus[0];
    assert_true(state_gpu_is_stale(&feed->state, gpu, 0));
    add_row(feed, METRIC_GPU_UTILIZATION, 0, SECOND, 7);
    state_end_period(&feed->state);
    add_row(feed, METRIC_GPU_UTILIZATION, SECOND, 2 * SECOND, 100);
    add_row(feed, METRIC_GPU_UTILIZATION, 2 * SECOND, 5 * SECOND, 0);
    state_end_period(&feed->state);
    assert_exactly(state_gpu_value(&feed->state, gpu, METRIC_GPU_UTILIZATION), 25);
    assert_false(state_gpu_is_stale(&feed->state, gpu, 7 * SECOND));
    assert_true(state_gpu_is_stale(&feed->state, gpu, 9 * SECOND));

    add_row(feed, METRIC_GPU_MEMORY, 0, 60 * SECOND, 1);
    assert_true(isnan(state_gpu_value(&feed->state, gpu, METRIC_GPU_UTILIZATION)));
    feed_free(feed);
}

TEST(processes_and_problems_do_not_pile_up)
{
    struct feed *feed = machine_feed();
    for (int64_t number = 0; number < 100000; number++) {
        struct record process = {RECORD_PROCESS, .process = {number, 0, 1000 + number, .user = "u",
                                                             .command = TEXTS("python")}};
        feed_take(feed, &process);
        process.process = (struct process_record){number - 2, .has_left = 1};
        feed_take(feed, &process);
        struct record problem = record_event(EVENT_PROBLEM, number * SECOND, number % 40);
        problem.event.name = problem.event.text = "gpu-lost";
        feed_take(feed, &problem);
    }
    assert_int_equal(feed->state.process_count, 2);
    assert_int_equal(feed->state.processes[0].facts.pid, 100998);
    assert_int_equal(feed->state.problem_count, MAX_STATE_PROBLEMS);
    assert_int_equal(feed->state.problems[MAX_STATE_PROBLEMS - 1].time, 99999 * SECOND);
    feed_free(feed);
}

static double power_at(int64_t time)
{
    return random_below(&(uint64_t){(uint64_t)time}, 700);
}

static struct buffer long_recording(int64_t duration)
{
    struct encoder encoder = {0};
    wire_add_file_header(&encoder.frames);
    encoder_add(&encoder, &(struct record){RECORD_RUN, .run = {"ab", .interval = ROW}});
    encoder_add(&encoder, &a_gpu);
    for (int64_t time = 0; time < duration; time += ROW) {
        struct record row = row_of(METRIC_GPU_POWER, time, time + ROW, power_at(time));
        encoder_add(&encoder, &row);
        /* Rows that are written long after they began. */
        if ((time + ROW) % (600 * SECOND) == 0) {
            row = row_of(METRIC_GPU_TEMPERATURE, time + ROW - 600 * SECOND, time + ROW, 40);
            encoder_add(&encoder, &row);
        }
        if (time % HOUR == 0)
            encoder_add(&encoder, &(struct record){RECORD_MARK, .mark = {time, .name = "epoch"}});
        if (time % SECOND == 0)
            encoder_flush(&encoder);
    }
    encoder_flush(&encoder);
    struct buffer bytes = encoder.frames;
    encoder.frames = (struct buffer){0};
    encoder_free(&encoder);
    return bytes;
}

static void play(struct player *player, const struct buffer *bytes)
{
    char path[] = "live_test.XXXXXX";
    struct error err;
    int handle = mkstemp(path);
    assert_true(os_write(handle, bytes->data, bytes->size));
    os_close(handle);
    player_start(player, NULL, MAX_TIERS);
    assert_true(player_open(player, path, &err));
    unlink(path);
    while (player_read(player))
        continue;
}

TEST(an_excerpt_has_the_stored_rows_wherever_it_lies)
{
    struct buffer bytes = long_recording(2 * HOUR);
    static const int64_t starts[] = {0, HOUR - SECOND, HOUR + 777 * ROW, 2 * HOUR - 4 * SECOND};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct player player;
        play(&player, &bytes);
        assert_in_range(player.runs->waypoint_count, 4, 100);
        player_turn_into_excerpt(&player, starts[i], starts[i] + 20 * ROW);
        const struct history *history = &player.feed->history;
        assert_int_equal(history->curve_count, 2);
        assert_int_equal(history->marks.count, i < 2);
        const struct series *power = &history->curves[0].excerpt;
        assert_int_equal(power->count, 20);
        for (int64_t n = 0; n < 20; n++) {
            assert_int_equal(power->bins[n].start, starts[i] + n * ROW);
            assert_exactly(power->bins[n].max, power_at(starts[i] + n * ROW));
        }
        assert_near(total_of(&history->curves[1].excerpt).weight, 4, 1e-9);
        player_stop(&player);
    }
    buffer_free(&bytes);
}

TEST(the_present_of_a_recording_is_its_last_second)
{
    struct buffer bytes = long_recording(30 * SECOND);
    struct player player;
    play(&player, &bytes);
    double sum = 0;
    for (int64_t time = 29 * SECOND; time < 30 * SECOND; time += ROW)
        sum += power_at(time);
    const struct state *present = &player.feed->state;
    assert_near(state_gpu_value(present, present->catalog.gpus[0], METRIC_GPU_POWER), sum / 5,
                1e-6);
    player_stop(&player);
    buffer_free(&bytes);
}

static void add_steps(struct feed *feed, int64_t phase, int64_t start, double count, double time)
{
    int64_t end = start + ROW * (time > 0);
    struct record record = row_of(METRIC_STEP_COUNT, start, end, count);
    record.row.gpu = NOBODY;
    record.row.process = phase;
    if (time > 0)
        record.row.points[record.row.count++] = (struct point){METRIC_STEP_TIME, time, time, time};
    feed_take(feed, &record);
}

TEST(the_first_step_has_no_time_and_so_no_weight)
{
    struct feed *feed = machine_feed();
    add_steps(feed, 0, SECOND, 2, 0.2);
    add_steps(feed, 0, SECOND + ROW, 4, 0.05);
    /* Here the first step has a row of its own. */
    add_steps(feed, 1, SECOND, 1, 0);
    add_steps(feed, 1, SECOND, 1, 0.2);
    add_steps(feed, 1, SECOND + ROW, 4, 0.05);
    add_steps(feed, 2, SECOND, 1, 0);
    add_steps(feed, 2, SECOND, 5, 0.08);
    for (int64_t phase = 0; phase < 3; phase++) {
        const struct curve *curve = history_curve(&feed->history, METRIC_STEP_TIME, phase);
        struct bin steps = ring_total(&curve->rings[TIER_OF_SECONDS], 0, NEVER);
        assert_near(steps.weight, 5, 1e-9);
        assert_near(bin_mean(&steps), 0.08, 1e-9);
    }
    feed_free(feed);
}

TEST(steps_without_a_time_have_a_number_too)
{
    struct feed *feed = machine_feed();
    add_steps(feed, 0, SECOND, 1, 0);
    add_steps(feed, 0, SECOND, 4, 0.05);
    add_steps(feed, 0, 3 * SECOND, 3, 0);
    add_steps(feed, 0, 5 * SECOND, 2, 0.1);
    const struct curve *curve = history_curve(&feed->history, METRIC_STEP_COUNT, 0);
    const double before[] = {0, 0, 5, 5, 8, 8, 10};
    for (size_t i = 0; i < COUNT_OF(before); i++) {
        int64_t time = (int64_t)i * SECOND;
        assert_near(history_weight_before(&feed->history, curve, TIER_OF_SECONDS, time), before[i],
                    1e-9);
    }
    feed_free(feed);
}

/* Adds a second of the job's memory, and returns the highest that its curve then has. */
static double peak_after(struct feed *feed, double bytes, double attribution)
{
    int64_t start = feed->state.newest_time;
    struct record record = row_of(METRIC_JOB_MEMORY, start, start + SECOND, bytes);
    record.row.points[record.row.count++] =
        (struct point){METRIC_JOB_ATTRIBUTION, attribution, attribution, attribution};
    history_mark_told(&feed->history);
    feed_take(feed, &record);
    assert_int_equal(feed->history.curve_count, 1);
    struct series cells = history_cells(&feed->history.curves[0], 1, 0, NEVER);
    double peak = total_of(&cells).max;
    series_free(&cells);
    return peak;
}

TEST(unlisted_memory_is_the_jobs_until_a_list_shows_the_job)
{
    struct feed *feed = machine_feed();
    assert_exactly(peak_after(feed, 9, ATTRIBUTION_UNLISTED), 9);
    assert_exactly(peak_after(feed, 2, ATTRIBUTION_PROCESS), 2);
    assert_int_equal(feed->history.curves[0].changed_from, 0);
    assert_exactly(peak_after(feed, 7, ATTRIBUTION_UNLISTED), 2);
    feed_free(feed);
}

TEST(a_rare_reading_of_activity_lasts_until_the_next_is_due)
{
    struct feed *feed = machine_feed();
    const struct device *gpu = feed->state.catalog.gpus[0];
    add_row(feed, METRIC_GPU_SM_ACTIVITY, 0, 20 * SECOND, 40);
    add_row(feed, METRIC_GPU_MEMORY, 0, 45 * SECOND, 1);
    assert_exactly(state_gpu_value(&feed->state, gpu, METRIC_GPU_SM_ACTIVITY), 40);
    add_row(feed, METRIC_GPU_MEMORY, 45 * SECOND, 60 * SECOND, 1);
    assert_true(isnan(state_gpu_value(&feed->state, gpu, METRIC_GPU_SM_ACTIVITY)));
    feed_free(feed);
}

TEST(totals_follow_a_gpu_into_a_stream_that_numbers_it_differently)
{
    struct feed *feed = machine_feed();
    add_row(feed, METRIC_GPU_ENERGY, 0, SECOND, 100);
    for (int64_t code = 0; code < 40; code++)
        feed_take(feed, &(struct record){RECORD_EVENT, .event = {EVENT_XID, .number = code / 2}});

    state_free(&feed->state);
    feed_take(feed, &(struct record){RECORD_GPU, .gpu = {0, 0, "GPU-2"}});
    feed_take(feed, &(struct record){RECORD_GPU, .gpu = {1, 2, "GPU-1"}});
    add_row(feed, METRIC_GPU_ENERGY, SECOND, 2 * SECOND, 7);
    struct record row = row_of(METRIC_GPU_ENERGY, SECOND, 3 * SECOND, 60);
    row.row.gpu = 1;
    feed_take(feed, &row);

    struct gpu_totals *totals = totals_of(&feed->totals, 1);
    counter_set_advance(&totals->sets[COUNTERS_OF_ENERGY], 2 * SECOND + COUNTER_SHORTEST_DELAY);
    assert_near(counter_set_total(&totals->sets[COUNTERS_OF_ENERGY], 0), 130, 1e-9);
    assert_int_equal(totals->xid_count, 40);
    assert_int_equal(totals->xid_code_count, MAX_XID_CODES);
    assert_int_equal(totals->xids[0].code, 20 - MAX_XID_CODES);
    assert_int_equal(totals_of(&feed->totals, 0)->xid_count, 0);
    feed_free(feed);
}

static int64_t wild_number(uint64_t *seed)
{
    static const int64_t numbers[] = {UNKNOWN, -1, 0, 0, 1, 2, 5, 64, INT64_MAX, INT64_MIN + 1};
    return numbers[random_below(seed, COUNT_OF(numbers))];
}

static struct record wild_record(uint64_t *seed)
{
    int64_t a = wild_number(seed), b = wild_number(seed), c = wild_number(seed);
    int64_t start = (int64_t)random_below(seed, 1u << 30) * MILLISECOND << random_below(seed, 10);
    start -= start % MILLISECOND;
    struct record row = row_of(random_below(seed, METRIC_COUNT), start, start * 2, (double)a);
    row.row.gpu = (int64_t)random_below(seed, 3) - 1;
    row.row.process = (int64_t)random_below(seed, 3) - 1;
    const struct record records[] = {
        {RECORD_RUN, .run = {.started_at = a, .mode = b, .interval = c}},
        {RECORD_GPU, .gpu = {a, b, a & 1 ? "GPU-2" : NULL, .memory_total = c}},
        {RECORD_PROCESS, .process = {a, b, c, .has_left = c}},
        {RECORD_EVENT, .event = {1 + (a & 1), b, c, "\xff", "\"", a}},
        {RECORD_MARK, .mark = {a, b, c}},
        {RECORD_OOM, .oom = {a, b, c}},
        {RECORD_PHASE, .phase = {a, b, c}},
        {RECORD_ALLOCATOR, .allocator = {a, b, c}},
        {RECORD_END, .end = {a, b, c}},
    };
    size_t choice = random_below(seed, 3 * COUNT_OF(records));
    return choice < COUNT_OF(records) ? records[choice] : row;
}

TEST(any_records_give_valid_json_and_metrics)
{
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        struct feed *feeds[] = {machine_feed(), feed_new(true, CURVES_OF_ALL, MAX_TIERS)};
        for (size_t n = 0; n < 200; n++) {
            struct record record = wild_record(&seed);
            feed_take(feeds[n % 2], &record);
        }
        for (size_t first = 0; first < 2; first++) {
            struct buffer out = {0};
            dashboard_update(&out, feeds + first, 2 - first,
                             &(struct dashboard_scope){round % TIERS_OF_A_DAY, -DAY, NEVER});
            assert_true(json_is_well_formed(out.data));
            buffer_free(&out);

            struct ended_jobs ended = {0};
            feeds[first]->has_caught_up = true;
            prometheus_count_if_ended(&ended, feeds[first]);
            prometheus_write(&out, feeds + first, 2 - first, &ended, true);
            assert_true(!strchr(out.data, '\xff') && !strstr(out.data, "nan\n"));
            buffer_free(&out);
        }
        feed_free(feeds[0]);
        feed_free(feeds[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_window_keeps_its_extremes_after_three_days),
        cmocka_unit_test(a_gap_stays_empty_when_the_ring_comes_round),
        cmocka_unit_test(the_present_is_the_mean_since_the_last_look_and_expires),
        cmocka_unit_test(processes_and_problems_do_not_pile_up),
        cmocka_unit_test(an_excerpt_has_the_stored_rows_wherever_it_lies),
        cmocka_unit_test(the_present_of_a_recording_is_its_last_second),
        cmocka_unit_test(the_first_step_has_no_time_and_so_no_weight),
        cmocka_unit_test(steps_without_a_time_have_a_number_too),
        cmocka_unit_test(unlisted_memory_is_the_jobs_until_a_list_shows_the_job),
        cmocka_unit_test(a_rare_reading_of_activity_lasts_until_the_next_is_due),
        cmocka_unit_test(totals_follow_a_gpu_into_a_stream_that_numbers_it_differently),
        cmocka_unit_test(any_records_give_valid_json_and_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
