#include "serve/hosts_service.h"

#include "serve/service.h"
#include "view/web.h"

#define UPDATE_PERIOD SECOND
#define HOSTS_SCHEMA 1

struct hosts_service {
    struct hosts *hosts;
    struct buffer answer; /* made once for each update, and only if it is asked for */
};

/* The machines are read with our user's keys and tokens, which the others do not have. */
static bool refuses(const struct request *request, struct reply *reply)
{
    if (request->is_from_stranger) {
        reply->status = HTTP_FORBIDDEN;
        buffer_add_text(&reply->body,
                        "Only the user who started gputime serve --hosts may see those "
                        "machines. If that is you, open its address with ?token=...\n");
    }
    return request->is_from_stranger;
}

static void add_page(struct buffer *out, const char *nonce)
{
    buffer_add_text(out, web_file("hosts.html"));
    buffer_printf(out,
                  "<style nonce=\"%s\">\n%s%s</style>\n<script nonce=\"%s\" type=\"module\">\n",
                  nonce, web_file("theme.css"), web_file("hosts.css"), nonce);
    web_add_bundle(out, "hosts.js");
    buffer_add_text(out, "</script>\n");
}

static void answer_page(void *context, const struct request *request, struct reply *reply)
{
    (void)context;
    if (!refuses(request, reply))
        routes_reply_with_page(reply, add_page);
}

static void add_hosts(struct buffer *out, const struct hosts *hosts)
{
    struct json json = {.out = out, .one_line = true};
    json_open(&json, NULL, '{');
    json_integer(&json, "schema", HOSTS_SCHEMA);
    json_number(&json, "time", seconds_of(os_unix_time()), 3);
    json_open(&json, "hosts", '[');
    for (size_t i = 0; i < hosts->count; i++)
        host_json(&json, &hosts->items[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}

static void answer_hosts(void *context, const struct request *request, struct reply *reply)
{
    struct hosts_service *service = context;
    if (refuses(request, reply))
        return;
    if (service->answer.size == 0)
        add_hosts(&service->answer, service->hosts);
    reply->type = JSON_TYPE;
    buffer_add(&reply->body, service->answer.data, service->answer.size);
}

static void answer_for_one_machine(void *context, const struct request *request,
                                   struct reply *reply)
{
    (void)context, (void)request;
    reply->status = HTTP_NOT_FOUND;
    buffer_add_text(&reply->body,
                    "This server shows several machines, at /api/hosts. That route is "
                    "for one; run gputime serve on each, without --hosts.\n");
}

static const struct route routes[] = {
    {"/", answer_page},
    {"/api/hosts", answer_hosts},
    {"/api/status", answer_for_one_machine},
    {"/metrics", answer_for_one_machine},
    {NULL, NULL},
};

bool hosts_service_run(struct server *server, struct hosts *hosts, struct error *err)
{
    static struct hosts_service service;
    service.hosts = hosts;
    server->routes = routes;
    server->context = &service;
    if (!server_listen(server, err))
        return false;
    int interrupt = os_interrupt_handle();
    service_announce(server, " (Ctrl+C stops it)");
    int64_t due = 0;
    do {
        if (os_now() < due && !hosts_have_slept(hosts))
            continue;
        hosts_update(hosts);
        buffer_resize(&service.answer, 0);
        due = MIN(hosts->update_due, os_now() + UPDATE_PERIOD);
    } while (!server_poll(server, &interrupt, 1, due));
    server_close(server, 0);
    buffer_free(&service.answer);
    return true;
}
