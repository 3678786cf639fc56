/*
 * Answers the recorder's signal for a Python's stack. faulthandler reads the frames in the handler
 * itself, which crashes if the thread was in the middle of changing them. So it gets the signal
 * only while no bytecode runs, and otherwise Python's own handler does, between two instructions.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"
#include "system.h"

/* As in src/os/posix/stack.c. */
#define STACK_SIGNAL (SIGRTMAX - 3)

/* A thread that has left a signal unanswered for so long is in C code, holding the GIL. */
#define STUCK_AFTER (150 * MILLISECOND)

static void (*deferring)(int number), (*dumping)(int number);
static int (*holds_gil)(void);
static _Atomic int64_t deferred_at;

static void choose_handler(int number)
{
    int64_t now = system_now();
    if (!holds_gil() || (deferred_at != 0 && now - deferred_at > STUCK_AFTER)) {
        dumping(number);
        return;
    }
    deferred_at = deferred_at ? deferred_at : now;
    deferring(number);
}

static struct sigaction current_action(void)
{
    struct sigaction action;
    sigaction(STACK_SIGNAL, NULL, &action);
    return action;
}

int gputime_probe_stack_signal(void)
{
    return STACK_SIGNAL;
}

int gputime_probe_open_stack_file(void)
{
    enum { CLOSES_ON_EXEC = 1 };
    deferring = current_action().sa_handler;
    int made = (int)syscall(SYS_memfd_create, STACK_FILE_NAME, CLOSES_ON_EXEC);
    int handle = made < 0 ? -1 : fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (made >= 0)
        close(made);
    return handle;
}

void gputime_probe_guard_stack(int (*gil_check)(void))
{
    struct sigaction action = current_action();
    holds_gil = gil_check;
    dumping = action.sa_handler;
    action.sa_handler = choose_handler;
    sigaction(STACK_SIGNAL, &action, NULL);
}

void gputime_probe_stack_written(void)
{
    deferred_at = 0;
}
