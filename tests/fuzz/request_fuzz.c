/* libFuzzer's entry for all that a stranger's bytes reach before a route: `make fuzz`. */
#include <stdlib.h>
#include <string.h>

#include "net/access.h"
#include "net/reply.h"
#include "require.h"

#define TOKEN "open+sesame"

static void require_printable(const char *text, size_t capacity)
{
    require(memchr(text, '\0', capacity));
    for (; *text; text++)
        require(*text > ' ' && *text <= '~');
}

static void judge(const struct request *request)
{
    static const struct access access = {.token = TOKEN};
    char token[sizeof access.token], small[4];
    struct reply reply = reply_with(HTTP_OK);
    reply.status = access_judge(&access, request, &reply.body);
    bool is_in_query =
        request_parameter(request, "token", token, sizeof token) && strcmp(token, TOKEN) == 0;
    require(reply.status != HTTP_OK || is_in_query || strcmp(request->bearer, TOKEN) == 0);
    require(!request_parameter(request, "from", small, sizeof small) ||
            strlen(small) < sizeof small);
    struct buffer out = reply_finish(&reply, request->is_head);
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    struct request request, from_part;
    enum http_status status = request_parse(bytes, size, &request);
    require(status != HTTP_INCOMPLETE || size < REQUEST_MAX_SIZE);

    /* The answer must not depend on where the network cuts the bytes. */
    size_t cut = size > 0 ? (size * data[size - 1]) >> 8 : 0;
    enum http_status early = request_parse(bytes, cut, &from_part);
    require(early == HTTP_INCOMPLETE || early == status);

    if (status == HTTP_OK) {
        require(request.path[0] == '/' && request.host[0]);
        require_printable(request.path, sizeof request.path);
        require_printable(request.query, sizeof request.query);
        require_printable(request.host, sizeof request.host);
        require_printable(request.bearer, sizeof request.bearer);
        judge(&request);
    }
    return 0;
}
