#include "base/units.h"

#include "check.h"

TEST(unknown_is_never_a_number)
{
    assert_string_equal(units_bytes((double)NAN).text, "n/a");
    assert_string_equal(units_duration((double)NAN).text, "n/a");
    assert_string_equal(units_energy((double)NAN).text, "n/a");
    assert_string_equal(units_whole((double)NAN, "W").text, "n/a");
}

TEST(quantities_take_the_unit_that_suits_them)
{
    assert_string_equal(units_bytes(0).text, "0 B");
    assert_string_equal(units_bytes(1536).text, "1.5 KiB");
    assert_string_equal(units_bytes(512.0 * MIB).text, "512 MiB");
    assert_string_equal(units_bytes(61.2 * GIB).text, "61.2 GiB");
    assert_string_equal(units_bytes(2048.0 * GIB).text, "2.0 TiB");
    assert_string_equal(units_amount(1234.5).text, "1234.50");
    assert_string_equal(units_amount(0.0996).text, "0.10");
    assert_string_equal(units_amount(0.00123).text, "0.0012");
    assert_string_equal(units_amount(0).text, "0.00");
    assert_string_equal(units_duration(0.204).text, "204 ms");
    assert_string_equal(units_duration(12.34).text, "12.3 s");
    assert_string_equal(units_duration(842).text, "14 min 2 s");
    assert_string_equal(units_duration(26 * 3600 + 300).text, "26 h 5 min");
    assert_string_equal(units_duration(3 * 86400 + 7200).text, "3 d 2 h");
    assert_string_equal(units_short_duration(0.204).text, "204 ms");
    assert_string_equal(units_short_duration(0.00314).text, "3.1 ms");
    assert_string_equal(units_short_duration(0.00009).text, "90 us");
    assert_string_equal(units_short_duration(9e-8).text, "0.09 us");
    assert_string_equal(units_count(1234567.4).text, "1,234,567");
    assert_string_equal(units_count(99).text, "99");
    assert_string_equal(units_count(0.254).text, "0.25");
    assert_string_equal(units_counted(1, "retry", "retries").text, "1 retry");
    assert_string_equal(units_energy(4.2).text, "4.2 J");
    assert_string_equal(units_energy(120).text, "120 J");
    assert_string_equal(units_energy(1800).text, "0.50 Wh");
    assert_string_equal(units_energy(73 * 3600).text, "73 Wh");
    assert_string_equal(units_energy(2500 * 3600).text, "2.5 kWh");
    assert_string_equal(units_whole(311.6, "W").text, "312 W");
}

TEST(rounding_up_carries_into_the_next_unit)
{
    assert_string_equal(units_bytes(GIB - 1).text, "1.0 GiB");
    assert_string_equal(units_bytes(9.99 * MIB).text, "10 MiB");
    assert_string_equal(units_duration(0.9999).text, "1.0 s");
    assert_string_equal(units_duration(59.99).text, "1 min 0 s");
    assert_string_equal(units_duration(119.7).text, "2 min 0 s");
    assert_string_equal(units_duration(3599.7).text, "1 h 0 min");
    assert_string_equal(units_energy(999.9 * 3600).text, "1.0 kWh");
}

TEST(only_plain_decimals_are_numbers)
{
    static const char *const bad[] = {"",    ".",     "-1",   " 1",  "1 ",  "1s",
                                      "1,5", "1.2.3", "0x10", "inf", "nan", "1e999"};
    double value;
    assert_true(units_parse_number("0.25", &value));
    assert_exactly(value, 0.25);
    assert_true(units_parse_number(".5", &value));
    assert_exactly(value, 0.5);
    assert_true(units_parse_number("010", &value));
    assert_exactly(value, 10);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_number(bad[i], &value));
}

/* Ages choose what is deleted, so a doubtful one is refused. */
TEST(an_age_needs_exactly_one_unit)
{
    static const struct {
        const char *text;
        double seconds;
    } good[] = {{"0s", 0}, {"2m", 120}, {"1.5h", 5400}, {"30d", 2592000}, {"2w", 1209600}};
    static const char *const bad[] = {"",   "30",  "d",   "-1d", "1y",
                                      "1M", "1ms", "1mo", "1 d", "1d2h"};
    double seconds;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(units_parse_age(good[i].text, &seconds));
        assert_exactly(seconds, good[i].seconds);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_age(bad[i], &seconds));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_is_never_a_number),
        cmocka_unit_test(quantities_take_the_unit_that_suits_them),
        cmocka_unit_test(rounding_up_carries_into_the_next_unit),
        cmocka_unit_test(only_plain_decimals_are_numbers),
        cmocka_unit_test(an_age_needs_exactly_one_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
