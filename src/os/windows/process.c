#include "os/usage.h"
#include "os/windows/win32.h"

#include <psapi.h>
#include <winternl.h>

#define LOOK (PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE)
#define LOOK_INSIDE (PROCESS_QUERY_INFORMATION | PROCESS_VM_READ)
#define MOST_PROCESSES 16384
#define MOST_MODULES 2048

/* Documented, but not in every SDK's headers. */
struct basic_facts {
    LONG status;
    PEB *block;
    ULONG_PTR affinity;
    LONG priority;
    ULONG_PTR pid, parent;
};

struct memory_facts {
    PROCESS_MEMORY_COUNTERS_EX usual;
    SIZE_T private_resident;
    ULONG64 shared_commit;
};

HANDLE win32_process_open(int64_t pid, DWORD access)
{
    /* The system ignores the two lowest bits, and would open a neighbour. */
    bool is_possible = pid > 0 && pid <= UINT32_MAX && pid % 4 == 0;
    HANDLE process = is_possible ? OpenProcess(access, FALSE, (DWORD)pid) : NULL;
    errno = is_possible && !process && GetLastError() == ERROR_ACCESS_DENIED ? EPERM : ESRCH;
    return process;
}

int64_t win32_process_started(HANDLE process)
{
    FILETIME started, ended, kernel, user;
    return process && GetProcessTimes(process, &started, &ended, &kernel, &user)
               ? win32_unix_time(started)
               : UNKNOWN;
}

static struct basic_facts basic_facts_of(HANDLE process)
{
    struct basic_facts facts = {0};
    NtQueryInformationProcess(process, ProcessBasicInformation, &facts, sizeof facts, NULL);
    return facts;
}

/* A process keeps the PID of a parent that has gone, which a stranger may have by now. */
static int64_t parent_of(HANDLE process, int64_t started)
{
    int64_t pid = (int64_t)basic_facts_of(process).parent;
    HANDLE parent = win32_process_open(pid, LOOK);
    bool is_stranger = win32_process_started(parent) > started;
    win32_close(parent);
    return is_stranger ? 0 : pid;
}

static void read_name(HANDLE process, char *name, size_t size)
{
    wchar_t path[4 * MAX_PATH] = L"";
    QueryFullProcessImageNameW(process, 0, path, &(DWORD){COUNT_OF(path)});
    const wchar_t *slash = wcsrchr(path, L'\\');
    char *text = win32_narrow(slash ? slash + 1 : path);
    text_copy(name, size, text);
    free(text);
}

bool os_process_read(int64_t pid, struct os_process *process)
{
    HANDLE handle = win32_process_open(pid, LOOK);
    FILETIME started, ended, kernel, user;
    PROCESS_MEMORY_COUNTERS memory = {0};
    if (!handle)
        return false;
    bool ok = GetProcessTimes(handle, &started, &ended, &kernel, &user);
    GetProcessMemoryInfo(handle, &memory, sizeof memory);
    if (ok) {
        *process = (struct os_process){
            .pid = pid,
            .parent = parent_of(handle, win32_unix_time(started)),
            .started = win32_unix_time(started),
            .own_cpu_time = win32_duration(kernel) + win32_duration(user),
            .page_faults = memory.PageFaultCount,
            .resident = (int64_t)memory.WorkingSetSize,
            .raw_exit = UNKNOWN,
            .has_ended = WaitForSingleObject(handle, 0) == 0,
            .discards_children = true,
        };
        read_name(handle, process->name, sizeof process->name);
    }
    CloseHandle(handle);
    return ok;
}

bool os_process_reread(int *kept, int64_t pid, struct os_process *process)
{
    *kept = 0;
    return os_process_read(pid, process);
}

void os_forget_kept(int *kept)
{
    *kept = 0;
}

bool os_process_exists(int64_t pid)
{
    HANDLE process = win32_process_open(pid, SYNCHRONIZE);
    if (!process)
        return errno == EPERM;
    bool runs = WaitForSingleObject(process, 0) != 0;
    CloseHandle(process);
    return runs;
}

bool os_process_memory(int64_t pid, int64_t *resident, int64_t *anonymous)
{
    HANDLE process = win32_process_open(pid, LOOK);
    struct memory_facts facts = {0};
    PROCESS_MEMORY_COUNTERS *counters = (PROCESS_MEMORY_COUNTERS *)&facts;
    bool ok = process && (GetProcessMemoryInfo(process, counters, sizeof facts) ||
                          GetProcessMemoryInfo(process, counters, sizeof facts.usual));
    win32_close(process);
    /* Before Windows 10 22H2 there is only the private memory that is promised, resident or not. */
    SIZE_T own = facts.private_resident ? facts.private_resident : facts.usual.PagefileUsage;
    *resident = (int64_t)facts.usual.WorkingSetSize;
    *anonymous = MIN((int64_t)own, *resident);
    return ok && *resident > 0;
}

