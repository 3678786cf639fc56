/* The loop of the dashboard's server, for `serve` and `run --serve`. It never blocks. */
#ifndef GPUTIME_SERVE_SERVICE_H
#define GPUTIME_SERVE_SERVICE_H

#include "serve/routes.h"

/* The caller has planned the server's access. */
bool service_listen(struct service *service, struct error *err);

/* Prints the address, followed by the afterword. */
void service_announce(const struct server *server, const char *afterword);

/* Serves until the deadline, or less. Returns whether the handle, which may be -1, is readable. */
bool service_turn(struct service *service, int handle, int64_t deadline);

/* Sends the pages a last update. */
void service_stop(struct service *service);

#endif
