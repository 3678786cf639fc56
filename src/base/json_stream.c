#include "base/json_stream.h"

#include <errno.h>
#include <stdlib.h>

#include "base/utf8.h"

#define CHUNK_SIZE ((size_t)(32 * KIB))
#define LONGEST_SCALAR ((size_t)(64 * MIB))

static bool fail(struct json_stream *in, enum json_fault fault)
{
    in->fault = in->fault ? in->fault : fault;
    return false;
}

/* Keeps the bytes from in->at on. False at the end. */
OUT_OF_LINE static bool read_more(struct json_stream *in)
{
    if (in->at > 0)
        buffer_drop_front(&in->bytes, in->at);
    in->dropped += (int64_t)in->at;
    in->at = 0;
    if (in->bytes.size > LONGEST_SCALAR)
        return fail(in, JSON_MALFORMED);
    int64_t count =
        in->source.read(in->source.context, buffer_reserve(&in->bytes, CHUNK_SIZE), CHUNK_SIZE);
    if (count < 0) {
        in->reason = errno;
        fail(in, JSON_UNREADABLE);
    }
    buffer_resize(&in->bytes, in->bytes.size + (size_t)MAX(count, 0));
    return count > 0;
}

/* The next byte that is no blank, or -1 at the end. */
IN_LINE int peek(struct json_stream *in)
{
    do {
        const char *data = in->bytes.data;
        for (size_t at = in->at; at < in->bytes.size; at++) {
            if (data[at] != ' ' && data[at] != '\n' && data[at] != '\t' && data[at] != '\r') {
                in->at = at;
                return (unsigned char)data[at];
            }
        }
        in->at = in->bytes.size;
    } while (read_more(in));
    return -1;
}

static bool take(struct json_stream *in, char wanted)
{
    int next = peek(in);
    in->at += next == wanted;
    return next == wanted || fail(in, next < 0 ? JSON_CUT_OFF : JSON_MALFORMED);
}

static bool read_code_unit(const char **at, uint32_t *unit)
{
    char digits[5] = {0};
    if (!text_starts_with(*at, "\\u") || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
        return false;
    memcpy(digits, *at + 2, 4);
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    *at += 6;
    return true;
}

static bool read_escape(const char **at, struct buffer *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = (*at)[1] ? strchr(letters, (*at)[1]) : NULL;
    if (letter) {
        buffer_add(out, &meanings[letter - letters], 1);
        *at += 2;
        return true;
    }
    uint32_t character, low;
    if (!read_code_unit(at, &character))
        return false;
    const char *after = *at;
    if (read_code_unit(&after, &low) && utf16_pair(character, low)) {
        character = utf16_pair(character, low);
        *at = after;
    }
    utf8_add(out, character == 0 || character >> 11 == 0x1B ? UTF8_REPLACEMENT : character);
    return true;
}

OUT_OF_LINE static bool unescape(struct json_stream *in)
{
    buffer_resize(&in->unescaped, 0);
    for (const char *at = in->text.at; at < in->text.at + in->text.size;) {
        if (*at == '\\' && read_escape(&at, &in->unescaped))
            continue;
        if (*at == '\\' && !in->is_lax)
            return fail(in, JSON_MALFORMED);
        buffer_add(&in->unescaped, at++, 1);
    }
    in->text = (struct slice){in->unescaped.data, in->unescaped.size};
    return true;
}

/* Starts after the opening quote. The buffer ends with a NUL, which stops each search. */
static bool read_string(struct json_stream *in)
{
    bool has_escape = false;
    for (size_t size = 0;;) {
        const char *start = in->bytes.data + in->at;
        size += strcspn(start + size, "\"\\");
        size_t left = in->bytes.size - in->at - size;
        if (start[size] == '"') {
            in->text = (struct slice){start, size};
            in->at += size + 1;
            return !has_escape || unescape(in);
        }
        if (start[size] == '\\' && left > 1) {
            has_escape = true;
            size += 2;
        } else if (start[size] == '\0' && left > 0) {
            return fail(in, JSON_MALFORMED);
        } else if (!read_more(in)) {
            return fail(in, JSON_CUT_OFF);
        }
    }
}

static bool is_decimal(char byte)
{
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
           (byte | ' ') == 'e';
}

/* A number, true, false or null. */
static enum json_kind read_word(struct json_stream *in)
{
    size_t size = 0;
    bool has_letter = false;
    do {
        for (const char *start = in->bytes.data + in->at;; size++) {
            if (is_decimal(start[size]))
                continue;
            if ((start[size] | ' ') < 'a' || (start[size] | ' ') > 'z')
                break;
            has_letter = true;
        }
    } while (in->at + size == in->bytes.size && read_more(in));
    in->text = (struct slice){in->bytes.data + in->at, size};
    in->at += size;
    if (size > 0 && !has_letter)
        return JSON_NUMBER;
    if (slice_equals(in->text, "true") || slice_equals(in->text, "false"))
        return JSON_BOOL;
    bool is_mistake = in->is_lax && in->depth > 0 && in->closing[in->depth - 1] == '}';
    if (!is_mistake && !slice_equals(in->text, "null"))
        fail(in, in->at == in->bytes.size && in->depth > 0 ? JSON_CUT_OFF : JSON_MALFORMED);
    return JSON_NULL;
}

enum json_kind json_stream_value(struct json_stream *in)
{
    if (in->fault || (in->awaits_colon && !take(in, ':')))
        return JSON_NULL;
    in->awaits_colon = false;
    int next = peek(in);
    if (next < 0) {
        fail(in, JSON_CUT_OFF);
        return JSON_NULL;
    }
    if (next != '"' && next != '{' && next != '[')
        return read_word(in);
    in->at++;
    if (next == '"')
        return read_string(in) ? JSON_TEXT : JSON_NULL;
    if (in->depth == JSON_MAX_DEPTH) {
        fail(in, JSON_TOO_DEEP);
        return JSON_NULL;
    }
    in->closing[in->depth++] = next == '{' ? '}' : ']';
    in->is_first = true;
    return next == '{' ? JSON_OBJECT : JSON_LIST;
}

bool json_stream_more(struct json_stream *in)
{
    if (in->fault)
        return false;
    char closing = in->closing[in->depth - 1];
    bool is_first = in->is_first;
    in->is_first = false;
    if (peek(in) == closing) {
        in->at++;
        in->depth--;
        return false;
    }
    in->awaits_colon = closing == '}';
    return (is_first || take(in, ',')) && (closing == ']' || (take(in, '"') && read_string(in)));
}

void json_stream_skip(struct json_stream *in, enum json_kind kind)
{
    if (kind != JSON_LIST && kind != JSON_OBJECT)
        return;
    for (unsigned depth = in->depth; in->depth >= depth && !in->fault;)
        if (json_stream_more(in))
            json_stream_value(in);
}

bool json_stream_close(struct json_stream *in)
{
    if (!in->fault && peek(in) >= 0)
        fail(in, JSON_MALFORMED);
    buffer_free(&in->bytes);
    buffer_free(&in->unescaped);
    return !in->fault;
}
