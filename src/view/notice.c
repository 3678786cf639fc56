#include "view/notice.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "os/os.h"
#include "os/progress.h"

void notice_add(struct buffer *out, const char *sentence)
{
    buffer_add_text(out, "gputime: ");
    utf8_add_printable(out, sentence, SIZE_MAX);
    buffer_add_text(out, "\n");
}

bool notice_print(const char *format, ...)
{
    char sentence[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);

    struct buffer line = {0};
    notice_add(&line, sentence);
    progress_clear();
    os_write(OS_STDERR, line.data, line.size);
    buffer_free(&line);
    return false;
}

void notice_print_if_ready(void *unused, const char *sentence)
{
    (void)unused;
    struct buffer line = {0};
    notice_add(&line, sentence);
    os_write_if_ready(OS_STDERR, line.data, line.size);
    buffer_free(&line);
}
