#include "os/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

#define OWN_HANDLES "/proc/self/fd"

static char *temporary_name(const char *beside)
{
    return text_format("%s.%08x.tmp", beside, (unsigned)os_random());
}

bool os_draft_open(struct os_draft *draft, const char *beside, bool is_private)
{
    *draft = (struct os_draft){-1};
    if (posix_is_planted(beside))
        return false;
    mode_t mode = is_private ? 0600 : 0666;
    const char *slash = strrchr(beside, '/');
    char *directory = text_format("%.*s.", slash ? (int)(slash - beside) + 1 : 0, beside);
    if (access(OWN_HANDLES, X_OK) == 0)
        draft->handle = open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    free(directory);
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

static bool give_name(struct os_draft *draft, const char *beside)
{
    char handle[48], *path = temporary_name(beside);
    snprintf(handle, sizeof handle, OWN_HANDLES "/%d", draft->handle);
    if (linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0)
        draft->path = path;
    else
        free(path);
    return draft->path;
}

bool os_draft_publish(struct os_draft *draft, const char *path)
{
    struct stat earlier;
    if (stat(path, &earlier) == 0 && !posix_is_planted(path))
        fchmod(draft->handle, earlier.st_mode & 0777);
    bool ok = draft->path || give_name(draft, path);
    if (ok) {
        /* NFS may report a full quota only on close. */
        ok = os_close(draft->handle) && rename(draft->path, path) == 0;
        draft->handle = -1;
    }
    if (ok) {
        free(draft->path);
        draft->path = NULL;
    }
    os_draft_discard(draft);
    return ok;
}

void os_draft_discard(struct os_draft *draft)
{
    int reason = errno;
    os_close(draft->handle);
    if (draft->path)
        unlink(draft->path);
    free(draft->path);
    *draft = (struct os_draft){-1};
    errno = reason;
}
