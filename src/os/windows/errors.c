#include "os/windows/win32.h"

#undef strerror

/* The system's errors that have no name in errno.h are kept above this. */
#define FIRST_SYSTEM_REASON 1000

static const struct {
    DWORD error;
    int reason;
} translations[] = {
    {ERROR_FILE_NOT_FOUND, ENOENT},
    {ERROR_PATH_NOT_FOUND, ENOENT},
    {ERROR_INVALID_DRIVE, ENOENT},
    {ERROR_MOD_NOT_FOUND, ENOENT},
    {ERROR_DELETE_PENDING, ENOENT},
    {ERROR_ACCESS_DENIED, EACCES},
    {ERROR_FILE_EXISTS, EEXIST},
    {ERROR_ALREADY_EXISTS, EEXIST},
    {ERROR_DIRECTORY, ENOTDIR},
    {ERROR_DISK_FULL, ENOSPC},
    {ERROR_HANDLE_DISK_FULL, ENOSPC},
    {ERROR_BROKEN_PIPE, EPIPE},
    {ERROR_NO_DATA, EPIPE},
    {ERROR_PIPE_NOT_CONNECTED, EPIPE},
    {ERROR_INVALID_HANDLE, EBADF},
    {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
    {ERROR_BAD_EXE_FORMAT, ENOEXEC},
    {ERROR_EXE_MACHINE_TYPE_MISMATCH, ENOEXEC},
    {WSAEWOULDBLOCK, EAGAIN},
    {WSAEACCES, EACCES},
    {WSAEMFILE, EMFILE},
    {WSAEADDRINUSE, EADDRINUSE},
    {WSAEADDRNOTAVAIL, EADDRNOTAVAIL},
};

int win32_reason(DWORD error)
{
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (translations[i].error == error)
            return translations[i].reason;
    return FIRST_SYSTEM_REASON + (int)(error & 0xFFFF);
}

bool win32_fail_with(DWORD error)
{
    errno = win32_reason(error);
    return false;
}

bool win32_fail(void)
{
    return win32_fail_with(GetLastError());
}

static char *describe_system_error(DWORD error)
{
    static char text[512];
    wchar_t wide[160];
    /* WinHTTP keeps its own messages. */
    HMODULE http = GetModuleHandleW(L"winhttp.dll");
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                  FORMAT_MESSAGE_MAX_WIDTH_MASK | (http ? FORMAT_MESSAGE_FROM_HMODULE : 0);
    DWORD count = FormatMessageW(flags, http, error, 0, wide, COUNT_OF(wide), NULL);
    while (count > 0 && wcschr(L". \r\n", wide[count - 1]))
        count--;
    struct buffer message = {0};
    win32_add_narrow(&message, wide, count);
    if (count == 0)
        buffer_printf(&message, "Windows error %lu", error);
    text_copy(text, sizeof text, message.data);
    buffer_free(&message);
    return text;
}

char *windows_strerror(int reason)
{
    switch (reason) {
    case EADDRINUSE:
        return "Address already in use";
    case EADDRNOTAVAIL:
        return "Cannot assign requested address";
    case ENOEXEC:
        return "it is no Windows program; put its interpreter before it";
    case ENOSYS:
        return "not available on Windows";
    case REASON_BATCH_ARGUMENT:
        return "a batch file cannot be given an argument with a line break";
    case REASON_NO_SIGNALS:
        return "Windows can only end a process by force, as SIGKILL does";
    default:
        return reason < FIRST_SYSTEM_REASON
                   ? strerror(reason)
                   : describe_system_error((DWORD)(reason - FIRST_SYSTEM_REASON));
    }
}
