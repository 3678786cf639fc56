/* The numbers and timestamps of a log, and the numbers of an export. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "check.h"
#include "export/files/file.h"
#include "import/clock.h"

static const struct number_form percent = {"%", 100}, mebibytes = {"mib", 1e8},
                                watts = {"w", 10000, true}, bits = {"0x"};

TEST(numbers_are_read_as_they_were_meant)
{
    static const struct {
        const char *text;
        const struct number_form *form;
        char mark;
        double value;
    } cases[] = {
        {"45 %", &percent, '.', 45},
        {"45,00%", &percent, 0, 45},
        {"0.5 %", &percent, '.', 0.5},
        {"45.000", &percent, ',', 45},
        {"70.52 W", &watts, '.', 70.52},
        {"70,5\xC2\xA0W", &watts, 0, 70.5},
        {"126,960", &watts, 0, 126.96},
        {"1.250", &watts, '.', 1.25},
        {"1.250", &watts, ',', 1250},
        {"1.250,75", &watts, 0, 1250.75},
        {"11.409", &mebibytes, 0, 11409},
        {"11,409 MiB", &mebibytes, '.', 11409},
        {"11 409", &mebibytes, 0, 11409},
        {"11'409", &mebibytes, 0, 11409},
        {"11409.000", &mebibytes, 0, 11409},
        {"1,011,409", &mebibytes, 0, 1011409},
        {"1e3", &mebibytes, 0, 1000},
        {"4.000E+02 W", &watts, 0, 400},
        {"0x00000000000001aF", &bits, '.', 0x1AF},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char mark = cases[i].mark;
        double value;
        assert_int_equal(cell_number(slice_of(cases[i].text), cases[i].form, &mark, &value),
                         NUMBER_READ);
        assert_exactly(value, cases[i].value);
    }
}

TEST(what_is_no_number_says_why)
{
    static const struct {
        const char *text;
        const struct number_form *form;
        enum number_result result;
    } cases[] = {
        {"", &watts, NUMBER_ABSENT},
        {"[Not Supported]", &watts, NUMBER_ABSENT},
        {"#DIV/0!", &watts, NUMBER_WORDS},
        {"-5", &watts, NUMBER_IMPOSSIBLE},
        {"101", &percent, NUMBER_IMPOSSIBLE},
        {"4294967296", &percent, NUMBER_IMPOSSIBLE},
        {"5 GiB", &mebibytes, NUMBER_OTHER_UNIT},
        {"1.2.3", &watts, NUMBER_MALFORMED},
        {"12 34", &mebibytes, NUMBER_MALFORMED},
        {"1e3e3", &mebibytes, NUMBER_MALFORMED},
        {"1e9", &mebibytes, NUMBER_IMPOSSIBLE},
        {"1234567890123456789012", &mebibytes, NUMBER_MALFORMED},
        {"32", &bits, NUMBER_MALFORMED},
        {"1,250", &watts, NUMBER_AMBIGUOUS},
        {"2.000", &mebibytes, NUMBER_AMBIGUOUS},
        {"0,45", &percent, NUMBER_FRACTION},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(
            cell_number(slice_of(cases[i].text), cases[i].form, &(char){0}, &(double){0}),
            cases[i].result);
}

TEST(quotes_hold_a_delimiter)
{
    struct slice cells[MAX_CELLS];
    assert_int_equal(cells_split(slice_of(" a ,\"1,5\", \"x\"\",y\" ,,\"open"), ',', cells), 5);
    static const char *const expected[] = {"a", "1,5", "x\"\",y", "", "\"open"};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_true(slice_is_word(cells[i], expected[i]));
}

TEST(timestamps_agree_with_the_c_library)
{
    static const char *const forms[] = {
        "%Y/%m/%d %H:%M:%S.000", "%Y-%m-%dT%H:%M:%SZ",   "%Y%m%d %H:%M:%S",
        "%d.%m.%Y %H:%M:%S",     "%d/%m/%Y %I:%M:%S %p",
    };
    uint64_t seed = 1;
    time_t time = 0;
    struct log_clock clock = {DATE_DAY_FIRST};
    for (size_t i = 0; i < 20000; i++) {
        char text[64];
        int64_t read;
        /* Some fall within one minute, which has a shortcut. */
        time += random_below(&seed, i / 100 % 2 ? 20 : 700000);
        strftime(text, sizeof text, forms[i / 7 % COUNT_OF(forms)], gmtime(&time));
        assert_int_equal(log_clock_read(&clock, slice_of(""), slice_of(text), &read), CLOCK_READ);
        assert_int_equal(read, time * SECOND);
    }
}

