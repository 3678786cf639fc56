#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "os/posix/posix.h"

/* Declared here because older headers lack them: pidfd_open (Linux 5.3), exit status (6.15). */
#define PIDFD_OPEN_CALL 434
struct pidfd_report {
    uint64_t wanted, cgroup;
    uint32_t identities[11];
    int32_t wait_status;
};
#define PIDFD_REPORT_REQUEST _IOWR(0xFF, 11, struct pidfd_report)
#define PIDFD_REPORT_EXIT 8u

bool os_watch_open(struct os_watch *watch, int64_t pid)
{
    struct os_process process;
    *watch = (struct os_watch){.pid = pid, .started = UNKNOWN, .handle = -1};
    errno = 0;
    if (!os_process_read(pid, &process) || process.is_thread) {
        errno = errno == EMFILE || errno == ENFILE ? errno : ESRCH;
        return false;
    }
    watch->started = process.started;
    watch->handle = (int)syscall(PIDFD_OPEN_CALL, (pid_t)pid, 0);
    return true;
}

static bool read_watched(const struct os_watch *watch, struct os_process *process)
{
    return os_process_read(watch->pid, process) && process->started == watch->started;
}

bool os_watch_has_ended(const struct os_watch *watch)
{
    struct os_process process;
    if (watch->handle >= 0)
        return os_wait_readable(&watch->handle, 1, 0);
    return !read_watched(watch, &process) || process.has_ended;
}

struct os_exit os_watch_exit(const struct os_watch *watch)
{
    /* /proc tells until the parent has reaped it, and the handle from then on. */
    struct os_process process;
    if (read_watched(watch, &process) && process.has_ended && process.raw_exit != UNKNOWN)
        return posix_exit_of((int)process.raw_exit);

    for (int attempt = 0; attempt < 10; attempt++) {
        struct pidfd_report report = {.wanted = PIDFD_REPORT_EXIT};
        if (ioctl(watch->handle, PIDFD_REPORT_REQUEST, &report) < 0)
            break;
        if (report.wanted & PIDFD_REPORT_EXIT)
            return posix_exit_of(report.wait_status);
        os_sleep(10 * MILLISECOND);
    }
    return (struct os_exit){UNKNOWN, UNKNOWN};
}

int os_interrupt_handle(void)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++) {
        struct sigaction action;
        sigaction(interrupts[i], NULL, &action);
        /* nohup means what it says. */
        if (interrupts[i] != SIGHUP || action.sa_handler != SIG_IGN)
            sigaddset(&taken, interrupts[i]);
    }
    int handle = signalfd(-1, &taken, SFD_CLOEXEC);
    if (handle >= 0) {
        sigaddset(&taken, SIGPIPE);
        sigaddset(&taken, SIGXFSZ); /* so that ulimit -f is only a full disk */
        sigprocmask(SIG_BLOCK, &taken, NULL);
    }
    return handle;
}
