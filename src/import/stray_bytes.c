#include "import/stray_bytes.h"

#include "base/utf8.h"
#include "import/cells.h"
#include "import/date_line.h"
#include "import/row_prefix.h"

#define LONGEST_ORIGIN 40

/* Returns the end of the sequence whose ESC is before `at`. */
static const char *skip_escape(const char *at, const char *end, bool *moves_cursor)
{
    if (at == end)
        return at;
    char kind = *at++;
    if (kind == '(' || kind == ')')
        return at + (at < end);
    if (kind == ']') { /* a window's title */
        while (at < end && *at != '\a' && *at != '\x1B')
            at++;
        return at;
    }
    while (kind == '[' && at < end && (unsigned char)*at < '@')
        at++;
    if (kind != '[' || at == end)
        return at;
    *moves_cursor = *at != 'm' && *at != 'K' && *at != 'h' && *at != 'l';
    return at + 1;
}

/* The size of a character that is no text at that place, or 0. */
static size_t junk_at(const char *at, const char *end)
{
    char bytes[UTF8_LONGEST + 1] = {0};
    memcpy(bytes, at, MIN(UTF8_LONGEST, (size_t)(end - at)));
    if (text_starts_with(bytes, "^C"))
        return 2;
    const char *next = bytes;
    uint32_t character = utf8_next(&next);
    return character == UTF8_REPLACEMENT || character == 0xFEFF ? (size_t)(next - bytes) : 0;
}

static struct slice without_junk_around(const char *at, const char *end)
{
    for (size_t size; at < end && (size = junk_at(at, end)) > 0;)
        at += size;
    const char *tail = end;
    while (tail > at && (unsigned char)tail[-1] >= 0x80)
        tail--;
    return (struct slice){at, (size_t)((tail < end && junk_at(tail, end) ? tail : end) - at)};
}

/* The size of the label that srun or mpirun put before the line, which a progress bar must not
 * hide. */
static size_t rank_label_size(const char *line, size_t size)
{
    struct slice rest = {line, size}, label = line_take_origin(&rest);
    if (label.size == 0 || (*label.at != '[' && slice_trimmed(label, "0123456789").size > 1))
        return 0;
    return (size_t)(rest.at - line) + (rest.size > 0 && *rest.at == ' ');
}

/* A line of nvidia-smi's table, or one that tells the time. */
static bool is_of_logger(struct slice text)
{
    text = cell_trimmed(text);
    if (text.size == 0)
        return false;
    char last = text.at[text.size - 1];
    struct date_line found;
    return last == '|' || last == '+' || date_line_ending_ctime(text).size > 0 ||
           (!cell_holds(text, "%") && date_line_find(text, &found) && found.date[0]);
}

/*
 * Of the text up to `newer` and the one from there to `end`, keeps one and returns its end. The
 * newer one is kept, unless it is blank or a job's progress bar that would hide the logger's line.
 */
static char *keep_one_text(char *text, char *newer, const char *end)
{
    struct slice old = {text, (size_t)(newer - text)}, next = {newer, (size_t)(end - newer)};
    if (old.size > 0 &&
        (cell_trimmed(next).size == 0 ||
         (is_of_logger(old) && !is_of_logger(next) && row_from_timestamp(next).size == 0)))
        return newer;
    memmove(text, next.at, next.size);
    return text + next.size;
}

/*
 * A carriage return, a move of the cursor and the run of NULs that a crash leaves all begin a new
 * text, since joining the two sides could join two numbers. A single NUL is half of a character of
 * UTF-16, which PowerShell appends to a file of any encoding.
 */
struct slice line_without_stray_bytes(char *line, size_t size)
{
    char *text = line + rank_label_size(line, size), *newer = text, *out = text;
    bool begins_anew = false;
    for (const char *at = text, *end = line + size; at < end;) {
        char byte = *at++;
        if ((unsigned char)byte >= ' ' || byte == '\t') {
            if (begins_anew)
                newer = out = keep_one_text(text, newer, out);
            begins_anew = false;
            *out++ = byte;
        } else if (byte == '\x1B') {
            bool moves_cursor = false;
            at = skip_escape(at, end, &moves_cursor);
            begins_anew |= moves_cursor;
        } else {
            begins_anew |= byte == '\r' || byte == '\b' || (!byte && at < end && !*at);
        }
    }
    out = keep_one_text(text, newer, out);
    memset(out, 0, (size_t)(line + size - out));
    return without_junk_around(line, out);
}

struct slice line_take_origin(struct slice *line)
{
    const char *start = line->at, *end = start + MIN(line->size, LONGEST_ORIGIN);
    while (start < end && *start == ' ')
        start++;
    const char *at = start;
    bool has_digit = false;
    for (; at < end && *at != ':'; at++) {
        has_digit |= is_digit(*at);
        const char *signs = *start == '[' ? "._-[],<>" : "._-";
        if (!isalnum((unsigned char)*at) && !(*at && strchr(signs, *at)))
            break;
    }
    size_t used = (size_t)(at - line->at) + 1;
    if (!has_digit || at == end || *at != ':' ||
        !(used == line->size || at[1] == ' ' || at[-1] == ']' || at[-1] == '>'))
        return slice_of("");
    *line = (struct slice){at + 1, line->size - used};
    return (struct slice){start, (size_t)(at + 1 - start)};
}