TEST(impossible_or_ambiguous_timestamps_are_refused)
{
    static const char *const malformed[] = {
        "2026/02/29 10:00:00",
        "2026/13/01 10:00:00",
        "2026/01/01 24:00:00",
        "2026/01/01",
        "45115.81",
        "2026/01/01 13:00:00 PM",
        "9999999999",
        "09:26.5",
    };
    static const char *const ambiguous[] = {"01/02/2026 10:00", "25/02/03 10:00"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_int_equal(log_clock_read(&(struct log_clock){0}, slice_of(""),
                                        slice_of(malformed[i]), &(int64_t){0}),
                         CLOCK_MALFORMED);
    for (size_t i = 0; i < COUNT_OF(ambiguous); i++)
        assert_int_equal(log_clock_read(&(struct log_clock){0}, slice_of(""),
                                        slice_of(ambiguous[i]), &(int64_t){0}),
                         CLOCK_AMBIGUOUS_DATE);
}

TEST(exported_numbers_are_short_and_exact)
{
    static const struct {
        double value;
        int decimals;
        const char *text;
    } cases[] = {
        {0, 2, "0"},
        {100, 2, "100"},
        {126.96, 2, "126.96"},
        {0.000007, 6, "0.000007"},
        {-0.5, 6, "-0.5"},
        {-0.001, 2, "0"},
        {0.999, 2, "1"},
        {1688844507.236, 6, "1688844507.236"},
        {85899345921, 9, "85899345921"},
        {1e20, 2, "100000000000000000000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        export_add_number(&out, cases[i].value, cases[i].decimals);
        assert_written(&out, cases[i].text);
    }
}

static void keep_pid(void *context, const struct flat_record *flat)
{
    *(int64_t *)context = flat->pid;
}

TEST(a_lasting_process_outlives_a_stream_of_short_ones)
{
    int64_t pid = 0;
    struct flattener *flattener = flattener_new();
    struct flat_sink sink = {keep_pid, &pid};
    struct record row = {RECORD_ROW, .row = {0, 0, 0, SECOND, 1, {{METRIC_PROCESS_MEMORY}}}};
    for (int64_t number = 0; number < 100000; number++) {
        flattener_take(flattener,
                       &(struct record){RECORD_PROCESS, .process = {number, 0, 7 + number}}, sink);
        row.row.process = number % 1000 ? number : 0;
        flattener_take(flattener, &row, sink);
        assert_int_equal(pid, 7 + row.row.process);
    }
    flattener_free(flattener);
}

static void keep_mig(void *context, const struct flat_record *flat)
{
    *(int64_t *)context = flat->mig;
}

TEST(an_instances_last_rows_keep_its_index_however_many_came_before)
{
    int64_t mig = UNKNOWN;
    struct flattener *flattener = flattener_new();
    struct flat_sink sink = {keep_mig, &mig};
    flattener_take(flattener, &(struct record){RECORD_GPU, .gpu = {0, 0, .uuid = "GPU-0"}}, sink);
    for (int64_t number = 0; number < 1000; number++) {
        struct record instance = {RECORD_MIG, .mig = {number, 0, number % 7}};
        assert_true(flattener_take(flattener, &instance, sink));
        instance.mig.has_left = 1;
        assert_false(flattener_take(flattener, &instance, sink));
        int64_t late = MAX(number - 3, 0);
        struct record row = {RECORD_ROW, .row = {0, late, 0, SECOND, 1, {{METRIC_MIG_JOB_MEMORY}}}};
        flattener_take(flattener, &row, sink);
        assert_int_equal(mig, late % 7);
    }
    flattener_free(flattener);
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_they_were_meant),
        cmocka_unit_test(what_is_no_number_says_why),
        cmocka_unit_test(quotes_hold_a_delimiter),
        cmocka_unit_test(timestamps_agree_with_the_c_library),
        cmocka_unit_test(impossible_or_ambiguous_timestamps_are_refused),
        cmocka_unit_test(exported_numbers_are_short_and_exact),
        cmocka_unit_test(a_lasting_process_outlives_a_stream_of_short_ones),
        cmocka_unit_test(an_instances_last_rows_keep_its_index_however_many_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
