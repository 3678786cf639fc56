/* Sockets with abstract names, which leave no file behind and are free once their holder dies. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "os/cluster.h"
#include "os/posix/posix.h"
#include "os/socket.h"

#define MOST_WAITING 1024

static int fail_with(int handle)
{
    int reason = errno;
    os_close(handle);
    errno = reason;
    return -1;
}

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "gputime-%lu-%s",
             (unsigned long)geteuid(), name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

/* Anyone may take or call an abstract name. */
static bool peer_is_our_user(int handle)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    errno = EPERM;
    return getsockopt(handle, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

int os_meeting_host(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    int handle = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (handle < 0 || bind(handle, (struct sockaddr *)&address, size) < 0 ||
        listen(handle, MOST_WAITING) < 0)
        return fail_with(handle);
    return handle;
}

int os_meeting_admit(int host)
{
    int handle = os_socket_accept(host);
    return handle >= 0 && peer_is_our_user(handle) ? handle : fail_with(handle);
}

int os_meeting_join(const char *name)
{
    /* A host that has stopped must not hold us up, in calling or in sending. */
    static const struct timeval patience = {.tv_usec = 100000};
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    int handle = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (handle < 0 || setsockopt(handle, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        connect(handle, (struct sockaddr *)&address, size) < 0 || !peer_is_our_user(handle))
        return fail_with(handle);
    return handle;
}

struct device_search {
    const char *directory, *prefix;
    struct text_list *found;
};

static bool note_if_reachable(void *context, const char *name)
{
    const struct device_search *search = context;
    if (!text_starts_with(name, search->prefix))
        return true;
    /* This asks the device cgroup too, and unlike opening it wakes no GPU. */
    char *path = text_format("%s/%s", search->directory, name);
    if (access(path, R_OK) == 0)
        text_list_add(search->found, name, strlen(name));
    free(path);
    return true;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char *os_reachable_gpus(void)
{
    struct text_list found = {0};
    struct device_search searches[] = {
        {"/dev", "nvidia", &found},
        {"/dev/nvidia-caps", "nvidia-cap", &found},
        {"/dev/dri", "renderD", &found},
    };
    for (size_t i = 0; i < COUNT_OF(searches); i++)
        os_directory_list(searches[i].directory, note_if_reachable, &searches[i]);
    if (found.count > 1)
        qsort((void *)found.items, found.count, sizeof *found.items, by_text);
    struct buffer names = {0};
    buffer_add_text(&names, ":");
    for (size_t i = 0; i < found.count; i++)
        buffer_printf(&names, "%s:", found.items[i]);
    text_list_free(&found);
    return names.data;
}
