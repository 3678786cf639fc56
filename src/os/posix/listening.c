/* Whether a process waits for TCP connections. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/posix/posix.h"

#define LISTENING "0A"

struct socket_search {
    char directory[48];
    struct text_list listeners; /* as a descriptor's link names them */
    bool is_found;
};

static void add_listeners(struct text_list *listeners, int64_t pid, const char *table_name)
{
    char line[256], state[3], inode[24];
    snprintf(line, sizeof line, "/proc/%" PRId64 "/net/%s", pid, table_name);
    FILE *table = fopen(line, "re");
    while (table && fgets(line, sizeof line, table))
        if (sscanf(line, "%*s %*s %*s %2s %*s %*s %*s %*s %*s %23s", state, inode) == 2 &&
            strcmp(state, LISTENING) == 0)
            text_list_printf(listeners, "socket:[%s]", inode);
    if (table)
        fclose(table);
}

static bool note_socket(void *context, const char *name)
{
    struct socket_search *search = context;
    char path[96], target[48] = {0};
    snprintf(path, sizeof path, "%s/%s", search->directory, name);
    if (readlink(path, target, sizeof target - 1) > 0)
        search->is_found |= text_list_has(&search->listeners, target);
    return true;
}

bool os_process_listens(int64_t pid)
{
    struct socket_search search = {0};
    add_listeners(&search.listeners, pid, "tcp");
    add_listeners(&search.listeners, pid, "tcp6");
    snprintf(search.directory, sizeof search.directory, "/proc/%" PRId64 "/fd", pid);
    os_directory_list(search.directory, note_socket, &search);
    text_list_free(&search.listeners);
    return search.is_found;
}
