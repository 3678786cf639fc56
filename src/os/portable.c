/* The functions of this layer that are the same on every system, since they only call others. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/cluster.h"
#include "os/console.h"
#include "os/draft.h"
#include "os/os.h"
#include "os/socket.h"
#include "os/traits.h"

/* Recordings have Linux's numbers, whichever system made them. */
const char *os_signal_name(int64_t number)
{
    static const char *const names[] = {
        [1] = "SIGHUP",   [2] = "SIGINT",   [3] = "SIGQUIT",  [4] = "SIGILL",   [5] = "SIGTRAP",
        [6] = "SIGABRT",  [7] = "SIGBUS",   [8] = "SIGFPE",   [9] = "SIGKILL",  [10] = "SIGUSR1",
        [11] = "SIGSEGV", [12] = "SIGUSR2", [13] = "SIGPIPE", [14] = "SIGALRM", [15] = "SIGTERM",
        [24] = "SIGXCPU", [25] = "SIGXFSZ", [31] = "SIGSYS",
    };
    return number > 0 && number < (int64_t)COUNT_OF(names) ? names[number] : NULL;
}

size_t os_terminal_width(int handle)
{
    int columns = 0, rows;
    if (os_is_terminal(handle))
        os_console_size(handle, &columns, &rows);
    return (size_t)columns;
}

void *os_library_open_first(const char *const *names)
{
    void *library = NULL;
    for (; *names && !library; names++)
        library = os_library_open(*names);
    return library;
}

void (*os_library_first_function(void *library, const char *const *names))(void)
{
    void (*function)(void) = NULL;
    for (; *names && !function; names++)
        function = os_library_function(library, *names);
    return function;
}

int64_t os_read_handle(void *handle, void *bytes, size_t size)
{
    return os_read(*(int *)handle, bytes, size);
}

int64_t os_read_more(int handle, struct buffer *into, size_t most)
{
    int64_t count = os_read(handle, buffer_reserve(into, most), most);
    buffer_resize(into, into->size + (size_t)MAX(count, 0));
    return count;
}

int64_t os_file_read_start(const char *path, char *text, size_t capacity)
{
    int handle = os_file_open(path);
    size_t size = 0;
    int64_t count;
    /* The kernel fills a read unless the file ends, or a page of one of its own files does. */
    do {
        count = handle < 0 ? -1 : os_read(handle, text + size, capacity - 1 - size);
        size += (size_t)MAX(count, 0);
    } while (count > 2048 && size + 1 < capacity);
    os_close(handle);
    text[size] = '\0';
    return size > 0 ? (int64_t)size : count;
}

bool os_read_exactly(int handle, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        int64_t count = os_read(handle, (char *)bytes + done, size - done);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool os_write(int handle, const void *bytes, size_t size)
{
    size_t written;
    return os_write_counted(handle, bytes, size, &written);
}

unsigned os_wait_readable(const int *handles, size_t count, int64_t deadline)
{
    struct os_interest interests[32];
    count = MIN(count, COUNT_OF(interests));
    for (size_t i = 0; i < count; i++)
        interests[i] = (struct os_interest){handles[i], .wants_read = true};
    os_wait_ready(interests, count, deadline);
    unsigned readable = 0;
    for (size_t i = 0; i < count; i++)
        readable |= interests[i].can_read ? 1u << i : 0;
    return readable;
}

struct os_exit os_command_output(char *const *command, struct buffer *output, size_t most,
                                 int64_t deadline)
{
    struct os_command started;
    if (!os_command_start(&started, command, false))
        return (struct os_exit){OS_COMMAND_NOT_STARTED, UNKNOWN};
    while (output->size < most && os_wait_readable(&started.output, 1, deadline) &&
           os_read_more(started.output, output, 4 * KIB) > 0)
        continue;
    return os_command_finish(&started, deadline);
}

char *os_path_beside(const char *path, const char *name)
{
    return text_format("%.*s%s", (int)(os_path_last_part(path) - path), path, name);
}

bool os_file_exists(const char *directory, const char *name)
{
    char *path = text_format("%s/%s", directory, name);
    bool exists = os_file_status(path).exists;
    free(path);
    return exists;
}

bool os_file_replace(const char *path, const char *bytes, size_t size)
{
    struct os_draft draft;
    char *target = os_draft_target(path);
    bool ok = os_draft_open(&draft, target, false) && os_write(draft.handle, bytes, size) &&
              os_draft_publish(&draft, target);
    os_draft_discard(&draft);
    free(target);
    return ok;
}

bool os_directory_is_writable(const char *path)
{
    /* Only writing reveals a full disk or quota. */
    char *trial = text_format("%s/.trial-%08x", path, (unsigned)os_random());
    bool ok = os_file_replace(trial, "x", 1);
    if (ok)
        remove(trial);
    free(trial);
    return ok;
}

int os_meeting_enter(const char *name, bool *is_host)
{
    for (int attempt = 0; attempt < 20; attempt++) {
        int handle = os_meeting_host(name);
        *is_host = handle >= 0;
        if (*is_host || errno != EADDRINUSE)
            return handle;
        handle = os_meeting_join(name);
        if (handle >= 0)
            return handle;
        /* Another process has the name, and is about to listen. */
        os_sleep(2 * MILLISECOND);
    }
    return -1;
}

void os_thread_join(struct os_thread *thread)
{
    os_thread_join_by(thread, NEVER);
}

void os_draft_discard(struct os_draft *draft)
{
    int reason = errno;
    os_close(draft->handle);
    if (draft->path)
        remove(draft->path);
    free(draft->path);
    *draft = (struct os_draft){-1};
    errno = reason;
}
