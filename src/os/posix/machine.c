#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

bool os_machine_memory(int64_t *total, int64_t *used)
{
    char text[256];
    if (!posix_read_text(text, sizeof text, "/proc/meminfo"))
        return false;
    int64_t all = posix_keyed_number(text, "MemTotal:");
    int64_t available = posix_keyed_number(text, "MemAvailable:");
    if (all == UNKNOWN || available == UNKNOWN)
        return false;
    *total = all * KIB;
    *used = (all - available) * KIB;
    return true;
}

int64_t os_machine_oom_kills(void)
{
    static char text[16384];
    return posix_read_text(text, sizeof text, "/proc/vmstat")
               ? posix_keyed_number(text, "oom_kill ")
               : UNKNOWN;
}

int64_t os_cpu_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : UNKNOWN;
}

size_t os_network_read(struct os_network_interface *interfaces, size_t capacity)
{
    enum { SENT_COLUMN = 8 };
    static char text[64 * 1024];
    if (!posix_read_text(text, sizeof text, "/proc/net/dev"))
        return 0;
    size_t count = 0;
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line && count < capacity;
         line = strtok_r(NULL, "\n", &rest)) {
        char *at = strchr(line, ':');
        if (!at)
            continue;
        *at++ = '\0';
        line += strspn(line, " ");
        if (strcmp(line, "lo") == 0)
            continue;
        struct os_network_interface *interface = &interfaces[count++];
        snprintf(interface->name, sizeof interface->name, "%.31s", line);
        interface->received = strtoll(at, &at, 10);
        for (int column = 1; column <= SENT_COLUMN; column++)
            interface->sent = strtoll(at, &at, 10);
    }
    return count;
}

bool os_network_is_physical(const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/class/net/%s/device", name);
    return access(path, F_OK) == 0;
}

struct cgroup_version {
    const char *line_start, *mount, *limit_file, *usage_file, *events_file;
};

/* Version 1 first: on a machine that has both, it is the one that holds the memory controller. */
static const struct cgroup_version cgroup_versions[] = {
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "memory.oom_control"},
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "memory.events"},
};

static int64_t read_group_number(const char *mount, const char *group, const char *file,
                                 const char *key)
{
    char text[256];
    if (!posix_read_text(text, sizeof text, "%s%s/%s", mount, group, file))
        return UNKNOWN;
    if (key)
        return posix_keyed_number(text, key);
    /* "No limit" is the word max in version 2, and a huge number in version 1. */
    int64_t number = strtoll(text, NULL, 10);
    return text[0] == 'm' || number > INT64_MAX / 2 ? UNKNOWN : number;
}

/* Not its path, which a new group with a new count can have too. */
static uint64_t identity_of(const char *mount, const char *group)
{
    struct stat status;
    char *path = text_format("%s%s", mount, group);
    bool exists = stat(path, &status) == 0;
    free(path);
    return exists ? status.st_ino : 0;
}

/* Walks to the root, which is the container's own group where the path does not exist. */
static struct os_memory_group read_ancestors(const struct cgroup_version *version, char *group)
{
    struct os_memory_group found = {UNKNOWN, UNKNOWN, UNKNOWN};
    for (;;) {
        int64_t limit = read_group_number(version->mount, group, version->limit_file, NULL);
        if (limit != UNKNOWN && (found.limit == UNKNOWN || limit < found.limit)) {
            found.limit = limit;
            found.used = read_group_number(version->mount, group, version->usage_file, NULL);
        }
        if (found.oom_kills == UNKNOWN) {
            found.oom_kills =
                read_group_number(version->mount, group, version->events_file, "oom_kill ");
            found.counting_group = identity_of(version->mount, group);
        }
        char *slash = strrchr(group, '/');
        if (!slash)
            return found;
        *slash = '\0';
    }
}

struct os_memory_group os_memory_group_read(int64_t pid)
{
    char text[4096];
    bool listed = posix_read_text(text, sizeof text, "/proc/%" PRId64 "/cgroup", pid);
    for (size_t i = 0; listed && i < COUNT_OF(cgroup_versions); i++) {
        char *group = strstr(text, cgroup_versions[i].line_start);
        if (group) {
            group += strlen(cgroup_versions[i].line_start);
            group[strcspn(group, "\n")] = '\0';
            return read_ancestors(&cgroup_versions[i], group);
        }
    }
    return (struct os_memory_group){UNKNOWN, UNKNOWN, UNKNOWN};
}
