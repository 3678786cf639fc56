/* HTTP requests through the system's own library. They block. */
#ifndef GPUTIME_NET_CLIENT_H
#define GPUTIME_NET_CLIENT_H

#include "base/buffer.h"
#include "base/error.h"

struct client_request {
    const char *method, *url;
    struct text_list headers;  /* each "Name: value"; sending frees them */
    const struct buffer *body; /* or NULL */
    int64_t timeout;
    bool avoids_proxy;
    /* Files, or NULL. The server's certificate is verified either way. */
    const char *authorities, *certificate, *key;
};

/* Zeroed before use. */
struct client_response {
    int status;
    bool was_sent; /* also if no answer came */
    struct buffer head, body;
};

bool client_load(struct error *err);
void client_add_header(struct client_request *request, const char *name, const char *value);

/* False unless an answer came. The error has nothing of the request but its host. */
bool client_send(struct client_request *request, struct client_response *response,
                 struct error *err);

/* name is lower case. NULL if it is absent; the caller frees it. */
char *client_header(const struct client_response *response, const char *name);
void client_response_free(struct client_response *response);

#endif
