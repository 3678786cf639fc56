/*
 * A process offers its stack by holding a named memory file, and catching a signal with a handler
 * that appends to it. The signal would kill any other process, so both are checked first.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/posix/posix.h"

/* Also in lib/stack.c, which answers it. */
#define STACK_SIGNAL (SIGRTMAX - 3)
#define LONGEST_STACK (32 * KIB)
#define ASK_AGAIN_AFTER (250 * MILLISECOND)
#define QUIET_TIME (20 * MILLISECOND)

struct file_search {
    char directory[48], path[96];
    const char *name;
    bool is_found;
};

static bool check_file(void *context, const char *number)
{
    static const char prefix[] = "/memfd:";
    struct file_search *search = context;
    char target[64] = "";
    snprintf(search->path, sizeof search->path, "%s/%s", search->directory, number);
    search->is_found = readlink(search->path, target, sizeof target - 1) > 0 &&
                       text_starts_with(target, prefix) &&
                       text_starts_with(target + strlen(prefix), search->name);
    return !search->is_found;
}

/* Whether the signal that is so many after ours is in one of the status file's masks. */
static bool has_signal(const char *status, const char *mask, int offset)
{
    const char *line = strstr(status, mask);
    return line && strtoull(line + strlen(mask), NULL, 16) >> (STACK_SIGNAL + offset - 1) & 1;
}

static bool takes_signal_unnoticed(int64_t pid)
{
    char status[8192], place[128] = "";
    if (!posix_read_text(status, sizeof status, "/proc/%" PRId64 "/status", pid))
        return false;
    /* Any signal at all ends such a wait. */
    posix_read_text(place, sizeof place, "/proc/%" PRId64 "/wchan", pid);
    if (strstr(place, "pause") || strstr(place, "sigsuspend") || strstr(place, "sigtimedwait"))
        return false;
    /* A job that catches the next one as well has put its own handler on all of them. */
    return has_signal(status, "\nSigCgt:", 0) && !has_signal(status, "\nSigCgt:", 1) &&
           !has_signal(status, "\nSigBlk:", 0);
}

static struct file_search find_offer(int64_t pid, const char *name)
{
    struct file_search search = {.name = name};
    snprintf(search.directory, sizeof search.directory, "/proc/%" PRId64 "/fd", pid);
    os_directory_list(search.directory, check_file, &search);
    search.is_found = search.is_found && takes_signal_unnoticed(pid);
    return search;
}

bool os_process_offers_stack(int64_t pid, const char *file_name)
{
    return find_offer(pid, file_name).is_found;
}

static bool ask_first_thread(int64_t pid)
{
    return syscall(SYS_tgkill, (pid_t)pid, (pid_t)pid, STACK_SIGNAL) == 0;
}

static int64_t size_of(int handle)
{
    struct stat status;
    return handle >= 0 && fstat(handle, &status) == 0 ? status.st_size : 0;
}

char *os_process_stack(int64_t pid, const char *file_name, int64_t deadline)
{
    struct file_search offer = find_offer(pid, file_name);
    int handle = offer.is_found ? os_file_open(offer.path) : -1;
    int64_t before = size_of(handle), size = before;
    if (handle < 0 || !ask_first_thread(pid)) {
        os_close(handle);
        return NULL;
    }
    int64_t ask_again = os_now() + ASK_AGAIN_AFTER;
    for (int64_t earlier = size; (size == before || size != earlier) && os_now() < deadline;) {
        os_sleep(QUIET_TIME);
        earlier = size;
        size = size_of(handle);
        /* A thread that is stuck with the GIL answers only the second time. */
        if (size == before && os_now() >= ask_again && takes_signal_unnoticed(pid) &&
            ask_first_thread(pid))
            ask_again = NEVER;
    }
    struct buffer stack = {0};
    size_t wanted = (size_t)CLAMP(size - before, 0, LONGEST_STACK);
    if (wanted > 0 && os_file_seek(handle, before) &&
        os_read_exactly(handle, buffer_reserve(&stack, wanted), wanted))
        buffer_resize(&stack, wanted);
    else
        buffer_free(&stack);
    os_close(handle);
    return stack.data;
}
