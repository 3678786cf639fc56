/*
 * Programs such as `timeout` make a process group for themselves. Started by a shell they lead
 * one already, and nothing changes; under a wrapper they would drop into the background, where
 * reading the terminal stops them. So the terminal follows the job.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

/* Never kept open, since that would keep an SSH session from closing. */
static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool posix_has_terminal(void)
{
    int terminal = open_terminal();
    os_close(terminal);
    return terminal >= 0;
}

bool posix_may_lend_terminal(void)
{
    /* A pager further down the pipeline is in our group, and needs the terminal itself. */
    struct stat output;
    bool is_piped = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
    return os_leads_process_group() && !is_piped;
}

bool posix_move_terminal(int64_t from_group, int64_t to_group)
{
    int terminal = open_terminal();
    bool moved = tcgetpgrp(terminal) == from_group && tcsetpgrp(terminal, (pid_t)to_group) == 0;
    os_close(terminal);
    return moved;
}

bool os_leads_process_group(void)
{
    return getpgrp() == getpid();
}

void os_process_group_kill(int64_t leader)
{
    if (leader > 1)
        kill(-(pid_t)leader, SIGKILL);
}
