#include "os/text.h"

#include <errno.h>
#include <iconv.h>
#include <time.h>

bool os_decode_utf16(struct buffer *in, bool is_big_endian, struct buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1)
        return false;
    size_t left = in->size, room = 2 * in->size;
    char *from = in->data, *to = buffer_reserve(out, room);
    /* EINVAL is for a character whose rest has yet to be read. */
    bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    int reason = errno;
    iconv_close(converter);
    buffer_resize(out, (size_t)(to - out->data));
    buffer_drop_front(in, in->size - left);
    errno = reason;
    return ok;
}

int64_t os_utc_offset(int64_t unix_time)
{
    time_t seconds = unix_time / SECOND;
    struct tm parts;
    return localtime_r(&seconds, &parts) ? parts.tm_gmtoff * SECOND : 0;
}
