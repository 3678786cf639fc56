#include "os/progress.h"

#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "os/os.h"

#define FIRST_DELAY (500 * MILLISECOND)
#define PERIOD (200 * MILLISECOND)

/* For the prefix, the share and the time. */
#define OTHER_COLUMNS 28

static _Thread_local struct {
    bool is_enabled;
    int64_t start, due;
    int shown_columns;
} line;

void progress_enable(void)
{
    line.is_enabled = os_terminal_width(OS_STDERR) > OTHER_COLUMNS;
    line.start = os_now();
    line.due = line.start + FIRST_DELAY;
}

/* Spaces rub out the last line, since not every terminal knows the code for that. */
static void replace_line(const char *text, int columns)
{
    struct buffer out = {0};
    buffer_printf(&out, "\r%*s\r%s", line.shown_columns, "", text);
    os_write(OS_STDERR, out.data, out.size);
    buffer_free(&out);
    line.shown_columns = columns;
}

static bool is_due(void)
{
    return line.is_enabled && os_now() >= line.due;
}

void progress_tell(const char *activity, double share)
{
    if (!is_due())
        return;
    line.due = os_now() + PERIOD;
    size_t width = MAX(os_terminal_width(OS_STDERR), OTHER_COLUMNS + 1);
    struct buffer text = {0};
    buffer_add_text(&text, "gputime: ");
    utf8_add_printable(&text, activity, width - OTHER_COLUMNS);
    if (!isnan(share))
        buffer_printf(&text, ", %.0f %%", 100 * CLAMP(share, 0, 1));
    buffer_printf(&text, " (%.0f s)", seconds_of(os_now() - line.start));
    replace_line(text.data, (int)MIN(text.size, width - 1));
    buffer_free(&text);
}

void progress_reading(const char *path, int64_t bytes_read)
{
    if (!is_due())
        return;
    struct os_file_status status = os_file_status(path);
    char *activity = text_format("reading %s", text_file_name(path));
    bool has_size = status.is_regular && status.size > 0;
    progress_tell(activity, has_size ? (double)bytes_read / (double)status.size : (double)NAN);
    free(activity);
}

void progress_clear(void)
{
    if (line.shown_columns > 0)
        replace_line("", 0);
}
