/* Every reader of what AWS's files, a credential program or an endpoint may say. */
#include <stdlib.h>
#include <string.h>

#include "base/dates.h"
#include "base/url.h"
#include "export/aws/answers.h"
#include "export/aws/credential_process.h"
#include "export/aws/profile.h"
#include "export/otlp/message.h"
#include "require.h"

static void read_answer(const struct buffer *input)
{
    struct aws_keys keys = {0};
    struct client_response response = {.head = *input, .body = *input};
    if (aws_keys_from_json(&keys, buffer_text(input)) ||
        aws_keys_from_xml(&keys, buffer_text(input)))
        if (!keys.id[0] || !keys.secret[0])
            abort();
    aws_keys_free(&keys);
    if (strpbrk(aws_error_code(&response).text, " \r\n\x1B") ||
        message_rejected_points(input, false) < 0 || message_rejected_points(input, true) < 0)
        abort();
    date_from_iso(buffer_text(input));
    date_from_http(buffer_text(input));
}

static void read_settings(const struct buffer *input)
{
    struct aws_profile profile = {"default"};
    aws_profile_parse(&profile, buffer_text(input), true);
    aws_profile_parse(&profile, buffer_text(input), false);
    const char *command = aws_profile_get(&profile, "credential_process");
    struct text_list words = aws_split_command(command ? command : buffer_text(input));
    struct buffer decoded = {0};
    struct url url;
    url_add_decoded(&decoded, buffer_text(input), input->size);
    if ((command && strchr(command, '\n')) ||
        (url_parse(buffer_text(input), &url) && strpbrk(url.host, "@/?# ")))
        abort();
    buffer_free(&decoded);
    text_list_free(&words);
    aws_profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* Without spare room, so that a read past its end is noticed. */
    struct buffer input = {calloc(size + 1, 1), size};
    memcpy(input.data, bytes, size);
    read_answer(&input);
    read_settings(&input);
    free(input.data);
    return 0;
}
