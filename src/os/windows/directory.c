#include "os/windows/win32.h"

static bool make_one(const char *path)
{
    wchar_t *wide = win32_path(path);
    bool ok = CreateDirectoryW(wide, win32_private()) || win32_fail();
    ok = ok || GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES;
    free(wide);
    return ok;
}

bool os_directory_remove(const char *path)
{
    wchar_t *wide = win32_path(path);
    bool ok = (wide && RemoveDirectoryW(wide)) || win32_fail();
    free(wide);
    return ok;
}

bool os_directory_make(const char *path)
{
    if (make_one(path))
        return true;
    if (errno != ENOENT || !*path)
        return false;
    /* The first parts may be a drive or a server, which cannot be made; the last one tells. */
    char *parents = os_path_absolute(path);
    for (char *slash = parents; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        make_one(parents);
        *slash = '/';
    }
    free(parents);
    return make_one(path);
}

/* One that our user has made under this name, we have made, and so for that user alone. */
bool os_directory_is_private(const char *path)
{
    struct os_file_status status = os_file_status(path);
    if (!status.exists)
        return false;
    wchar_t *wide = win32_path(path);
    bool leads_elsewhere = GetFileAttributesW(wide) & FILE_ATTRIBUTE_REPARSE_POINT;
    free(wide);
    errno = EPERM;
    return status.is_directory && status.is_our_users && !leads_elsewhere;
}

bool os_directory_list(const char *path, bool (*visit)(void *context, const char *name),
                       void *context)
{
    char *pattern = text_format("%s/*", path);
    wchar_t *wide = win32_path(pattern);
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileExW(wide, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, 0);
    bool ok = search != INVALID_HANDLE_VALUE || win32_fail();
    for (bool goes_on = ok; goes_on;) {
        char *name = win32_narrow(entry.cFileName);
        goes_on = visit(context, name) && FindNextFileW(search, &entry);
        free(name);
    }
    if (ok)
        FindClose(search);
    free(pattern);
    free(wide);
    return ok;
}

int os_directory_watch(const char *path)
{
    wchar_t *wide = win32_path(path);
    HANDLE watch = FindFirstChangeNotificationW(wide, FALSE, FILE_NOTIFY_CHANGE_FILE_NAME);
    free(wide);
    return watch == INVALID_HANDLE_VALUE ? -1 : win32_handle_add(HANDLE_DIRECTORY_WATCH, watch);
}
