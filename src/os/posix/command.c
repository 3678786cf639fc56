#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/posix.h"

static _Noreturn void become_command(char *const *command, int output, bool keeps_errors)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    close(STDERR_FILENO);
    open("/dev/null", O_WRONLY);
    dup2(output, STDOUT_FILENO);
    if (keeps_errors)
        dup2(output, STDERR_FILENO);
    posix_close_others(NULL, 0);
    execvp(command[0], command);
    _exit(OS_COMMAND_NOT_STARTED);
}

bool os_command_start(struct os_command *started, char *const *command, bool keeps_errors)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0)
        become_command(command, ends[1], keeps_errors);
    os_close(ends[1]);
    if (pid < 0)
        os_close(ends[0]);
    *started = (struct os_command){pid, ends[0]};
    return pid > 0;
}

struct os_exit os_command_finish(const struct os_command *started, int64_t deadline)
{
    struct os_exit how;
    close(started->output);
    if (!os_helper_reap(started->pid, deadline - os_now(), &how)) {
        os_process_kill(started->pid);
        os_helper_reap(started->pid, SECOND, &how);
    }
    return how;
}

static bool may_be_executable(const char *path)
{
    struct stat found;
    if (stat(path, &found) < 0)
        return errno != ENOENT && errno != ENOTDIR && errno != EACCES;
    return S_ISREG(found.st_mode) && (found.st_mode & 0111);
}

char *os_program_find(const char *name)
{
    if (strchr(name, '/'))
        return may_be_executable(name) ? text_format("%s", name) : NULL;
    for (const char *at = getenv("PATH"); at;) {
        int size = (int)strcspn(at, ":");
        char *path = text_format("%.*s%s%s", size, at, size ? "/" : "", name);
        if (may_be_executable(path))
            return path;
        free(path);
        at = at[size] ? at + size + 1 : NULL;
    }
    return NULL;
}

bool os_program_may_start(const char *name)
{
    char *path = os_program_find(name);
    /* Without PATH, the C library has places of its own. */
    bool may_start = path || (!strchr(name, '/') && !getenv("PATH"));
    free(path);
    return may_start;
}
