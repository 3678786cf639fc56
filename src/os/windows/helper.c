/*
 * A helper is this program started again. It inherits nothing. While it is still suspended it gets
 * copies of its handles, and a section with its arguments, whose name is on its command line.
 */
#include <inttypes.h>
#include <signal.h>

#include "os/windows/win32.h"

#define HELPER_FLAG "--for-helper"
#define MOST_HANDLES 8
#define FAILED_START 125

struct orders {
    uint64_t build;
    uintptr_t run, carry; /* from the start of the program, which may lie elsewhere each time */
    HANDLE duplex[2];
    struct {
        int number;
        enum handle_kind kind;
        HANDLE system;
    } handles[MOST_HANDLES];
    size_t handle_count, args_size; /* the helper_args follow */
};

static struct child {
    int64_t pid;
    HANDLE process;
} *children;
static size_t child_count;

static uintptr_t image_start(void)
{
    return (uintptr_t)GetModuleHandleW(NULL);
}

/* An upgrade may have put another program at our path. */
static uint64_t own_build(void)
{
    const char *image = (const char *)GetModuleHandleW(NULL);
    const IMAGE_NT_HEADERS *headers =
        (const void *)(image + ((const IMAGE_DOS_HEADER *)image)->e_lfanew);
    return (uint64_t)(headers->FileHeader.TimeDateStamp ^ headers->OptionalHeader.CheckSum) << 32 |
           headers->OptionalHeader.SizeOfCode;
}

_Noreturn void win32_exit(UINT status)
{
    /* ExitProcess() would run the driver's clean-up, which may hang. */
    TerminateProcess(GetCurrentProcess(), status);
    ExitProcess(status);
}

/* Without the dialog, or the report, that would keep the dead process around. */
static LONG WINAPI die_quietly(EXCEPTION_POINTERS *crash)
{
    win32_exit(crash->ExceptionRecord->ExceptionCode);
}

static void die_of_abort(int number)
{
    (void)number;
    win32_exit(128 + SIGNAL_ABRT);
}

