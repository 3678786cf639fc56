#include "base/json.h"

#include "check.h"
#include "json_syntax.h"

static struct buffer nested_document(bool one_line)
{
    struct buffer out = {0};
    struct json json = {.out = &out, .one_line = one_line};
    json_open(&json, NULL, '{');
    json_texts(&json, "none", &(struct text_list){0});
    json_texts(&json, "two", &TEXTS("a", "b"));
    json_open(&json, "inner", '{');
    json_bool(&json, "ok", true);
    json_close(&json, '}');
    json_close(&json, '}');
    return out;
}

TEST(a_document_is_indented_or_on_one_line)
{
    struct buffer line = nested_document(true), indented = nested_document(false);
    assert_written(&line, "{\"none\":[],\"two\":[\"a\",\"b\"],\"inner\":{\"ok\":true}}\n");
    assert_written(&indented, "{\n"
                              "  \"none\": [],\n"
                              "  \"two\": [\n"
                              "    \"a\",\n"
                              "    \"b\"\n"
                              "  ],\n"
                              "  \"inner\": {\n"
                              "    \"ok\": true\n"
                              "  }\n"
                              "}\n");
}

TEST(unknown_is_null_and_zero_is_not)
{
    struct buffer out = {0};
    struct json json = {.out = &out, .one_line = true};
    json_open(&json, NULL, '[');
    json_text(&json, NULL, NULL);
    json_integer(&json, NULL, UNKNOWN);
    json_number(&json, NULL, (double)NAN, 1);
    json_number(&json, NULL, -(double)INFINITY, 1);
    json_text(&json, NULL, "");
    json_integer(&json, NULL, 0);
    json_number(&json, NULL, 0, 1);
    json_close(&json, ']');
    assert_written(&out, "[null,null,null,null,\"\",0,0.0]\n");
}

TEST(large_numbers_keep_every_digit)
{
    struct buffer out = {0};
    struct json json = {.out = &out, .one_line = true};
    json_open(&json, NULL, '[');
    json_integer(&json, NULL, INT64_MAX);
    json_number(&json, NULL, 85899345921.0, 0);
    json_number(&json, NULL, 1700000000.1236, 3);
    json_close(&json, ']');
    assert_written(&out, "[9223372036854775807,85899345921,1700000000.124]\n");
}

TEST(texts_are_escaped_and_bad_bytes_replaced)
{
    struct buffer out = {0};
    json_text(&(struct json){.out = &out}, NULL, "\"\\\033é\xFF");
    assert_written(&out, "\"\\\"\\\\\\u001bé\xEF\xBF\xBD\"");
}

TEST(any_bytes_make_a_valid_key_and_value)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char text[12] = {0};
        for (size_t i = 0; i + 1 < sizeof text; i++)
            text[i] = (char)random_below(&seed, 256);
        struct buffer out = {0};
        struct json json = {.out = &out};
        json_open(&json, NULL, '{');
        json_text(&json, text, text);
        json_close(&json, '}');
        assert_true(json_is_well_formed(out.data));
        buffer_free(&out);
    }
}

TEST(the_syntax_check_of_these_tests_rejects_bad_json)
{
    static const char *const bad[] = {"",         "[1,]",    "[nan]", "[1 2]", "{1}", "\"\n\"",
                                      "\"\xFF\"", "\"\\x\"", "\"a",   "[1]]",  "01",  "1."};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(json_is_well_formed(bad[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_document_is_indented_or_on_one_line),
        cmocka_unit_test(unknown_is_null_and_zero_is_not),
        cmocka_unit_test(large_numbers_keep_every_digit),
        cmocka_unit_test(texts_are_escaped_and_bad_bytes_replaced),
        cmocka_unit_test(any_bytes_make_a_valid_key_and_value),
        cmocka_unit_test(the_syntax_check_of_these_tests_rejects_bad_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
