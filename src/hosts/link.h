/*
 * The helper process that keeps one connection to one machine. Whatever can block blocks there. It
 * sends each status as it came, with the time of its arrival, and ends with the reason for a
 * failure.
 */
#ifndef GPUTIME_HOSTS_LINK_H
#define GPUTIME_HOSTS_LINK_H

#include "hosts/address.h"
#include "ipc/helper.h"

/* A message's subject is the time at which it was made. The body of a failure is its reason. */
enum link_message {
    LINK_STATUS,
    LINK_FAILED,
    LINK_DROPPED, /* before the login, as a server does when many connect at once */
    LINK_REFUSED, /* the login; to repeat that often could get the user's address banned */
};

struct link_plan {
    struct host_address address;
    int64_t pace;
};

/* Their context is the plan. */
void link_over_ssh(void *context, int pipe);
void link_over_http(void *context, int pipe);

static inline bool link_send(int pipe, enum link_message kind, const char *text, size_t size)
{
    return ipc_send(pipe, (struct ipc_message){kind, os_now(), text, size});
}

#endif
