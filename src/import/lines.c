#include "import/lines.h"

#include <errno.h>
#include <string.h>

#include "os/os.h"

/* A line is cut at this size too, so memory holds at most this and one more chunk. */
#define HEAD_SIZE ((size_t)(256 * KIB))
#define CHUNK_SIZE ((size_t)(64 * KIB))

static void decode(struct log_lines *lines)
{
    if (!os_decode_utf16(&lines->undecoded, lines->is_big_endian, &lines->text))
        lines->failure = errno;
}

static void read_more(struct log_lines *lines)
{
    struct buffer *into = lines->is_utf16 ? &lines->undecoded : &lines->text;
    int64_t count =
        lines->source.read(lines->source.context, buffer_reserve(into, CHUNK_SIZE), CHUNK_SIZE);
    if (count < 0)
        lines->failure = errno;
    buffer_resize(into, into->size + (size_t)MAX(count, 0));
    if (count > 0 && lines->is_utf16)
        decode(lines);
    lines->is_exhausted = count <= 0 || lines->failure;
}

static void take_byte_order_mark(struct log_lines *lines)
{
    const char *start = buffer_text(&lines->text);
    lines->is_big_endian = text_starts_with(start, "\xFE\xFF");
    lines->is_utf16 = lines->is_big_endian || text_starts_with(start, "\xFF\xFE");
    if (lines->is_utf16) {
        lines->undecoded = lines->text;
        lines->text = (struct buffer){0};
        decode(lines);
    }
    if (text_starts_with(buffer_text(&lines->text), "\xEF\xBB\xBF"))
        lines->at = 3;
}

bool log_lines_open(struct log_lines *lines, struct byte_source source, struct error *err)
{
    *lines = (struct log_lines){.source = source};
    while (lines->text.size < 2 && !lines->is_exhausted)
        read_more(lines);
    take_byte_order_mark(lines);
    while (lines->text.size < HEAD_SIZE && !lines->is_exhausted && !lines->failure)
        read_more(lines);
    if (!log_lines_check(lines, err))
        return false;
    if (lines->text.size == lines->at)
        return error_set(err, "it is empty");
    if (memchr(lines->text.data, '\0', MIN(lines->text.size, 64)))
        return error_set(err, "it is not text; unpack it, or save it as CSV in UTF-8");
    lines->line_end = memchr(lines->text.data, '\n', lines->text.size) ? '\n' : '\r';
    return true;
}

struct log_lines log_lines_head(const struct log_lines *lines)
{
    struct log_lines head = *lines;
    head.stays_in_head = true;
    return head;
}

/* Takes so many bytes as a line, and the line end after them if there is one. */
static struct slice take_line(struct log_lines *lines, size_t size, bool has_end)
{
    const char *start = lines->text.data + lines->at;
    lines->at += size + has_end;
    lines->number++;
    lines->lacks_end = !has_end && start[size - 1] != '\r';
    while (size > 0 && start[size - 1] == '\r')
        size--;
    /* Logs that were joined may each have a byte order mark. */
    size_t mark = UNLIKELY(size >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0) ? 3 : 0;
    return (struct slice){start + mark, size - mark};
}

bool log_lines_next(struct log_lines *lines, struct slice *line)
{
    for (;;) {
        const char *start = lines->text.data + lines->at;
        size_t left = lines->text.size - lines->at;
        const char *end = memchr(start, lines->line_end, left);
        if (end || left >= HEAD_SIZE || (lines->is_exhausted && left > 0 && !lines->failure)) {
            *line = take_line(lines, end ? (size_t)(end - start) : left, end);
            return true;
        }
        if (lines->is_exhausted || lines->stays_in_head)
            return false;
        buffer_drop_front(&lines->text, lines->at);
        lines->at = 0;
        read_more(lines);
    }
}

bool log_lines_check(const struct log_lines *lines, struct error *err)
{
    if (lines->failure && lines->is_utf16)
        return error_set(err, "it starts as UTF-16, but does not go on so (%s); save it as UTF-8",
                         strerror(lines->failure));
    return !lines->failure || error_set(err, "%s", strerror(lines->failure));
}

void log_lines_free(struct log_lines *lines)
{
    buffer_free(&lines->text);
    buffer_free(&lines->undecoded);
}
