#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "os/posix/posix.h"

#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY)

static bool is_planted(const char *path, const struct stat *entry)
{
    if (entry->st_uid == geteuid() || entry->st_uid == 0)
        return false;
    struct stat shared;
    char *directory = os_path_beside(path, ".");
    bool is_found = stat(directory, &shared) == 0;
    free(directory);
    return is_found && (shared.st_mode & S_ISVTX) && (shared.st_mode & (S_IWGRP | S_IWOTH)) &&
           shared.st_uid != entry->st_uid;
}

bool posix_is_diverted(const char *path)
{
    char *way = alloc_text(path);
    bool is_diverted = false;
    for (char *slash = way; *slash && !is_diverted && (slash = strchr(slash + 1, '/'));) {
        struct stat entry;
        *slash = '\0';
        is_diverted = lstat(way, &entry) == 0 && S_ISLNK(entry.st_mode) && is_planted(way, &entry);
        *slash = '/';
    }
    free(way);
    if (is_diverted)
        errno = EACCES;
    return is_diverted;
}

/* A name that is free now may be another user's by the time that it is used. */
static bool exists_unplanted(const char *path)
{
    struct stat entry;
    if (posix_is_diverted(path) || lstat(path, &entry) < 0)
        return false;
    bool is_foreign = is_planted(path, &entry);
    if (is_foreign)
        errno = EACCES;
    return !is_foreign;
}

bool posix_is_planted(const char *path)
{
    return !exists_unplanted(path) && errno == EACCES;
}

static int64_t modification_time(const struct stat *found)
{
    return found->st_mtim.tv_sec * SECOND + found->st_mtim.tv_nsec;
}

struct os_file_status os_file_status(const char *path)
{
    struct stat found;
    struct os_file_status status = {0};
    if (lstat(path, &found) < 0)
        return status;
    status.is_link = S_ISLNK(found.st_mode);
    status.is_planted = is_planted(path, &found);
    status.modified = modification_time(&found); /* a broken link has only its own */
    if (status.is_link && stat(path, &found) < 0)
        return status;
    status.exists = true;
    status.is_directory = S_ISDIR(found.st_mode);
    status.is_regular = S_ISREG(found.st_mode);
    status.is_our_users = found.st_uid == geteuid();
    status.size = found.st_size;
    status.modified = modification_time(&found);
    return status;
}

int os_file_open(const char *path)
{
    return open(path, O_RDONLY | OPEN_FLAGS);
}

int os_file_create(const char *path)
{
    if (posix_is_diverted(path))
        return -1;
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | OPEN_FLAGS, 0600);
}

int os_file_append_to(const char *path)
{
    if (!exists_unplanted(path))
        return -1;
    /* Opening a pipe that nobody reads must fail rather than hold up the job. */
    int handle = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | OPEN_FLAGS);
    if (handle >= 0)
        fcntl(handle, F_SETFL, O_APPEND);
    return handle;
}

int os_file_open_log(const char *path)
{
    int flags = O_WRONLY | O_APPEND | O_CREAT | OPEN_FLAGS;
    if (exists_unplanted(path))
        return open(path, flags, 0644);
    return errno == ENOENT ? open(path, flags | O_EXCL, 0644) : -1;
}

void os_file_make_private(int handle)
{
    fchmod(handle, 0600);
}

bool os_path_names_handle(const char *path)
{
    return text_starts_with(path, "/dev/std") || text_starts_with(path, "/dev/fd/") ||
           text_starts_with(path, "/proc/self/fd/");
}

int os_handle_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    char *end;
    long handle = strtol(strrchr(path, '/') + 1, &end, 10);
    handle = *end || handle > INT32_MAX ? -1 : handle;
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        handle = strcmp(path, standard[i]) == 0 ? (long)i : handle;
    return fcntl((int)handle, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

bool os_file_is_deleted(int handle)
{
    struct stat found;
    return fstat(handle, &found) == 0 && found.st_nlink == 0;
}

int os_file_reopen(int handle)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    return os_file_open(path);
}

bool os_file_move(const char *from, const char *to)
{
    if (posix_is_diverted(to))
        return false;
#ifdef SYS_renameat2
    enum { NEVER_REPLACING = 1 };
    if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, NEVER_REPLACING) == 0)
        return true;
#endif
    /* Claiming the name first works everywhere, though a kill can leave the claim behind. */
    int claim = os_file_create(to);
    if (claim < 0)
        return false;
    close(claim);
    if (rename(from, to) == 0)
        return true;
    int reason = errno;
    unlink(to);
    errno = reason;
    return false;
}

