/* What the dashboard's server answers, and the updates that it sends to open pages. */
#ifndef GPUTIME_SERVE_ROUTES_H
#define GPUTIME_SERVE_ROUTES_H

#include "export/prometheus/page.h"
#include "live/machine.h"
#include "live/player.h"
#include "net/server.h"

#define JSON_TYPE "application/json"

/* So many helper processes may read stretches of the recording at once. */
#define MAX_EXCERPT_READERS 4

/* Shows either the machine or a recording; the other is NULL. */
struct service {
    struct server server;
    bool has_dcgm_names;
    struct ended_jobs ended_jobs;
    struct live_machine *live;
    struct player *player;
    int64_t update_due, read_due;
    int64_t excerpt_readers[MAX_EXCERPT_READERS]; /* 0 where there is none */
};

/* Their context is the service. */
extern const struct route service_routes[];

/* With a policy that allows only the script and the style that have the nonce. */
void routes_reply_with_page(struct reply *reply,
                            void (*add_page)(struct buffer *out, const char *nonce));

/* Ends the period, and sends its news to the open pages. */
void service_publish(struct service *service);

#endif
