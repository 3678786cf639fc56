/* Asks a `gputime serve` for its status again and again. */
#include <stdlib.h>
#include <string.h>

#include "hosts/link.h"
#include "net/client.h"
#include "net/request.h"

#define ANSWER_PATIENCE (15 * SECOND)

/* Enough to change the time in a status. */
#define CLOCK_CHECK_PAUSE (20 * MILLISECOND)

static bool explain(int status, const struct host_address *address, struct error *err)
{
    if (status == HTTP_UNAUTHORIZED)
        return error_set(err,
                         "%s; give --hosts the whole address that gputime serve printed there, "
                         "which ends in ?token=...",
                         address->token[0] ? "it refuses that token" : "it needs a token");
    if (status == HTTP_FORBIDDEN)
        return error_set(err,
                         "it does not answer to that name (HTTP 403); add its ?token=... to the "
                         "address, or start gputime serve there with --allow-host");
    return error_set(err,
                     "it answers HTTP %d at %sapi/status; give --hosts the address that gputime "
                     "serve printed there",
                     status, address->url);
}

static bool fetch_status(const struct host_address *address, struct client_response *response,
                         struct error *err)
{
    char *url = text_format("%sapi/status", address->url);
    char *bearer = text_format("Bearer %s", address->token);
    /* A proxy could read the token of a plain request. */
    struct client_request request = {"GET", url, .timeout = ANSWER_PATIENCE,
                                     .avoids_proxy = text_starts_with(url, "http://")};
    if (address->token[0])
        client_add_header(&request, "Authorization", bearer);
    bool has_answer = client_send(&request, response, err);
    free(url);
    free(bearer);
    if (has_answer && response->status != HTTP_OK)
        return explain(response->status, address, err);
    if (has_answer && response->body.size >= LARGEST_ANSWER)
        return error_set(err, "its answer is over %d KiB; name that machine for ssh instead",
                         (int)(LARGEST_ANSWER / KIB));
    return has_answer;
}

/* Nothing else in a status tells that it is the end of a recording, or a copy from a cache. */
static bool check_clock_runs(const struct host_address *address, struct error *err)
{
    struct client_response first = {0}, second = {0};
    bool ok = fetch_status(address, &first, err);
    if (ok) {
        os_sleep(CLOCK_CHECK_PAUSE);
        ok = fetch_status(address, &second, err);
    }
    const char *text = buffer_text(&first.body);
    if (ok && strstr(text, "\"gpus\"") && strcmp(text, buffer_text(&second.body)) == 0)
        ok = error_set(err, "it shows a recording, not the present; run gputime serve there "
                            "without one");
    client_response_free(&first);
    client_response_free(&second);
    return ok;
}

void link_over_http(void *context, int pipe)
{
    const struct link_plan *plan = context;
    struct client_response response = {0};
    struct error err;
    bool is_live = check_clock_runs(&plan->address, &err);
    int64_t start = os_now();
    while (is_live && fetch_status(&plan->address, &response, &err))
        if (!link_send(pipe, LINK_STATUS, response.body.data, response.body.size) ||
            os_wait_readable(&pipe, 1, next_on_grid(start, plan->pace, os_now())))
            return;
    link_send(pipe, LINK_FAILED, err.text, strlen(err.text));
    client_response_free(&response);
}