bool os_file_link(const char *target, const char *link_path)
{
    return !posix_is_diverted(link_path) && symlink(target, link_path) == 0;
}

bool os_file_seek(int handle, int64_t offset)
{
    return lseek(handle, offset, SEEK_SET) >= 0;
}

static struct {
    atomic_int handle;
    int64_t period;
} syncing;

static void sync_forever(void *unused)
{
    (void)unused;
    for (;;) {
        int64_t started = os_now();
        fdatasync(syncing.handle);
        os_sleep(started + syncing.period - os_now());
    }
}

/* A thread, because a sync can take many seconds while the job writes a checkpoint. */
void os_file_sync_every(int handle, int64_t period)
{
    syncing.handle = handle;
    if (syncing.period)
        return;
    syncing.period = period;
    os_thread_start(sync_forever, NULL);
}

int64_t os_read(int handle, void *bytes, size_t size)
{
    ssize_t count;
    do
        count = read(handle, bytes, size);
    while (count < 0 && errno == EINTR);
    return count;
}

bool os_write_counted(int handle, const void *bytes, size_t size, size_t *written)
{
    for (*written = 0; *written < size;) {
        ssize_t count = write(handle, (const char *)bytes + *written, size - *written);
        if (count >= 0)
            *written += (size_t)count;
        else if (errno == EAGAIN) /* the job may have left a shared descriptor non-blocking */
            poll(&(struct pollfd){.fd = handle, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void os_write_if_ready(int handle, const void *bytes, size_t size)
{
    /* O_NONBLOCK would change the job's descriptor too. A ready terminal takes at least this. */
    enum { SURE_TO_FIT = 256, PATIENCE_MS = 50 };
    for (size_t done = 0; done < size; done += SURE_TO_FIT)
        if (poll(&(struct pollfd){.fd = handle, .events = POLLOUT}, 1, PATIENCE_MS) != 1 ||
            !os_write(handle, (const char *)bytes + done, MIN(size - done, SURE_TO_FIT)))
            return;
}

bool os_close(int handle)
{
    return handle < 0 || close(handle) == 0;
}

static bool make_with_parents(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !*path)
        return false;
    char *parents = text_format("%s/", path);
    bool ok = true;
    for (char *slash = parents; ok && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        ok = mkdir(parents, 0700) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(parents);
    return ok;
}

bool os_directory_make(const char *path)
{
    /* Anyone can guess the temporary directory's name, and make it first. */
    char *temporary = os_temporary_directory();
    bool is_temporary = strcmp(path, temporary) == 0;
    free(temporary);
    char *way = text_format("%s/", path);
    bool is_diverted = posix_is_diverted(way);
    free(way);
    return !is_diverted && make_with_parents(path) &&
           (!is_temporary || os_directory_is_private(path));
}

bool os_directory_remove(const char *path)
{
    return rmdir(path) == 0;
}

bool os_directory_is_private(const char *path)
{
    struct stat found;
    if (lstat(path, &found) < 0)
        return false;
    errno = EPERM;
    return S_ISDIR(found.st_mode) && found.st_uid == geteuid() && !(found.st_mode & 077);
}

bool os_directory_list(const char *path, bool (*visit)(void *context, const char *name),
                       void *context)
{
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    const struct dirent *entry;
    while ((entry = readdir(directory)) && visit(context, entry->d_name))
        continue;
    closedir(directory);
    return true;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

const char *os_home_directory(void)
{
    const char *home = absolute_variable("HOME");
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    return user ? user->pw_dir : home;
}

char *os_state_directory(void)
{
    const char *state = absolute_variable("XDG_STATE_HOME");
    if (state)
        return text_format("%s/gputime", state);
    const char *home = os_home_directory();
    return home ? text_format("%s/.local/state/gputime", home) : NULL;
}

char *os_temporary_directory(void)
{
    const char *root = absolute_variable("TMPDIR");
    return text_format("%s/gputime-%u", root ? root : "/tmp", (unsigned)geteuid());
}

char *os_path_resolved(const char *path)
{
    char *resolved = exists_unplanted(path) ? realpath(path, NULL) : NULL;
    return resolved ? resolved : alloc_text(path);
}

char *os_path_absolute(const char *path)
{
    char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = here ? text_format("%s/%s", here, path) : alloc_text(path);
    free(here);
    return absolute;
}
