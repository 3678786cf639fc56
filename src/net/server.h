/* A GET and HEAD server for its owner's loop. It never waits for a client. */
#ifndef GPUTIME_NET_SERVER_H
#define GPUTIME_NET_SERVER_H

#include "net/access.h"
#include "net/reply.h"

/* docs/reference/views.md states these. */
#define MAX_CONNECTIONS 512
#define MAX_SUBSCRIBERS 400
#define REQUEST_TIME (10 * SECOND)
#define REPLY_TIME (60 * SECOND)
#define MAX_UNSENT (64 * MIB) /* for all clients together */

struct route {
    const char *path;
    void (*answer)(void *context, const struct request *request, struct reply *reply);
};

struct connection;

struct server {
    /* The owner sets these. */
    struct access access;
    const struct route *routes; /* ends with a NULL path */
    void *context;

    int listener;
    bool tells_peers; /* our own user is recognized without the token */
    int64_t accept_due;
    struct connection *connections; /* oldest first */
    size_t count;
    struct buffer spare; /* a reply's memory, reused: page faults took a third of a scrape */
};

/* A failure leaves its reason in errno too. */
bool server_listen(struct server *server, struct error *err);

/* Frees the port, and keeps the clients. */
void server_stop_listening(struct server *server);

/*
 * Waits for a client, one of the owner's handles or the deadline, and serves the clients. Returns
 * a mask of the readable handles, of which there may be eight.
 */
unsigned server_poll(struct server *server, const int *handles, size_t count, int64_t deadline);

bool server_has_subscribers(const struct server *server, int topic);
void server_publish(struct server *server, int topic, const struct buffer *bytes);

/* Sends what is waiting, until the deadline at most, and closes everything. */
void server_close(struct server *server, int64_t deadline);

#endif
