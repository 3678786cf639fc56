/*
 * Slurm signals a task's first process, its process group or all its descendants, as the site has
 * configured it, and the signal itself does not say which. So two idle processes stand where a job
 * may stand: one in the wrapper's group, and its child in a session of its own. They keep every
 * signal pending until they are asked about it, so the answer does not depend on when they run.
 */
#include "os/posix/witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/cluster.h"
#include "os/posix/posix.h"

/* For a sender to get from the wrapper to the rest of the processes. */
#define SENDERS_ROUND (200 * MILLISECOND)
#define LONGEST_ANSWER (2 * SECOND)

struct inquiry {
    int64_t number, sender, deadline;
    int64_t has_reached_group, has_reached_all;
};

static struct os_helper nearest = {.channel = -1};

/* Returns 0 in the child, as its PID. */
static struct os_helper fork_witness(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return (struct os_helper){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Without our name, or `pkill gputime` would pass for a signal that the job had. */
        posix_set_title("signal-witness");
        posix_blank_standard_handles(STDERR_FILENO);
        posix_close_others(STDERR_FILENO + 1, &ends[1], 1);
        return (struct os_helper){0, ends[1]};
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    return (struct os_helper){pid, pid < 0 ? -1 : ends[0]};
}

static bool has_come(const struct inquiry *inquiry)
{
    sigset_t one;
    siginfo_t info;
    sigemptyset(&one);
    sigaddset(&one, (int)inquiry->number);
    struct timespec left = posix_timespec(inquiry->deadline - os_now());
    return sigtimedwait(&one, &info, &left) > 0 && info.si_pid == inquiry->sender;
}

/* Answers that came too late for an earlier inquiry are passed over. */
static bool ask(int channel, struct inquiry *inquiry)
{
    struct inquiry answer = {0};
    if (channel < 0 || !os_channel_send(channel, inquiry, sizeof *inquiry))
        return false;
    while (answer.deadline != inquiry->deadline)
        if (!os_wait_readable(&channel, 1, inquiry->deadline + LONGEST_ANSWER) ||
            !os_read_exactly(channel, &answer, sizeof answer))
            return false;
    *inquiry = answer;
    return true;
}

static _Noreturn void testify(int channel)
{
    struct os_helper apart = fork_witness();
    if (apart.pid == 0) {
        setsid();
        channel = apart.channel;
    }
    for (struct inquiry inquiry; os_read_exactly(channel, &inquiry, sizeof inquiry);) {
        if (apart.pid == 0) {
            inquiry.has_reached_all = has_come(&inquiry);
        } else {
            inquiry.has_reached_group = has_come(&inquiry);
            ask(apart.channel, &inquiry);
        }
        os_channel_send(channel, &inquiry, sizeof inquiry);
    }
    os_close(apart.channel);
    if (apart.pid > 0)
        waitpid((pid_t)apart.pid, NULL, 0);
    _exit(0);
}

int64_t os_job_tell_signals_apart(void)
{
    nearest = fork_witness();
    if (nearest.pid == 0)
        testify(nearest.channel);
    return MAX(nearest.pid, 0);
}

int witness_handle(void)
{
    return nearest.channel;
}

bool witness_saw(const siginfo_t *info, bool job_is_in_our_group)
{
    static struct inquiry last_seen;
    /* Slurm ends a step with two TERMs in a row, which a witness may have had as one. */
    bool is_echo = info->si_signo == last_seen.number && info->si_pid == last_seen.sender &&
                   info->si_signo < SIGRTMIN && os_now() < last_seen.deadline;
    struct inquiry inquiry = {info->si_signo, info->si_pid, os_now() + SENDERS_ROUND};
    if (!ask(nearest.channel, &inquiry) || !inquiry.has_reached_group ||
        !(job_is_in_our_group || inquiry.has_reached_all))
        return is_echo;
    last_seen = (struct inquiry){inquiry.number, inquiry.sender, os_now() + SENDERS_ROUND};
    return true;
}

void witness_dismiss(void)
{
    struct os_exit how;
    if (nearest.channel < 0)
        return;
    os_close(nearest.channel);
    nearest.channel = -1;
    os_helper_reap(nearest.pid, 20 * MILLISECOND, &how);
}
