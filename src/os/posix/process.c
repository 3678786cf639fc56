#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/posix.h"

/* Positions in /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME,
    STAT_REAPED_USER_TIME,
    STAT_REAPED_SYSTEM_TIME,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT_PAGES = 24,
    STAT_IGNORED_SIGNALS = 33,
    STAT_IS_WAITING = 35,
    STAT_EXIT_SIGNAL = 38,
    STAT_EXIT_CODE = 52,
};

/* However many processes there are, handles are left for everything else. */
#define LAST_KEPT_HANDLE 100

#define FLAG_FORKED_WITHOUT_EXEC 0x40
#define FIRST_PID_NAMESPACE_INODE 0xEFFFFFFCu

bool posix_read_text(char *text, size_t capacity, const char *path_format, ...)
{
    char path[1024];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);

    return os_file_read_start(path, text, capacity) > 0;
}

bool posix_reread_text(int *kept, char *text, size_t capacity)
{
    ssize_t size = *kept < 0 ? -1 : pread(*kept, text, capacity - 1, 0);
    text[MAX(size, 0)] = '\0';
    if (size <= 0 || *kept > LAST_KEPT_HANDLE)
        os_forget_kept(kept);
    return size > 0;
}

void os_forget_kept(int *kept)
{
    if (*kept)
        os_close(*kept);
    *kept = 0;
}

int64_t posix_keyed_number(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return strtoll(at + strlen(key), NULL, 10);
    return UNKNOWN;
}

/* Moves past a space and a number. There are fifty for each process, and strtoull() is slow. */
static int64_t next_field(char **at)
{
    bool is_negative = *++*at == '-';
    uint64_t number = 0;
    for (*at += is_negative; **at >= '0' && **at <= '9'; ++*at)
        number = number * 10 + (uint64_t)(**at - '0');
    return (int64_t)(is_negative ? 0 - number : number);
}

bool os_process_read(int64_t pid, struct os_process *process)
{
    int kept = 0;
    bool exists = os_process_reread(&kept, pid, process);
    os_forget_kept(&kept);
    return exists;
}

