#include "serve/service.h"

#include "os/console.h"
#include "view/notice.h"

#define UPDATE_PERIOD SECOND
#define READ_PERIOD (250 * MILLISECOND)
#define LAST_UPDATE_TIME (200 * MILLISECOND)

bool service_listen(struct service *service, struct error *err)
{
    service->server.routes = service_routes;
    service->server.context = service;
    return server_listen(&service->server, err);
}

void service_announce(const struct server *server, const char *afterword)
{
    struct buffer url = {0};
    /* Other users can often read a job's log, so an optional token is left out of it. */
    access_add_url(&url, &server->access, !server->tells_peers || os_is_terminal(OS_STDERR));
    notice_print("the dashboard is at %s%s", url.data, afterword);
    buffer_free(&url);
}

bool service_turn(struct service *service, int handle, int64_t deadline)
{
    int handles[1 + LIVE_MACHINE_HANDLES] = {handle, -1, -1};
    if (service->live)
        live_machine_handles(service->live, handles + 1);
    else
        deadline = MIN(deadline, service->read_due);
    unsigned readable = server_poll(&service->server, handles, COUNT_OF(handles),
                                    MIN(deadline, service->update_due));

    int64_t now = os_now();
    if (service->live)
        live_machine_receive(service->live, readable >> 1);
    else if (now >= MIN(service->read_due, service->update_due))
        service->read_due = player_read(service->player) ? now : now + READ_PERIOD;
    if (now >= service->update_due) {
        service_publish(service);
        service->update_due = next_on_grid(service->update_due, UPDATE_PERIOD, now);
    }
    return readable & 1;
}

void service_stop(struct service *service)
{
    service_publish(service);
    server_close(&service->server, os_now() + LAST_UPDATE_TIME);
    if (service->live)
        live_machine_stop(service->live);
    else
        player_stop(service->player);
}
