#include "os/usage.h"

#include "os/windows/win32.h"

char *os_process_user(int64_t pid)
{
    union {
        TOKEN_USER user;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } answer;
    wchar_t name[256], domain[256];
    HANDLE process = win32_process_open(pid, PROCESS_QUERY_LIMITED_INFORMATION), token = NULL;
    bool is_known =
        process && OpenProcessToken(process, TOKEN_QUERY, &token) &&
        GetTokenInformation(token, TokenUser, &answer, sizeof answer, &(DWORD){0}) &&
        LookupAccountSidW(NULL, answer.user.User.Sid, name, &(DWORD){COUNT_OF(name)}, domain,
                          &(DWORD){COUNT_OF(domain)}, &(SID_NAME_USE){SidTypeUser});
    if (token)
        CloseHandle(token);
    if (process)
        CloseHandle(process);
    return is_known ? win32_narrow(name) : NULL;
}

char *os_process_control_groups(int64_t pid)
{
    (void)pid;
    return NULL;
}

int64_t os_process_start_time(int64_t started)
{
    return started;
}

bool os_process_signal(int64_t pid, int64_t started, int signal)
{
    errno = REASON_NO_SIGNALS;
    HANDLE process =
        signal == SIGNAL_KILL
            ? win32_process_open(pid, PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION)
            : NULL;
    if (!process)
        return false;
    bool is_sent = win32_process_started(process) == started &&
                   (TerminateProcess(process, KILLED_STATUS) || win32_fail());
    CloseHandle(process);
    return is_sent;
}

bool os_machine_cpu_ticks(int *kept, int64_t *busy, int64_t *total)
{
    FILETIME idle, kernel, user;
    *kept = 0;
    if (!GetSystemTimes(&idle, &kernel, &user))
        return false;
    /* The kernel's time includes the idle time. */
    *total = win32_duration(kernel) / MILLISECOND + win32_duration(user) / MILLISECOND;
    *busy = *total - win32_duration(idle) / MILLISECOND;
    return true;
}
