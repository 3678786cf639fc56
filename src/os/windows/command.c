#include "os/windows/win32.h"

/* It runs in a helper, which has no other handle that could be inherited. */
static HANDLE start(char *const *command, HANDLE output, bool keeps_errors, HANDLE job)
{
    HANDLE nothing = win32_open("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, false);
    SetHandleInformation(nothing, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SetHandleInformation(output, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    STARTUPINFOW setup = {.cb = sizeof setup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = nothing,
                          .hStdOutput = output,
                          .hStdError = keeps_errors ? output : nothing};
    PROCESS_INFORMATION started = {0};
    if (win32_start_command(command, CREATE_NO_WINDOW, &setup, &started)) {
        AssignProcessToJobObject(job, started.hProcess);
        ResumeThread(started.hThread);
        CloseHandle(started.hThread);
    }
    CloseHandle(nothing);
    return started.hProcess;
}

bool os_command_start(struct os_command *started, char *const *command, bool keeps_errors)
{
    HANDLE reader, writer;
    if (!CreatePipe(&reader, &writer, NULL, 0))
        return win32_fail();
    HANDLE job = win32_job_object(NULL), process = start(command, writer, keeps_errors, job);
    CloseHandle(writer);
    if (!process) {
        CloseHandle(reader);
        win32_close(job);
        return false;
    }
    *started = (struct os_command){GetProcessId(process), win32_handle_add(HANDLE_PIPE, reader),
                                   win32_handle_add(HANDLE_OBJECT, process),
                                   win32_handle_add(HANDLE_OBJECT, job)};
    return true;
}

struct os_exit os_command_finish(const struct os_command *started, int64_t deadline)
{
    struct os_watch watch = {.handle = started->process};
    os_close(started->output);
    struct os_exit how = os_wait_readable(&watch.handle, 1, deadline)
                             ? os_watch_exit(&watch)
                             : (struct os_exit){UNKNOWN, SIGNAL_KILL};
    os_close(started->process);
    os_close(started->job);
    return how;
}