/* Windows counts the sharers of a page only up to seven. */
bool os_process_memory_share(int64_t pid, int64_t *proportional, int64_t *unshared)
{
    (void)pid;
    *proportional = *unshared = 0;
    return false;
}

/* Its counters lump the disk together with the cache, pipes and the network. */
bool os_process_disk_traffic(int64_t pid, int64_t *bytes_read, int64_t *bytes_written)
{
    (void)pid;
    *bytes_read = *bytes_written = 0;
    return false;
}

static char *read_command_line(HANDLE process)
{
    PEB block;
    RTL_USER_PROCESS_PARAMETERS given;
    if (!ReadProcessMemory(process, basic_facts_of(process).block, &block, sizeof block, NULL) ||
        !ReadProcessMemory(process, block.ProcessParameters, &given, sizeof given, NULL))
        return NULL;
    wchar_t *wide = alloc_zeroed(given.CommandLine.Length + 2 * sizeof *wide);
    ReadProcessMemory(process, given.CommandLine.Buffer, wide, given.CommandLine.Length, NULL);
    char *line = *wide ? win32_narrow(wide) : NULL;
    free(wide);
    return line;
}

bool os_process_command(int64_t pid, struct text_list *command)
{
    struct os_process process;
    HANDLE handle = win32_process_open(pid, LOOK_INSIDE);
    char *line = handle ? read_command_line(handle) : NULL;
    win32_close(handle);
    bool is_whole = line != NULL;
    if (is_whole)
        *command = win32_split_arguments(line);
    else if (os_process_read(pid, &process))
        text_list_add(command, process.name, strlen(process.name));
    free(line);
    return is_whole;
}

/* Only --exec and Slurm need this, and Windows has neither. */
char *os_process_variable(int64_t pid, const char *name)
{
    (void)pid;
    (void)name;
    return NULL;
}

/* A job keeps its user here. */
bool os_process_is_other_users(int64_t pid)
{
    (void)pid;
    return false;
}

static bool is_named_by(const char *path, const char *text)
{
    /* What is libNAME.so elsewhere is NAME.dll here. */
    char *plain = text_starts_with(text, "/lib") ? text_format("/%s", text + 4) : alloc_text(text);
    bool is_named = strstr(path, plain);
    free(plain);
    return is_named;
}

enum os_answer os_process_has_loaded(int64_t pid, const char *const *texts)
{
    static HMODULE modules[MOST_MODULES];
    HANDLE process = win32_process_open(pid, LOOK_INSIDE);
    DWORD size = 0;
    bool has = false;
    if (!process)
        return OS_CANNOT_TELL;
    EnumProcessModules(process, modules, sizeof modules, &size);
    for (size_t i = 0; i < MIN(size / sizeof(HMODULE), MOST_MODULES) && !has; i++) {
        wchar_t wide[4 * MAX_PATH] = L"";
        GetModuleFileNameExW(process, modules[i], wide, COUNT_OF(wide) - 1);
        char *path = win32_path_text(wide);
        for (const char *const *text = texts; *text; text++)
            has |= is_named_by(path, *text);
        free(path);
    }
    CloseHandle(process);
    return has ? OS_YES : OS_NO;
}

bool os_has_gpu_files(void)
{
    return false;
}

bool os_process_listens(int64_t pid)
{
    (void)pid;
    return false;
}

enum os_answer os_process_open_gpus(int64_t pid, uint64_t *minors)
{
    (void)pid;
    *minors = 0;
    return OS_CANNOT_TELL;
}

void os_process_list(void (*visit)(void *context, int64_t pid), void *context)
{
    static DWORD pids[MOST_PROCESSES];
    DWORD size = 0;
    EnumProcesses(pids, sizeof pids, &size);
    for (size_t i = 0; i < size / sizeof *pids; i++)
        visit(context, pids[i]);
}

int64_t os_newest_pid(void)
{
    return UNKNOWN;
}

bool os_in_pid_namespace(void)
{
    return false;
}

/* A start is a time of day, so a process is not mistaken for one of an earlier boot. Readers know a
 * recording from Windows by the first word. */
const char *os_pid_space(void)
{
    static _Thread_local char space[300];
    if (!space[0] && os_hostname())
        snprintf(space, sizeof space, "windows %s/0", os_hostname());
    return space[0] ? space : NULL;
}