bool os_process_reread(int *kept, int64_t pid, struct os_process *process)
{
    char text[2048];
    *kept = *kept ? *kept : posix_open_process_file(pid, "stat");
    if (!posix_reread_text(kept, text, sizeof text))
        return false;
    /* The name may itself hold brackets and spaces. */
    char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    *at = '\0';
    char state = at[2];
    at += 3;

    int64_t field[STAT_EXIT_CODE + 1] = {0};
    int count = STAT_PARENT;
    for (; count <= STAT_EXIT_CODE && *at == ' '; count++)
        field[count] = next_field(&at);

    /* Without the right to look, both of these fields read 0. */
    bool shows_exit = count > STAT_EXIT_CODE && (field[STAT_EXIT_CODE] || field[STAT_IS_WAITING]);
    int64_t tick = SECOND / sysconf(_SC_CLK_TCK), page = sysconf(_SC_PAGESIZE);
    *process = (struct os_process){
        .pid = pid,
        .parent = field[STAT_PARENT],
        .started = field[STAT_STARTED],
        .own_cpu_time = (field[STAT_USER_TIME] + field[STAT_SYSTEM_TIME]) * tick,
        .reaped_cpu_time = (field[STAT_REAPED_USER_TIME] + field[STAT_REAPED_SYSTEM_TIME]) * tick,
        /* As if pages had 4 KiB. Arm servers often have 64. */
        .page_faults = field[STAT_MINOR_FAULTS] * (page / (4 * KIB)),
        .resident = field[STAT_RESIDENT_PAGES] * page,
        .raw_exit = shows_exit ? field[STAT_EXIT_CODE] : UNKNOWN,
        .is_thread = field[STAT_EXIT_SIGNAL] == -1,
        /* A process whose first thread has left looks like a zombie, but runs. */
        .has_ended = (state == 'Z' || state == 'X') && field[STAT_THREADS] <= 1,
        .is_running = state == 'R',
        .is_stopped = state == 'T' || state == 't',
        .is_plain_fork = field[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .discards_children = field[STAT_IGNORED_SIGNALS] & (1 << (SIGCHLD - 1)),
    };
    text_copy(process->name, sizeof process->name, name + 1);
    return true;
}

bool os_process_exists(int64_t pid)
{
    /* Unlike /proc, which may hide other users' processes. */
    return pid > 0 && pid <= INT32_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

bool os_process_memory(int64_t pid, int64_t *resident, int64_t *anonymous)
{
    char text[256], *at = text;
    if (!posix_read_text(text, sizeof text, "/proc/%" PRId64 "/statm", pid))
        return false;
    int64_t page = sysconf(_SC_PAGESIZE);
    strtoll(at, &at, 10);
    *resident = strtoll(at, &at, 10) * page;
    *anonymous = *resident - strtoll(at, &at, 10) * page;
    return true;
}

int posix_open_process_file(int64_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/%s", pid, name);
    return os_file_open(path);
}

FILE *posix_open_process_lines(int64_t pid, const char *name)
{
    int handle = posix_open_process_file(pid, name);
    return handle < 0 ? NULL : fdopen(handle, "r");
}

bool os_process_memory_share(int64_t pid, int64_t *proportional, int64_t *unshared)
{
    /* Before Linux 4.14 there are no totals, only the same lines for each mapping. */
    FILE *file = posix_open_process_lines(pid, "smaps_rollup");
    file = file ? file : posix_open_process_lines(pid, "smaps");
    if (!file)
        return false;
    int64_t share = UNKNOWN, own = 0;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        if (text_starts_with(line, "Pss:"))
            share = MAX(share, 0) + strtoll(strchr(line, ':') + 1, NULL, 10);
        else if (text_starts_with(line, "Private_Clean:") ||
                 text_starts_with(line, "Private_Dirty:"))
            own += strtoll(strchr(line, ':') + 1, NULL, 10);
    }
    bool is_whole = share != UNKNOWN && !ferror(file);
    free(line);
    fclose(file);
    if (is_whole) {
        *proportional = share * KIB;
        *unshared = own * KIB;
    }
    return is_whole;
}

bool os_process_disk_traffic(int64_t pid, int64_t *bytes_read, int64_t *bytes_written)
{
    char text[512];
    if (!posix_read_text(text, sizeof text, "/proc/%" PRId64 "/io", pid))
        return false;
    int64_t fetched = posix_keyed_number(text, "read_bytes:");
    int64_t stored = posix_keyed_number(text, "write_bytes:");
    if (fetched == UNKNOWN || stored == UNKNOWN)
        return false;
    *bytes_read = fetched;
    *bytes_written = stored;
    return true;
}

static void read_strings(int64_t pid, const char *file, struct text_list *strings)
{
    struct buffer all = {0};
    int handle = posix_open_process_file(pid, file);
    while (os_read_more(handle, &all, 8 * KIB) > 0)
        continue;
    os_close(handle);
    for (size_t at = 0; at < all.size; at += strlen(all.data + at) + 1)
        text_list_add(strings, all.data + at, strlen(all.data + at));
    buffer_free(&all);
}

bool os_process_command(int64_t pid, struct text_list *command)
{
    struct os_process process;
    read_strings(pid, "cmdline", command);
    if (command->count > 0 && !command->items[0][0])
        text_list_free(command);
    bool is_whole = command->count > 0;
    if (!is_whole && os_process_read(pid, &process))
        text_list_add(command, process.name, strlen(process.name));
    return is_whole;
}

char *os_process_variable(int64_t pid, const char *name)
{
    struct text_list variables = {0};
    read_strings(pid, "environ", &variables);
    char *value = NULL;
    for (size_t i = 0; i < variables.count && !value; i++)
        if (text_starts_with(variables.items[i], name) && variables.items[i][strlen(name)] == '=')
            value = text_format("%s", variables.items[i] + strlen(name) + 1);
    text_list_free(&variables);
    return value;
}

enum os_answer os_process_has_loaded(int64_t pid, const char *const *texts)
{
    struct text_list maps = {0};
    read_strings(pid, "maps", &maps);
    if (maps.count == 0)
        return OS_CANNOT_TELL;
    while (*texts && !strstr(maps.items[0], *texts))
        texts++;
    text_list_free(&maps);
    return *texts ? OS_YES : OS_NO;
}

struct gpu_search {
    char directory[48];
    uint64_t minors;
};

static bool note_gpu_file(void *context, const char *name)
{
    static const char prefix[] = "/dev/nvidia";
    struct gpu_search *search = context;
    char path[96], target[32] = {0}, *end;
    snprintf(path, sizeof path, "%s/%s", search->directory, name);
    if (readlink(path, target, sizeof target - 1) <= 0)
        return true;
    if (strcmp(target, "/dev/kfd") == 0) {
        search->minors |= UINT64_C(1) << OS_AMD_COMPUTE;
    } else if (text_starts_with(target, "/dev/dri/")) {
        search->minors |= UINT64_C(1) << OS_RENDER_NODE;
    } else if (text_starts_with(target, prefix)) {
        const char *digits = target + strlen(prefix);
        unsigned long minor = strtoul(digits, &end, 10);
        if (end != digits && minor < OS_RENDER_NODE)
            search->minors |= UINT64_C(1) << minor;
    }
    return true;
}

bool os_has_gpu_files(void)
{
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0;
}

enum os_answer os_process_open_gpus(int64_t pid, uint64_t *minors)
{
    struct gpu_search search = {0};
    snprintf(search.directory, sizeof search.directory, "/proc/%" PRId64 "/fd", pid);
    bool listed = os_has_gpu_files() && os_directory_list(search.directory, note_gpu_file, &search);
    *minors = search.minors;
    if (!listed)
        return OS_CANNOT_TELL;
    return search.minors & ~(UINT64_C(1) << OS_RENDER_NODE) ? OS_YES : OS_NO;
}

void os_process_list(void (*visit)(void *context, int64_t pid), void *context)
{
    DIR *directory = opendir("/proc");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            visit(context, strtoll(entry->d_name, NULL, 10));
    closedir(directory);
}

int64_t os_newest_pid(void)
{
    char text[128];
    const char *last = posix_read_text(text, sizeof text, "/proc/loadavg") ? strrchr(text, ' ') : 0;
    int64_t pid = last ? strtoll(last, NULL, 10) : 0;
    return pid > 0 ? pid : UNKNOWN;
}

static uint64_t pid_namespace(void)
{
    struct stat found;
    return stat("/proc/self/ns/pid", &found) == 0 ? found.st_ino : FIRST_PID_NAMESPACE_INODE;
}

bool os_in_pid_namespace(void)
{
    return pid_namespace() != FIRST_PID_NAMESPACE_INODE;
}

const char *os_pid_space(void)
{
    static _Thread_local char space[80];
    char boot[37];
    if (!space[0] && posix_read_text(boot, sizeof boot, "/proc/sys/kernel/random/boot_id"))
        snprintf(space, sizeof space, "%s/%" PRIu64, boot, pid_namespace());
    return space[0] ? space : NULL;
}
