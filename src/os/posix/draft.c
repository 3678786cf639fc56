#include "os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

#define OWN_HANDLES "/proc/self/fd"
#define MOST_LINKS 8

static char *temporary_name(const char *beside)
{
    return text_format("%s.%08x.tmp", beside, (unsigned)os_random());
}

static int open_nameless(const char *beside, mode_t mode)
{
    if (access(OWN_HANDLES, X_OK) < 0)
        return -1;
    char *directory = os_path_beside(beside, ".");
    int handle = open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    free(directory);
    return handle;
}

/* Fails if the name is taken. */
static bool link_nameless(int handle, const char *path)
{
    char own[48];
    snprintf(own, sizeof own, OWN_HANDLES "/%d", handle);
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* lsof would otherwise go on showing the file as deleted. */
static int reopen_by_name(int handle, const char *path)
{
    struct stat ours, found;
    int named = open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool is_same = named >= 0 && fstat(handle, &ours) == 0 && fstat(named, &found) == 0 &&
                   ours.st_dev == found.st_dev && ours.st_ino == found.st_ino;
    int kept = is_same ? named : handle;
    os_close(is_same ? handle : named);
    fcntl(kept, F_SETFL, O_APPEND);
    return kept;
}

int posix_create_filled(const char *path, const char *bytes, size_t size)
{
    int handle = posix_is_diverted(path) ? -1 : open_nameless(path, 0600);
    if (handle >= 0 && os_write(handle, bytes, size) && link_nameless(handle, path))
        return reopen_by_name(handle, path);
    os_close(handle);
    return -1;
}

char *os_draft_target(const char *path)
{
    char *target = os_path_resolved(path), next[PATH_MAX];
    for (int i = 0; i < MOST_LINKS && !posix_is_planted(target); i++) {
        ssize_t size = readlink(target, next, sizeof next - 1);
        if (size <= 0)
            break;
        next[size] = '\0';
        char *link = target;
        target = os_path_beside(next[0] == '/' ? "" : link, next);
        free(link);
    }
    return target;
}

bool os_file_is_private(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && !(found.st_mode & 077);
}

bool os_draft_open(struct os_draft *draft, const char *beside, bool is_private)
{
    *draft = (struct os_draft){-1};
    if (posix_is_planted(beside))
        return false;
    mode_t mode = is_private ? 0600 : 0666;
    draft->handle = open_nameless(beside, mode);
    if (draft->handle >= 0)
        return true;

    /* NFS has no nameless files. */
    char *path = temporary_name(beside);
    draft->handle = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (draft->handle >= 0)
        draft->path = path;
    else
        free(path);
    return draft->handle >= 0;
}

bool os_draft_sync(const struct os_draft *draft, int64_t modified)
{
    /* The time comes last, since NFS sets it as the data arrives. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, posix_timespec(modified)};
    return fsync(draft->handle) == 0 && futimens(draft->handle, times) == 0;
}

static bool give_name(struct os_draft *draft, const char *beside)
{
    char *path = temporary_name(beside);
    if (link_nameless(draft->handle, path))
        draft->path = path;
    else
        free(path);
    return draft->path;
}

bool os_draft_publish(struct os_draft *draft, const char *path)
{
    struct stat earlier;
    /* A free name needs no temporary one, which a kill would leave behind. */
    if (!draft->path && link_nameless(draft->handle, path)) {
        os_draft_discard(draft);
        return true;
    }
    if (stat(path, &earlier) == 0 && !posix_is_planted(path))
        fchmod(draft->handle, earlier.st_mode & 0777);
    bool ok = draft->path || give_name(draft, path);
    if (ok) {
        /* NFS may report a full quota only on close. */
        ok = os_close(draft->handle) && rename(draft->path, path) == 0;
        draft->handle = -1;
    }
    os_draft_discard(draft);
    return ok;
}

bool os_draft_publish_new(struct os_draft *draft, const char *path)
{
    /* Another machine must find the bytes with the name. Not every file system has hard links. */
    bool ok = !draft->path ? link_nameless(draft->handle, path)
                           : fsync(draft->handle) == 0 &&
                                 (link(draft->path, path) == 0 ||
                                  (errno != EEXIST && os_file_move(draft->path, path)));
    os_draft_discard(draft);
    return ok;
}
