#include "import/lines.h"

#include <errno.h>
#include <string.h>

#include "import/other_formats.h"
#include "import/stray_bytes.h"
#include "os/os.h"

/* A line is cut at this size too, so memory holds at most this and one more chunk. */
#define HEAD_SIZE ((size_t)(256 * KIB))
#define CHUNK_SIZE ((size_t)(64 * KIB))

#define LEAD_SIZE ((size_t)(8 * KIB))

static void look_for_controls(struct log_lines *lines, size_t from)
{
    const char *start = buffer_text(&lines->text) + from;
    size_t size = lines->text.size - from;
    lines->has_controls |= memchr(start, '\x1B', size) || memchr(start, '\0', size);
    lines->has_returns |= memchr(start, '\r', size) != NULL;
}

static void decode(struct log_lines *lines)
{
    if (!os_decode_utf16(&lines->undecoded, lines->is_big_endian, &lines->text))
        lines->failure = errno;
}

static void read_more(struct log_lines *lines)
{
    struct buffer *into = lines->is_utf16 ? &lines->undecoded : &lines->text;
    size_t known = lines->text.size;
    int64_t count =
        lines->source.read(lines->source.context, buffer_reserve(into, CHUNK_SIZE), CHUNK_SIZE);
    if (count < 0)
        lines->failure = errno;
    buffer_resize(into, into->size + (size_t)MAX(count, 0));
    if (count > 0 && lines->is_utf16)
        decode(lines);
    look_for_controls(lines, known);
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
        lines->has_controls = false;
        look_for_controls(lines, 0);
    }
    if (text_starts_with(buffer_text(&lines->text), "\xEF\xBB\xBF"))
        lines->at = 3;
}

static void fill_head(struct log_lines *lines)
{
    while (lines->text.size - lines->at < HEAD_SIZE && !lines->is_exhausted && !lines->failure)
        read_more(lines);
}

/* This also takes the stray bytes out of the whole head, so that its text can be searched. */
static bool has_origins(const struct log_lines *lines)
{
    struct log_lines head = log_lines_head(lines);
    bool has_any = false;
    for (struct slice line; log_lines_next(&head, &line);)
        has_any |= line_take_origin(&line).size > 0;
    return has_any;
}

bool log_lines_open(struct log_lines *lines, struct byte_source source, struct error *err)
{
    *lines = (struct log_lines){.source = source};
    while (lines->text.size < 2 && !lines->is_exhausted)
        read_more(lines);
    take_byte_order_mark(lines);
    fill_head(lines);
    if (!log_lines_check(lines, err))
        return false;
    if (lines->text.size == lines->at)
        return error_set(err, "it is empty");
    if (!other_formats_check_binary(log_lines_unread(lines), err))
        return false;
    lines->line_end = memchr(lines->text.data, '\n', lines->text.size) ? '\n' : '\r';
    lines->takes_origins = has_origins(lines);
    return true;
}

struct log_lines log_lines_head(const struct log_lines *lines)
{
    struct log_lines head = *lines;
    head.stays_in_head = true;
    return head;
}

static bool is_printable(char character)
{
    return character >= ' ' && character <= '~' && character != '^';
}

static inline bool may_have_stray_bytes(const struct log_lines *lines, struct slice line)
{
    return line.size > 0 && (lines->has_controls || !is_printable(line.at[0]) ||
                             !is_printable(line.at[line.size - 1]) ||
                             (lines->has_returns && memchr(line.at, '\r', line.size)));
}

/* Takes so many bytes as a line, and the line end after them if there is one. */
static struct slice take_line(struct log_lines *lines, size_t size, bool has_end)
{
    char *start = lines->text.data + lines->at;
    lines->last_at = lines->at;
    lines->at += size + has_end;
    lines->number++;
    lines->lacks_end = !has_end && start[size - 1] != '\r';
    while (size > 0 && start[size - 1] == '\r')
        size--;
    struct slice line = {start, size};
    /* A line that was cleaned through a copy ends in NULs, so it is cleaned again. */
    if (UNLIKELY(may_have_stray_bytes(lines, line)))
        line = line_without_stray_bytes(start, size);
    if (UNLIKELY(lines->takes_origins))
        lines->origin = line_take_origin(&line);
    return line;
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

void log_lines_put_back(struct log_lines *lines)
{
    lines->at = lines->last_at;
    lines->number--;
}

struct slice log_lines_unread(const struct log_lines *lines)
{
    return (struct slice){lines->text.data + lines->at, lines->text.size - lines->at};
}

bool log_lines_skip_to(struct log_lines *lines, const char *text)
{
    while (!cell_holds(log_lines_unread(lines), text)) {
        if (lines->is_exhausted)
            return false;
        for (const char *end; log_lines_unread(lines).size > LEAD_SIZE;) {
            struct slice rest = log_lines_unread(lines);
            end = memchr(rest.at, lines->line_end, rest.size - LEAD_SIZE);
            lines->at += end ? (size_t)(end - rest.at) + 1 : rest.size - LEAD_SIZE;
            lines->number += end != NULL;
        }
        buffer_drop_front(&lines->text, lines->at);
        lines->at = 0;
        read_more(lines);
    }
    fill_head(lines);
    return true;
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
