/* `serve --hosts`: one page for several machines. */
#ifndef GPUTIME_SERVE_HOSTS_SERVICE_H
#define GPUTIME_SERVE_HOSTS_SERVICE_H

#include "hosts/hosts.h"
#include "net/server.h"

/* Serves until Ctrl+C. The caller has planned the server's access. */
bool hosts_service_run(struct server *server, struct hosts *hosts, struct error *err);

#endif
