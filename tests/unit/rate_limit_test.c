#include "collect/probe/rate_limit.h"

#include "check.h"

static void write_letter(void *out, const void *letter)
{
    buffer_add(out, letter, 1);
}

static const struct rate_limit_rule rule = {4, 2, 10 * SECOND, 1, 3, write_letter};

static void add_letters(struct rate_limit *limit, const char *letters, int64_t now)
{
    for (; *letters; letters++)
        rate_limit_add(limit, letters, now);
}

TEST(the_first_some_stretches_and_the_last_are_kept_in_order)
{
    struct buffer out = {0};
    struct rate_limit limit = rate_limit_start(&rule, &out, 0);
    add_letters(&limit, "abcdefgh", SECOND);
    add_letters(&limit, "ijklmnop", 11 * SECOND);
    rate_limit_finish(&limit);
    assert_int_equal(limit.dropped, 7);
    assert_written(&out, "abcdijnop");
}

TEST(a_notable_moment_keeps_what_led_up_to_it)
{
    struct buffer out = {0};
    struct rate_limit limit = rate_limit_start(&rule, &out, 0);
    add_letters(&limit, "abcdefghij", 0);
    rate_limit_catch_up(&limit);
    add_letters(&limit, "klmno", 0);
    rate_limit_finish(&limit);
    assert_written(&out, "abcdhijmno");
}

TEST(a_notable_moment_also_keeps_the_next_few)
{
    static const struct rate_limit_rule roomy = {1, 1, 10 * SECOND, 1, 16, write_letter};
    struct buffer out = {0};
    struct rate_limit limit = rate_limit_start(&roomy, &out, 0);
    add_letters(&limit, "abc", 0);
    rate_limit_catch_up(&limit);
    add_letters(&limit, "defg", 0);
    assert_string_equal(out.data, "abcde");
    rate_limit_finish(&limit);
    assert_written(&out, "abcdefg");
}

TEST(a_moment_at_every_turn_cannot_lift_the_bound)
{
    struct buffer out = {0};
    struct rate_limit limit = rate_limit_start(&rule, &out, 0);
    for (int64_t now = 0; now < 1000 * SECOND; now += MILLISECOND) {
        add_letters(&limit, "x", now);
        rate_limit_catch_up(&limit);
    }
    rate_limit_finish(&limit);
    assert_in_range(out.size, 200, 220);
    assert_int_equal((int64_t)out.size + limit.dropped, 1000000);
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_some_stretches_and_the_last_are_kept_in_order),
        cmocka_unit_test(a_notable_moment_keeps_what_led_up_to_it),
        cmocka_unit_test(a_notable_moment_also_keeps_the_next_few),
        cmocka_unit_test(a_moment_at_every_turn_cannot_lift_the_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
