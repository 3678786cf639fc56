#include "os/usage.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "os/posix/posix.h"

char *os_process_user(int64_t pid)
{
    char text[1024];
    bool is_visible = posix_read_text(text, sizeof text, "/proc/%" PRId64 "/status", pid);
    int64_t number = is_visible ? posix_keyed_number(text, "Uid:") : UNKNOWN;
    if (number == UNKNOWN)
        return NULL;
    const struct passwd *entry = getpwuid((uid_t)number);
    return entry ? alloc_text(entry->pw_name) : text_format("%" PRId64, number);
}

bool os_machine_cpu_ticks(int64_t *busy, int64_t *total)
{
    /* The columns after these, for guests, repeat part of the first two. */
    enum { IDLE = 3, WAITING_FOR_IO = 4, COLUMNS = 8 };
    char text[256], *at = text + strlen("cpu");
    if (!posix_read_text(text, sizeof text, "/proc/stat") || !text_starts_with(text, "cpu "))
        return false;
    *busy = *total = 0;
    for (int column = 0; column < COLUMNS; column++) {
        int64_t ticks = strtoll(at, &at, 10);
        *total += ticks;
        *busy += column == IDLE || column == WAITING_FOR_IO ? 0 : ticks;
    }
    return true;
}
