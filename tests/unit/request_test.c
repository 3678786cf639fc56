#include "check.h"

#include "net/request.h"

static struct request request;

static enum http_status parse(const char *text)
{
    return request_parse(text, strlen(text), &request);
}

TEST(a_browsers_request)
{
    static const char text[] = "GET /page/range?from=1&to=2 HTTP/1.1\r\nAccept: */*\r\n"
                               "hOST: \tLocalHost:8050 \r\nAuthorization: bearer  abc\r\n\r\n";
    for (size_t size = 0; size < strlen(text); size++)
        assert_int_equal(request_parse(text, size, &request), HTTP_INCOMPLETE);
    assert_int_equal(parse(text), HTTP_OK);
    assert_false(request.is_head);
    assert_string_equal(request.path, "/page/range");
    assert_string_equal(request.query, "from=1&to=2");
    assert_string_equal(request.host, "localhost");
    assert_string_equal(request.bearer, "abc");

    assert_int_equal(parse("HEAD / HTTP/1.0\nHost: [::1]:80\nAuthorization: token x\n\n"), HTTP_OK);
    assert_true(request.is_head);
    assert_string_equal(request.host, "::1");
    assert_string_equal(request.bearer, "");
}

TEST(refusals)
{
    static const struct {
        const char *text;
        enum http_status status;
    } cases[] = {
        {"\r\n", HTTP_BAD_REQUEST},
        {"GET /\r\n", HTTP_BAD_REQUEST},
        {"GET  / HTTP/1.1\r\n", HTTP_BAD_REQUEST},
        {"GET http://localhost/ HTTP/1.1\r\n", HTTP_BAD_REQUEST},
        {"GET /\x7f HTTP/1.1\r\n", HTTP_BAD_REQUEST},
        {"PRI * HTTP/2.0\r\n", HTTP_BAD_VERSION},
        {"TRACE / HTTP/1.1\r\n", HTTP_BAD_METHOD},
        {"GET / HTTP/1.1\r\nHost : a\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nHost: a\r\n folded: b\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nHost:\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nHost: localhost:80@example.org\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nHost: <b>\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nHost: [::1\r\n", HTTP_BAD_REQUEST},
        {"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n", HTTP_HAS_BODY},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(parse(cases[i].text), cases[i].status);
}

TEST(sizes_at_the_limit)
{
    static const char start[] = "GET / HTTP/1.1\nHost: a\nCookie: ";
    for (size_t excess = 0; excess < 2; excess++) {
        struct buffer text = {0};
        buffer_add_text(&text, start);
        buffer_add_repeated(&text, 'x', REQUEST_MAX_SIZE - strlen(start) - 2 + excess);
        buffer_add_text(&text, "\n\n");
        assert_int_equal(parse(text.data), excess ? HTTP_TOO_LARGE : HTTP_OK);
        buffer_resize(&text, 0);
        buffer_add_text(&text, "GET ");
        buffer_add_repeated(&text, '/', sizeof request.path - 1 + excess);
        buffer_add_text(&text, " HTTP/1.1\nHost: a\n\n");
        assert_int_equal(parse(text.data), excess ? HTTP_TOO_LARGE : HTTP_OK);
        buffer_free(&text);
    }
}

TEST(parameters)
{
    char value[5];
    parse("GET /?xa=1&a=%2b+%4A&a=2&flag&long=12345&zero=%00&bad=%g0&cut=%4 HTTP/1.1\n");
    assert_true(request_parameter(&request, "a", value, sizeof value));
    assert_string_equal(value, "++J");
    assert_true(request_parameter(&request, "flag", value, sizeof value));
    assert_string_equal(value, "");
    static const char *const refused[] = {"x", "long", "zero", "bad", "cut"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(request_parameter(&request, refused[i], value, sizeof value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_browsers_request),
        cmocka_unit_test(refusals),
        cmocka_unit_test(sizes_at_the_limit),
        cmocka_unit_test(parameters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
