#include <signal.h>

#include "os/windows/win32.h"

/* What ends with its job object gets the status 0, which must not pass for success. */
static int64_t killed_with_wrapper = UNKNOWN;
static HANDLE interrupt;

bool os_watch_open(struct os_watch *watch, int64_t pid)
{
    HANDLE process = win32_process_open(pid, SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION);
    *watch = (struct os_watch){pid, win32_process_started(process),
                               win32_handle_add(HANDLE_OBJECT, process)};
    errno = ESRCH;
    return watch->handle >= 0;
}

bool os_watch_has_ended(const struct os_watch *watch)
{
    return watch->handle < 0 || os_wait_readable(&watch->handle, 1, 0);
}

struct os_exit os_watch_exit(const struct os_watch *watch)
{
    DWORD status;
    if (watch->pid == killed_with_wrapper)
        return (struct os_exit){UNKNOWN, SIGNAL_KILL};
    bool is_known = os_watch_has_ended(watch) &&
                    GetExitCodeProcess(win32_handle(watch->handle)->system, &status);
    return (struct os_exit){is_known ? (int64_t)status : UNKNOWN, UNKNOWN};
}

/* The job object is the wrapper's group, and the system ends it as the wrapper goes. */
bool os_leads_process_group(void)
{
    return true;
}

void os_process_group_kill(int64_t leader)
{
    killed_with_wrapper = leader;
}

static BOOL WINAPI note_console_event(DWORD event)
{
    SetEvent(interrupt);
    /* For the others, returning ends this process. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

static void note_signal(int number)
{
    signal(number, note_signal);
    SetEvent(interrupt);
}

int os_interrupt_handle(void)
{
    static int handle = -1;
    if (handle >= 0)
        return handle;
    interrupt = CreateEventW(NULL, TRUE, FALSE, NULL);
    signal(SIGTERM, note_signal);
    SetConsoleCtrlHandler(note_console_event, TRUE);
    return handle = win32_handle_add(HANDLE_OBJECT, interrupt);
}