static BOOL WINAPI ignore_keys(DWORD event)
{
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void win32_become_helper(char **arguments)
{
    if (!arguments[0] || !arguments[1] || strcmp(arguments[1], HELPER_FLAG) != 0 || !arguments[2])
        return;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(die_quietly);
    signal(SIGABRT, die_of_abort);
    SetConsoleCtrlHandler(ignore_keys, TRUE);
    struct orders *orders =
        MapViewOfFile(OpenFileMappingA(FILE_MAP_READ, FALSE, arguments[2]), FILE_MAP_READ, 0, 0, 0);
    if (!orders || orders->build != own_build())
        win32_exit(FAILED_START);

    for (int number = 0; number <= OS_STDERR; number++)
        win32_handle_place(number, HANDLE_UNUSED, NULL);
    for (size_t i = 0; i < orders->handle_count; i++)
        win32_handle_place(orders->handles[i].number, orders->handles[i].kind,
                           orders->handles[i].system);
    int duplex = orders->duplex[0] ? win32_duplex_adopt(orders->duplex[0], orders->duplex[1]) : -1;
    struct os_helper_plan plan = {
        .run = (void (*)(void *, int))(image_start() + orders->run),
        .carry = (void *(*)(struct helper_args *, void *))(image_start() + orders->carry),
    };
    struct helper_args args = {true, {(char *)(orders + 1), orders->args_size}};
    plan.run(plan.carry(&args, NULL), duplex);
    os_close(duplex);
    win32_exit(0);
}

HANDLE win32_job_object(const wchar_t *name)
{
    /* Programs that ask to leave their job, as daemons do, fail where they may not. */
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    HANDLE job = CreateJobObjectW(win32_private(), name);
    if (job && GetLastError() == ERROR_ALREADY_EXISTS) {
        CloseHandle(job);
        return NULL;
    }
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

static bool give(HANDLE process, HANDLE ours, HANDLE *theirs)
{
    return DuplicateHandle(GetCurrentProcess(), ours, process, theirs, 0, FALSE,
                           DUPLICATE_SAME_ACCESS);
}

struct start {
    const struct os_helper_plan *plan;
    DWORD flags;
    HANDLE duplex[2];
    int handles[MOST_HANDLES];
    size_t handle_count;
};

static bool give_handles(const struct start *start, HANDLE process, struct orders *orders)
{
    bool ok = win32_memory_hand_over(process);
    for (size_t i = 0; i < 2 && start->duplex[i]; i++)
        ok = ok && give(process, start->duplex[i], &orders->duplex[i]);
    for (size_t i = 0; i < start->handle_count; i++) {
        const struct handle *handle = win32_handle(start->handles[i]);
        if (handle->kind == HANDLE_UNUSED)
            continue;
        size_t at = orders->handle_count++;
        orders->handles[at].number = start->handles[i];
        orders->handles[at].kind = handle->kind;
        ok = ok && give(process, handle->system, &orders->handles[at].system);
    }
    return ok;
}

static bool give_orders(const struct start *start, HANDLE process, const char *name)
{
    struct helper_args args = {0};
    start->plan->carry(&args, start->plan->context);
    HANDLE section = CreateFileMappingA(INVALID_HANDLE_VALUE, win32_private(), PAGE_READWRITE, 0,
                                        (DWORD)(sizeof(struct orders) + args.bytes.size), name);
    bool is_new = section && GetLastError() != ERROR_ALREADY_EXISTS;
    struct orders *orders = is_new ? MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (orders) {
        *orders = (struct orders){own_build(), (uintptr_t)start->plan->run - image_start(),
                                  (uintptr_t)start->plan->carry - image_start(),
                                  .args_size = args.bytes.size};
        memcpy(orders + 1, buffer_text(&args.bytes), args.bytes.size);
    }
    bool ok = (orders && give_handles(start, process, orders) &&
               give(process, section, &(HANDLE){NULL})) ||
              win32_fail();
    if (orders)
        UnmapViewOfFile(orders);
    win32_close(section);
    buffer_free(&args.bytes);
    return ok;
}

static bool start_process(const struct start *start, struct child *child)
{
    static HANDLE dependants;
    errno = ENOSYS;
    if (!start->plan->carry)
        return false;
    char name[40];
    snprintf(name, sizeof name, "gputime-orders-%016" PRIx64, os_random());
    char *line = text_format("%s " HELPER_FLAG " %s", start->plan->name, name);
    wchar_t *program = win32_module_path(NULL), *wide_line = win32_wide(line);
    /* Without the flag, Windows would pass our standard handles on by itself. */
    STARTUPINFOW setup = {.cb = sizeof setup, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION started;
    bool ok = CreateProcessW(program, wide_line, NULL, NULL, FALSE,
                             CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP | start->flags, NULL, NULL,
                             &setup, &started) ||
              win32_fail();
    free(line);
    free(program);
    free(wide_line);
    if (!ok)
        return false;

    if (start->plan->dies_with_parent) {
        dependants = dependants ? dependants : win32_job_object(NULL);
        AssignProcessToJobObject(dependants, started.hProcess);
    }
    ok = give_orders(start, started.hProcess, name);
    if (ok) {
        ResumeThread(started.hThread);
        *child = (struct child){started.dwProcessId, started.hProcess};
    } else {
        TerminateProcess(started.hProcess, FAILED_START);
        CloseHandle(started.hProcess);
    }
    CloseHandle(started.hThread);
    return ok;
}

bool os_helper_start(struct os_helper *helper, const struct os_helper_plan *plan)
{
    /* Without a console, it hears neither Ctrl+C nor the closing of the window. */
    struct start start = {plan, DETACHED_PROCESS, .handles = {plan->shared_handle}, 1};
    struct child child;
    *helper = (struct os_helper){.pid = -1, .pipe = -1};
    int duplex = win32_duplex_make(start.duplex);
    if (duplex < 0)
        return false;
    bool ok = start_process(&start, &child);
    CloseHandle(start.duplex[0]);
    CloseHandle(start.duplex[1]);
    if (!ok) {
        os_close(duplex);
        return false;
    }
    *ARRAY_APPEND(children, child_count) = child;
    *helper = (struct os_helper){child.pid, duplex};
    return true;
}

int64_t os_side_start(const struct os_helper_plan *plan, const int *handles, size_t count)
{
    bool needs_console = win32_handle(OS_STDERR)->kind == HANDLE_CONSOLE;
    struct start start = {plan, needs_console ? 0 : DETACHED_PROCESS, .handles = {OS_STDERR}, 1};
    struct child child;
    for (size_t i = 0; i < count && start.handle_count < MOST_HANDLES; i++)
        start.handles[start.handle_count++] = handles[i];
    if (!start_process(&start, &child))
        return -1;
    CloseHandle(child.process);
    return child.pid;
}

static struct child *find_child(int64_t pid)
{
    for (size_t i = 0; i < child_count; i++)
        if (children[i].pid == pid)
            return &children[i];
    return NULL;
}

static struct os_exit exit_of_helper(DWORD status)
{
    if (status == KILLED_STATUS || status == 128 + SIGNAL_ABRT)
        return (struct os_exit){UNKNOWN, status - 128};
    if (status < 0x80000000)
        return (struct os_exit){status, UNKNOWN};
    return (struct os_exit){UNKNOWN,
                            status == EXCEPTION_ILLEGAL_INSTRUCTION ? SIGNAL_ILL : SIGNAL_SEGV};
}

bool os_helper_reap(int64_t pid, int64_t patience, struct os_exit *how)
{
    struct child *child = find_child(pid);
    DWORD status;
    *how = (struct os_exit){UNKNOWN, UNKNOWN};
    if (!child)
        return true;
    if (WaitForSingleObject(child->process, (DWORD)(MAX(patience, 0) / MILLISECOND)) != 0)
        return false;
    if (GetExitCodeProcess(child->process, &status))
        *how = exit_of_helper(status);
    CloseHandle(child->process);
    *child = children[--child_count];
    return true;
}

void os_process_kill(int64_t pid)
{
    HANDLE process = win32_process_open(pid, PROCESS_TERMINATE);
    if (process) {
        TerminateProcess(process, KILLED_STATUS);
        CloseHandle(process);
    }
}

/* The commands are in job objects that close with the helper. */
void os_helper_kill_with_commands(int64_t pid)
{
    os_process_kill(pid);
}
