#include "os/draft.h"
#include "os/windows/win32.h"

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define APPEND ((FILE_GENERIC_WRITE & ~(DWORD)FILE_WRITE_DATA) | FILE_READ_ATTRIBUTES)

/* A virus scanner holds a new file for a moment. */
#define RENAME_ATTEMPTS 10
#define RENAME_PAUSE (20 * MILLISECOND)

HANDLE win32_open(const char *path, DWORD access, DWORD disposition, bool is_private)
{
    wchar_t *wide = win32_path(path);
    /* That opens a directory too. */
    DWORD flags = disposition == OPEN_EXISTING ? FILE_FLAG_BACKUP_SEMANTICS : 0;
    HANDLE file = CreateFileW(wide, access, SHARE_ALL, is_private ? win32_private() : NULL,
                              disposition, flags, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        win32_fail();
        file = NULL;
    }
    free(wide);
    return file;
}

static int open_numbered(const char *path, DWORD access, DWORD disposition, bool is_private)
{
    HANDLE file = win32_open(path, access, disposition, is_private);
    return file ? win32_handle_add(win32_stream_kind(file), file) : -1;
}

static HANDLE open_through_link(const char *path, bool *is_link)
{
    HANDLE file = win32_open(path, GENERIC_READ, OPEN_EXISTING, false);
    char *target = file ? win32_link_target(file) : NULL;
    *is_link = target;
    if (target) {
        CloseHandle(file);
        file = win32_open(target, GENERIC_READ, OPEN_EXISTING, false);
    }
    free(target);
    return file;
}

/* NUL, CON and named pipes. Opening a pipe to look at it would use its server's connection up. */
static bool is_device(const char *path)
{
    wchar_t *wide = win32_path(path);
    bool is = wcsncmp(wide, L"\\\\.\\", 4) == 0;
    free(wide);
    return is;
}

struct os_file_status os_file_status(const char *path)
{
    struct os_file_status status = {0};
    if (is_device(path) || os_path_names_handle(path))
        return (struct os_file_status){.exists = true};
    HANDLE file = open_through_link(path, &status.is_link);
    if (!file && !status.is_link && errno != ENOENT)
        file = win32_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, false);
    if (!file)
        return status;
    BY_HANDLE_FILE_INFORMATION found = {0};
    status.exists = GetFileInformationByHandle(file, &found) || win32_fail();
    status.is_directory = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    status.is_regular = status.exists && !status.is_directory;
    status.is_our_users = win32_is_our_users(file);
    status.size = (int64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow;
    status.modified = win32_unix_time(found.ftLastWriteTime);
    CloseHandle(file);
    return status;
}

int os_file_open(const char *path)
{
    if (os_path_names_handle(path))
        return os_handle_named(path);
    HANDLE file = open_through_link(path, &(bool){false});
    return file ? win32_handle_add(win32_stream_kind(file), file) : -1;
}

int os_file_create(const char *path)
{
    errno = EEXIST;
    return is_device(path) ? -1 : open_numbered(path, APPEND, CREATE_NEW, true);
}

int os_file_append_to(const char *path)
{
    return open_numbered(path, is_device(path) ? GENERIC_WRITE : APPEND, OPEN_EXISTING, false);
}

int os_file_open_log(const char *path)
{
    return open_numbered(path, APPEND, OPEN_ALWAYS, false);
}

bool os_file_is_deleted(int handle)
{
    FILE_STANDARD_INFO found;
    return GetFileInformationByHandleEx(win32_handle(handle)->system, FileStandardInfo, &found,
                                        sizeof found) &&
           (found.DeletePending || found.NumberOfLinks == 0);
}

static HANDLE reopen(int handle, DWORD access)
{
    HANDLE file = ReOpenFile(win32_handle(handle)->system, access, SHARE_ALL, 0);
    if (file != INVALID_HANDLE_VALUE)
        return file;
    win32_fail();
    return NULL;
}

int os_file_reopen(int handle)
{
    return win32_handle_add(HANDLE_FILE, reopen(handle, GENERIC_READ));
}

