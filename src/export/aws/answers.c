#include "export/aws/answers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/dates.h"
#include "base/json_read.h"

bool aws_keys_from_texts(struct aws_keys *keys, const char *id, const char *secret,
                         const char *token, const char *expiration)
{
    if (!id || !*id || !secret || !*secret)
        return false;
    int64_t expires = date_from_iso(expiration);
    *keys = (struct aws_keys){alloc_text(id), alloc_text(secret),
                              token && *token ? alloc_text(token) : NULL,
                              expires == UNKNOWN ? NEVER : expires};
    return true;
}

bool aws_keys_from_json(struct aws_keys *keys, const char *text)
{
    struct json_node answer = {0};
    json_read(&answer, text);
    const char *token = json_member_text(&answer, "SessionToken");
    bool ok = aws_keys_from_texts(keys, json_member_text(&answer, "AccessKeyId"),
                                  json_member_text(&answer, "SecretAccessKey"),
                                  token ? token : json_member_text(&answer, "Token"),
                                  json_member_text(&answer, "Expiration"));
    json_tree_free(&answer);
    return ok;
}

/* The values that we want have no character that XML escapes. The caller frees it. */
static char *xml_element(const char *text, const char *tag)
{
    const char *start = strstr(text, tag);
    if (!start)
        return NULL;
    start += strlen(tag);
    start += strspn(start, " \t\r\n");
    return text_format("%.*s", (int)strcspn(start, "< \t\r\n"), start);
}

bool aws_keys_from_xml(struct aws_keys *keys, const char *text)
{
    char *values[] = {xml_element(text, "<AccessKeyId>"), xml_element(text, "<SecretAccessKey>"),
                      xml_element(text, "<SessionToken>"), xml_element(text, "<Expiration>")};
    bool ok = aws_keys_from_texts(keys, values[0], values[1], values[2], values[3]);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        free(values[i]);
    return ok;
}

struct aws_error_code aws_error_code(const struct client_response *response)
{
    struct json_node answer = {0};
    const char *body = buffer_text(&response->body);
    char *found = client_header(response, "x-amzn-query-error");
    if (!found && json_read(&answer, body))
        found = alloc_text(json_member_text(&answer, "__type"));
    if (!found)
        found = xml_element(body, "<Code>");

    struct aws_error_code code = {0};
    const char *start = found ? found : "", *mark = strchr(start, '#');
    start = mark ? mark + 1 : start;
    for (size_t i = 0; i < sizeof code.text - 1 && start[i] && isalnum((unsigned char)start[i]);
         i++)
        code.text[i] = start[i];
    free(found);
    json_tree_free(&answer);
    return code;
}
