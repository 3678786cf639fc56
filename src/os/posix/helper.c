#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/posix.h"

static bool note_highest(void *context, const char *name)
{
    int *highest = context, handle = (int)strtol(name, NULL, 10);
    *highest = MAX(*highest, handle);
    return true;
}

/* The lowest from first up, or INT_MAX. */
static int next_kept(int first, const int *keep, size_t count)
{
    int next = INT_MAX;
    for (size_t i = 0; i < count; i++)
        next = keep[i] >= first ? MIN(next, keep[i]) : next;
    return next;
}

void posix_close_others(const int *keep, size_t count)
{
    enum { CLOSE_RANGE_CALL = 436 }; /* Linux 5.9 */
    int first = STDERR_FILENO + 1, highest = 0;
    for (int next;; first = next + 1) {
        next = next_kept(first, keep, count);
        if (next > first && syscall(CLOSE_RANGE_CALL, first, next - 1, 0) < 0)
            break;
        if (next == INT_MAX)
            return;
    }
    if (!os_directory_list("/proc/self/fd", note_highest, &highest))
        highest = 1023;
    for (int handle = first; handle <= highest; handle++)
        if (handle != next_kept(handle, keep, count))
            close(handle);
}

void posix_blank_standard_handles(int last)
{
    for (int handle = 0; handle <= last; handle++) {
        close(handle);
        open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

struct os_exit posix_exit_of(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return (struct os_exit){.code = UNKNOWN, .signal = WTERMSIG(wait_status)};
    return (struct os_exit){.code = WEXITSTATUS(wait_status), .signal = UNKNOWN};
}

/*
 * Forks a child outside the job's session. Its signals stay blocked for good: a scheduler that
 * sends TERM to every process of the job must not end the recording before the job has ended.
 */
static pid_t fork_apart(const char *name)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid != 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        return pid;
    }
    setsid();
    signal(SIGCHLD, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    posix_set_title(name);
    return 0;
}

bool os_helper_start(struct os_helper *helper, const struct os_helper_plan *plan)
{
    int ends[2];
    *helper = (struct os_helper){.pid = -1, .pipe = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;

    pid_t parent = getpid(), pid = fork_apart(plan->name);
    if (pid == 0) {
        if (plan->dies_with_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL), getppid() != parent))
            _exit(0);
        posix_blank_standard_handles(STDERR_FILENO);
        posix_close_others((int[]){ends[1], plan->shared_handle}, 2);
        plan->run(plan->context, ends[1]);
        /* Exiting would close it only after our memory is torn down, which takes a while. */
        close(ends[1]);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        _exit(0);
    }

    os_close(ends[1]);
    if (pid < 0) {
        os_close(ends[0]);
        return false;
    }
    *helper = (struct os_helper){.pid = pid, .pipe = ends[0]};
    return true;
}

bool os_pipe_send(int pipe, const void *bytes, size_t size)
{
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(pipe, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        sent += (size_t)MAX(count, 0);
    }
    return true;
}

bool os_helper_reap(int64_t pid, int64_t patience, struct os_exit *how)
{
    int64_t deadline = os_now() + patience;
    *how = (struct os_exit){UNKNOWN, UNKNOWN};
    for (int64_t pause = 20 * MICROSECOND;; pause *= 2) {
        int status;
        pid_t result = waitpid((pid_t)pid, &status, WNOHANG);
        if (result > 0)
            *how = posix_exit_of(status);
        if (result != 0)
            return true;
        int64_t left = deadline - os_now();
        if (left <= 0)
            return false;
        os_sleep(MIN(pause, left));
    }
}

void os_process_kill(int64_t pid)
{
    if (pid > 0)
        kill((pid_t)pid, SIGKILL);
}

/* A helper leads a session. One that has not got so far has started nothing. */
void os_helper_kill_with_commands(int64_t pid)
{
    os_process_group_kill(pid);
    os_process_kill(pid);
}

int64_t os_side_start(const struct os_helper_plan *plan, const int *handles, size_t count)
{
    int news[2];
    if (pipe2(news, O_CLOEXEC) < 0)
        return -1;
    /* Forks twice, since a job that waits for all its children must not wait for ours. */
    pid_t side = -1, middle = fork_apart(plan->name);
    if (middle == 0) {
        side = fork();
        if (side != 0) {
            os_write(news[1], &(pid_t){side < 0 ? -errno : side}, sizeof side);
            _exit(0);
        }
        os_job_release_handles(handles, count);
        plan->run(plan->context, -1);
        _exit(0);
    }
    side = -errno;
    close(news[1]);
    if (middle > 0 && !os_read_exactly(news[0], &side, sizeof side))
        side = -ECHILD;
    close(news[0]);
    while (middle > 0 && waitpid(middle, NULL, 0) < 0 && errno == EINTR)
        continue;
    /* Yama would keep the recorder, which is no ancestor, from reading the job's stack. */
    if (side > 0 && plan->reads_our_stack)
        prctl(PR_SET_PTRACER, (unsigned long)side);
    errno = -MIN(side, 0);
    return side > 0 ? side : -1;
}

bool os_job_list(int64_t wrapper, void (*visit)(void *context, int64_t pid), void *context)
{
    (void)wrapper;
    (void)visit;
    (void)context;
    return false;
}