static bool move_file(const char *from, const char *to, bool replaces)
{
    wchar_t *wide_from = win32_path(from), *wide_to = win32_path(to);
    DWORD error = 0;
    for (int attempt = 0; attempt < RENAME_ATTEMPTS; attempt++) {
        bool ok = MoveFileExW(wide_from, wide_to, replaces ? MOVEFILE_REPLACE_EXISTING : 0);
        error = ok ? 0 : GetLastError();
        if (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION)
            break;
        os_sleep(RENAME_PAUSE);
    }
    free(wide_from);
    free(wide_to);
    return !error || win32_fail_with(error);
}

bool os_file_move(const char *from, const char *to)
{
    return move_file(from, to, false);
}

int windows_remove(const char *path)
{
    wchar_t *wide = win32_path(path);
    bool ok = DeleteFileW(wide) || win32_fail();
    free(wide);
    return ok ? 0 : -1;
}

char *os_draft_target(const char *path)
{
    return os_path_resolved(path);
}

/* A new file has the permissions of its directory here, whatever it replaces. */
bool os_file_is_private(const char *path)
{
    (void)path;
    return false;
}

bool os_draft_open(struct os_draft *draft, const char *beside, bool is_private)
{
    char *path = text_format("%s.%08x.tmp", beside, (unsigned)os_random());
    *draft = (struct os_draft){open_numbered(path, GENERIC_WRITE, CREATE_NEW, is_private), path};
    if (draft->handle >= 0)
        return true;
    free(path);
    draft->path = NULL;
    return false;
}

static bool publish(struct os_draft *draft, const char *path, bool replaces)
{
    bool ok = os_close(draft->handle) && move_file(draft->path, path, replaces);
    draft->handle = -1;
    os_draft_discard(draft);
    return ok;
}

bool os_draft_sync(const struct os_draft *draft, int64_t modified)
{
    HANDLE file = win32_handle(draft->handle)->system;
    FILETIME time;
    GetSystemTimeAsFileTime(&time);
    uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    ticks += (uint64_t)((modified - win32_unix_time(time)) / TICK);
    time = (FILETIME){(DWORD)ticks, (DWORD)(ticks >> 32)};
    return (FlushFileBuffers(file) && SetFileTime(file, NULL, NULL, &time)) || win32_fail();
}

bool os_draft_publish(struct os_draft *draft, const char *path)
{
    return publish(draft, path, true);
}

bool os_draft_publish_new(struct os_draft *draft, const char *path)
{
    return publish(draft, path, false);
}

bool os_file_seek(int handle, int64_t offset)
{
    const struct handle *file = win32_handle(handle);
    errno = ESPIPE;
    return file->kind == HANDLE_FILE &&
           (SetFilePointerEx(file->system, (LARGE_INTEGER){.QuadPart = offset}, NULL, FILE_BEGIN) ||
            win32_fail());
}

static struct {
    void *volatile next; /* a handle that the thread is to take over */
    int64_t period;
} syncing;

static void sync_forever(void *unused)
{
    (void)unused;
    for (HANDLE file = NULL;; Sleep((DWORD)(syncing.period / MILLISECOND))) {
        HANDLE next = InterlockedExchangePointer(&syncing.next, NULL);
        if (next && file)
            CloseHandle(file);
        file = next ? next : file;
        FlushFileBuffers(file);
    }
}

void os_file_sync_every(int handle, int64_t period)
{
    /* A handle of its own, since calls on one handle wait for each other. */
    HANDLE untaken = InterlockedExchangePointer(&syncing.next, reopen(handle, APPEND));
    win32_close(untaken);
    if (syncing.period)
        return;
    syncing.period = period;
    os_thread_start(sync_forever, NULL);
}

int os_lock_take(const char *path_start, int64_t *holder)
{
    char *path = text_format("%s-%s.lock", path_start, win32_user_id()), text[24] = "";
    wchar_t *wide = win32_path(path);
    /* Whoever has it open for writing has the lock. */
    HANDLE file =
        CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                    win32_private(), OPEN_ALWAYS, 0, NULL);
    DWORD error = GetLastError();
    int handle = -1;
    *holder = UNKNOWN;
    if (file != INVALID_HANDLE_VALUE) {
        handle = win32_handle_add(HANDLE_FILE, file);
        os_write(handle, text,
                 (size_t)snprintf(text, sizeof text, "%10lu\n", GetCurrentProcessId()));
    } else if (error == ERROR_SHARING_VIOLATION) {
        os_file_read_start(path, text, sizeof text);
        *holder = strtoll(text, NULL, 10);
    }
    free(path);
    free(wide);
    win32_fail_with(error);
    return handle;
}
