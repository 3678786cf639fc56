/*
 * A symbolic link takes a privilege, so ours are small files that hold their target. Each also
 * holds its own number on the disk, so that no file from elsewhere can pass for one.
 */
#include "os/windows/win32.h"

#define LONGEST_LINK 4096

static char *opening_for(HANDLE file, int64_t *size)
{
    BY_HANDLE_FILE_INFORMATION found = {0};
    GetFileInformationByHandle(file, &found);
    *size = (int64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow;
    return text_format("gputime link %08lx%08lx\n", found.nFileIndexHigh, found.nFileIndexLow);
}

bool os_file_link(const char *target, const char *link_path)
{
    HANDLE file = win32_open(link_path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, true);
    int handle = win32_handle_add(HANDLE_FILE, file);
    if (handle < 0)
        return false;
    char *opening = opening_for(file, &(int64_t){0}), *text = text_format("%s%s", opening, target);
    bool ok = os_write(handle, text, strlen(text));
    int reason = errno;
    os_close(handle);
    if (!ok)
        remove(link_path);
    free(opening);
    free(text);
    errno = reason;
    return ok;
}

char *win32_link_target(HANDLE file)
{
    if (GetFileType(file) != FILE_TYPE_DISK)
        return NULL;
    int64_t size;
    char text[LONGEST_LINK + 1] = "", *opening = opening_for(file, &size);
    if (size > 0 && size <= LONGEST_LINK) {
        ReadFile(file, text, LONGEST_LINK, &(DWORD){0}, NULL);
        SetFilePointer(file, 0, NULL, FILE_BEGIN);
    }
    char *target = text_starts_with(text, opening) ? alloc_text(text + strlen(opening)) : NULL;
    free(opening);
    return target;
}
