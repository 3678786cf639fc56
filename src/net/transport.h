/* The system's HTTP library, for client.c alone. Each system has its own http.c under os/. */
#ifndef GPUTIME_NET_TRANSPORT_H
#define GPUTIME_NET_TRANSPORT_H

#include "net/client.h"
#include "net/url.h"

#define LARGEST_ANSWER (256 * KIB)
#define USER_AGENT "gputime/" GPUTIME_VERSION

bool transport_load(struct error *err);

/* As client_send(), for a request that has been checked. */
bool transport_send(const struct client_request *request, const struct url *url,
                    struct client_response *response, struct error *err);

#endif
