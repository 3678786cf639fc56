#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/alloc.h"
#include "os/os.h"

#define CHANGES (IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

int os_directory_watch(const char *path)
{
    char *nearest = alloc_text(path), *slash;
    int handle = inotify_init1(IN_CLOEXEC), watch;
    while ((watch = inotify_add_watch(handle, nearest, CHANGES)) < 0 && errno == ENOENT &&
           (slash = strrchr(nearest, '/')) && slash > nearest)
        *slash = '\0';
    if (watch < 0 || access(nearest, W_OK) < 0) {
        os_close(handle);
        handle = -1;
    }
    free(nearest);
    return handle;
}
